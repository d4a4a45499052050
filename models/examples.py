"""All that training a network needs, and nothing else, so that it can be sent to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .cases import Rows
from .climate import Kinds, harmonics
from .groundwork import NetworkInputs
from .levels import DECILES
from .quantiles import GAUSSIAN, LEVELS, pinball, residual_shape
from .targets import Target

# In real units. It keeps a target that never varies, such as rain in a dry year, from dividing by zero.
LEAST_CLIMATE_CRPS = 0.01
# A guess at the errors of values scaled from 0 to 1, for a network that has no forecast to start from.
PLAIN_DEVIATION = 0.2
ECHO_DAYS, ECHO_HARMONICS = 3, 4


@dataclass(frozen=True)
class Answers(Rows):
    fold: Tensor  # (case,), in rising order
    day: Tensor  # (case,)
    truth: Tensor  # (case, lead, target) in real units; NaN if missing or in another fold


@dataclass(frozen=True)
class Examples:
    targets: tuple[Target, ...]
    kinds: Kinds
    inputs: NetworkInputs
    answers: Answers
    shape: Tensor  # (lead, target, level): quantiles of the starting forecast's error, in deviations
    echo: Tensor  # (fold, case, lead, target), in deviations
    climate_crps: Tensor  # (target,)

    @classmethod
    def of(
        cls, targets: Sequence[Target], kinds: Kinds, inputs: NetworkInputs, answers: Answers, truth: Tensor
    ) -> "Examples":
        """`truth` holds the answers as anomalies."""
        shape = residual_shape(*residuals(inputs, kinds, answers))
        climate = kinds.unroot(inputs.normal[:, 0, :, None] + inputs.spread[:, 0, :, None] * GAUSSIAN[DECILES])
        losses = pinball(climate, answers.truth[:, 0, :, None], LEVELS[DECILES])
        scale = losses.nanmean((0, 2)).nan_to_num(1).clamp(min=LEAST_CLIMATE_CRPS)
        return cls(tuple(targets), kinds, inputs, answers, shape, _echo(inputs, answers, truth), scale)

    def plain(self, kinds: Kinds, inputs: NetworkInputs) -> "Examples":
        """The same cases, for a network that gets no help from the linear path."""
        shape = PLAIN_DEVIATION * GAUSSIAN.expand_as(self.shape)
        return replace(self, kinds=kinds, inputs=inputs, shape=shape, echo=torch.zeros_like(self.echo))


def residuals(inputs: NetworkInputs, kinds: Kinds, answers: Answers) -> tuple[Tensor, Tensor]:
    """The truth and the floor, measured from the starting forecast in deviations."""
    truth = (kinds.root(answers.truth) - inputs.normal) / inputs.spread
    return (truth - inputs.centre) / inputs.deviation, (inputs.floor - inputs.centre) / inputs.deviation


def _echo(inputs: NetworkInputs, answers: Answers, truth: Tensor) -> Tensor:
    """For each fold, the linear and seasonal part of the other folds' errors.

    Those folds' forecasts were fitted on this one, so their errors hold its noise, reversed. A member that learned that
    echo would look worse on its own fold than it is, and stop too soon. So it is taken out of what the member learns.
    """
    season, constant = harmonics(answers.day, ECHO_HARMONICS), torch.ones(len(answers), 1)
    features = torch.cat([inputs.context, inputs.window[:, -ECHO_DAYS:].flatten(1), season, constant], 1)
    errors = ((truth - inputs.centre) / inputs.deviation).nan_to_num().flatten(1)
    sizes = answers.fold.bincount().tolist()
    gram = torch.stack([part.double().T @ part.double() for part in features.split_with_sizes(sizes)])
    cross = torch.stack(
        [x.T @ y for x, y in zip(features.split_with_sizes(sizes), errors.split_with_sizes(sizes), strict=True)]
    ).double()
    weights: Tensor = torch.linalg.solve(gram.sum(0) - gram + 3 * torch.eye(gram.shape[1]), cross.sum(0) - cross)
    return (features @ weights.float()).view(len(sizes), *truth.shape)
