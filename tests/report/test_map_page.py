"""The map's page in a real browser, with a mouse, a keyboard and fingers."""

import io
import re
import zlib
from contextlib import suppress

import geopandas as gpd
import numpy as np
import pytest
import shapely
from matplotlib.colors import to_rgb
from PIL import Image
from playwright.sync_api import expect

from tests.report.test_maps import draw

pytestmark = pytest.mark.slow

NAMES = ["Albany", "São Paulo", "Springfield", "Springfield", *(f"Ward {n}" for n in range(4, 16))]
HOSTILE = ["</script><b id='made'>Docks</b>", '<!-- "Rue" d\'Été & {{ 1 + 1 }}', "東京 \\n ${1} &amp;"]
TILES = "http://127.0.0.1:8000/{z}/{x}/{y}.png"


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
    draw(folder / "zones.gpkg", folder / "flows.csv", "--tiles", TILES, "-o", folder / "map.html")
    return folder / "map.html"


@pytest.fixture
def opened():
    """Opens a file, and at the end requires that it raised no error and asked for nothing but the tiles."""
    problems = []

    def open_in(page, path):
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on(
            "request", lambda one: re.match("file:|data:|http://127", one.url) or problems.append(one.url)
        )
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


def width_of_zones(page):
    return page.evaluate("map.latLngToContainerPoint([52, 5.5]).x - map.latLngToContainerPoint([52, 4.9]).x")


def on_screen(page, lat, lon):
    x, y = page.evaluate("at => Object.values(map.latLngToContainerPoint(at))", [lat, lon])
    frame = page.locator("#map").bounding_box()
    return frame["x"] + x, frame["y"] + y


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def rows(page, caption):
    table = page.locator("table", has=page.locator("caption", has_text=caption))
    return [row.split("\t") for row in table.locator("tr").all_inner_texts()]


def flatten(table):
    return [cell.strip() for row in table for cell in row]


def test_each_arrow_has_the_width_that_the_key_gives_its_flow(desk):
    key = {
        entry.locator("path").get_attribute("stroke-width"): entry.inner_text().replace(",", "").split(" to ")
        for entry in desk.locator("#legend li").all()
    }
    widths = desk.eval_on_selector_all(".arrow", "all => all.map(one => one.getAttribute('stroke-width'))")
    flows = sorted([*range(1, 16), *(2**n for n in range(1, 16))])
    assert len(key) == len(set(widths)) == 5
    for flow, width in zip(flows, widths, strict=True):
        assert int(key[width][0]) <= flow <= int(key[width][1])
    desk.locator("#count").fill("0")
    assert (desk.locator(".arrow").count(), desk.inner_text("#legend")) == (1, "32,768")
    assert "50% of the 65,654 commuters between zones" in desk.inner_text("#explanation")


def test_an_arrow_points_to_work_and_has_a_tooltip(desk):
    desk.locator("#count").fill("0")
    tip, *back = np.array(re.findall(r"(-?\d+) (-?\d+)", desk.locator(".head").get_attribute("d")), float)
    heading = tip - np.mean(back, axis=0)
    to_work = np.subtract(on_screen(desk, 52, 4.975), on_screen(desk, 52.3, 5.425))
    assert heading @ to_work > 0.95 * np.linalg.norm(heading) * np.linalg.norm(to_work)
    desk.mouse.move(*middle(desk.locator(".head")))
    expect(desk.get_by_role("tooltip")).to_have_text("Ward 15 → Albany 32,768 commuters")


def test_zones_and_towns_are_labelled_apart(desk):
    labels = desk.locator(".label span")
    assert {*NAMES, "Amersfoort"} <= set(labels.all_inner_texts())
    corners = labels.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    boxes = [shapely.box(one["left"], one["top"], one["right"], one["bottom"]) for one in corners]
    assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())
    assert "GeoNames" in desk.inner_text(".leaflet-control-attribution")


