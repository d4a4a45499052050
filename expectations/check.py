"""The form of a station check: one that needs a station's past or its neighbours, and says when it could know."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from .series import NEVER, Array, Series, by_stations


class CheckCrashedError(RuntimeError):
    """A check raised an exception, which says nothing about the data."""


@dataclass(frozen=True)
class Found:
    """The rows that a check objects to, and for each the day on which that became knowable."""

    rows: Array
    known_on: Array
    judged_from: int  # the first day on which the check had enough data, or NEVER

    @classmethod
    def at(cls, series: Series, bad: Array, known_on: Array | None = None, judged: Array | None = None) -> Self:
        """By default a verdict is known on the value's own day, and every value could be judged."""
        known_on = series.day if known_on is None else known_on
        judged_days = series.day if judged is None else series.day[judged]
        return cls(series.row[bad], known_on[bad], int(judged_days.min(initial=NEVER)))

    @classmethod
    def nothing(cls, table: pd.DataFrame, column: str) -> Self:
        """Every value of the column was judged, and none is at fault."""
        judged = table["date"].to_numpy().min(initial=NEVER, where=table[column].notna().to_numpy())
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), int(judged))

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> Self:
        none = np.empty(0, int)
        return cls(
            np.concatenate([none, *(part.rows for part in parts)], dtype=np.int32),
            np.concatenate([none, *(part.known_on for part in parts)], dtype=np.int32),
            min((part.judged_from for part in parts), default=NEVER),
        )


@dataclass(frozen=True)
class Check(ABC):
    """A check of a table of `station` numbers, `date` in days since 1970, and measurements, in that order.

    A check must be causal: on the table cut at any day, it finds exactly the rows that it reports as known by then.
    """

    columns: Sequence[str]  # those in which the rows found are at fault

    title: ClassVar[str]  # in the report's table of checks
    reason: ClassVar[str]  # beside each flagged value
    needs: ClassVar[str] = "values to check"  # why it may be skipped
    impossible: ClassVar[bool] = False  # whether its flags count toward a column being mostly impossible
    across_stations: ClassVar[bool] = False

    @abstractmethod
    def find(self, table: pd.DataFrame) -> Found:
        """Judge some whole stations, or all of them if `across_stations`."""

    @property
    def column(self) -> str:
        return self.columns[0]

    def run(self, table: pd.DataFrame) -> Found:
        def find_in(some: pd.DataFrame) -> Found:
            found = self.find(some)
            return replace(found, rows=found.rows + some.index.start)

        table = table.reset_index(drop=True)
        try:
            return Found.joined([find_in(table)] if self.across_stations else by_stations(find_in, table))
        except Exception as error:
            raise CheckCrashedError(f"the check '{self.title}' crashed: {error}") from error
