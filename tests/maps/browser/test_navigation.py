"""With a mouse, a keyboard and fingers."""

import numpy as np
import pytest
from playwright.sync_api import expect

from odpipe.maps.page import write_page
from tests.maps.browser.support import flatten, middle, on_screen, rows, width_of_zones
from tests.maps.support import points_map

pytestmark = pytest.mark.slow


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


def test_each_point_zone_can_be_clicked_even_where_they_share_a_place(page, opened, tmp_path):
    names = ["A", "B", "C", "D", "E"]
    write_page(points_map([5, 5, 5, 5.01, 5.2], [52] * 5, np.eye(5), names=names), tmp_path / "map.html")
    opened(page, tmp_path / "map.html")
    for name, (lat, lon) in zip(names, page.evaluate("centres.map(at => [at.lat, at.lng])"), strict=True):
        page.mouse.click(*on_screen(page, lat, lon))
        assert page.inner_text("#zone-name") == name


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
