from dataclasses import replace

import numpy as np
import pytest

from odpipe.geometry import wrap
from odpipe.models.inputs import rezoning
from odpipe.models.worldnet.examples import workers_and_jobs
from tests.support import make_area

AREA = make_area(40)
WAYS = {
    "merged": lambda zoning, rng: rezoning.merged(zoning, 6, rng),
    "focused": lambda zoning, rng: rezoning.focused(zoning, 3, 10)[0],
    "gridded": lambda zoning, rng: rezoning.gridded(zoning, 30, rng),
    "split": lambda zoning, rng: rezoning.split(zoning, 120, rng),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", WAYS)
def test_rezoning_keeps_people_and_commuters(way, seed):
    rng = np.random.default_rng(seed)
    zoning = rezoning.Zoning.of(AREA, workers_and_jobs(AREA, rng))
    area = WAYS[way](zoning, rng).area()
    assert len(area) != len(AREA)
    assert area.population.sum() == pytest.approx(AREA.population.sum(), rel=0.01)
    assert area.flows.sum() == pytest.approx(AREA.flows.sum(), rel=0.01)
    assert (area.workers >= area.flows.sum(axis=1) - 0.5).all()
    assert (area.jobs >= area.flows.sum(axis=0) - 0.5).all()


@pytest.mark.parametrize("middle", [-72, 180])
def test_a_plane_keeps_the_distances(middle):
    moved = replace(AREA, lon=wrap(AREA.lon - np.median(AREA.lon) + middle))
    area = rezoning.Zoning.of(moved, np.zeros((len(AREA), 2))).area()
    np.testing.assert_allclose(area.distance_m, AREA.distance_m, rtol=0.005)
