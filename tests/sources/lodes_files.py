"""Small LODES files, from rows that a test spells out."""

import gzip

HEADER = "w_geocode,h_geocode,S000,SA01,SA02,SA03,SE01,SE02,SE03,SI01,SI02,SI03,createdate\n"
# Two tracts of one county, and a tract of another.
A, B, C = "01001000100", "01001000200", "01003000100"


def od_text(*rows):
    """Rows are (home, work, jobs), with a tract standing for its block 1000."""
    blocks = (((work + "1000")[:15], (home + "1000")[:15], jobs) for home, work, jobs in rows)
    return HEADER + "".join(f"{w},{h},{jobs},0,0,0,0,0,0,0,0,0,20201117\n" for w, h, jobs in blocks)


def gzipped(path, text):
    path.write_bytes(gzip.compress(text.encode("latin-1")))
    return path
