"""Training examples: the areas as they are and rezoned, drawn in batches as users' data may look."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from torch import Tensor

from odpipe.area import Area, Floats
from odpipe.models.inputs import rezoning
from odpipe.models.inputs.degrade import degrade
from odpipe.models.inputs.margins import NO_MARGINS, Margin, Margins, take_margins
from odpipe.models.inputs.occupied import occupied
from odpipe.models.inputs.pairs import residents
from odpipe.models.inputs.rezoning import FEWEST_ZONES, Zoning
from odpipe.models.worldnet.network import WorldNetConfig
from odpipe.models.worldnet.scene import Scene, padded

_MOST_PIECES = 500
_COARSE_ZONES = 30
# What is known of the (origins, destinations) in a hinted draw, and how often.
_HINTS = {
    ("exact", "exact"): 0.45,
    ("open", "open"): 0.3,
    (None, "open"): 0.12,
    ("open", None): 0.03,
    ("exact", None): 0.03,
    (None, "exact"): 0.03,
    ("exact", "open"): 0.02,
    ("open", "exact"): 0.02,
}


class Example(NamedTuple):
    """An area to train on.

    Attributes:
        scored: Only this many of its first origins count in the loss.
        place: The number of its place among those that count people, or −1.
        smallest_flows: (N,). The source lists a flow only if it is over the product of these for its two
            ends.
        stands_for: (N,), as in `Scene`.
    """

    area: Area
    scored: int
    place: int
    smallest_flows: Floats
    stands_for: Floats


class Batch(NamedTuple):
    """Padded examples: `flows` is (B, N, N), and `scored` and `smallest` (B, N) follow `Example`."""

    scene: Scene
    flows: Tensor
    scored: Tensor
    smallest: Tensor
    places: list[int]


def is_county(area: Area) -> bool:
    """Whether the area is a US county. Every other place belongs to a group."""
    return not area.group


class Examples:
    """A pool of examples. The counties are one source, and each group of other places is another."""

    def __init__(self, areas: Sequence[Area], config: WorldNetConfig, rng: np.random.Generator) -> None:
        self.config = config
        sources: dict[str, list[int]] = defaultdict(list)
        for number, area in enumerate(areas):
            sources[area.group].append(number)
        counties = sources.pop("", [])
        share = config.county_share if counties and sources else float(bool(counties))
        self.places = [
            number for group in sources.values() for number in group if areas[number].counts == "people"
        ]
        self._zonings: dict[int, Zoning] = {}
        count = round(config.examples * config.steps)

        weighted: list[tuple[Example, float]] = []
        if counties:
            sizes = np.array([len(areas[number]) for number in counties]) ** config.size_power
            weights = sizes / sizes.sum() * share * config.as_tracts
            for number, weight in zip(counties, weights.tolist(), strict=True):
                views = 1 + 3 * (len(areas[number]) // config.max_zones)
                weighted += [(self._example(areas, number, rng, True), weight / views) for _ in range(views)]
            rezoned = rng.choice(counties, 1 + count // 3, p=sizes / sizes.sum()).tolist()
            weighted += [
                (self._example(areas, n, rng), share * (1 - config.as_tracts) / len(rezoned)) for n in rezoned
            ]
        for group in sources.values():
            sizes = np.sqrt([areas[number].known_flows.sum(dtype=np.float64) for number in group])
            drawn = rng.choice(group, 1 + count // len(sources), p=sizes / sizes.sum()).tolist()
            weighted += [
                (self._example(areas, n, rng), (1 - share) / len(sources) / len(drawn)) for n in drawn
            ]
        del self._zonings

        # A batch has examples of like size, and with or without features, which saves padding and work.
        buckets: dict[tuple[int, bool], list[tuple[Example, float]]] = defaultdict(list)
        for example, weight in weighted:
            if example.area.known_flows[: example.scored].any():
                described = bool(np.isfinite(example.area.features[:, 1:]).any())
                buckets[int(2.5 * np.log(len(example.area))), described].append((example, weight))
        self._buckets = [[example for example, _ in bucket] for bucket in buckets.values()]
        self._weights = [np.array([weight for _, weight in bucket]) for bucket in buckets.values()]

    def _example(
        self, areas: Sequence[Area], number: int, rng: np.random.Generator, as_it_is: bool = False
    ) -> Example:
        area, most = areas[number], self.config.max_zones
        if number not in self._zonings or is_county(area):
            self._zonings[number] = Zoning.of(area, workers_and_jobs(area, rng))
        zoning = self._zonings[number]
        if not as_it_is:
            zoning = _rezoned(zoning, rng, keep=0.1 if is_county(area) else 0.55)
        scored = len(zoning)
        stands_for: Floats = np.ones(scored)
        if len(zoning) > most:
            kept = round(_log_uniform(rng, most / 4, most - _COARSE_ZONES))
            zoning, stands_for = rezoning.focused(zoning, _centre(zoning, rng), kept)
            scored = round(0.7 * kept)
        place = self.places.index(number) if number in self.places else -1
        return Example(zoning.area(), scored, place, np.sqrt(area.smallest_flow * zoning.pieces), stands_for)

    def draw(self, rng: np.random.Generator, device: str) -> Batch:
        """A random batch of examples of like size, each with as much as a user might know of it."""
        config = self.config
        bucket = _choice(np.array([weights.sum() for weights in self._weights]), 1, rng)[0]
        size = len(self._buckets[bucket][0].area)
        count = int(np.clip(min(config.batch_zones / size, config.batch_cells / size**2), 2, 24))
        hinted = rng.random() < config.hinted
        examples, margins = zip(
            *(
                _as_given(self._buckets[bucket][number], hinted, config, rng)
                for number in _choice(self._weights[bucket], count, rng)
            ),
            strict=True,
        )
        areas = [example.area for example in examples]
        stands_for = padded([example.stands_for for example in examples], device, 1)
        return Batch(
            replace(Scene.of(areas, margins, device), stands_for=stands_for),
            padded([area.known_flows for area in areas], device),
            padded([np.arange(len(example.area)) < example.scored for example in examples], device),
            padded([example.smallest_flows for example in examples], device),
            [example.place for example in examples],
        )


def _choice(weights: Floats, count: int, rng: np.random.Generator) -> list[int]:
    running = np.cumsum(weights)
    return [int(number) for number in np.searchsorted(running, rng.random(count) * running[-1])]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _centre(zoning: Zoning, rng: np.random.Generator) -> int:
    return _choice((zoning.people + 1) ** 0.7, 1, rng)[0]


def _rezoned(zoning: Zoning, rng: np.random.Generator, keep: float) -> Zoning:
    """The whole or a part, with its zones as they are in a share `keep` of the draws."""
    shares = [keep, *(1 - keep) * np.array([0.35, 0.35, 0.3])]
    way = str(rng.choice(["keep", "merge", "grid", "split"], p=shares))
    if np.isnan(zoning.land_km2).any() and way != "keep":
        way = "merge"
    size = len(zoning)
    if size > 40 and rng.random() < 0.6:
        size = round(_log_uniform(rng, 12, size))
    size = min(size, {"split": _MOST_PIECES // 4, "grid": _MOST_PIECES}.get(way, size))
    if size < len(zoning):
        zoning = zoning.take(zoning.nearest(_centre(zoning, rng))[:size])
    if way == "merge" and size >= 2 * FEWEST_ZONES:
        return rezoning.merged(
            zoning, round(_log_uniform(rng, max(FEWEST_ZONES, size / 40), min(size / 2, 400))), rng
        )
    if way == "grid" and zoning.people.sum() > 100:
        return rezoning.gridded(zoning, round(_log_uniform(rng, max(8, size / 8), _MOST_PIECES)), rng)
    if way == "split" and zoning.people.sum() > 100:
        return rezoning.split(zoning, round(_log_uniform(rng, 2 * size, min(12 * size, _MOST_PIECES))), rng)
    return zoning


def workers_and_jobs(area: Area, rng: np.random.Generator) -> Floats:
    """(N, 2) workers and jobs, with those that cross the edge. A county's may be simulated."""
    sums = np.column_stack([area.known_flows.sum(axis=axis, dtype=np.float64) for axis in (1, 0)])
    if area.workers is not None and area.jobs is not None and not area.smallest_flow:
        counted: Floats = np.fmax(sums, np.column_stack([area.workers, area.jobs]))
        return counted
    return _county_margins(sums, residents(area), rng) if is_county(area) else sums


