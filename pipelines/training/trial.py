"""One trial of a search, as a thread or a Dask worker runs it."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from raincheck.models.examples import Examples
from raincheck.models.learning import Effort, learn
from raincheck.models.recipe import Recipe
from raincheck.pipelines.training.threads import one_thread

EFFORT = Effort(epoch_cases=2_000, judged_cases=600)

Outcome = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    """A trial to run. With the examples, it is all that a worker needs."""

    number: int
    recipe: Recipe
    seed: int
    bars: list[float]


@one_thread()
def run_trial(examples: Examples, attempt: Attempt) -> Outcome:
    started = time.perf_counter()
    learned = learn(examples, attempt.recipe, attempt.seed, EFFORT, attempt.bars)
    # The untrained network scores the same in every trial, so it would hide their differences.
    trained = learned.epochs[1:] or learned.epochs
    best = min(trained, key=lambda epoch: epoch.score)
    return {
        "number": attempt.number,
        "pruned": learned.pruned,
        "score": best.score,
        "by_period": best.by_period,
        "best_by_epoch": np.fmin.accumulate([epoch.score for epoch in trained]).tolist(),
        "seconds": time.perf_counter() - started,
    }
