"""Fit a forecaster to a record, by one recipe."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from raincheck.models.folds import Folds, make_folds
from raincheck.models.forecaster import Forecaster
from raincheck.models.learning import Effort, learn
from raincheck.models.recipe import Recipe
from raincheck.models.targets import Target
from raincheck.pipelines.training.threads import one_thread

EFFORT = Effort(epoch_cases=24_000, judged_cases=2_000)


@dataclass(frozen=True)
class Fit:
    forecaster: Forecaster
    curves: pd.DataFrame  # epoch, training_loss, validation_loss, score, mae_<target>; epoch 0 is before training
    kept_epoch: int


@one_thread()
def fit(
    record: pd.DataFrame, targets: Sequence[Target], guidance: pd.DataFrame | None, recipe: Recipe, seed: int
) -> Fit:
    return fit_folds(make_folds(record, targets, guidance, recipe), recipe, seed)


@one_thread()
def fit_folds(folds: Folds, recipe: Recipe, seed: int) -> Fit:
    """The folds may have been made for a longer window than the recipe's."""
    targets = folds.examples.targets
    learned = learn(folds.examples, recipe, seed, EFFORT)
    forecaster = Forecaster(
        stations=folds.stations,
        targets=targets,
        inputs=folds.inputs,
        last_day=folds.last_day,
        recipe=recipe,
        observed=folds.observed,
        groundwork=folds.groundwork,
        baseline_shapes=folds.baseline_shapes,
        min_max=folds.min_max,
        ensemble=learned.ensemble,
    )
    curves = pd.DataFrame(
        {"epoch": number, "training_loss": epoch.training_loss, "validation_loss": epoch.validation_loss}
        | {"score": epoch.score}
        | {f"mae_{target.name}": mae for target, mae in zip(targets, epoch.mae, strict=True)}
        for number, epoch in enumerate(learned.epochs)
    )
    return Fit(forecaster, curves, learned.kept)
