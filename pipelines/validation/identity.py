"""Whether a record is the one that a version was trained on, and not another place or other units."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd

from raincheck.expectations.series import Array, by_stations
from raincheck.pipelines.errors import DataRefusedError

KEYS = ["station", "date"]
REFERENCE_ROWS = 40_000
REFERENCE_DAYS = 400
LATEST_DAYS = 60
MIN_SHARED_DAYS = 5
# Of a column's standard deviation: more than rounding to whole degrees Fahrenheit, less than the next town.
SAME_VALUE = 0.05


def reference_days(record: pd.DataFrame, targets: Sequence[str]) -> pd.DataFrame:
    """All of a small record. Of a large one, the latest days and an even spread of the rest."""
    dates = np.sort(record["date"].unique())
    count = max(REFERENCE_DAYS, REFERENCE_ROWS // record["station"].nunique())
    spread = dates[np.linspace(0, len(dates) - 1, count).astype(int)]
    return record.loc[record["date"].isin([*spread, *dates[-LATEST_DAYS:]]), [*KEYS, *targets]]


def mismatched_stations(record: pd.DataFrame, reference: bytes, name: str) -> dict[str, str]:
    """The stations whose values contradict the reference's under the same id, each with the evidence.

    Refuses the record if most of the shared stations do. A station that the reference lacks contradicts nothing.
    """
    parts = by_stations(partial(_compared, reference), record)
    known = sum(count for count, _ in parts)
    found = {station: why for _, unlike in parts for station, why in unlike.items()}
    if len(found) * 2 > known:
        cause = next(f"at {station}, {why}" for station, why in found.items())
        raise DataRefusedError(
            f"This is not the record that the champion of {name} was trained on: {cause}. "
            "For another place, give it a model of its own with --name. For other units, use --units. "
            "If the history itself was corrected, use --accept-history."
        )
    return {station: f"not the champion's record: {why}" for station, why in found.items()}


def _compared(reference: bytes, ours: pd.DataFrame) -> tuple[int, dict[str, str]]:
    """How many of our stations the reference has, and those of them that contradict it."""
    names = ours["station"].unique().tolist()
    # The range lets the reader pass over most of the file.
    among = [("station", ">=", min(names)), ("station", "<=", max(names)), ("station", "in", names)]
    theirs = pd.read_parquet(BytesIO(reference), filters=among, use_threads=False)
    return theirs["station"].nunique(), _unlike(ours, theirs)


def _unlike(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, str]:
    found: dict[str, str] = {}
    targets = theirs.columns.drop(KEYS).intersection(ours.columns)
    both = ours.merge(theirs, on=KEYS, suffixes=("", "_was"))
    tolerance = SAME_VALUE * theirs.groupby("station")[targets].std().reindex(both["station"])
    for target in targets:
        revised = _revised_share(both["station"], both[target], both[f"{target}_was"], tolerance[target].to_numpy())
        for station, share in revised[revised > 0.5].items():
            found.setdefault(station, f"its {target} differs on {share:.0%} of the days that both cover")
        if target != "precipitation":  # A drought or one storm is as far from normal as another place is.
            unmatched = ours.loc[~ours["station"].isin(revised.index), [*KEYS, target]]
            for station in _foreign_climate(unmatched.dropna(), theirs[[*KEYS, target]].dropna(), target):
                found.setdefault(station, f"its {target} is far outside the climate that the champion knows")
    return found


def _revised_share(station: pd.Series, now: pd.Series, before: pd.Series, tolerance: Array) -> pd.Series:
    """By station with enough days in common: the share of them on which the value is another."""
    change = (now - before).abs()
    telling = change.notna() & ((now != 0) | (before != 0))  # Dry days agree anywhere, in any unit.
    differs = (change > tolerance)[telling].groupby(station[telling])
    return differs.mean()[differs.size() >= MIN_SHARED_DAYS]


def _foreign_climate(ours: pd.DataFrame, theirs: pd.DataFrame, target: str) -> list[str]:
    """Stations whose values are further from their month's normal than weather can keep them for that many days."""
    if ours.empty:
        return []
    by_month = theirs.groupby(["station", theirs["date"].dt.month.rename("month")])[target]
    normals = by_month.mean()[by_month.size() >= 10].rename("normal")
    spread = (theirs[target] - by_month.transform("mean")).groupby(theirs["station"]).std().clip(lower=0.1)
    ours = ours.assign(month=ours["date"].dt.month).join(normals, on=["station", "month"], how="inner")
    squares = (((ours[target] - ours["normal"]) / spread.reindex(ours["station"]).to_numpy()) ** 2).groupby(
        ours["station"]
    )
    weeks = squares.size() / 7
    distance = squares.mean() ** 0.5  # in standard deviations, so about 1 at home
    return list(distance.index[distance > 1.6 + 4 / weeks**0.5])
