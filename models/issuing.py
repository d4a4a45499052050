"""From which day, and for which stations, a forecast is issued."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

SILENT_DAYS = 7


@dataclass(frozen=True)
class Issue:
    day: pd.Timestamp
    stations: list[str]
    skipped: dict[str, str]  # the reason, by station


def plan_issue(record: pd.DataFrame, stations: Sequence[str], targets: Sequence[str], today: pd.Timestamp) -> Issue:
    """Issue from the latest finished day that most stations report, leaving out those that have fallen silent."""
    observed = record[record.columns.intersection(targets)].notna().any(axis="columns")
    station, date = record["station"], record["date"]
    reports = observed & (date < today) & station.isin(stations)
    if not reports.any():
        raise ValueError("The record has no finished day with a target and a station that the model knows.")
    week = pd.Timedelta(days=SILENT_DAYS)
    recent = reports & (date > date[reports].max() - week)
    reporting = date[recent].value_counts().sort_index(ascending=False)
    day = reporting.clip(upper=station[recent].nunique() // 2 + 1).idxmax()

    reports &= date <= day
    active = sorted(station[reports & (date > day - week)].unique())
    silent = record[reports & ~station.isin(active)].groupby("station")["date"].max()
    skipped = {
        **dict.fromkeys(sorted(set(station.unique()) - set(stations)), "unknown to the champion"),
        **dict.fromkeys(sorted(set(stations) - {*active, *silent.index}), "has no observations in the record"),
        **{name: f"silent since {last:%Y-%m-%d}" for name, last in silent.items()},
    }
    return Issue(day, active, skipped)
