"""Fit the groundwork, and make examples for the network that are all out of fold.

The days are cut into blocks, in time order. A block's examples get their anomalies from a climate, and their starting
forecast from regressions, that were fitted without that block. So they look as a future day will.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
import torch
from torch import Tensor

from . import linear
from .cases import Cases, gather
from .climate import Climate, Kinds
from .days import day_numbers
from .examples import Answers, Examples, residuals
from .grid import Grid, guidance_grid, record_grid
from .groundwork import Groundwork, NetworkInputs, Sources, run_stages
from .guidance import Guidance
from .layout import FOLDS, Layout
from .linear import Estimate, Evidence, Stage
from .neighbours import Neighbours
from .quantiles import residual_shape
from .recipe import Recipe
from .targets import Target, temperature_pair

MOST_CASES = 60_000
TRIAL_CASES = 10_000
# A measurement is kept if it removes this share of some target's next-day variance, plus what luck could remove.
LEAST_HELP = 0.005
LUCKY_DAYS = 8
FEWEST_GUIDED_DAYS = 20
HIDDEN_GUIDANCE = 0.2


@dataclass(frozen=True)
class Folds:
    stations: tuple[str, ...]
    inputs: tuple[str, ...]
    observed: Tensor  # (station, target) bool
    last_day: int
    groundwork: Groundwork
    baseline_shapes: dict[str, Tensor]
    min_max: Climate | None
    examples: Examples


def make_folds(record: pd.DataFrame, targets: Sequence[Target], guidance: pd.DataFrame | None, recipe: Recipe) -> Folds:
    stations, count = tuple(sorted(record["station"].unique())), len(targets)
    grid, kinds, kept = _useful_grid(record, stations, targets)
    usable = _usable_guidance(guidance, stations, [target.name for target in targets], grid, kinds, recipe.horizon)
    layout = Layout.of(grid.values[..., :count], MOST_CASES, _guided(usable[1], grid) if usable else None)
    cases, anomalies = _cases_out_of_fold(grid, kinds, layout, recipe, count)
    neighbours = outlook = None
    if recipe.neighbours and len(stations) > 1:
        neighbours, outlook = Neighbours.fit(
            anomalies, grid.days, layout.fold, recipe.horizon, layout.row, layout.station
        )
    guide, guided = (usable[0], usable[0].features(usable[1], grid, cases)) if usable else (None, None)
    truth, pair = layout.ahead(anomalies, recipe.horizon), temperature_pair(targets)
    stages, own, inputs = _fit_stages(cases, Sources(outlook, guided), truth, layout.sizes, recipe.window, pair)

    answers = Answers(layout.fold[layout.row], cases.day, layout.ahead(grid.values[..., :count], recipe.horizon))
    examples, min_max = Examples.of(targets, kinds, inputs, answers, truth), None
    own_inputs = replace(inputs, centre=own.centre, deviation=own.variance.sqrt())
    shapes = {"linear": residual_shape(*residuals(own_inputs, kinds, answers)), "corrected_guidance": examples.shape}
    if recipe.scaling == "minmax":
        min_max = Climate.min_max(Grid(grid.first, grid.values[layout.fold < FOLDS - 1]))
        scaled, _ = gather(grid, min_max, cases.day, cases.station, recipe.window, recipe.horizon, count)
        examples = examples.plain(min_max.kinds, NetworkInputs.plain(scaled, recipe.window))
    return Folds(
        stations=stations,
        inputs=kept,
        observed=~grid.values[..., :count].isnan().all(0),
        last_day=int(grid.days[-1]),
        groundwork=Groundwork(Climate.fit(grid, kinds), neighbours, guide, stages, pair),
        baseline_shapes=shapes,
        min_max=min_max,
        examples=examples,
    )


def _useful_grid(
    record: pd.DataFrame, stations: Sequence[str], targets: Sequence[Target]
) -> tuple[Grid, Kinds, tuple[str, ...]]:
    """The targets and then the other measurements that help, whose names are also returned."""
    names, count = [target.name for target in targets], len(targets)
    others = [name for name in record.select_dtypes("number") if name not in names]
    first, last = day_numbers([record["date"].min(), record["date"].max()]).tolist()
    grid = record_grid(record, stations, names + others, first, last)
    kinds = Kinds.of(grid.values, torch.tensor([target.lower == 0 for target in targets] + [True] * len(others)))
    if not others:
        return grid, kinds, ()
    helpful = _helpful_columns(grid, kinds, count)
    kept = [*range(count), *helpful]
    inputs = tuple(others[column - count] for column in helpful)
    return Grid(first, grid.values[..., kept]), Kinds(kinds.rooted[kept], kinds.censored[kept]), inputs


def _cases_out_of_fold(grid: Grid, kinds: Kinds, layout: Layout, recipe: Recipe, targets: int) -> tuple[Cases, Tensor]:
    """The cases, and (day, station, target) anomalies, each against the climate fitted without its fold."""
    parts, anomalies = [], torch.full_like(grid.values[..., :targets], torch.nan)
    for rows, stations in torch.stack([layout.row, layout.station]).split_with_sizes(layout.sizes, 1):
        if len(rows):
            held_out = layout.fold == layout.fold[rows[0]]
            climate = Climate.fit(grid, kinds, held_out)
            cases, seen = gather(grid, climate, rows + grid.first, stations, recipe.window, recipe.horizon, targets)
            shared = held_out & (grid.days >= seen.first) & (grid.days <= seen.days[-1])
            anomalies[shared] = seen.values[grid.days[shared] - seen.first, :, :targets]
            parts.append(cases)
    return Cases.join(parts), anomalies


def _helpful_columns(grid: Grid, kinds: Kinds, targets: int) -> list[int]:
    """The other measurements that improve the next day's forecast out of fold, each beyond the better ones."""
    layout = Layout.of(grid.values[..., :targets], TRIAL_CASES)
    cases, anomalies = _cases_out_of_fold(grid, kinds, layout, Recipe(horizon=1), targets)
    truth = layout.ahead(anomalies, 1)
    _, estimate = Stage.fit(Estimate.prior(cases), linear.history_evidence(cases), truth, cases.day, layout.sizes)

    def attempt(column: int) -> tuple[float, Estimate]:
        evidence = linear.measurement_evidence(cases, estimate, [column])
        stage, after = Stage.fit(estimate, evidence, truth, cases.day, layout.sizes)
        days = len(torch.unique(cases.day[cases.freshness[:, column] == 1]))
        return float(stage.explained.max()) - LEAST_HELP - LUCKY_DAYS / max(days, 1), after

    kept = []
    for column in sorted(range(targets, grid.values.shape[-1]), key=lambda column: -attempt(column)[0]):
        margin, after = attempt(column)
        if margin > 0:
            kept.append(column)
            estimate = after
    return sorted(kept)


