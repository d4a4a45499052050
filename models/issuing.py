"""From which day, and for which stations, a forecast is issued."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

SILENT_DAYS = 7
MIN_RECORD_DAYS = 7
FRESH_DAYS = 3
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Issue:
    day: pd.Timestamp
    stations: list[str]
    skipped: dict[str, str]  # the reason, by station
    late: dict[str, pd.Timestamp]  # the last report of each station that is forecast without one on the issue day


def plan_issue(
    record: pd.DataFrame,
    stations: Sequence[str] | None,
    targets: Sequence[str],
    today: pd.Timestamp,
    fresh_from: pd.Timestamp | None = None,
) -> Issue:
    """Issue from the latest finished day that half of the stations report, leaving out those that have fallen silent.

    `stations` are those that the model knows, or None if it forecasts any that has a week of record. However many
    stations are late, they don't push the issue day before `fresh_from` while another has reported since.
    """
    record = record.astype({"station": "category"})  # Text would take several times the time and memory.
    present = set(record["station"].unique())
    known = present if stations is None else set(stations)
    observed = record[record.columns.intersection(targets)].notna().any(axis="columns")
    reports = record.loc[observed & (record["date"] < today) & record["station"].isin(known), ["station", "date"]]
    if reports.empty:
        raise ValueError("The record has no finished day with a target and a station that the model knows.")

    first = reports.groupby("station", observed=True)["date"].min()
    needed = MIN_RECORD_DAYS if stations is None else 1
    ready_on = first + (needed - 1) * DAY
    recent = reports[reports["date"] > reports["date"].max() - 2 * SILENT_DAYS * DAY]
    recent = recent[recent["date"].to_numpy() >= ready_on.reindex(recent["station"]).to_numpy()]
    if recent.empty:
        raise ValueError(f"A forecast needs {needed} days of record, and no station that still reports has them yet.")
    day = _issue_day(recent, today - FRESH_DAYS * DAY if fresh_from is None else fresh_from)

    last = reports[reports["date"] <= day].groupby("station", observed=True)["date"].max()
    young, silent = ready_on.index[ready_on > day], last[last <= day - SILENT_DAYS * DAY]
    active = last.drop([*young, *silent.index], errors="ignore")
    skipped = {
        **dict.fromkeys(sorted(present - known), "unknown to the champion"),
        **dict.fromkeys(sorted(known - set(first.index)), "has no observations in the record"),
        **{name: f"can be forecast from {ready_on[name]:%Y-%m-%d}, its day {needed} of record" for name in young},
        **{name: f"silent since {since:%Y-%m-%d}" for name, since in silent.items()},
    }
    return Issue(day, sorted(active.index), skipped, active[active < day].to_dict())


def _issue_day(reports: pd.DataFrame, fresh_from: pd.Timestamp) -> pd.Timestamp:
    """The latest day that half of the stations report or, failing that, the one that the most do."""
    reports = reports[reports["date"] > reports["date"].max() - SILENT_DAYS * DAY]
    reporting = reports["date"].value_counts().sort_index(ascending=False)
    if reporting.index[0] >= fresh_from:
        reporting = reporting[reporting.index >= fresh_from]
    return reporting.clip(upper=(reports["station"].nunique() + 1) // 2).idxmax()
