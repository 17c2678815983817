"""What odpipe keeps on disk, and how it knows that a thing is whole and up to date."""
