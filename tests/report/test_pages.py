"""The report's page, in a real browser."""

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
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
