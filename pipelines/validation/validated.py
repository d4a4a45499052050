"""A checked record, as it stands now or as it stood on any earlier day."""

import datetime
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from raincheck.expectations.checkpoint import run_files, run_in_batches
from raincheck.expectations.series import NEVER, Array
from raincheck.expectations.suites import KEYS, flag_column, flags_suite
from raincheck.models.days import day_numbers
from raincheck.models.targets import Target
from raincheck.pipelines.reading.record import Reading
from raincheck.pipelines.validation.report import QualityReport

Day = datetime.date | np.datetime64 | str


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that the checks found in the whole record. Days are numbered from 1970."""

    masked: pd.DataFrame  # the record with every flagged value masked, and nothing yet set aside
    station: Array  # each row's station, as a position in `names`
    day: Array
    names: pd.Index
    wanted: tuple[Target, ...]
    flags: pd.DataFrame  # row, column, value, known_on, check, reason
    faults: pd.DataFrame  # station, column, reason, start, end, check
    checks: pd.DataFrame  # check, column, judged_from, needs
    reading: Reading  # without its record
    expectation_files: Mapping[str, str]  # of the suites that were run on the record as it was read

    @cached_property
    def hindsight(self) -> pd.DataFrame:
        """The flags that became knowable only after their own day."""
        flags = self.flags.assign(day=self.day[self.flags["row"]])
        return flags[flags["known_on"] > flags["day"]]


@dataclass(frozen=True, eq=False)
class Validated:
    findings: Findings
    last_day: int
    first_day: int = -NEVER

    def until(self, day: Day, since: Day | None = None) -> "Validated":
        """What validating the record cut at `day` would give. `since` leaves older rows out of `record` alone."""
        first_day = self.first_day if since is None else max(self.first_day, _number(since))
        return Validated(self.findings, min(self.last_day, _number(day)), first_day)

    def unsettled_days(self) -> pd.DatetimeIndex:
        """The days on which `until(day).record` may differ from `record` cut at that day."""
        late, faults = self.findings.hindsight, self.findings.faults
        late = late[late["known_on"] <= self.last_day]
        now = (faults["start"] <= self.last_day) & (faults["end"] > self.last_day)
        ended = faults[faults["end"] <= self.last_day]
        opened = self.findings.day[np.searchsorted(self.findings.station, faults.loc[now, "station"])]
        starts = np.concatenate([late["day"], ended["start"], opened])
        ends = np.concatenate([late["known_on"], ended["end"], faults.loc[now, "start"]])
        # What was set aside before its station opened is missing on every day alike.
        starts, ends = starts[starts < ends], ends[starts < ends]
        days = np.arange(starts.min(initial=self.last_day), self.last_day)
        unsettled = np.searchsorted(np.sort(starts), days, "right") > np.searchsorted(np.sort(ends), days, "right")
        return pd.DatetimeIndex(self._dates(days[unsettled]))

    @cached_property
    def record(self) -> pd.DataFrame:
        """Clean, sorted, and with one row for a station and day. A column that is set aside stays, empty."""
        return pd.DataFrame({name: self._column(name) for name in self.findings.masked}, copy=False)

    @property
    def first_seen(self) -> pd.DataFrame:
        """The record up to the last day, with each value as it stood on its own day, and nothing set aside."""
        findings, record = self.findings, self.findings.masked.copy(deep=False)
        for name, late in findings.hindsight.groupby("column"):
            record.loc[late["row"], name] = late["value"].to_numpy()
        so_far = findings.day <= self.last_day
        return record if so_far.all() else record[so_far].reset_index(drop=True)

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The targets that have values left. It is asked while the reading is still held, so it builds no record."""
        whole, there = self._whole, (one for one in self.findings.wanted if one.name in self.findings.masked)
        return tuple(one for one in there if whole._column(one.name).notna().any())

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """`station, column, reason`, where "" means every station or every column."""
        faults = self._faults.drop_duplicates(["station", "column"])
        whole = faults.loc[faults["column"] == "", "station"]
        faults = faults[(faults["column"] == "") | ~faults["station"].isin(whole)]
        everywhere = faults.groupby(["column", "reason"])["station"].transform("size") == len(self.findings.names)
        named = faults.assign(station=self.findings.names[faults["station"]].where(~everywhere.to_numpy(), ""))
        rows = list(named[["station", "column", "reason"]].drop_duplicates().itertuples(index=False, name=None))
        for name in (target.name for target in self.findings.wanted if target not in self.targets):
            if self._whole._kept.any() and name not in set(faults["column"]):
                rows.append(("", name, self._why_empty(name)))
        return pd.DataFrame(rows, columns=["station", "column", "reason"], dtype=str)

    @cached_property
    def report(self) -> QualityReport:
        set_aside = self.set_aside  # first, so that the columns it tries are gone before the record is built
        record, reading = self._whole.record, self.findings.reading
        rows = record["station"].value_counts(sort=False).to_numpy()  # by station, in the record's order
        first, last = (
            pd.DatetimeIndex(record["date"].take(ends)) for ends in (rows.cumsum() - rows, rows.cumsum() - 1)
        )
        station_days = max(1, sum((last - first).days + 1))
        flags = self._flag_table()
        coverage = record.iloc[:, 2:].count().rename_axis("column").reset_index(name="observed")
        coverage["flagged"] = flags["column"].value_counts().reindex(coverage["column"], fill_value=0).to_numpy()
        return QualityReport(
            stations=len(rows),
            first=first.min(),
            last=last.max(),
            rows=len(record),
            columns=reading.columns,
            notes=reading.notes,
            flags=flags,
            set_aside=set_aside,
            checks=self._check_table(),
            revisions=self._so_far(reading.revisions),
            coverage=coverage.assign(share=coverage["observed"] / station_days),
        )

    def expectation_files(self) -> dict[str, str]:
        """The suites and their results, in Great Expectations' own JSON, by the paths under which a run keeps them."""
        findings, flags = self.findings, self._flags
        columns, reasons = findings.masked.columns.drop(KEYS), flags["reason"].cat
        table = findings.masked[KEYS].assign(station=pd.Categorical.from_codes(findings.station, findings.names))
        for name in columns:
            codes, own = np.full(len(table), -1, reasons.codes.dtype), flags["column"] == name
            codes[flags["row"][own]] = reasons.codes[own]
            table[flag_column(name)] = pd.Categorical.from_codes(codes, reasons.categories)
        return {**findings.expectation_files, **run_files(run_in_batches(flags_suite(columns), table))}

    def without(self, faults: pd.DataFrame) -> "Validated":
        """Also set aside these `station` (by name), `column`, `reason`, on every day."""
        lasting = faults.assign(station=self.findings.names.get_indexer(faults["station"]), start=-NEVER, end=NEVER)
        faults = pd.concat([self.findings.faults, lasting], ignore_index=True)
        return replace(self, findings=replace(self.findings, faults=faults))

    @cached_property
    def _faults(self) -> pd.DataFrame:
        faults = self.findings.faults
        return faults[(faults["start"] <= self.last_day) & (faults["end"] > self.last_day)]

    @cached_property
    def _flags(self) -> pd.DataFrame:
        return self.findings.flags[self.findings.flags["known_on"] <= self.last_day]

    @cached_property
    def _not_yet_known(self) -> pd.DataFrame:
        late = self.findings.hindsight
        return late[late["known_on"] > self.last_day]

    @property
    def _whole(self) -> "Validated":
        """Without `since`. Cached, it would refer to itself, and its tables would outlive their last use."""
        return self if self.first_day == -NEVER else replace(self, first_day=-NEVER)

    @cached_property
    def _kept(self) -> Array:
        """True for the rows of `findings.masked` that are in the record."""
        findings, gone = self.findings, self._faults.loc[self._faults["column"] == "", "station"]
        kept: Array = (findings.day <= self.last_day) & (findings.day >= self.first_day)
        return kept & ~np.isin(findings.station, gone) if len(gone) else kept

    def _column(self, name: str) -> pd.Series:
        findings, kept, late, faults = self.findings, self._kept, self._not_yet_known, self._faults
        values = pd.Series(findings.masked[name].array[kept], copy=False) if not kept.all() else findings.masked[name]
        if len(late) and len(unknown := late[(late["column"] == name) & kept[late["row"]]]):
            values.iloc[np.searchsorted(np.flatnonzero(kept), unknown["row"])] = unknown["value"].to_numpy()
        faulty = faults["station"][faults["column"] == name] if len(faults) else ()
        return values.mask(np.isin(findings.station[kept], faulty)) if len(faulty) else values

    def _why_empty(self, column: str) -> str:
        if column not in self.findings.masked:
            return "the record has no such column"
        reasons = self._flags.loc[self._flags["column"] == column, "reason"]
        return f"every value is flagged ({reasons.mode().iloc[0]})" if len(reasons) else "it has no values"

    def _dates(self, days: Array) -> Array:
        return np.asarray(days).astype("datetime64[D]").astype(self.findings.masked["date"].dtype)

    def _so_far(self, table: pd.DataFrame) -> pd.DataFrame:
        """The reader's rows up to the last day. A wild date, past the whole record, is listed with the whole record."""
        if table.empty or self.last_day >= self.findings.day.max():
            return table
        return table[day_numbers(table["date"]) <= self.last_day].reset_index(drop=True)

    def _flag_table(self) -> pd.DataFrame:
        flags = self._flags.reset_index(drop=True)
        table = self.findings.masked[["station", "date"]].take(flags["row"]).reset_index(drop=True)
        table = table.join(flags[["column", "value", "reason"]].astype({"column": str, "reason": str}))
        table["known_on"] = self._dates(flags["known_on"])
        read = self._so_far(self.findings.reading.flagged)
        if len(read):
            table = pd.concat([table, read.assign(known_on=read["date"])[table.columns]])
        return table.sort_values(["station", "date", "column"], kind="stable", ignore_index=True)

    def _check_table(self) -> pd.DataFrame:
        counts, faulted = self._flags["check"].value_counts().to_dict(), set(self._faults["check"])
        judged: dict[str, dict[str, bool]] = defaultdict(dict)  # by check and column
        needs: dict[str, str] = {}
        for check, column, judged_from, need in self.findings.checks.itertuples(index=False):
            judged[check][column] = judged[check].get(column) or judged_from <= self.last_day
            needs.setdefault(check, need)
        rows = []
        for check, columns in judged.items():
            skipped = [column for column, ran in columns.items() if not ran]
            some_ran, flagged = len(skipped) < len(columns), counts.get(check, 0)
            detail = f"skipped for {', '.join(skipped)}: " * some_ran + f"needs {needs[check]}" if skipped else ""
            outcome = "flagged" if flagged or check in faulted else "passed" if some_ran else "skipped"
            rows.append((check, outcome, flagged, detail))
        return pd.DataFrame(rows, columns=["check", "outcome", "flagged", "detail"])


def _number(day: Day) -> int:
    return int(day_numbers([pd.Timestamp(day)])[0])
