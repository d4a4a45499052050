"""Tables laid out on the calendar, so that a missing row is a gap and never a shift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from .days import Numbers, day_numbers

ROWS_AT_ONCE = 500_000


def station_numbers(ids: pd.Series, stations: Sequence[str]) -> Numbers:
    """Each row's place in `stations`, or -1."""
    codes, distinct = pd.factorize(ids)
    return np.asarray(pd.Index(stations).get_indexer(distinct)[codes], np.int64)


@dataclass(frozen=True)
class Grid:
    """Values of consecutive days from `first`, NaN where missing."""

    first: int
    values: Tensor  # (day, station, ...)

    @property
    def days(self) -> Tensor:
        return torch.arange(self.first, self.first + len(self.values))

    def between(self, first: int, last: int) -> "Grid":
        """Both ends are included. Days that this grid lacks are missing."""
        start, stop = first - self.first, last + 1 - self.first
        if start >= 0 and stop <= len(self.values):
            return Grid(first, self.values[start:stop])
        values = torch.full((stop - start, *self.values.shape[1:]), torch.nan)
        shared = self.values[max(start, 0) : max(stop, 0)]
        values[max(-start, 0) :][: len(shared)] = shared
        return Grid(first, values)

    def at(self, days: Tensor, stations: Tensor) -> Tensor:
        """The values at pairs of a day and a station. Days that this grid lacks are missing."""
        rows = days - self.first
        values = self.values[rows.clamp(0, len(self.values) - 1), stations]
        values[(rows < 0) | (rows >= len(self.values))] = torch.nan
        return values


def record_grid(record: pd.DataFrame, stations: Sequence[str], columns: Sequence[str], first: int, last: int) -> Grid:
    """(day, station, column). A column that the record lacks is missing throughout."""
    values = _empty((last - first + 1, len(stations)), columns)
    for start in range(0, len(record), ROWS_AT_ONCE):
        part = record.iloc[start : start + ROWS_AT_ONCE]
        day = day_numbers(part["date"])
        rows, station = _known_rows(part, (day >= first) & (day <= last), stations)
        _scatter(values, (day[rows] - first) * len(stations) + station, part, rows, columns)
    return Grid(first, values)


def guidance_grid(
    guidance: pd.DataFrame, stations: Sequence[str], columns: Sequence[str], first: int, last: int, horizon: int
) -> Grid:
    """(issue day, station, lead, column), over no more of the days from `first` to `last` than have guidance."""
    issued = day_numbers(guidance["issued"])
    lead = day_numbers(guidance["date"]) - issued
    wanted = (issued >= first) & (issued <= last) & (lead >= 1) & (lead <= horizon)
    rows, station = _known_rows(guidance, wanted, stations)
    first = int(issued[rows].min(initial=last))
    days = int(issued[rows].max(initial=first)) - first + 1
    cells = ((issued[rows] - first) * len(stations) + station) * horizon + lead[rows] - 1
    values = _empty((days, len(stations), horizon), columns)
    _scatter(values, cells, guidance, rows, columns)
    return Grid(first, values)


def _known_rows(table: pd.DataFrame, wanted: NDArray[np.bool_], stations: Sequence[str]) -> tuple[Numbers, Numbers]:
    """The wanted rows that belong to known stations, and their stations' numbers."""
    rows = np.flatnonzero(wanted)
    station = station_numbers(table["station"][wanted], stations)
    return rows[station >= 0], station[station >= 0]


def _empty(shape: tuple[int, ...], columns: Sequence[str]) -> Tensor:
    return torch.full((*shape, len(columns)), torch.nan)


def _scatter(values: Tensor, cells: Numbers, table: pd.DataFrame, rows: Numbers, columns: Sequence[str]) -> None:
    """Put the table's rows into the grid's cells, which are numbered through all its axes but the last."""
    flat = values.view(-1, len(columns)).numpy()
    for place, name in enumerate(columns):
        if name in table:
            flat[cells, place] = table[name].to_numpy(np.float64)[rows]