def test_the_ranking_leads_to_a_zone_and_its_partners_to_the_next(desk):
    assert flatten(rows(desk, "who work here")[:2]) == ["Albany", "66,534", "Ward 15", "15"]
    desk.get_by_role("button", name="Albany").click()
    assert desk.locator("#totals td + td").all_inner_texts() == ["66,534", "1,120", "1,000"]
    assert flatten(rows(desk, "go to")[::10]) == ["Ward 15", "15", "13%", "All others", "15", "13%"]
    desk.locator("#count").fill("1")
    assert "2 largest flows are 75% of the 65,654 commuters who enter" in desk.inner_text("#explanation")
    desk.get_by_role("button", name="Show more").first.click()
    assert len(rows(desk, "go to")) == 15
    desk.get_by_role("button", name="São Paulo").click()
    assert (desk.inner_text("#zone-name"), desk.locator(".arrow").count()) == ("São Paulo", 2)


def test_a_click_chooses_the_zone_below_the_arrows_and_a_drag_does_not(desk):
    desk.mouse.click(*on_screen(desk, 52, 4.975))
    assert desk.inner_text("#zone-name") == "Albany"
    desk.keyboard.press("Escape")
    desk.mouse.move(*on_screen(desk, 52.34, 4.91))
    expect(desk.get_by_role("tooltip")).to_contain_text("Ward 12")
    desk.mouse.down()
    desk.mouse.move(900, 500, steps=3)
    desk.mouse.up()
    assert desk.locator("#zone-name").count() == 0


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
    assert (desk.locator("#zone-name").count(), desk.locator(".arrow").count()) == (0, 30)


def test_the_keyboard_alone_pans_zooms_and_chooses(desk):
    desk.keyboard.press("Tab")
    desk.keyboard.press("ArrowRight")
    assert desk.inner_text("#explanation") == "Commuters who work here."
    desk.keyboard.press("Tab")
    expect(desk.locator("#map")).to_be_focused()
    (x, y), whole = on_screen(desk, 52, 5), width_of_zones(desk)
    for key in ("ArrowLeft", "ArrowUp", "+"):
        before = desk.url
        desk.keyboard.press(key)
        expect(desk).not_to_have_url(before)
        if key == "ArrowUp":
            assert on_screen(desk, 52, 5) == pytest.approx((x + 80, y + 80), abs=1)
    assert width_of_zones(desk) == pytest.approx(2 * whole, rel=0.02)
    desk.keyboard.press("Enter")
    assert desk.inner_text("#zone-name") == "Ward 9"


