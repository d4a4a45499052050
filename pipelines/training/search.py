"""Optuna's search for better recipes than the default, with results that don't depend on the number of workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.trial import FixedTrial, FrozenTrial, Trial, TrialState

from raincheck.models.recipe import Recipe
from raincheck.pipelines.settings.model import ModelSettings, SearchSettings, untuned_recipe
from raincheck.pipelines.training.examples import FOLDS
from raincheck.pipelines.training.learning import TrainingSet
from raincheck.pipelines.training.space import parameters_of, suggest_recipe
from raincheck.pipelines.training.threads import Spread, side_by_side
from raincheck.pipelines.training.trial import Attempt, Outcome, run_trial, until_stopped

# Trials run in waves. The sampler and the pruner see earlier waves alone, so the order within one changes nothing.
WAVE = 6
# Trials of one recipe with other seeds differ by about this share of their score.
NOISE = 0.002


@dataclass(frozen=True)
class Search:
    recipes: tuple[Recipe, ...]  # for the ensemble's members, the best first
    parameters: dict[str, Any]  # of the best, under the trials' names
    description: str
    # number, state, score (over the default's), started, seconds, chosen, and each parameter. Trial 0 is the default.
    trials: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["number", "state", "score", "started", "seconds", "chosen"])
    )
    importance: dict[str, float] = field(default_factory=dict)

    @property
    def recipe(self) -> Recipe:
        return self.recipes[0]

    @property
    def kept_default(self) -> bool:
        return not self.trials["chosen"][1:].any()


def without_search(recipe: Recipe, targets: Sequence[str], is_trained: bool = True) -> Search:
    if not is_trained:
        return Search((recipe,), {}, "The pretrained GRU as it ships, since the record is too short to tune it on.")
    return Search((recipe,), parameters_of(recipe, targets), f"{_described(recipe)}.")


def tune(
    data: Mapping[bool, TrainingSet],
    targets: Sequence[str],
    model: ModelSettings,
    search: SearchSettings,
    seed: int,
    stored: optuna.Study | None = None,
    on_trial: Callable[[int, int], None] | None = None,
    cluster: Spread | None = None,
) -> Search:
    """The study runs in memory, since a database takes longer over a trial than training does.

    Each finished wave is added to the `stored` study, from which an interrupted search goes on.
    """
    study = optuna.create_study(direction="minimize", pruner=optuna.pruners.MedianPruner(n_startup_trials=WAVE))
    study.add_trials(stored.trials if stored else [])
    default = untuned_recipe(model, search)
    while (done := len(study.trials)) < search.trials:
        sampler_seed = int(np.random.SeedSequence([seed, done]).generate_state(1)[0])
        study.sampler = optuna.samplers.TPESampler(n_startup_trials=WAVE, seed=sampler_seed)
        wave = [study.ask() for _ in range(min(WAVE - done % WAVE, search.trials - done))]
        attempts = []
        for trial in wave:
            recipe = suggest_recipe(trial, model, search, targets) if trial.number else default
            attempts.append(Attempt(trial.number, recipe, seed, None if cluster else partial(_report, trial, recipe)))
        # The largest start first, so that a wave doesn't end with one worker busy and the rest idle.
        by_size = sorted(attempts, key=lambda each: each.recipe.window * sum(each.recipe.widths), reverse=True)
        outcomes = {outcome.number: outcome for outcome in (cluster or side_by_side)(partial(run_trial, data), by_size)}
        # All are judged before any is told, so that the pruner sees none of its own wave.
        pairs = zip(wave, attempts, strict=True)
        scores = [_pruned(trial, attempt, outcomes[trial.number]) for trial, attempt in pairs]
        for trial, attempt, curve in zip(wave, attempts, scores, strict=True):
            finished = _tell(study, trial, attempt.recipe, curve, outcomes[trial.number])
            if stored is not None:
                stored.add_trial(finished)
        if on_trial:
            on_trial(len(study.trials), search.trials)
    return _result(
        study, default, lambda trial: suggest_recipe(FixedTrial(trial.params), model, search, targets), targets
    )


def _report(trial: Trial, recipe: Recipe, epoch: int, score: float) -> bool:
    trial.report(score, epoch)
    return epoch < recipe.epochs and trial.should_prune()


def _pruned(trial: Trial, attempt: Attempt, outcome: Outcome) -> list[float]:
    """Another machine can't ask the pruner. Its epochs are reported here, and cut where they would have been."""
    report = None if attempt.report else partial(_report, trial, attempt.recipe)
    return list(until_stopped(iter(outcome.scores), report))


