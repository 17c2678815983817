"""Users' files: tables, zones and flows, in and out."""