def test_back_and_reload_keep_the_controls_and_the_map_together(desk, tmp_path):
    def shown():
        checked = desk.locator("nav :checked").get_attribute("value")
        return checked, desk.locator(".arrow").count(), desk.locator("#zone-name").all_inner_texts()

    desk.locator("#count").fill("2")
    desk.get_by_text("Outflow").click()
    desk.get_by_role("button", name="Ward 15").click()
    (tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    desk.goto((tmp_path / "other.html").as_uri())
    desk.go_back()
    assert (shown(), desk.inner_text("#explanation")) == (
        ("outflow", 0, ["Ward 15"]),
        "Commuters who live here.",
    )
    desk.go_back()
    desk.go_back()
    assert (shown(), desk.input_value("#count")) == (("lines", 5, []), "2")
    desk.reload()
    assert (shown(), desk.input_value("#count")) == (("lines", 5, []), "2")


def test_the_base_map_is_off_until_chosen(page, region, opened):
    asked, tile = [], io.BytesIO()
    Image.new("RGB", (256, 256)).save(tile, "png")

    def serve(route):
        asked.append(route.request.url)
        route.fulfill(body=tile.getvalue(), content_type="image/png")

    page.route("http://127.0.0.1:8000/**", serve)
    opened(page, region).get_by_role("button", name="Albany").click()
    assert asked == []
    page.get_by_label("Base map").check()
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
    zoom, x, _ = map(int, asked[0].removesuffix(".png").split("/")[-3:])
    assert 360 * x / 2**zoom - 180 == pytest.approx(5.2, abs=0.5)
    page.reload()
    assert (page.is_checked("#base-map"), page.locator(".leaflet-tile").count()) == (False, 0)


def test_printing_keeps_the_colours_of_the_key(desk):
    desk.get_by_text("Inflow").click()
    key = desk.eval_on_selector_all("#legend path", "all => all.map(one => one.getAttribute('stroke'))")
    before, pdf, content = width_of_zones(desk), desk.pdf(print_background=False), b""
    for stream in re.findall(rb"stream\n(.*?)endstream", pdf, re.DOTALL):
        with suppress(zlib.error):
            content += zlib.decompress(stream)
    strokes = np.array(re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) RG", content), float)
    assert len(key) > 3
    assert all(np.abs(strokes - to_rgb(colour)).max(axis=1).min() < 0.002 for colour in key)
    assert (len(re.findall(rb"/Type /Page\b", pdf)), width_of_zones(desk)) == (
        1,
        pytest.approx(before, abs=2),
    )


def test_on_a_phone_a_tap_shows_the_numbers(phone):
    phone.touchscreen.tap(*middle(phone.locator(".head").last))
    expect(phone.get_by_role("tooltip")).to_contain_text("→ Albany")
    phone.get_by_text("Inflow").tap()
    phone.touchscreen.tap(*on_screen(phone, 52, 4.975))
    expect(phone.locator("#zone-name")).to_have_text("Albany")
    for part in ("#zone-name", "#totals", "#legend", "#map"):
        expect(phone.locator(part)).to_be_in_viewport(ratio=0.99)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_a_pinch_zooms(phone):
    fingers, (x, y) = phone.context.new_cdp_session(phone), middle(phone.locator("#map"))
    whole, before = width_of_zones(phone), phone.url
    for kind, gap in [("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", 0)]:
        points = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(phone).not_to_have_url(before)
    assert width_of_zones(phone) == pytest.approx(2 * whole, rel=0.1)


def test_a_scenario_shows_gains_losses_and_the_edge(town, page, opened, tmp_path):
    zones, flows = town(name=["Old town", "Docks", "Hills"])
    cells = ["01,02,90,50,-40", "01,03,10,80,70", "external:25,03,6,30,24", "02,external:09,5,2,-3"]
    flows.write_text("\n".join(["origin,destination,base,flow,change", *cells]))
    draw(zones, flows, "-o", tmp_path / "map.html")
    opened(page, tmp_path / "map.html")
    key = {
        entry.inner_text(): entry.locator("path").get_attribute("stroke")
        for entry in page.locator("#legend li").all()
    }
    assert [arrow.get_attribute("stroke") for arrow in page.locator(".arrow").all()] == [
        key["loss"],
        key["gain"],
    ]
    assert flatten(rows(page, "Gains") + rows(page, "Losses")) == ["Hills", "+70", "Docks", "−40"]
    assert rows(page, "edge")[1:] == [
        ["Massachusetts (outside)", "+24", "0"],
        ["Connecticut (outside)", "0", "−3"],
    ]
    page.locator("nav").get_by_text("Plan").click()
    page.get_by_text("From outside").click()
    assert flatten(rows(page, "work here and live outside")) == ["Hills", "30"]
    assert len({zone.get_attribute("fill") for zone in page.locator(".zone").all()}) == 2


def test_names_and_ids_stay_text(town, page, opened, tmp_path):
    ids = [f"{number} {name}" for number, name in enumerate(HOSTILE)]
    draw(*town(ids=ids, name=HOSTILE), "--title", HOSTILE[0], "-o", tmp_path / "map.html")
    opened(page, tmp_path / "map.html")
    assert page.title() == page.text_content("h1") == HOSTILE[0]
    assert set(HOSTILE) <= set(page.locator(".label").all_text_contents())
    for number, (name, zone) in enumerate(zip(HOSTILE, ids, strict=True)):
        page.fill("#search", name)
        page.locator("#results button").click()
        page.reload()
        assert page.locator("#zone-name, #zone-name + p").all_text_contents() == [name, f"Id {zone}"]
        page.mouse.move(*on_screen(page, 0.04, 10.05 + number / 10))
        expect(page.get_by_role("tooltip")).to_contain_text(name)
        assert page.locator("#made").count() == 0
