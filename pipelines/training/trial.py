"""One trial of a search, as a thread or a Dask worker runs it."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from raincheck.models.recipe import Recipe
from raincheck.pipelines.training.examples import FOLDS
from raincheck.pipelines.training.learning import EPOCH_CASES, Learner, TrainingSet
from raincheck.pipelines.training.threads import one_thread

TRIAL_CASES = EPOCH_CASES // 2  # in an epoch: a trial has only to rank its recipe
# Gets the number of an epoch and its score, and says whether to stop there.
Report = Callable[[int, float], bool]


@dataclass(frozen=True)
class Attempt:
    number: int
    recipe: Recipe
    seed: int
    report: Report | None = None  # None on another machine, which runs every epoch


@dataclass(frozen=True)
class Outcome:
    number: int
    started: float  # in seconds since 1970
    scores: list[float] = field(default_factory=list)  # by epoch
    seconds: float = 0


@one_thread()
def run_trial(data: Mapping[bool, TrainingSet], attempt: Attempt) -> Outcome:
    """`data` is by whether the network is pretrained. Every trial is judged on the same days."""
    started = time.time()
    learner = Learner(data[attempt.recipe.pretrained], attempt.recipe, FOLDS - 1, attempt.seed)
    scores = list(until_stopped((epoch.score for epoch in learner.epochs(TRIAL_CASES)), attempt.report))
    return Outcome(attempt.number, started, scores, time.time() - started)


def until_stopped(scores: Iterator[float], report: Report | None) -> Iterator[float]:
    for epoch, score in enumerate(scores, start=1):
        yield score
        if report is not None and report(epoch, score):
            return
