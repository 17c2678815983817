import re
import zlib
from contextlib import suppress

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from tests.maps.browser.support import width_of_zones

pytestmark = pytest.mark.slow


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
