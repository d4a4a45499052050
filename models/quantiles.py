"""Quantiles of a forecast: their levels, their shape out of fold, their loss and their mean."""

import torch
from torch import Tensor
from torch.special import ndtr, ndtri

from .climate import Kinds
from .levels import PERCENTS

LEVELS = torch.tensor(PERCENTS) / 100
GAUSSIAN: Tensor = ndtri(LEVELS)

STEP, REACH = 0.01, 8.0
GAUSSIAN_PRIOR_CASES = 30
CASES_AT_ONCE = 512


def pinball(quantiles: Tensor, truth: Tensor, levels: Tensor) -> Tensor:
    """Twice the pinball loss, whose mean over evenly spaced levels approximates the CRPS."""
    error = truth - quantiles
    return error.abs() + (2 * levels - 1) * error


def residual_shape(residual: Tensor, floor: Tensor) -> Tensor:
    """(lead, target, level) offsets with the least pinball loss on (case, lead, target) residuals.

    An offset below a case's `floor` forecasts zero, however far below it lies. So the loss has the slope
    #(residual ≤ offset) − level × #(floor ≤ offset), and its least value is found from running counts.
    """
    offsets = torch.arange(-REACH, REACH + STEP / 2, STEP)
    counted = (~residual.isnan()).double().movedim(0, -1)

    def running_count(values: Tensor) -> Tensor:
        bins = ((values.nan_to_num() + REACH) / STEP).round().clamp(0, len(offsets) - 1).long().movedim(0, -1)
        counts = torch.zeros(*counted.shape[:-1], len(offsets), dtype=counted.dtype).scatter_add_(-1, bins, counted)
        return counts.cumsum(-1)[..., None, :]

    below = running_count(residual) + GAUSSIAN_PRIOR_CASES * ndtr(offsets)
    slope = below - LEVELS[:, None] * (running_count(floor) + GAUSSIAN_PRIOR_CASES)
    return (offsets[slope.cumsum(-1).argmin(-1)] + STEP).sort(-1).values


def _quadrature() -> tuple[Tensor, Tensor]:
    """A (level, node) matrix that extends quantiles along a straight line in normal scores, and the nodes' weights."""
    nodes = torch.linspace(-3.0, 3.6, 23)
    upper = torch.searchsorted(GAUSSIAN, nodes).clamp(1, len(GAUSSIAN) - 1)
    lower = upper - 1
    # The tails take their slope from a longer stretch, which is less noisy.
    lower[nodes > GAUSSIAN[-1]], upper[nodes < GAUSSIAN[0]] = len(GAUSSIAN) - 3, 2
    along = (nodes - GAUSSIAN[lower]) / (GAUSSIAN[upper] - GAUSSIAN[lower])
    identity = torch.eye(len(GAUSSIAN))
    return torch.lerp(identity[:, lower], identity[:, upper], along), torch.softmax(-nodes.square() / 2, 0)


TO_NODES, NODE_WEIGHTS = _quadrature()


def real_values(rooted: Tensor, kinds: Kinds) -> Tensor:
    """(case, ..., target, level) quantiles of the rooted values give the mean and then each quantile, in real units."""
    mean = torch.cat([kinds.unroot(part @ TO_NODES) @ NODE_WEIGHTS for part in torch.split(rooted, CASES_AT_ONCE)])
    return torch.cat([mean[..., None], kinds.unroot(rooted)], -1)
