"""Losses on padded (B, R, N) matrices. Each gives one value an area, so that areas weigh the same."""

import torch
from torch import Tensor

_CELLS = (-2, -1)


def common_part(truth: Tensor, prediction: Tensor) -> Tensor:
    """The common part of commuters (CPC). Both matrices must be 0 in the padding."""
    return 2 * torch.minimum(truth, prediction).sum(_CELLS) / (truth + prediction).sum(_CELLS).clamp(min=1e-6)


def deviance_per_job(truth: Tensor, prediction: Tensor) -> Tensor:
    """Half the Poisson deviance, over the jobs. The added jobs keep empty sub-areas from dominating."""
    cells = torch.xlogy(truth, truth) - truth * (prediction + 1e-8).log() - truth + prediction
    return cells.sum(_CELLS) / (truth.sum(_CELLS) + 50)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of each matrix over the cells where `mask` is true, or 0 if there are none."""
    return (values * mask).sum(_CELLS) / mask.sum(_CELLS).clamp(min=1)
