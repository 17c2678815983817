import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.maps.browser.support import flatten, middle, on_screen, rows
from tests.maps.support import draw

pytestmark = pytest.mark.slow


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
