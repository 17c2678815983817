"""The base map, from a tile server on this machine."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from odpipe.maps.base_map import OPENSTREETMAP
from odpipe.maps.page import write_page
from tests.maps.browser.support import on_screen
from tests.maps.support import draw, points_map

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    """Serves map.html and any tile under /tiles, and records each tile's Referer in `asked`."""
    tile = io.BytesIO()
    Image.new("RGB", (256, 256)).save(tile, "png")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith("/tiles/"):
                server.asked[self.path] = self.headers["Referer"]
                kind, body = "image/png", tile.getvalue()
            elif self.path == "/map.html":
                kind, body = "text/html", (tmp_path / "map.html").read_bytes()
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Referrer-Policy", "no-referrer")
            self.end_headers()
            return self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def switch_on(page):
    page.get_by_label("Base map").check()
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()


def test_tiles_load_only_once_chosen_and_lie_under_their_place(server, town, page, tmp_path):
    draw(*town(), "--tiles", server.url + "/tiles/{z}/{x}/{y}.png", "-o", tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    page.locator("#details button").first.click()
    assert server.asked == {}
    switch_on(page)
    lat, lon, zoom = 0.03, 10.17, page.evaluate("Math.round(map.getZoom())")
    # The numbering of XYZ tiles, with the place within the tile as the fraction.
    place = 2**zoom * np.array([lon / 360 + 0.5, 0.5 - np.arcsinh(np.tan(np.radians(lat))) / (2 * np.pi)])
    path = "/tiles/{}/{}/{}.png".format(zoom, *place.astype(int))
    tile = page.locator(f".leaflet-tile-loaded[src$='{path}']").bounding_box()
    assert [tile["x"], tile["y"]] + place % 1 * tile["width"] == pytest.approx(
        on_screen(page, lat, lon), abs=2
    )
    assert path in server.asked
    assert float(page.locator(".zone").first.get_attribute("fill-opacity")) < 0.5
    assert "Base map: 127.0.0.1" in page.inner_text(".leaflet-control-attribution")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    assert (page.is_checked("#base-map"), page.locator(".leaflet-tile").count()) == (False, 0)


def test_a_served_page_sends_a_referer_and_a_file_says_that_it_cannot(server, page, tmp_path):
    stand_in = OPENSTREETMAP._replace(url=server.url + "/tiles/{z}/{x}/{y}.png")
    write_page(points_map([5, 5.1], [52, 52], [[0, 1], [2, 0]]), tmp_path / "map.html", stand_in)
    page.goto(f"{server.url}/map.html")
    switch_on(page)
    assert set(server.asked.values()) == {f"{server.url}/"}
    expect(page.get_by_role("link", name="© OpenStreetMap contributors")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    page.goto((tmp_path / "map.html").as_uri())
    switch_on(page)
    expect(page.get_by_role("alert")).to_contain_text("opened from a file")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_missing_tiles_are_reported(server, town, page, tmp_path):
    draw(*town(), "--tiles", server.url + "/missing/{z}/{x}/{y}.png", "-o", tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    page.get_by_label("Base map").check()
    expect(page.get_by_role("alert")).to_contain_text("did not load")
