"""The report's short names and abbreviations, in words."""

from collections.abc import Iterable
from typing import NamedTuple

from odpipe.benchmark.profiles import LARGE_ABOVE_ZONES
from odpipe.models import registry


class Glossary(NamedTuple):
    """A titled list of terms, each with its meaning."""

    title: str
    meanings: dict[str, str]


class _Method(NamedTuple):
    """A `phrase` short enough for a chart's axis, and a `sentence`. Both must hold under either protocol."""

    phrase: str
    sentence: str


_METHODS = {
    "offset": _Method(
        "even spread, no learning",
        "A fifth of each zone's residents commute, and spread evenly over the area. Under odpipe's protocol "
        "the learners predict multiples of this offset, so their lead on it is what they learned.",
    ),
    "gm_p": _Method(
        "gravity, power decay",
        "A flow grows with the populations at its two ends, and falls with a power of the distance.",
    ),
    "gm_e": _Method(
        "gravity, exponential decay",
        "A flow grows with the populations at its two ends, and falls exponentially with the distance.",
    ),
    "radiation": _Method(
        "intervening opportunities",
        "The radiation model: a destination draws fewer commuters when more people live nearer to home.",
    ),
    "svr": _Method("support vector regression", "A kernel regression that predicts each pair of zones."),
    "rf": _Method("random forest", "The mean of many decision trees, which predict each pair of zones."),
    "gbrt": _Method(
        "gradient-boosted trees", "Decision trees for each pair of zones, each correcting those before it."
    ),
    "dgm": _Method("Deep Gravity", "A deep neural network that predicts each pair of zones."),
    "gmel": _Method(
        "graph embeddings and trees",
        "GMEL, the geo-contextual multitask embedding learner: graph attention describes each zone, and "
        "boosted trees then predict each pair.",
    ),
    "netgan": _Method(
        "adversarial network",
        "NetGAN: one network generates the whole matrix, and another judges random walks on it.",
    ),
    "diffodgen": _Method(
        "two-stage diffusion",
        "DiffODGen: one diffusion model draws the pairs that have commuters, and another their flows.",
    ),
    "wedan": _Method(
        "graph diffusion",
        "WeDAN, the benchmark paper's own model: a diffusion of all flows, given the zones' features.",
    ),
    "odnet": _Method(
        "odpipe's attention network",
        "Attention over an area's zones gives each zone its commuters and their choice of destination.",
    ),
    "worldnet": _Method(
        "odpipe's corrected gravity",
        "Gravity with learned corrections, for zones of any size. It is the model of odpipe generate.",
    ),
}

METRICS = Glossary(
    "Metrics",
    {
        "CPC": "The common part of commuters: the share that is placed in the right pair of zones. It runs "
        "from 0 to 1, and higher is better.",
        "Diagonal": "The people who live and work in the same zone. The headline keeps them. Zeroing them, "
        "in truth and prediction, scores only the trips between zones.",
        "RMSE": "The root mean squared error of a pair's flow, in commuters. Lower is better.",
        "NRMSE": "The normalised RMSE: RMSE divided by the standard deviation of the true flows.",
        "JSD": "The Jensen-Shannon divergence between the true and the predicted histogram of the zones' "
        "inflows, of their outflows, or of the origin-destination (OD) flows. It runs from 0 to 1, and "
        "lower is better.",
        "95% interval": "The middle 95% of the means of bootstrap samples of the test areas. It shows how "
        "much a score owes to the choice of those areas.",
        "Seed SD": "The standard deviation of the CPC over fits that differ only in their random seed.",
        f"Over {LARGE_ABOVE_ZONES} zones": "The same score over the large test areas only.",
    },
)

TRANSFER = Glossary(
    "Names in this section",
    {
        "ce_ofp": "CE-OFP: a graph attention network (GAT) that is distilled from the source city, and also "
        "reads the features that CE-VAE infers.",
        "ce_vae": "CE-VAE: a variational autoencoder (VAE) that infers the hidden features along a graph of "
        "their dependencies.",
        "gat, gbrt": "A GAT or gradient-boosted trees, trained on the source and on the known flows.",
        "gat_target, gbrt_target": "The same two, trained on the target's known flows alone.",
        "gravity, gmel": "A Poisson regression, and graph embeddings with trees, fitted to the known flows.",
        "mf, ae, vae": "Matrix factorisation, an autoencoder and a VAE, which fill in the hidden features. "
        "mf_gat, ae_gat and vae_gat give their results to gat.",
        "mean, ridge": "The source's mean of a hidden feature, and its ridge regression on the others.",
        "odnet_calibrated": "The weights of odpipe generate, corrected by the known flows.",
        "no_…": "The method without the part that is named.",
        "Mask": "One random draw of the hidden features and the known flows.",
        "SMAPE": "The symmetric mean absolute percentage error. It runs from 0 to 2, and lower is better.",
        "MSE": "The mean squared error of the inferred features, in standard scores.",
    },
)


def spelled_out(model: str) -> str:
    """A model's name with its method, as in `rf (random forest)`. Another package's keeps its bare name."""
    return f"{model} ({_METHODS[model].phrase})" if model in _METHODS else model


def model_glossary(models: Iterable[str]) -> Glossary:
    """What each of `models` does, in a sentence."""
    return Glossary("Models", {spelled_out(model): _describe(model) for model in models})


def _describe(model: str) -> str:
    if model in _METHODS:
        return _METHODS[model].sentence
    return f"A model from another package: {registry.find(model).point.value}."
