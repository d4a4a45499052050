"""Training one network by one recipe: a pretrained head that is fine-tuned, or a trunk and a head from scratch."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from raincheck.models.batch import Batch
from raincheck.models.ensemble import Network, TrainedHead
from raincheck.models.network import LEADS, Architecture, Dropout, Head, Trunk, every_lead
from raincheck.models.pretrained import shipped
from raincheck.models.quantiles import LEVELS, PARAMETERS, anomaly_loss, pinball, quantiles_of
from raincheck.models.recipe import Recipe
from raincheck.models.transform import Transform
from raincheck.models.weights import initialised, loaded, weights_of

# These limits keep the time of a fit from growing with the record.
EPOCH_CASES, JUDGED_CASES = 4096, 1500
SCRATCH_HEAD_WIDTHS = (48,)
# The network can learn most about the next day, so a lead's weight falls with this power of it.
LEAD_DECAY = 0.7
# Below this total width a step is spent starting operations, which a GPU does no faster.
GPU_WIDTH = 256


@dataclass(frozen=True)
class TrainingCases(Batch):
    """What a network is given for each example, and what it is judged by."""

    window: Tensor
    context: Tensor  # the trunk's, and then the head's own
    states: Tensor  # (case, depth, width) of the pretrained trunk, which stays as it is; no depths from scratch
    offsets: Tensor  # (case, lead, target, parameter)
    truth: Tensor  # (case, lead, target) anomalies, like all that follow
    normal: Tensor
    spread: Tensor
    floor: Tensor


@dataclass(frozen=True)
class TrainingSet:
    rows: TrainingCases
    fold: Tensor
    trunk_context: int  # how many of the context's columns the trunk reads
    names: tuple[str, ...]  # of the targets' places
    transform: Transform
    climate_crps: Tensor  # (target,), NaN for a place that is not forecast


@dataclass(frozen=True)
class Epoch:
    training_loss: float
    validation_loss: float
    score: float  # CRPS over climatology's, averaged over the targets without their loss weights
    mae: list[float]  # by target, in real units


class Learner:
    """It learns without one fold, and is judged on that."""

    def __init__(self, data: TrainingSet, recipe: Recipe, held_out: int, seed: int) -> None:
        self.data, self.recipe, self.random = data, recipe, torch.Generator().manual_seed(seed)
        self.learned, held = (data.fold != held_out).nonzero()[:, 0], (data.fold == held_out).nonzero()[:, 0]
        held = held if len(held) else self.learned
        self.judged = data.rows[held[torch.linspace(0, len(held) - 1, min(len(held), JUDGED_CASES)).long()]]
        self.depth, self.trunk = len(recipe.widths), None
        channels, context, targets = data.rows.window.shape[-1], data.rows.context.shape[-1], len(data.names)
        if recipe.pretrained:
            self.architecture, start = shipped().network.architecture, shipped().network.heads[self.depth - 1]
            self.head = loaded(Head(self.architecture, self.depth, channels, context, targets), start.weights)
        else:
            head_widths = SCRATCH_HEAD_WIDTHS if context else ()
            self.architecture = Architecture(
                recipe.trunk, recipe.bidirectional, recipe.widths, recipe.window, head_widths
            )
            self.trunk = initialised(Trunk(self.architecture, channels, data.trunk_context), self.random)
            self.head = initialised(Head(self.architecture, self.depth, channels, context, targets), self.random)
            if context:  # There is a forecast to adjust, so it starts by adjusting nothing.
                nn.init.zeros_(self._last_layer.weight)
        self.network = nn.ModuleList(filter(None, [self.trunk, self.head]))
        self.device = "cuda" if self.trunk and sum(recipe.widths) >= GPU_WIDTH and torch.cuda.is_available() else "cpu"
        self.network.to(self.device)
        self.loss_weights = torch.tensor([float(recipe.loss_weights.get(name, 1)) for name in data.names])

    def epochs(self, cases: int = EPOCH_CASES) -> Iterator[Epoch]:
        """Trains as it is read, and ends early if the weights overflow."""
        recipe, parameters = self.recipe, list(self.network.parameters())
        optimiser = torch.optim.AdamW(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
        dropout, is_plain = Dropout(recipe.dropout, self.random), not self.data.rows.context.shape[-1]
        for number in range(recipe.epochs):
            if not is_plain:  # Smaller steps at the end leave less of the batches' noise in the weights.
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - number / recipe.epochs)
            order = torch.randperm(len(self.learned), generator=self.random)
            drawn = self.learned[order if is_plain else order[:cases]]
            losses = []
            for batch in drawn.tensor_split(-(-len(drawn) // recipe.batch_size)):
                rows = self.data.rows.take(batch)
                optimiser.zero_grad()
                (loss := self._loss(self.parameters(rows, dropout), rows)).backward()
                optimiser.step()
                losses.append(loss.item())
            if not all(values.isfinite().all() for values in parameters):
                return
            yield self.judge(sum(losses) / len(losses))

    def parameters(self, rows: TrainingCases, dropout: Dropout | None = None) -> Tensor:
        window, context = rows.window.to(self.device), rows.context.to(self.device)
        if self.trunk is None:
            state = rows.states[:, self.depth - 1]
        else:
            state = self.trunk.forward(window, context[:, : self.data.trunk_context], dropout)[-1]
        return rows.offsets + every_lead(self.head.forward(state, window, context, dropout).cpu(), self.recipe.horizon)

    @torch.no_grad()
    def judge(self, training_loss: float = torch.nan) -> Epoch:
        if self.recipe.loss == "mse":
            self._calibrate()
        parameters = self.parameters(self.judged)
        crps, mae = _real_errors(parameters, self.judged, self.data.transform)
        forecast = self.data.climate_crps.isfinite() & self.data.rows.truth.isfinite().any(0).any(0)
        score = float((crps / self.data.climate_crps).nan_to_num(1, 1e6)[forecast].mean())
        return Epoch(training_loss, float(self._loss(parameters, self.judged)), score, mae.tolist())

    def trained(self) -> Network:
        trunk = shipped().network.trunk if self.trunk is None else weights_of(self.trunk)
        return Network(self.architecture, trunk, (TrainedHead(self.depth, weights_of(self.head)),))

    @property
    def _last_layer(self) -> nn.Linear:
        return [module for module in self.head.modules() if isinstance(module, nn.Linear)][-1]

    def _loss(self, parameters: Tensor, rows: TrainingCases) -> Tensor:
        """The weighted sum of the targets' losses."""
        truth = rows.truth.nan_to_num()
        if self.recipe.loss == "mse":
            losses = (parameters[..., 0].maximum(rows.floor) - truth).square()
        else:
            losses = anomaly_loss(parameters, truth, rows.floor)
        return _by_target(losses, rows.truth).nan_to_num() @ self.loss_weights

    def _calibrate(self) -> None:
        """A squared loss learns no quantiles, so their width is set from the held-out errors."""
        layer, shape = self._last_layer, (len(self.data.names), len(LEADS), len(PARAMETERS))
        layer.weight.view(*shape, -1)[:, :, 1:], layer.bias.view(shape)[:, :, 1:] = 0, 0
        parameters = self.parameters(self.judged)
        errors = (self.judged.truth - parameters[..., 0]) / parameters[..., 1].exp()
        # The mean absolute error of a normal variable is 0.8 of its standard deviation.
        log_width = (errors.abs().nanmean(0).nan_to_num(1).clamp(min=1e-3) / 0.8).log()
        leads = (torch.tensor(LEADS) - 1).clamp(max=self.recipe.horizon - 1)
        layer.bias.view(shape)[:, :, 1] = log_width[leads].T.to(self.device)


def _real_errors(parameters: Tensor, rows: TrainingCases, transform: Transform) -> tuple[Tensor, Tensor]:
    """By target and in real units: the CRPS, with most weight on the first leads, and the median's absolute error."""
    quantiles, truth = (
        transform.unroot(rows.normal[..., None] + rows.spread[..., None] * anomalies)
        for anomalies in (quantiles_of(parameters), rows.truth.nan_to_num()[..., None])
    )
    error = (quantiles[..., len(LEVELS) // 2] - truth[..., 0]).abs().masked_fill(rows.truth.isnan(), torch.nan)
    return _by_target(pinball(quantiles, truth[..., 0]), rows.truth), error.nanmean((0, 1))


def _by_target(losses: Tensor, truth: Tensor) -> Tensor:
    weights = truth.isfinite() / torch.arange(1, truth.shape[1] + 1)[:, None] ** LEAD_DECAY
    return (losses * weights).sum((0, 1)) / weights.sum((0, 1)).clamp(min=1e-9)
