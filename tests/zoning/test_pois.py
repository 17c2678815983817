import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.features import POI_NAMES
from tests.zoning.inputs import SQUARE, boxes


def extract(path, box=""):
    """Two cafes in the south-west of the square, and a school in its north-east."""
    places = boxes((0, 0, 1, 1), (1, 1, 2, 2), (3, 3, 4, 4)).centroid.to_crs(4326)
    nodes = (
        f'<node id="{number}" lon="{place.x}" lat="{place.y}"><tag k="amenity" v="{kind}"/></node>'
        for number, place, kind in zip((1, 2, 3), places, ("cafe", "cafe", "school"), strict=True)
    )
    path.write_text(f'<osm version="0.6">{box}{"".join(nodes)}</osm>')
    return path


def test_points_of_interest_are_counted(tmp_path):
    zones = odpipe.zones(SQUARE, grid=2000, osm=extract(tmp_path / "town.osm"))
    assert list(zones) == ["zone", *POI_NAMES, "geometry"]
    assert (zones["poi_cafe"].tolist(), zones["poi_education"].tolist()) == ([0, 0, 2, 0], [0, 1, 0, 0])


def test_an_extract_of_another_place_never_becomes_zeros(tmp_path):
    west, south, _, north = SQUARE.to_crs(4326).total_bounds
    half = f'<bounds minlon="{west}" minlat="{south}" maxlon="{west + 0.02}" maxlat="{north}"/>'
    (tmp_path / "page.osm.pbf").write_text("<html>Not found</html>")
    for boundary, path, message in (
        (boxes((20, 0, 24, 4)), extract(tmp_path / "town.osm"), "no point of interest"),
        (SQUARE, extract(tmp_path / "half.osm", half), "beyond the edge"),
        (SQUARE, tmp_path / "page.osm.pbf", "Cannot read"),
    ):
        with pytest.raises(InputError, match=message):
            odpipe.zones(boundary, osm=path)
