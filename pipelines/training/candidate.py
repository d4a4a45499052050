"""The steps from training data to a model that can be judged. Training and backtests take the same ones."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import pandas as pd

from raincheck.pipelines.errors import SettingsError
from raincheck.pipelines.judging.contender import Contender, Facts
from raincheck.pipelines.progress import report_progress
from raincheck.pipelines.settings import Settings
from raincheck.pipelines.settings.model import CLASSIC, untuned_recipe, untuned_recipes
from raincheck.pipelines.training.data import Period, TrainingData
from raincheck.pipelines.training.fitting import Fit, fit_windows
from raincheck.pipelines.training.search import Search, tune, without_search
from raincheck.pipelines.training.space import is_open, longest_window
from raincheck.pipelines.training.studies import StudyStore
from raincheck.pipelines.training.threads import Spread, together
from raincheck.pipelines.training.windows import StartingPoint, Windows, cut_windows, fit_starting_point


@dataclass(frozen=True)
class Candidate:
    final: Fit  # through the last day: the one that is used
    holdout: Fit  # stopped before the holdout: the one that is judged
    search: Search
    facts: Facts

    def forecast(
        self, record: pd.DataFrame, issued: Sequence[pd.Timestamp], guidance: pd.DataFrame | None, fit: str, method: str
    ) -> pd.DataFrame:
        return (self.final if fit == "final" else self.holdout).forecaster.forecast(record, issued, guidance, method)

    def numbered(self, number: int) -> Contender:
        return Contender(number, self.facts, self.forecast, holdout_at_once=self.holdout.forecaster.forecasts)


@dataclass(frozen=True)
class Tuned:
    search: Search
    # Of the chosen recipes, before the holdout. None if the record is too short to tune on.
    start: StartingPoint | None


def make_windows(data: TrainingData, settings: Settings) -> Windows:
    """Of the days before the holdout."""
    report_progress("Making windows")
    names = [target.name for target in data.validated.targets]
    if unknown := set(settings.model.loss_weights) - set(names) - set(CLASSIC["loss_weights"]):
        raise SettingsError(
            f"model.loss_weights names {', '.join(sorted(unknown))}; the targets are {', '.join(names)}"
        )
    return _windows(data.before_holdout, settings)


def search_recipes(
    windows: Windows, settings: Settings, store: StudyStore | None = None, cluster: Spread | None = None
) -> Tuned:
    model, search, names = settings.model, settings.search, [target.name for target in windows.targets]
    default = untuned_recipe(model, search)
    if not windows.can_teach(default):
        return Tuned(without_search(default, names, is_trained=False), None)
    if model.preset or not search.trials or not default.epochs or not is_open(model, search, names):
        return Tuned(without_search(default, names), fit_starting_point(windows, default))
    report_progress("Tuning", 0, search.trials)
    kinds = {recipe.pretrained: recipe for recipe in untuned_recipes(model, search)}
    starts = {kind: fit_starting_point(windows, recipe) for kind, recipe in kinds.items()}
    with store.opened() if store else nullcontext() as stored:
        data = {kind: start.data for kind, start in starts.items()}
        result = tune(data, names, model, search, settings.seed, stored, partial(report_progress, "Tuning"), cluster)
    return Tuned(result, starts[result.recipe.pretrained])


def fit_final(data: TrainingData, tuned: Tuned, settings: Settings) -> Fit:
    """It is fine-tuned only if the fit that is judged was, so that the gate judges what will run."""
    windows = _windows(data.whole, settings)
    has_more_targets = len(data.whole.targets) > len(data.before_holdout.targets)
    start = fit_starting_point(windows, tuned.search.recipe) if tuned.start or has_more_targets else None
    return fit_windows(windows, tuned.search.recipes, settings.seed, start)


def fit_candidate(data: TrainingData, windows: Windows, tuned: Tuned, settings: Settings) -> Candidate:
    """The search's `windows` end before the holdout, so they serve for the fit that is judged."""
    report_progress("Fitting")
    fit_holdout = partial(fit_windows, windows, tuned.search.recipes, settings.seed, tuned.start)
    final_fit, holdout_fit = together(partial(fit_final, data, tuned, settings), fit_holdout)
    final, holdout = final_fit.forecaster, holdout_fit.forecaster
    scales = dict(zip(windows.history.targets, windows.climate_crps.tolist(), strict=True))
    offered = [*data.record.columns[2:], *(_guided(data.guidance.columns[3:]) if data.guidance is not None else ())]
    facts = Facts(
        fingerprint=data.training_fingerprint(settings),
        stations=final.stations,
        targets=final.targets,
        horizon=final.horizon,
        history_days=final.history_days,
        inputs=(*final.inputs, *_guided(final.guidance_columns)),
        inputs_offered=tuple(offered),
        methods=tuple(method for method in final.methods if method != "linear" or method in holdout.methods),
        trained_through=final.trained_through.date(),
        holdout_from=data.holdout_from.date(),
        scales={target.name: scales.get(target.name, 1.0) for target in final.targets},
        shifts=data.whole.shifts,
        any_station=True,
        pretrained=final.is_pretrained,
    )
    return Candidate(final_fit, holdout_fit, tuned.search, facts)


def _guided(columns: Sequence[str]) -> list[str]:
    return [f"guidance {name}" for name in columns]


def _windows(period: Period, settings: Settings) -> Windows:
    window = longest_window(settings.model, settings.search)
    return cut_windows(period.record(), period.targets, period.guidance(), window, settings.model.horizon)
