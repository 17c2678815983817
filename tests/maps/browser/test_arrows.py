import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from odpipe.maps import page as map_page
from tests.maps.browser.support import flatten, middle, on_screen, rows
from tests.maps.support import draw, points_map

pytestmark = pytest.mark.slow


def arrows(page):
    """The flows that are drawn, the largest first."""
    return pd.DataFrame(page.evaluate("shafts.getLayers().reverse().map(line => line.options.arrow)"))


def classes_in_the_key(page):
    """Requires that each arrow has the width that the key gives its flow, and counts the arrows of each."""
    key = {
        entry.locator("path").get_attribute("stroke-width"): entry.inner_text().replace(",", "").split(" to ")
        for entry in page.locator("#legend li").all()
    }
    widths = page.eval_on_selector_all(".arrow", "all => all.map(one => one.getAttribute('stroke-width'))")
    for flow, width in zip(arrows(page)["flow"], reversed(widths), strict=True):
        assert int(key[width][0]) <= flow <= int(key[width][-1])
    return pd.Series(widths).value_counts()


def test_the_key_and_the_share_follow_the_slider(desk):
    assert sorted(arrows(desk)["flow"]) == sorted([*range(1, 16), *(2**n for n in range(1, 16))])
    assert len(classes_in_the_key(desk)) == 5
    desk.locator("#count").fill("0")
    assert (desk.locator(".arrow").count(), desk.inner_text("#legend")) == (1, "32,768")
    assert "50% of the 65,654 commuters between zones" in desk.inner_text("#explanation")


def test_new_yorks_arrows_spread_over_the_key(samples, page, opened, tmp_path):
    files = [
        samples / "ny_counties_2011" / name
        for name in ("NY_counties_2011.geojson", "NY_commuting_flows_2011.csv")
    ]
    draw(*files, "--id", "tile_id", "-o", tmp_path / "map.html")
    counts = classes_in_the_key(opened(page, tmp_path / "map.html"))
    assert (len(counts), counts.sum()) == (5, 124)
    assert counts.max() < 0.6 * 124


def test_the_arrows_are_the_largest_flows_of_the_view_or_of_the_zone(page, opened, tmp_path, monkeypatch):
    # As on a very large map, the page holds few of the flows. The west has the large ones.
    monkeypatch.setattr(map_page, "_MAX_LINES", 50)
    monkeypatch.setattr(map_page, "_MAX_PARTNERS", 8)
    lon, lat = (axis.ravel() for axis in np.meshgrid(np.arange(12) / 10, np.arange(12) / 10))
    weight = np.where(lon < 0.35, 10, 1)
    flows = np.rint(np.random.default_rng(0).lognormal(5, 1, (144, 144)) * np.outer(weight, weight))
    np.fill_diagonal(flows, 0)
    map_page.write_page(points_map(lon, lat, flows), tmp_path / "map.html")
    opened(page, tmp_path / "map.html")

    def assert_largest_of(wanted):
        page.locator("#count").press("End")
        drawn = arrows(page)
        assert len(drawn) >= 8
        assert list(drawn["flow"]) == sorted(flows[wanted[:, None] | wanted], reverse=True)[: len(drawn)]
        assert list(drawn["flow"]) == list(flows[drawn["home"], drawn["work"]])

    page.evaluate("void map.setView([0.55, 0.95], 12, { animate: false })")
    west, south, east, north = map(float, page.evaluate("map.getBounds().toBBoxString()").split(","))
    in_view = (west < lon) & (lon < east) & (south < lat) & (lat < north)
    assert (in_view.sum(), set(weight[in_view])) == (8, {1})
    assert_largest_of(in_view)
    assert "that start or end in view" in page.inner_text("#explanation")
    assert len(classes_in_the_key(page)) > 1
    assert page.evaluate("heads.getLayers().every(head => map.getBounds().intersects(head.getBounds()))")

    page.fill("#search", f"{77:011d}")
    page.keyboard.press("Enter")
    assert_largest_of(np.arange(144) == 77)


def test_an_arrow_points_to_work_and_has_a_tooltip(desk):
    desk.locator("#count").fill("0")
    tip, *back = np.array(re.findall(r"(-?\d+) (-?\d+)", desk.locator(".head").get_attribute("d")), float)
    heading = tip - np.mean(back, axis=0)
    to_work = np.subtract(on_screen(desk, 52, 4.975), on_screen(desk, 52.3, 5.425))
    assert heading @ to_work > 0.95 * np.linalg.norm(heading) * np.linalg.norm(to_work)
    desk.mouse.move(*middle(desk.locator(".head")))
    expect(desk.get_by_role("tooltip")).to_have_text("Ward 15 → Albany 32,768 commuters")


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
