import io

import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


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