def _tell(study: optuna.Study, trial: Trial, recipe: Recipe, scores: list[float], outcome: Outcome) -> FrozenTrial:
    trial.set_user_attr("default", trial.number == 0)
    trial.set_user_attr("started", outcome.started)
    trial.set_user_attr("seconds", outcome.seconds)
    if len(scores) == recipe.epochs:
        finished = study.tell(trial, scores[-1])
    else:
        finished = study.tell(trial, state=TrialState.PRUNED if scores else TrialState.FAIL)
    finished.datetime_start = datetime.fromtimestamp(outcome.started)
    finished.datetime_complete = datetime.fromtimestamp(outcome.started + outcome.seconds)
    return finished


def _result(
    study: optuna.Study, default: Recipe, recipe_of: Callable[[FrozenTrial], Recipe], targets: Sequence[str]
) -> Search:
    """The ensemble takes the best trials that did as well as the default, and start as the best one does."""
    trials = study.trials
    recipes = [recipe_of(trial) if trial.number else default for trial in trials]
    scores = np.array([np.nan if trial.value is None else trial.value for trial in trials])
    scores /= scores[0] if np.isfinite(scores[0]) else 1
    complete = [trial.number for trial in trials if trial.state == TrialState.COMPLETE]
    ranked = sorted((number for number in complete if not scores[number] > scores[0]), key=scores.__getitem__) or [0]
    alike = [number for number in ranked if recipes[number].pretrained == recipes[ranked[0]].pretrained]
    chosen = alike[: FOLDS if default.ensemble else 1]
    searched = {name for trial in trials for name in trial.params}
    table = pd.DataFrame(
        {"number": trial.number, "state": trial.state.name.lower(), "score": score}
        | {
            "started": pd.Timestamp(trial.user_attrs["started"], unit="s", tz="UTC"),
            "seconds": trial.user_attrs["seconds"],
        }
        | {"chosen": trial.number in chosen}
        | {name: value for name, value in parameters_of(recipe, targets).items() if name in searched}
        for trial, recipe, score in zip(trials, recipes, scores, strict=True)
    )
    best = recipes[chosen[0]]
    if chosen == [0]:
        choice = f"the default, which none of {len(trials) - 1} other trials beat"
    else:
        choice = f"the best of {len(trials)} trials" + f", averaged with the next {len(chosen) - 1}" * (len(chosen) > 1)
    result = without_search(best, targets)
    return replace(
        result,
        recipes=tuple(recipes[number] for number in chosen),
        description=f"{_described(best)}: {choice}.",
        trials=table,
        importance=_importance(study, scores[[number for number in complete if number]]),
    )


def _described(recipe: Recipe) -> str:
    if recipe.pretrained:
        return f"The pretrained GRU, fine-tuned at depth {len(recipe.widths)}"
    kind = "bidirectional " * recipe.bidirectional + recipe.trunk
    return f"From scratch: {kind}, {'-'.join(map(str, recipe.widths))} wide, on a {recipe.window}-day window"


def _importance(study: optuna.Study, scores: np.ndarray) -> dict[str, float]:
    """Nothing, if the trials differ by no more than noise."""
    if len(scores) < WAVE or scores.std() < NOISE:
        return {}
    searched = optuna.create_study()
    searched.add_trials(trial for trial in study.trials if trial.params)
    shares = optuna.importance.get_param_importances(
        searched, evaluator=optuna.importance.PedAnovaImportanceEvaluator()
    )
    return {name: float(share) for name, share in shares.items()}