def _county_margins(sums: Floats, people: Floats, rng: np.random.Generator) -> Floats:
    """A county's tables hold no commuters across its edge, so these are simulated.

    LODES has about 0.43 workers a resident. In Pennsylvania's training counties, the logit of the share of
    jobs held from inside is 0.25 plus about half that of the workers who stay, give or take 0.3 between
    counties and 0.4 between tracts.
    """
    sent, received = sums.T
    staying = np.clip(sent.sum() / (people.sum() * rng.normal(0.43, 0.04) + 1), 0.05, 0.92)
    mix = rng.uniform(0.3, 0.8)
    workers = sent**mix * people ** (1 - mix) + 1e-9
    workers = np.maximum(workers * sent.sum() / staying / workers.sum(), sent)
    filled = expit(0.25 + 0.5 * logit(staying) + rng.normal(0, 0.3) + rng.normal(0, 0.4, len(sent)))
    return np.column_stack([workers, received / filled]).round()


def _as_given(
    example: Example, hinted: bool, config: WorldNetConfig, rng: np.random.Generator
) -> tuple[Example, Margins]:
    """The example as a user might give it: with fewer features, perhaps as points, perhaps with counts."""
    area, luck = example.area, rng.random()
    if luck < 0.25 and np.isfinite(area.features[0, 1:]).any():
        area = degrade(area, rng)
    elif luck < 0.6:
        features = np.full_like(area.features, np.nan)
        features[:, 0] = area.population
        area = replace(area, features=features)
    if rng.random() < 0.1:
        area = replace(area, land_area_m2=area.land_area_m2 * np.nan, adjacent=np.zeros_like(area.adjacent))
    if example.place >= 0:
        area = _jittered(area, config.jitter, rng)

    margins: Margins = NO_MARGINS
    if hinted:
        origins, destinations = list(_HINTS)[_choice(np.array(list(_HINTS.values())), 1, rng)[0]]
        if origins == "open":
            # Or else the network would go by the residents, who are about as many per worker everywhere.
            factor = _log_uniform(rng, 0.4, 1.4)
            area = _with_more_commuters(area, factor)
            example = example._replace(smallest_flows=example.smallest_flows * factor**0.5)
        margins = (
            _margin(origins, area.workers, area.known_flows),
            _margin(destinations, area.jobs, area.known_flows.T),
        )
    example = example._replace(area=area)
    if any(margin.exact for margin in margins):
        # Exact totals are sums of the listed cells, so there the missing cells count as zeros.
        example = example._replace(smallest_flows=0 * example.smallest_flows)
    kept = occupied(area, *(margin.counts for margin in margins))
    if kept.all() or not kept[: example.scored].any():
        return example, margins
    index = np.flatnonzero(kept)
    return Example(
        area.take(index),
        int(kept[: example.scored].sum()),
        example.place,
        example.smallest_flows[index],
        example.stands_for[index],
    ), take_margins(margins, index)


def _margin(kind: str | None, counts: Floats | None, flows: Floats) -> Margin:
    return Margin(flows.sum(axis=1), exact=True) if kind == "exact" else Margin(counts if kind else None)


def _jittered(area: Area, jitter: float, rng: np.random.Generator) -> Area:
    """Rescale distances and counts at random. A network could otherwise learn its few countries by heart."""
    stretch, crowd = np.exp(rng.normal(0, jitter, 2)).tolist()
    features = area.features.copy()
    features[:, 0] *= crowd
    area = replace(
        area,
        distance_m=area.distance_m * stretch,
        land_area_m2=area.land_area_m2 * stretch**2,
        features=features,
    )
    # Commuters from abroad are in a country's job counts, but in none of these sources.
    return _with_more_commuters(area, crowd, 1 + rng.exponential(0.1) * (rng.random() < 0.5))


def _with_more_commuters(area: Area, factor: float, more_jobs: float = 1) -> Area:
    assert area.workers is not None
    assert area.jobs is not None
    return replace(
        area,
        flows=area.known_flows * factor,
        workers=area.workers * factor,
        jobs=area.jobs * factor * more_jobs,
    )
