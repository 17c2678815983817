"""Make the coarse outlines by which `odpipe lodes` finds the states that a user's zones may lie in.

    python scripts/state_outlines.py

They are the Census Bureau's cartographic boundaries, which are in the public domain, widened and simplified.
"""

import json

import pyogrio
import shapely

from odpipe.settings import load_settings
from odpipe.sources.archives import member_names
from odpipe.sources.download import Downloader
from odpipe.sources.state_outlines import PATH

URL = "https://www2.census.gov/geo/tiger/GENZ2016/shp/cb_2016_us_state_500k.zip"
# Simplifying and rounding take back less than the margin adds, so an outline holds its whole state.
MARGIN_DEGREES, TOLERANCE_DEGREES, GRID_DEGREES = 0.03, 0.015, 0.01


def main() -> None:
    file = Downloader.of(load_settings()).fetch(URL, member_names)
    states = pyogrio.read_dataframe(file.path).sort_values("STATEFP")
    shapes = states.geometry.to_numpy()
    wide = shapely.buffer(shapely.simplify(shapes, GRID_DEGREES / 10), MARGIN_DEGREES, quad_segs=2)
    outlines = shapely.set_precision(shapely.simplify(wide, TOLERANCE_DEGREES), GRID_DEGREES)
    assert shapely.covers(outlines, shapes).all()
    texts = dict(zip(states["STATEFP"], shapely.to_wkt(outlines, rounding_precision=2), strict=True))
    PATH.write_text(json.dumps(texts, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