def _usable_guidance(
    table: pd.DataFrame | None, stations: Sequence[str], names: list[str], grid: Grid, kinds: Kinds, horizon: int
) -> tuple[Guidance, Grid] | None:
    """Nothing, unless there are enough days of guidance to learn from."""
    if table is None or table.empty:
        return None
    columns = (*names, *(name for name in table.select_dtypes("number") if name not in names))
    given = guidance_grid(table, stations, columns, grid.first, int(grid.days[-1]), horizon)
    if (_guided(given, grid) & ~grid.values.isnan().all(-1)).any(1).sum() < FEWEST_GUIDED_DAYS:
        return None
    return Guidance.fit(columns, given, grid, kinds, len(names)), given


def _guided(guidance: Grid, grid: Grid) -> Tensor:
    """(day, station) bool, on the days of `grid`."""
    some = Grid(guidance.first, torch.where(guidance.values.isnan().flatten(2).all(2), torch.nan, 1.0))
    return some.between(grid.first, int(grid.days[-1])).values == 1


def _fit_stages(
    cases: Cases, sources: Sources, truth: Tensor, sizes: list[int], window: int, pair: tuple[int, ...]
) -> tuple[dict[str, Stage], Estimate, NetworkInputs]:
    """The stages, the estimate from each station's own history, and the network's inputs."""
    stages: dict[str, Stage] = {}
    estimates: dict[str, Estimate] = {}

    def fit(name: str, before: Estimate, evidence: Evidence) -> Estimate:
        stages[name], estimates[name] = Stage.fit(before, evidence, truth, cases.day, sizes)
        return estimates[name]

    def unguided(name: str, before: Estimate, _: Evidence) -> Estimate:
        return before if name == "guidance" else estimates[name]

    inputs = run_stages(cases, sources, fit, window, pair)
    if sources.guidance is not None:
        # The network must also know days without guidance, even if the record has none.
        features, known = sources.guidance
        hidden = run_stages(cases, Sources(sources.outlook, (features, 0 * known)), unguided, window, pair)
        hide = torch.rand(len(cases), generator=torch.Generator().manual_seed(0)) < HIDDEN_GUIDANCE
        inputs = NetworkInputs.join([inputs, hidden])[torch.arange(len(cases)) + hide * len(cases)]
    return stages, estimates["history"], inputs
