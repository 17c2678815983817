import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from odpipe.observed.points_in_polygons import find_hits


@given(st.integers(0, 1000))
def test_points_are_placed_as_a_spatial_join_places_them(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 12, (2, 60)).astype(float)
    polygons = shapely.convex_hull(shapely.multipoints(rng.integers(0, 12, (5, 6, 2))))
    expected = np.nonzero(shapely.intersects(shapely.points(x, y)[:, None], polygons))
    np.testing.assert_array_equal(find_hits(x, y, polygons), expected)
