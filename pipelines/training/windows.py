"""A record cut into windows, and the starting point that each kind of network is trained from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd
import torch
from torch import Tensor

from raincheck.models.classic import MinMax
from raincheck.models.climate import Climate
from raincheck.models.history import History, Memory
from raincheck.models.inputs import NetworkInputs
from raincheck.models.pretrained import shipped
from raincheck.models.quantiles import GAUSSIAN, pinball
from raincheck.models.recipe import PRETRAINED_WINDOW, Recipe
from raincheck.models.regression import Regression, history_predictors
from raincheck.models.sources import NO_SOURCES, Sources, head_context
from raincheck.models.targets import Target
from raincheck.models.transform import Transform
from raincheck.pipelines.training.examples import FOLDS, Examples, history_of, sample_examples
from raincheck.pipelines.training.learning import TrainingCases, TrainingSet
from raincheck.pipelines.training.neighbours import FittedNeighbours, fit_neighbours
from raincheck.pipelines.training.regressions import Errors, fit_regression, fit_sources, with_helpful_measurements
from raincheck.pipelines.training.threads import one_thread, together

# With fewer days, tuning would learn one season's luck, and forget what pretraining knows of the others.
FINE_TUNING_DAYS = 270
LINEAR_DAYS = 60
# In the target's unit. A desert's climatology can be perfect for months, which would give its rain all the weight.
MIN_SCALE = 0.05


@dataclass(frozen=True)
class Windows:
    targets: tuple[Target, ...]
    history: History
    memory: Memory
    examples: Examples
    guidance: pd.DataFrame | None

    @cached_property
    def days(self) -> int:
        return len(self.examples.inputs.day.unique())

    @cached_property
    def climate_crps(self) -> Tensor:
        """(target,): what climatology expects of itself over the year and the stations. NaN where not a target."""
        sums, transform = self.memory.sums[:: 1 + len(self.memory.stations) // 200], self.history.prior.transform
        climate = Climate.of(sums[None], self.history.prior)
        normal, spread = climate.distribution(*climate.curves_at(torch.arange(0, 360, 30)[None]))
        quantiles = transform.unroot(normal[0, ..., None] + spread[0, ..., None] * GAUSSIAN)
        crps = pinball(quantiles[..., None, :], quantiles).mean((1, 3)).masked_fill(sums.count == 0, torch.nan)
        is_target = torch.tensor([name in [target.name for target in self.targets] for name in self.history.targets])
        return crps.nanmean(0).nan_to_num(1).clamp(min=MIN_SCALE).masked_fill(~is_target, torch.nan)

    def can_teach(self, recipe: Recipe) -> bool:
        """Otherwise the pretrained network is used as it is."""
        has_own_targets = len(self.history.targets) > len(shipped().prior.mean)
        return not recipe.pretrained or has_own_targets or self.days >= FINE_TUNING_DAYS


@one_thread()
def cut_windows(
    record: pd.DataFrame, targets: Sequence[Target], guidance: pd.DataFrame | None, window: int, horizon: int
) -> Windows:
    history = history_of(record, targets)
    memory = history.remembered(int(history.observations.day.max()))
    examples = sample_examples(history, targets, max(window, PRETRAINED_WINDOW), horizon)
    return Windows(tuple(targets), history, memory, examples, guidance)


@dataclass(frozen=True)
class StartingPoint:
    """What is fitted before any network, and is the same for every trial."""

    history: History  # with only the measurements that help, like the examples
    examples: Examples
    sources: Sources
    neighbours: FittedNeighbours | None
    min_max: MinMax | None
    data: TrainingSet


def fit_linear(windows: Windows) -> Regression | None:
    if windows.days < LINEAR_DAYS:
        return None
    examples = windows.examples
    errors = Errors.of(examples.inputs.climatology(), examples, windows.history)
    return fit_regression(history_predictors(examples.inputs), errors, examples)[0]


@one_thread()
def fit_starting_point(windows: Windows, recipe: Recipe) -> StartingPoint:
    if recipe.scaling == "minmax":
        return _classic_starting_point(windows)
    examples, history = windows.examples, windows.history
    first_forecast, neighbours = together(
        partial(_first_forecast, examples.inputs, recipe), partial(_neighbours, windows, recipe)
    )
    inputs, states, start = first_forecast
    if history.measurements:
        _, from_history = fit_sources(["history"], start, examples, history, None)
        examples, history = with_helpful_measurements(start + from_history, examples, history)
    available = {"history": True, "measurements": history.measurements, "neighbours": neighbours}
    outlook = neighbours.outlook(examples) if neighbours else None
    sources, offsets = fit_sources([name for name in available if available[name]], start, examples, history, outlook)
    data = _training_set(windows, inputs, states, offsets, history.prior.transform)
    return StartingPoint(history, examples, sources, neighbours, None, data)


def _first_forecast(inputs: NetworkInputs, recipe: Recipe) -> tuple[NetworkInputs, list[Tensor], Tensor]:
    """The inputs that the network reads, the pretrained trunk's states, and the parameters before any correction."""
    if not recipe.pretrained:
        return inputs.with_short_context(), [], inputs.climatology()
    states = shipped().network.states(inputs)
    return inputs, states, shipped().network.output(inputs, inputs.context, states)


def _neighbours(windows: Windows, recipe: Recipe) -> FittedNeighbours | None:
    has_any = recipe.neighbours and len(windows.memory.stations) > 1
    return fit_neighbours(windows.history, windows.memory, recipe.horizon) if has_any else None


def _classic_starting_point(windows: Windows) -> StartingPoint:
    """The scaler leaves out the last fold, on which the classic recipe is judged."""
    inputs, targets = windows.examples.inputs, len(windows.history.targets)
    min_max = MinMax.of(inputs.values[windows.examples.answers.fold < FOLDS - 1, -1, :targets])
    data = _training_set(windows, min_max.scaled(inputs), [], inputs.climatology(), Transform.plain(targets))
    return StartingPoint(replace(windows.history, measurements=()), windows.examples, NO_SOURCES, None, min_max, data)


def _training_set(
    windows: Windows, inputs: NetworkInputs, states: list[Tensor], offsets: Tensor, transform: Transform
) -> TrainingSet:
    answers = windows.examples.answers
    cases = TrainingCases(
        window=inputs.window,
        context=head_context(inputs, offsets),
        states=torch.stack(states, 1) if states else torch.zeros(len(inputs), 0, 0),
        offsets=offsets,
        truth=inputs.anomalies_of(transform.root(answers.values)),
        normal=inputs.normal,
        spread=inputs.spread,
        floor=inputs.floor,
    )
    names = windows.history.targets
    return TrainingSet(cases, answers.fold, inputs.context.shape[1], names, transform, windows.climate_crps)
