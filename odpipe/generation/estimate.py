"""An area and what is given about it -> its OD matrix.

The model gives a `prior`. Surveys and lists of observed pairs are terms of a likelihood, and turn it into a
`posterior`. The result is the matrix nearest to that which meets the `constraints`.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from odpipe.area import Area, Flags, Floats
from odpipe.generation.balancing import BalanceError
from odpipe.generation.constraints import Constraints
from odpipe.generation.costs import mean_of
from odpipe.generation.evidence import Evidence, Pairs
from odpipe.generation.far_commuters import add_far_commuters, share_for_mean, share_seen
from odpipe.generation.list_kinds import read_listing
from odpipe.generation.listing import RANDOM, Listing
from odpipe.generation.prior import prior, second_prior
from odpipe.generation.projection import membership
from odpipe.generation.sampling import Sample
from odpipe.models.base import Model
from odpipe.models.inputs.occupied import occupied

# The likelihood is fitted around a prior that meets the constraints this closely.
_ROUGHLY = 1e-2
# If the pairs that a table of districts lacks should have less than this share, it left out its zeros.
_NEGLIGIBLE_SHARE = 0.02


class Estimate(NamedTuple):
    """The flows, what the observed pairs and the survey were taken for, and the mean trip if it were free."""

    matrix: Floats
    listing: Listing | None = None
    sample: Sample | None = None
    own_mean_cost: float | None = None


def estimate(model: Model[Any], area: Area, given: Evidence) -> Floats:
    """The model's matrix, made to agree with all that is given. Raises `BalanceError` if none can."""
    return weigh_evidence(model, area, given).matrix


def weigh_evidence(model: Model[Any], area: Area, given: Evidence) -> Estimate:
    """As `estimate`. Zones with no sign of residents or jobs take no part, so they change no other flow."""
    kept = taking_part(area, given)
    if kept.all():
        return _updated_prior(model, area, given)
    matrix, index = np.zeros((len(area), len(area))), np.flatnonzero(kept)
    if not len(index):
        if given.total:
            raise BalanceError("row", 0)
        return Estimate(matrix)
    try:
        part = weigh_evidence(model, area.take(index), given.take(index))
    except BalanceError as error:
        position = int(index[error.index]) if error.side in ("row", "column") else error.index
        raise BalanceError(error.side, position) from None
    matrix[np.ix_(index, index)] = part.matrix
    return part._replace(matrix=matrix, listing=part.listing and part.listing.among(index, len(area)))


def _updated_prior(model: Model[Any], area: Area, given: Evidence) -> Estimate:
    """Random pairs show where the jobs are, so a model that was not told that is then asked again."""
    inhabited = _inhabited(area, given)
    matrix = prior(model, inhabited, given)
    may_learn_jobs = given.observed and given.destinations.limits is None and hasattr(model, "predict_within")
    if not (may_learn_jobs and matrix.any()):
        return update(matrix, area, given)
    first = update(matrix.copy(), area, given)
    if first.listing is None or first.listing.kind != RANDOM:
        return first
    matrix = second_prior(model, inhabited, given, matrix, first.matrix)
    return update(matrix, area, replace(given, observed_kind=RANDOM))


def taking_part(area: Area, given: Evidence) -> Flags:
    """The zones that have residents or points of interest, or that any evidence gives commuters."""
    seen = [
        np.bincount(end, pairs.flow, len(area))
        for pairs in (given.observed, given.survey and given.survey.pairs)
        if pairs
        for end in pairs[:2]
    ]
    kept = occupied(area, given.origins.limits, given.destinations.limits, *seen)
    if given.districts:
        district, flows = given.districts
        wanted = (flows > 0).any(axis=0) | (flows > 0).any(axis=1)
        kept |= (wanted & (np.bincount(district, kept, len(flows)) == 0))[district]
    return kept


def _inhabited(area: Area, given: Evidence) -> Area:
    """The area with one resident in each zone that only a flow shows to be in use, so that it gets flows."""
    features = area.features.copy()
    features[~occupied(area, given.origins.limits, given.destinations.limits), 0] = 1
    return replace(area, features=features)


def update(matrix: Floats, area: Area, given: Evidence) -> Estimate:
    """Bring the evidence to bear on a prior, which may be overwritten."""
    given = _with_omitted_zeros(matrix, given)
    constraints = Constraints.of(area, given)
    if given.survey or given.districts:
        constraints._replace(districts=None, mean_cost=None).meet(matrix, tolerance=_ROUGHLY)
        add_far_commuters(matrix, share_seen(matrix, given))
    if given.observed is None and given.survey is None:
        return _constrained(matrix, constraints, None, None)
    from odpipe.generation.posterior import posterior

    constraints._replace(mean_cost=None).meet(matrix, tolerance=_ROUGHLY)
    if not matrix.any():
        return _constrained(matrix, constraints, given.observed, None)
    sample = Sample.of(matrix, given) if given.survey else None

    def taken_for(listing: Listing | None) -> Estimate:
        flows = posterior(area, matrix, given, listing, sample)
        return _constrained(flows, constraints, given.observed, listing)._replace(sample=sample)

    if given.observed is None:
        return taken_for(None)
    listing = read_listing(matrix, given)
    if listing.kind != RANDOM and given.observed_kind is None:
        # A list that leaves no room for the rest of the totals was not complete after all.
        with suppress(BalanceError):
            return taken_for(listing)
        listing = Listing.of_kind(RANDOM, given.observed, len(area))
    return taken_for(listing)


def _constrained(
    flows: Floats, constraints: Constraints, observed: Pairs | None, listing: Listing | None
) -> Estimate:
    """The mean trip comes last, so that it corrects only what the other evidence leaves wrong."""
    own_mean = None
    if mean := constraints.mean_cost:
        constraints._replace(mean_cost=None).meet(flows, observed, _ROUGHLY)
        own_mean = mean_of(mean.costs, flows)
        add_far_commuters(flows, share_for_mean(flows, mean))
    if observed and listing:
        return Estimate(constraints.meet_under(flows, observed, listing), listing, None, own_mean)
    return Estimate(constraints.meet(flows, observed), None, None, own_mean)


def _with_omitted_zeros(matrix: Floats, given: Evidence) -> Evidence:
    """Where there is a total, what the listed districts leave of it decides about the others."""
    if given.districts is None or given.total is not None:
        return given
    district, flows = given.districts
    inside, absent = membership(district, len(flows)), np.isnan(flows)
    if (inside @ matrix @ inside.T)[absent].sum() >= _NEGLIGIBLE_SHARE * matrix.sum():
        return given
    for pairs in (given.observed, given.survey and given.survey.pairs):
        if pairs and pairs.flow[absent[district[pairs.origin], district[pairs.destination]]].any():
            return given
    return replace(
        given, districts=given.districts._replace(flows=np.nan_to_num(flows)), total=float(np.nansum(flows))
    )
