from graphlib import TopologicalSorter

import numpy as np
import pytest
import torch

from benchmarks.known_graphs import known_dag
from odpipe.transfer.config import SearchConfig
from odpipe.transfer.methods.bic import Bic
from odpipe.transfer.methods.graphs import skeleton_f1
from odpipe.transfer.methods.search import search_graph


def test_the_search_recovers_a_skeleton_and_beats_as_many_random_orderings():
    truth, values = known_dag(0)
    config = SearchConfig()
    weights, history = search_graph(values, config)
    assert skeleton_f1(truth, weights) >= 0.85
    parents = {child: np.flatnonzero(column) for child, column in enumerate(weights.T)}
    assert len(list(TopologicalSorter(parents).static_order())) == 30

    bic, rng = Bic(values, config.most_parents), np.random.default_rng(0)
    batch = np.tile(np.arange(30), (config.orderings_per_step, 1))
    best_random = min(bic(rng.permuted(batch, axis=1)).bic.sum(axis=1).min() for _ in range(config.steps))
    mean_bic, best_bic = history[-1]
    assert best_bic <= mean_bic < best_random


def test_the_score_is_that_of_least_squares_on_the_chosen_parents():
    _, values = known_dag(1, size=8, edges=10, rows=500)
    order = np.array([3, 1, 7, 0, 2, 6, 5, 4])
    scores = Bic(values, 3)(order[None])
    assert (scores.parents >= 0).sum() >= 10
    for position, child in enumerate(order):
        parents = [parent for parent in scores.parents[0, child] if parent >= 0]
        assert set(parents) <= set(order[:position])
        residual = (
            values[:, child] - values[:, parents] @ np.linalg.lstsq(values[:, parents], values[:, child])[0]
        )
        expected = 500 * np.log(np.mean(residual**2)) + len(parents) * np.log(500)
        assert scores.bic[0, child] == pytest.approx(expected, rel=0.02, abs=1)


def test_copies_of_a_column_are_joined_and_break_nothing():
    _, values = known_dag(2, size=4, edges=0, rows=200)
    weights = search_graph(np.c_[values, values[:, 0]], SearchConfig(steps=3))[0]
    assert weights[0, 4] + weights[4, 0] == pytest.approx(1, abs=0.01)


def test_the_search_repeats_itself_and_leaves_the_global_generator_alone():
    _, values = known_dag(3, size=6, edges=6, rows=100)
    before = torch.get_rng_state()
    first, second = (search_graph(values, SearchConfig(steps=3), seed=5) for _ in range(2))
    assert (first[1] == second[1]).all()
    assert torch.equal(before, torch.get_rng_state())


def test_skeleton_f1_ignores_direction():
    chain, other = np.zeros((2, 3, 3))
    chain[0, 1] = chain[1, 2] = other[1, 0] = 1
    assert skeleton_f1(chain, other) == pytest.approx(2 / 3)
