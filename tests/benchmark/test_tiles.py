import numpy as np

from odpipe.benchmark import tiles
from tests.support import make_area


def test_tiles_are_compact_and_hold_each_zone_once():
    area = make_area(900)
    cut = tiles.tiles(area)
    assert [len(tile) for tile in cut] == [225] * 4
    assert sorted(zone for tile in cut for zone in tile.zones) == list(area.zones)
    assert np.mean([tile.distance_m.mean() for tile in cut]) < 0.7 * area.distance_m.mean()
