import re

import geopandas as gpd
import pytest
import shapely

from tests.maps.browser.support import NAMES
from tests.maps.support import draw


@pytest.fixture(scope="module")
def region(tmp_path_factory):
    """Sixteen squares around Utrecht with made-up flows. Zone n sends 2^n commuters to zone 0, and gets n."""
    folder = tmp_path_factory.mktemp("region")
    corners = [(4.9 + 0.15 * (n % 4), 51.95 + 0.1 * (n // 4)) for n in range(16)]
    squares = [shapely.box(west, south, west + 0.15, south + 0.1) for west, south in corners]
    ids = [f"z{n:02d}" for n in range(16)]
    gpd.GeoDataFrame({"zone": ids, "name": NAMES}, geometry=squares, crs=4326).to_file(folder / "zones.gpkg")
    rows = [f"{ids[n]},z00,{2**n}\nz00,{ids[n]},{n}" for n in range(1, 16)]
    (folder / "flows.csv").write_text("\n".join(["origin,destination,flow", "z00,z00,1000", *rows]))
    draw(folder / "zones.gpkg", folder / "flows.csv", "-o", folder / "map.html")
    return folder / "map.html"


@pytest.fixture
def opened():
    """Opens a file, and at the end requires that it raised no error and asked no server for anything."""
    problems = []

    def open_in(page, path):
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda one: re.match("file:|data:", one.url) or problems.append(one.url))
        page.goto(path.as_uri())
        return page

    yield open_in
    assert problems == []


@pytest.fixture
def desk(page, region, opened):
    return opened(page, region)


@pytest.fixture
def phone(browser, region, opened):
    with browser.new_context(
        viewport={"width": 390, "height": 664}, has_touch=True, is_mobile=True
    ) as context:
        yield opened(context.new_page(), region)
