"""A challenger or a champion, whether it was just fitted or loaded from the registry."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd
from pydantic import BaseModel

from raincheck.models.targets import Target
from raincheck.pipelines.judging.comparison import MIN_DAYS
from raincheck.pipelines.validation.shifts import Shift

# Of the versions that this release writes. It reads every earlier one.
FORMAT = 2
# A champion that has missed more days of the record than this, or more than this share of a young one, need only be
# matched.
STALE_DAYS, STALE_SHARE = 90, 0.2
GUIDANCE = "guidance "  # starts the name of an input that is a column of the guidance

# (record, issued, guidance, fit, method), where fit is "final" or "holdout".
ForecastCall = Callable[[pd.DataFrame, Sequence[pd.Timestamp], pd.DataFrame | None, str, str], pd.DataFrame]
# (record, issued, guidance, methods), giving a table for each method.
MethodsCall = Callable[
    [pd.DataFrame, Sequence[pd.Timestamp], pd.DataFrame | None, Sequence[str]], dict[str, pd.DataFrame]
]


class Facts(BaseModel, frozen=True):
    """Stored in each version as facts.json. A later release may add a field, with a default, but not change one."""

    format: int = FORMAT
    fingerprint: str  # of the data and settings that it was trained with
    stations: tuple[str, ...]
    targets: tuple[Target, ...]
    horizon: int
    history_days: int
    inputs: tuple[str, ...]  # the other measurements and the guidance that it reads
    inputs_offered: tuple[str, ...]
    methods: tuple[str, ...]  # "model" and the baselines, as both fits offer them
    trained_through: date
    holdout_from: date  # the holdout fit and the search saw only the days before this
    scales: dict[str, float]  # by target: what makes CRPS comparable between targets
    shifts: tuple[Shift, ...]
    day1_error_share: dict[str, float] = {}  # by baseline: its day-1 error on the holdout, as a share of theirs
    any_station: bool = False  # whether it also forecasts stations that it was not trained on
    pretrained: bool = False  # whether its training started from the weights that raincheck ships

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def guidance_columns(self) -> list[str]:
        return [name.removeprefix(GUIDANCE) for name in self.inputs if name.startswith(GUIDANCE)]

    @property
    def holdout_days(self) -> int:
        return (self.trained_through - self.holdout_from).days + 1

    @property
    def is_judged(self) -> bool:
        """Whether its holdout is long enough for its scores to mean anything."""
        return self.holdout_days >= MIN_DAYS


@dataclass(frozen=True)
class Contender:
    number: int
    facts: Facts
    forecast: ForecastCall
    reference: bytes | None = None  # from the registry: a sample of the record that it was trained on, as Parquet
    holdout_at_once: MethodsCall | None = None  # from a training: reads the record once, for all the methods

    def holdout_forecasts(
        self, record: pd.DataFrame, issued: Sequence[pd.Timestamp], guidance: pd.DataFrame | None
    ) -> dict[str, pd.DataFrame]:
        """By method."""
        if self.holdout_at_once is not None:
            return self.holdout_at_once(record, issued, guidance, self.facts.methods)
        return {method: self.forecast(record, issued, guidance, "holdout", method) for method in self.facts.methods}


def shortfalls(champion: Facts, challenger: Facts, record_days: float = math.inf) -> list[str]:
    """Why the champion is out of date, each as the end of the sentence "The champion …"."""
    missed = (challenger.trained_through - champion.trained_through).days
    lacking = {
        "stations": set() if champion.any_station else set(challenger.stations) - set(champion.stations),
        "targets": set(challenger.target_names) - set(champion.target_names),
        "leads": {str(lead) for lead in range(champion.horizon + 1, challenger.horizon + 1)},
        "inputs": (set(challenger.inputs) & set(challenger.inputs_offered)) - set(champion.inputs_offered),
    }
    reasons = [f"lacks {len(names)} of today's {kind}" for kind, names in lacking.items() if names]
    if missed > min(STALE_DAYS, STALE_SHARE * record_days):
        reasons.append(f"has missed {missed} days of the record")
    if any(shift.is_news(champion.shifts, challenger.trained_through) for shift in challenger.shifts):
        reasons.append("was trained before a sensor shifted")
    elif any(shift.corrects(champion.shifts) for shift in challenger.shifts):
        reasons.append("misjudged the size of a sensor's shift")
    return reasons
