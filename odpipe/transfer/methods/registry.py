"""CE-OFP, its ablations and its baselines, by name."""

from typing import NamedTuple

import numpy as np

from odpipe.area import Floats
from odpipe.transfer.cities import City
from odpipe.transfer.methods import baselines
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.flow_model import gat_target, predict_with_attention
from odpipe.transfer.methods.reconstruction import fit_reconstruction


class Attention(NamedTuple):
    """A graph attention model on the observed features and on these `inputs` of a `Reconstruction`."""

    reconstructor: str = "mean"
    inputs: tuple[str, ...] = ()
    distil: bool = False


_LATENT = ("latent_mean", "latent_sigma")

_ATTENTION = {
    "gat": Attention(),
    "mf_gat": Attention("mf", ("mean",)),
    "ae_gat": Attention("ae", ("mean",)),
    "vae_gat": Attention("vae", ("mean",)),
    "ce_ofp": Attention("ce_vae", _LATENT, distil=True),
    "no_cevae": Attention(distil=True),
    "no_graph": Attention("ce_vae_no_graph", _LATENT, distil=True),
    "no_auxiliary_loss": Attention("ce_vae_no_auxiliary_loss", _LATENT, distil=True),
    "no_sigma": Attention("ce_vae", ("latent_mean",), distil=True),
    "no_distillation": Attention("ce_vae", _LATENT),
}

_BASELINES = {
    "gravity": baselines.gravity,
    "gbrt": baselines.gbrt,
    "gmel": baselines.gmel,
    "gat_target": gat_target,
    "gbrt_target": baselines.gbrt_target,
    "odnet_calibrated": baselines.odnet_calibrated,
}


def predict(context: MethodContext, method: str) -> Floats:
    """The target's (N, N) matrix."""
    if method in _BASELINES:
        return _BASELINES[method](context)
    reconstructor, inputs, distil = _ATTENTION[method]
    reconstruct = fit_reconstruction(context, reconstructor)

    def describe(city: City) -> Floats:
        found = reconstruct(city)
        return np.hstack([context.task.observed(city), *(getattr(found, name) for name in inputs)])

    return predict_with_attention(context, describe, method, distil=distil)
