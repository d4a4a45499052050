"""Tables laid out on the calendar, so that a missing row is a gap and never a shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from .days import Numbers, day_numbers


def station_numbers(ids: pd.Series, stations: Sequence[str]) -> Numbers:
    """Each row's place in `stations`, or -1."""
    codes, distinct = pd.factorize(ids)
    return np.asarray(pd.Index(stations, dtype="str").get_indexer(distinct)[codes], np.int64)


@dataclass(frozen=True)
class Observations:
    """A record as arrays, station by station. They are numbered in the order of their names."""

    stations: tuple[str, ...]
    station: NDArray[np.int32]  # (row,)
    day: NDArray[np.int32]  # (row,)
    columns: dict[str, NDArray[np.float64]]

    @classmethod
    def of(cls, record: pd.DataFrame, columns: Sequence[str]) -> "Observations":
        # Comparing neighbouring names is several times faster than hashing them all, and a station's rows come in runs.
        ids, starts_run = record["station"].array, np.ones(len(record), bool)
        starts_run[1:] = ids[1:] != ids[:-1]
        starts = np.flatnonzero(starts_run)
        codes, names = pd.factorize(ids.take(starts), sort=True)
        station = codes.astype(np.int32).repeat(np.diff(starts, append=len(record)))
        rows = slice(None) if (np.diff(codes) > 0).all() else station.argsort(stable=True)
        values = {name: record[name].to_numpy(np.float64)[rows] for name in columns if name in record}
        return cls(tuple(names), station[rows], day_numbers(record["date"]).astype(np.int32)[rows], values)

    @cached_property
    def _starts(self) -> Numbers:
        """Each station's first row, and then the number of rows."""
        return self.station.searchsorted(np.arange(len(self.stations) + 1, dtype=np.int32))

    def first_days(self) -> Tensor:
        return torch.from_numpy(np.minimum.reduceat(self.day, self._starts[:-1])).long()

    def grid(self, columns: Sequence[str], first: int, last: int, stations: Tensor | None = None) -> Tensor:
        """(day, station, column) from `first` to `last`, NaN where missing. Without `stations`, all of them."""
        chosen = np.arange(len(self.stations)) if stations is None else stations.numpy()
        count, place = len(chosen), np.full(len(self.stations), -1, np.int32)
        place[chosen] = np.arange(count)
        # Only the rows from the first of these stations to the last are looked at, or groups would each read them all.
        span = slice(self._starts[chosen.min()], self._starts[chosen.max() + 1]) if count else slice(0)
        day, places = self.day[span], place.take(self.station[span])
        wanted = (day >= first) & (day <= last) & (places >= 0)
        rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
        cells = (day[rows] - first).astype(np.int64) * (len(columns) * count) + places[rows]
        # Stations lie side by side in memory, since operations on a short last axis are several times slower.
        values = np.full((last - first + 1, len(columns), count), np.nan, np.float32)
        for column, name in enumerate(columns):
            if name in self.columns:
                values.reshape(-1)[column * count :][cells] = self.columns[name][span][rows].astype(np.float32)
        return torch.from_numpy(values).mT

    def only(self, stations: Tensor) -> "Observations":
        """These stations, given in ascending order."""
        rows = np.flatnonzero(np.isin(self.station, stations.numpy()))
        return Observations(
            tuple(self.stations[number] for number in stations.tolist()),
            np.searchsorted(stations.numpy(), self.station[rows]).astype(np.int32),
            self.day[rows],
            {name: values[rows] for name, values in self.columns.items()},
        )
