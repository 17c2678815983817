"""The report's page, in a real browser."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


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


def test_the_report_shows_every_figure_offline(report, visit, page):
    visit(report / "index.html")
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert widths == [1500] * len(list(report.glob("figures/*")))
    page.get_by_role("link", name="Maps").click()
    assert 0 <= page.get_by_role("heading", name="Maps").bounding_box()["y"] < 200
    assert page.locator(".synthetic").bounding_box()["y"] == 0


def test_a_page_that_was_sent_on_its_own_still_gives_its_files(report, visit, page, tmp_path):
    visit(Path(shutil.copy(report / "index.html", tmp_path)))
    tables = [report.parent / "benchmark" / name for name in ("table.csv", "validation.csv")]
    for path in [*tables, report / "table.tex", report / "figures" / "structures.png"]:
        with page.expect_download() as download:
            page.get_by_role("link", name=path.name).click()
        assert download.value.suggested_filename == path.name
        assert download.value.path().read_bytes() == path.read_bytes()


def test_on_a_phone_only_figures_and_tables_scroll_sideways(report, visit, page):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(report / "index.html")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    # A figure is 720 points wide, so its text of 9.5 points gets over 11 pixels.
    assert page.locator("img").first.bounding_box()["width"] * 9.5 / 720 > 11
    table = page.locator(".scroll:has(table)").first
    assert table.evaluate("box => { box.scrollLeft = 1000; return box.scrollLeft }") > 0
    assert table.locator("td").first.bounding_box()["x"] == table.bounding_box()["x"]
