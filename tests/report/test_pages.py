"""Both pages, in a real browser."""

import pytest

from odpipe.io.zones import read_zones
from odpipe.maps.page import write_page
from odpipe.maps.reading import zones_map

pytestmark = pytest.mark.slow

NAMES = ["</script><b id='made'>Docks</b>", '<!-- "Rue" d\'Été & {{ 1 + 1 }}', "東京 \\n ${1} &amp;"]


@pytest.fixture
def visit(page):
    """Opens a file, and at the end requires that it asked for nothing else and raised no error."""
    problems = []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield lambda path: page.goto(path.as_uri())
    assert problems == []


@pytest.fixture
def open_town(town, visit, tmp_path):
    def open_with(**columns):
        zones, flows = town(**columns)
        write_page(zones_map(read_zones(zones), flows), tmp_path / "map.html")
        visit(tmp_path / "map.html")

    return open_with


def test_the_report_shows_every_figure_offline(report, visit, page):
    visit(report / "index.html")
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert widths == [1500] * len(list(report.glob("figures/*")))
    page.get_by_role("link", name="Maps").click()
    assert 0 <= page.get_by_role("heading", name="Maps").bounding_box()["y"] < 200
    assert page.locator(".synthetic").bounding_box()["y"] == 0
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_views_slider_and_zoom(open_town, page):
    open_town()
    lines, zones = page.locator("#lines path"), page.locator("#zones path")
    assert (lines.count(), zones.count()) == (2, 3)
    page.locator("#count").fill("1")
    assert lines.count() == 1
    assert "60%" in page.inner_text("#explanation")
    page.get_by_text("Inflow", exact=True).click()
    assert lines.count() == 0
    assert len({zone.get_attribute("fill") for zone in zones.all()}) == 3
    width = zones.first.bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert zones.first.bounding_box()["width"] == pytest.approx(1.6 * width, rel=0.02)
    page.get_by_text("Whole area").click()
    assert zones.first.bounding_box()["width"] == pytest.approx(width, rel=0.02)


def test_a_zone_is_chosen_by_click_or_by_name_but_not_by_a_drag(open_town, page):
    open_town(name=["Old town", "Docks", "Hills"])
    page.locator("#zones path").first.click()
    assert page.locator("#details td").all_inner_texts()[1::2] == ["110", "190", "100", "60", "30", "10"]
    page.keyboard.press("Escape")
    page.locator("#zones path").nth(1).drag_to(page.locator("#zones path").nth(2))
    assert page.inner_text("#details") == ""
    page.locator("#search").press_sequentially("Hills")
    page.keyboard.press("Enter")
    assert page.locator("#details caption").first.inner_text() == "Hills (03)"
    assert page.locator("#lines path").count() == 1


def test_names_and_ids_stay_text(open_town, page):
    ids = [f"{number} {name}" for number, name in enumerate(NAMES)]
    open_town(ids=ids, name=NAMES)
    for zone, name, zone_id in zip(page.locator("#zones path").all(), NAMES, ids, strict=True):
        zone.click()
        assert page.locator("#details caption").first.text_content() == f"{name} ({zone_id})"
        assert page.text_content("#tip").startswith(name)
    assert page.locator("#made").count() == 0
