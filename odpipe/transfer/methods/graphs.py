"""A city's causal graph, searched once."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from odpipe.area import Arrays, Flags, Floats
from odpipe.transfer.cities import Source, array_digest
from odpipe.transfer.config import SearchConfig
from odpipe.transfer.methods.array_cache import ArrayCache


class CausalGraph(NamedTuple):
    """`weights` is (D, D), row = cause and 0 = no edge. `history` has each step's mean and best BIC."""

    weights: Floats
    history: Floats


def source_graph(source: Source, config: SearchConfig, cache: ArrayCache) -> CausalGraph:
    """The causal graph among the source's usable features, from the cache if it was searched before."""

    def search() -> Arrays:
        # A graph from the cache needs no torch.
        from odpipe.transfer.methods.search import search_graph

        return CausalGraph(*search_graph(source.values, config))._asdict()

    return CausalGraph(**cache.get(__name__, [array_digest([source.values]), asdict(config)], search))


def skeleton(weights: Floats) -> Flags:
    """(D, D), true for the pairs that an edge joins in either direction."""
    return np.asarray((weights != 0) | (weights.T != 0))


def skeleton_f1(first: Floats, second: Floats) -> float:
    """How far two graphs join the same pairs, whatever the direction: from 0 to 1."""
    one, other = skeleton(first), skeleton(second)
    return float(2 * (one & other).sum() / max(int(one.sum() + other.sum()), 1))
