"""From a clean record of many stations to the weights that raincheck ships."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from raincheck.models.climate import Prior
from raincheck.models.ensemble import Network, TrainedHead
from raincheck.models.guidance.corrector import Corrector
from raincheck.models.network import LEADS, Architecture, Dropout, Head, Trunk
from raincheck.models.quantiles import anomaly_loss
from raincheck.models.weights import Weights, initialised, weights_of
from raincheck.pipelines.pretraining.corpus import Station
from raincheck.pipelines.pretraining.examples import AGES, TARGETS, PretrainingCases, draw_examples
from raincheck.pipelines.pretraining.feeds import DRAWS, SimulatedCases, draw_guided
from raincheck.pipelines.pretraining.learning import minimise

ARCHITECTURE = Architecture("gru", bidirectional=False, widths=(48,) * 5, window=7, head_widths=(160, 96))
BATCH = 512
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.2
# The context could name a station and a date, whose weather the network would then recall. Noise hides them.
CONTEXT_NOISE, DROPOUT = 0.1, 0.05
# The first leads have the most to learn, and rain's spread is wider than its errors.
LOSS_WEIGHTS = torch.tensor(LEADS)[:, None] ** -0.7 * torch.tensor([1, 1, 1.5, 1])

Report = Callable[[int, float], None]


@dataclass(frozen=True)
class Effort:
    draws: int = 130  # of each age, together about 20,000 cases
    steps: int = 12_000
    guided_draws: int = 30
    guided_steps: int = 12_000

    def scaled(self, share: float) -> "Effort":
        return Effort(*(max(1, round(share * amount)) for amount in vars(self).values()))


def pretrain_network(stations: Sequence[Station], prior: Prior, effort: Effort, seed: int, report: Report) -> Network:
    """Every depth has a head of its own, and all learn together, so that each is a real choice."""
    draws, random = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    ages = [*AGES.values()] * effort.draws
    pool = PretrainingCases.join([draw_examples(stations, age, prior, ARCHITECTURE.window, draws) for age in ages])
    sizes, depths = (pool.window.shape[-1], pool.context.shape[-1]), range(1, len(ARCHITECTURE.widths) + 1)
    trunk, heads = Trunk(ARCHITECTURE, *sizes), [Head(ARCHITECTURE, depth, *sizes, TARGETS) for depth in depths]
    network, dropout = initialised(nn.ModuleList([trunk, *heads]), random), Dropout(DROPOUT, random)

    def next_loss() -> Tensor:
        batch = pool.take(torch.randint(len(pool), (BATCH,), generator=random)).map(Tensor.float)
        context = batch.context + CONTEXT_NOISE * torch.randn(batch.context.shape, generator=random)
        states = trunk.forward(batch.window, context)
        outputs = [
            head.forward(state, batch.window, context, dropout) for head, state in zip(heads, states, strict=True)
        ]
        return _mean_loss(torch.stack(outputs), batch.truth, batch.floor, LOSS_WEIGHTS) / len(heads)

    minimise(network, next_loss, effort.steps, LEARNING_RATE, WEIGHT_DECAY, report)
    return Network(ARCHITECTURE, weights_of(trunk), tuple(map(TrainedHead, depths, map(weights_of, heads))))


def pretrain_corrector(
    stations: Sequence[Station], prior: Prior, network: Network, effort: Effort, seed: int, report: Report
) -> Weights:
    draws, random = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    pool = SimulatedCases.join(
        [draw_guided(stations, draw, prior, network, draws) for draw in DRAWS * effort.guided_draws]
    )
    corrector = initialised(Corrector(pool.features.shape[-1], TARGETS), random)

    def next_loss() -> Tensor:
        batch = pool.take(torch.randint(len(pool), (2 * BATCH,), generator=random)).map(Tensor.float)
        output = corrector.forward(batch.features, batch.history, batch.regression)
        return _mean_loss(output, batch.truth, batch.floor, LOSS_WEIGHTS[0])

    minimise(corrector, next_loss, effort.guided_steps, LEARNING_RATE, WEIGHT_DECAY, report)
    return weights_of(corrector)


def _mean_loss(parameters: Tensor, truth: Tensor, floor: Tensor, weights: Tensor) -> Tensor:
    weights = truth.isfinite() * weights
    return (anomaly_loss(parameters, truth.nan_to_num(), floor) * weights).sum() / weights.sum()
