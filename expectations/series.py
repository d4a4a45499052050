"""Many stations' values laid end to end, with running statistics that start afresh at each station.

Every statistic here looks backward only, which is what lets a check say when its verdict became knowable.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray

Array = NDArray[Any]
Result = TypeVar("Result")
NEVER = int(np.iinfo(np.int32).max)  # a day after every day

# Checks work on a slice of whole stations at a time, so that their scratch arrays stay small.
_SLICE_ROWS = 250_000
_SLICE_STATIONS = 1_000


@dataclass(frozen=True)
class Series:
    """The observed values of one column, sorted by station and day."""

    row: Array  # position in the table
    station: Array  # a number for each station
    day: Array  # since 1970
    value: Array

    @classmethod
    def of(cls, table: pd.DataFrame, column: str) -> Self:
        value = table[column].to_numpy()
        row = np.flatnonzero(~np.isnan(value))
        return cls(row, table["station"].to_numpy()[row], table["date"].to_numpy()[row], value[row])

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: Array) -> "Series":
        return Series(self.row[which], self.station[which], self.day[which], self.value[which])

    @cached_property
    def opens(self) -> Array:
        """True at each station's first value."""
        return changes(self.station)

    @cached_property
    def first(self) -> Array:
        """For each value, the index of its station's first."""
        return latest(self.opens)

    @cached_property
    def age(self) -> Array:
        """How many values the station had before this one."""
        age: Array = np.arange(len(self)) - self.first
        return age

    def before(self, values: Array, fill: float = np.nan) -> Array:
        """`values` at the station's previous observation."""
        return np.where(self.opens, fill, np.roll(values, 1))

    def after(self, values: Array, fill: float = np.nan) -> Array:
        """`values` at the station's next observation."""
        return np.where(np.roll(self.opens, -1), fill, np.roll(values, -1))

    def count(self, true: Array) -> Array:
        """How often `true` has held at the station, up to and including each value."""
        total = np.cumsum(true)
        count: Array = total - (total - true)[self.first]
        return count

    def running(self, statistic: str, values: Array) -> Array:
        """The station's "cumsum", "cummax" or "cummin", up to and including each value."""
        result: Array = pd.Series(values).groupby(self.station, sort=False).transform(statistic).to_numpy()
        return result

    def next_day_when(self, true: Array) -> Array:
        """The day of the station's first value, from each one on, where `true` holds; or NEVER."""
        index = np.minimum.accumulate(np.where(true, np.arange(len(self)), len(self) - 1)[::-1])[::-1]
        return np.where(true[index] & (self.station[index] == self.station), self.day[index], NEVER)


def changes(values: Array) -> Array:
    """True at the first element, and wherever one differs from the one before."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def latest(true: Array) -> Array:
    """For each element, the index of the last true one at or before it."""
    return np.maximum.accumulate(np.where(true, np.arange(len(true)), 0))


def station_slices(station: Array) -> Iterator[slice]:
    """Cut a table into pieces of whole stations."""
    starts = np.flatnonzero(changes(station))
    cuts = starts[changes(starts // _SLICE_ROWS) | (np.arange(len(starts)) % _SLICE_STATIONS == 0)]
    return map(slice, cuts, [*cuts[1:], len(station)])


def by_stations(work: Callable[[pd.DataFrame], Result], table: pd.DataFrame) -> list[Result]:
    """`work` on each of a table's `station_slices`, side by side, since NumPy releases the interpreter's lock."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, (table.iloc[rows] for rows in station_slices(table["station"].array))))
