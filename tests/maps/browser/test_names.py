import re

import geopandas as gpd
import pytest
import shapely
from playwright.sync_api import expect

from odpipe.settings import load_settings
from odpipe.tables.datasets import open_dataset
from tests.maps.browser.support import NAMES, middle, on_screen, width_of_zones
from tests.maps.support import draw
from tests.support import make_area, write_archive

pytestmark = pytest.mark.slow

AWKWARD = ["</script><b id='made'>Docks</b>", '<!-- "Rue" d\'Été & {{ 1 + 1 }}', "東京 \\n ${1} &amp;"]


def test_zones_and_towns_are_labelled_apart(desk):
    labels = desk.locator(".label span")
    assert {*NAMES, "Amersfoort"} <= set(labels.all_inner_texts())
    corners = labels.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    boxes = [shapely.box(one["left"], one["top"], one["right"], one["bottom"]) for one in corners]
    assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())
    assert "GeoNames" in desk.inner_text(".leaflet-control-attribution")


def test_a_county_is_named_and_its_tracts_too(page, opened, tmp_path, monkeypatch):
    write_archive(tmp_path / "mirror", [make_area(6, county="50017")])
    for name, value in {"DATASET": "published", "MIRROR": tmp_path / "mirror", "STATES": "VT"}.items():
        monkeypatch.setenv(f"ODPIPE_{name}", str(value))
    dataset = open_dataset(load_settings())
    dataset.build(dataset.states)
    draw("--county", "50017", "-o", tmp_path / "map.html")
    opened(page, tmp_path / "map.html")
    assert page.inner_text("h1") == "Orange County, Vermont"
    expect(page.locator("#details button").first).to_have_text(re.compile("^Tract"), timeout=5000)


def test_search_tells_towns_of_one_name_apart(page, opened, tmp_path):
    boxes = [shapely.box(-72.8, 42, -72.3, 42.3), shapely.box(-72.8, 43.1, -72.3, 43.4)]
    gpd.GeoDataFrame({"zone": ["Hampden", "Windsor"]}, geometry=boxes, crs=4326).to_file(
        tmp_path / "zones.gpkg"
    )
    (tmp_path / "flows.csv").write_text("origin,destination,flow\nHampden,Windsor,5\n")
    draw(tmp_path / "zones.gpkg", tmp_path / "flows.csv", "-o", tmp_path / "map.html")
    opened(page, tmp_path / "map.html").fill("#search", "springfield")
    found = page.locator("#results button")
    assert found.all_inner_texts()[:2] == ["Springfield town in Hampden", "Springfield town in Windsor"]
    found.nth(1).click()
    assert page.inner_text("#zone-name") == "Windsor"


def test_search(desk):
    def search(text):
        desk.fill("#search", text)
        desk.keyboard.press("Enter")

    whole = width_of_zones(desk)
    for typed, name in [
        ("albany", "Albany"),
        (" Sao  Paulo", "São Paulo"),
        ("Z07", "Ward 7"),
        ("utrecht", "Ward 5"),
    ]:
        search(typed)
        assert desk.inner_text("#zone-name") == name
    assert width_of_zones(desk) > 2 * whole
    assert on_screen(desk, 52.1, 5.125) == pytest.approx(middle(desk.locator("#map")), abs=10)
    search("springfield")
    assert desk.locator("#results button").all_inner_texts() == ["Springfield (z02)", "Springfield (z03)"]
    assert desk.locator("#zone-name").count() == 0
    desk.keyboard.press("ArrowDown")
    desk.keyboard.press("Enter")
    assert (desk.inner_text("#zone-name"), desk.inner_text("#results")) == ("Springfield (z03)", "")
    search("Atlantis")
    assert desk.inner_text("#results") == "No zone or town has this name or id."
    assert (desk.locator("#zone-name").count(), desk.locator(".chosen").get_attribute("d")) == (0, "M0 0")


def test_names_and_ids_stay_text(town, page, opened, tmp_path):
    ids = [f"{number} {name}" for number, name in enumerate(AWKWARD)]
    draw(*town(ids=ids, name=AWKWARD), "--title", AWKWARD[0], "-o", tmp_path / "map.html")
    opened(page, tmp_path / "map.html")
    assert page.title() == page.text_content("h1") == AWKWARD[0]
    assert set(AWKWARD) <= set(page.locator(".label").all_text_contents())
    for number, (name, zone) in enumerate(zip(AWKWARD, ids, strict=True)):
        page.fill("#search", name)
        page.locator("#results button").click()
        page.reload()
        assert page.locator("#zone-name, #zone-name + p").all_text_contents() == [name, f"Id {zone}"]
        page.mouse.move(*on_screen(page, 0.04, 10.05 + number / 10))
        expect(page.get_by_role("tooltip")).to_contain_text(name)
        assert page.locator("#made").count() == 0
