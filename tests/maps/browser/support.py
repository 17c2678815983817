"""The zones of the page that most browser tests open, and ways to read a page."""

NAMES = ["Albany", "São Paulo", "Springfield", "Springfield", *(f"Ward {n}" for n in range(4, 16))]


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
