"""The cases that one training learns from, each with the weather that followed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from raincheck.models.batch import Batch
from raincheck.models.grid import Observations
from raincheck.models.history import History
from raincheck.models.inputs import ATMOSPHERE, NetworkInputs
from raincheck.models.pretrained import shipped
from raincheck.models.targets import STANDARD_TARGETS, Target, modelled_names

FOLDS = 5
# The folds take turns in blocks this long, or shorter on a short record, so that each has every season.
BLOCK_DAYS = 42
# A large record is sampled, so that the time of a fit stops growing with it.
MOST_CASES, MOST_STATIONS = 16_000, 120


@dataclass(frozen=True)
class Answers(Batch):
    station: Tensor  # (case,) its number in the whole record
    fold: Tensor  # (case,)
    values: Tensor  # (case, lead, target) in real units; NaN if not observed, not a target, or in the next fold


@dataclass(frozen=True)
class Examples:
    """Cases come in time order."""

    inputs: NetworkInputs
    answers: Answers

    def every(self, step: int) -> "Examples":
        return Examples(self.inputs[::step], self.answers[::step])


def history_of(record: pd.DataFrame, targets: Sequence[Target]) -> History:
    """With every other numeric column as a measurement. Targets of the user's own get a prior from the record."""
    names, prior = modelled_names([target.name for target in targets]), shipped().prior
    numeric = record.select_dtypes("number")
    measurements = tuple(name for name in numeric if name not in names and record[name].notna().any())
    observations = Observations.of(record, [*names, *ATMOSPHERE, *measurements])
    for name in names[len(STANDARD_TARGETS) :]:
        observed = ~np.isnan(observations.columns[name])
        longest = torch.from_numpy(np.bincount(observations.station[observed]).argsort()[-MOST_STATIONS:])
        first, last = int(observations.day[observed].min()), int(observations.day[observed].max())
        prior = prior.with_target(observations.grid([name], first, last, longest)[..., 0])
    return History(observations, names, measurements, prior)


def fold_of(days: Tensor, first: int, last: int) -> Tensor:
    """Blocks are counted back from the last day, which is in the last fold."""
    block = min(BLOCK_DAYS, max(1, (last - first + 1) // FOLDS))
    return FOLDS - 1 - (last - days).clamp(min=0) // block % FOLDS


def sample_examples(
    history: History,
    targets: Sequence[Target],
    window: int,
    horizon: int,
    among: tuple[Tensor, Tensor] | None = None,
    most: int = MOST_CASES,
) -> Examples:
    """From the station-days that the record has, or from `among` these (station, day) pairs."""
    observations, random = history.observations, np.random.default_rng(0)
    station, day = (observations.station, observations.day) if among is None else (among[0].numpy(), among[1].numpy())
    counts = np.bincount(station)
    kept = np.sort(
        random.choice(len(counts), min(MOST_STATIONS, int(np.count_nonzero(counts))), False, counts / counts.sum())
    )
    rows = np.flatnonzero(np.isin(station, kept))
    rows = random.choice(rows, min(most, len(rows)), replace=False)
    pairs = torch.from_numpy(np.stack([day[rows], np.searchsorted(kept, station[rows])], 1)).long().unique(dim=0)
    sampled = History(observations.only(torch.from_numpy(kept)), history.targets, history.measurements, history.prior)
    inputs = NetworkInputs.join(
        [
            sampled.inputs_at(days, sums, window, horizon, pairs)
            for days, sums in sampled.statistics(pairs[:, 0].unique())
        ]
    )

    first, last = int(pairs[0, 0]), int(observations.day.max())
    names = [target.name for target in targets]
    observed = sampled.observations.grid([name * (name in names) for name in history.targets], first, last + horizon)
    ahead, fold = pairs[:, :1] + torch.arange(1, horizon + 1), fold_of(pairs[:, 0], first, last)
    unusable = (fold_of(ahead, first, last) != fold[:, None])[..., None] | (inputs.days_observed == 0)[:, None]
    values = observed[ahead - first, pairs[:, 1:]].masked_fill(unusable, torch.nan)
    answers, useful = Answers(torch.from_numpy(kept)[pairs[:, 1]], fold, values), values.isfinite().flatten(1).any(1)
    return Examples(inputs[useful], answers[useful])


def anomalies_ahead(examples: Examples, history: History) -> Tensor:
    return examples.inputs.anomalies_of(history.prior.transform.root(examples.answers.values))
