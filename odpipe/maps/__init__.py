"""Flow maps, as pages and as pictures, and the style that the report shares with them."""
