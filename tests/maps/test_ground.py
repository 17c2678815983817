import numpy as np
import pytest
import shapely

from odpipe.maps.ground import Ground


def test_point_zones_do_not_hide_each_other():
    lon = np.r_[np.tile(np.arange(4) / 1000, 4), 0, 0, 0.5, 1, 2, 3]
    lat = np.r_[np.repeat(np.arange(4) / 1000, 4), 0, 0, 0.5, 1, 2, 3]
    ground = Ground.of(shapely.points(lon, lat))
    assert shapely.contains_xy(ground.shapes, *ground.centres.T).all()
    assert shapely.area(ground.shapes).sum() == pytest.approx(shapely.union_all(ground.shapes).area)


def test_a_point_in_the_middle_of_a_polygon_lies_on_top():
    ground = Ground.of(np.array([shapely.Point(0, 0), shapely.box(-0.1, -0.1, 0.1, 0.1)]))
    assert (list(ground.drawing_order), ground.sizes.min() > 0) == ([1, 0], True)


def test_a_zone_of_very_many_points_becomes_a_disc():
    cloud = shapely.multipoints(np.random.default_rng(0).random((400_001, 2)))
    ground = Ground.of(np.array([cloud, shapely.box(1, 0, 2, 1)]))
    assert (list(ground.is_disc), ground.lon[0]) == ([True, False], pytest.approx(0.5, abs=0.01))


def test_zones_across_the_antimeridian_lie_side_by_side():
    cut = shapely.MultiPolygon([shapely.box(179.9, -17, 180, -16.9), shapely.box(-180, -17, -179.9, -16.9)])
    ground = Ground.of(np.array([cut, shapely.box(-179.9, -17, -179.8, -16.9)]))
    assert ground.bounds[2] - ground.bounds[0] == pytest.approx(0.3 * 111.32, rel=1e-3)
    assert shapely.intersects_xy(shapely.buffer(ground.shapes, 0.01), *ground.centres.T).all()


def test_a_polygon_that_crosses_itself_is_drawn_whole():
    shapes = np.array(
        [shapely.Polygon([(0, 0), (0.1, 0.1), (0.1, 0), (0, 0.1)]), shapely.box(0.1, 0, 0.2, 0.1)]
    )
    bow_tie, square = shapely.area(Ground.of(shapes).shapes)
    assert bow_tie == pytest.approx(square / 2, rel=0.01)
