"""Run the suites over a table, masking as they go, and note each flag with the day on which it became knowable."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from raincheck.expectations.check import Check, CheckCrashedError, Checker, Found
from raincheck.expectations.limits import Limits
from raincheck.expectations.series import NEVER, Array, changes
from raincheck.expectations.stated_units import ExpectValuesToFitTheirUnit
from raincheck.expectations.suites import NEED_CERTAIN_COLUMNS, duplicates_suite, value_suites
from raincheck.pipelines.errors import RaincheckError

KEYS = ["station", "issued", "date"]  # a record has no `issued`


@dataclass(frozen=True)
class Screening:
    table: pd.DataFrame  # station number, day number and measurements, with every flagged value masked
    spare: Array  # true for rows that repeat a day; their values have moved to the day's first row
    flags: pd.DataFrame  # row, column, value, known_on, check, reason, impossible
    misread: Mapping[str, Array]  # by column, the rows on whose day the station can't be in the stated units
    observed: Mapping[str, Array]  # by column, true where there was a value to judge
    checks: pd.DataFrame  # check, column, judged_from, needs

    def beside(self, keys: pd.DataFrame) -> pd.DataFrame:
        """The masked measurements, under the real names and dates."""
        return pd.DataFrame(dict(keys.items()) | {name: self.table[name] for name in self.observed}, copy=False)


class _Flags(NamedTuple):
    check: Check
    column: str
    cells: pd.DataFrame  # row, known_on, value


def screen(station: Array, day: Array, rows: pd.DataFrame, limits: Mapping[str, Limits], observed: bool) -> Screening:
    """Check the measurements of `rows`, which are sorted by station and day."""
    values = {name: rows[name].astype(float) for name in rows.columns.drop(KEYS, errors="ignore")}
    table = pd.DataFrame({"station": station, "date": day} | values, copy=False)
    try:
        return _screen(table, limits, observed)
    except CheckCrashedError as error:
        raise RaincheckError(f"Validation failed through a fault of raincheck's, not of the data: {error}") from error
    finally:
        for name in table.columns:  # Great Expectations never lets go of the last table that it saw.
            del table[name]


def _screen(table: pd.DataFrame, limits: Mapping[str, Limits], observed: bool) -> Screening:
    columns = list(table.columns[2:])
    checker = Checker(table)
    findings = checker.run(duplicates_suite(columns))
    flags = _flag(table, findings)
    spare = _merge_repeated_days(table)
    present = {name: table[name].notna().to_numpy() for name in columns}
    misread: dict[str, Array] = {}
    for suite in value_suites(columns, limits, observed):
        results = checker.run(suite)
        misread |= {check.column: found.rows for check, found in results if _judges_station(check)}
        flags += _flag(table, [(check, found) for check, found in results if not _judges_station(check)])
        findings += results

    earliest = _earliest(flags)
    for name, rows in earliest.groupby("column")["row"]:
        _mask(table, name, rows.to_numpy())
    runs = [(check.title, name, found.judged_from, check.needs) for check, found in findings for name in check.columns]
    ran = {check.title for check, _ in findings}
    runs += [(check.title, "", NEVER, check.needs) for check in NEED_CERTAIN_COLUMNS if check.title not in ran]
    checks = pd.DataFrame(runs, columns=["check", "column", "judged_from", "needs"])
    return Screening(table.copy(deep=False), spare, earliest, misread, present, checks)


def _judges_station(check: Check) -> bool:
    return isinstance(check, ExpectValuesToFitTheirUnit)


def _flag(table: pd.DataFrame, findings: list[tuple[Check, Found]]) -> list[_Flags]:
    """List what one suite found, and mask what was knowable on its own day.

    The rest stays in view of the later suites, as it would if the record ended on that day.
    """
    day = table["date"].to_numpy()
    flags = []
    for check, found in findings:
        for name in check.columns:
            value = table[name].to_numpy()[found.rows]
            there = ~np.isnan(value)
            columns = {"row": found.rows[there], "known_on": found.known_on[there], "value": value[there]}
            flags.append(_Flags(check, name, pd.DataFrame(columns, copy=False)))
    for _, name, cells in flags:
        _mask(table, name, cells["row"][cells["known_on"] == day[cells["row"]]].to_numpy())
    return flags


def _earliest(flags: list[_Flags]) -> pd.DataFrame:
    """One flag for each value: the one known first. Labels are categories, since a whole record can be flagged."""
    labels = pd.DataFrame(
        [(column, check.title, check.reason, check.impossible) for check, column, _ in flags],
        columns=["column", "check", "reason", "impossible"],
    ).astype({"column": "category", "check": "category", "reason": "category"})
    kept = []
    for numbers in labels.groupby("column").indices.values():
        cells = pd.concat([flags[number].cells.assign(label=np.int16(number)) for number in numbers], ignore_index=True)
        order = np.lexsort((cells["known_on"], cells["row"]))
        kept.append(cells.take(order[changes(cells["row"].to_numpy()[order])]).reset_index(drop=True))
    cells = pd.concat(kept, ignore_index=True)
    label = cells.pop("label").to_numpy()
    return cells.assign(**{name: labels[name].array[label] for name in labels})


def _mask(table: pd.DataFrame, column: str, rows: Array) -> None:
    if len(rows):
        values = table[column].to_numpy(copy=True)
        values[rows] = np.nan
        table[column] = pd.Series(values, copy=False)


def _merge_repeated_days(table: pd.DataFrame) -> Array:
    """Gather each day's values, which by now agree, on its first row. Returns which rows that leaves spare."""
    first: Array = changes(table["station"].to_numpy()) | changes(table["date"].to_numpy())
    if not first.all():
        for name in table.columns[2:]:
            merged = np.full(len(table), np.nan)
            merged[first] = np.fmax.reduceat(table[name].to_numpy(), np.flatnonzero(first))
            table[name] = merged
    return ~first
