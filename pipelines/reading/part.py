"""Read one table into a part of the record: sorted rows in our units, with what was masked on the way."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from raincheck.models.targets import STANDARD_TARGETS
from raincheck.pipelines.reading.advice import ask_for_columns, hints
from raincheck.pipelines.reading.coordinates import find_coordinates
from raincheck.pipelines.reading.dates import DAY, Stamps, Times
from raincheck.pipelines.reading.delimited import Table
from raincheck.pipelines.reading.keys_by_values import require_one_station
from raincheck.pipelines.reading.layout import TableLayout, quoted
from raincheck.pipelines.reading.local_time import on_local_days
from raincheck.pipelines.reading.numbers import matching
from raincheck.pipelines.reading.rows import RowKeys, different, mistyped_years, read_rows
from raincheck.pipelines.reading.units import Mask
from raincheck.pipelines.reading.values import ColumnReading, Values, read_values
from raincheck.pipelines.settings.reading import DateOrder, Place, ReadingSettings

CLOCK_PASS = "clock_pass"  # orders the two passes through the hour in which clocks go back
ROW_KEYS = ["station", "date", CLOCK_PASS]
FLAGGED = {"station": "str", "date": "datetime64[us]", "column": "str", "value": "float64", "reason": "str"}
WIND_STAND_INS = {"wind_max": "the day's highest wind speed, not a mean", "wind_gust": "the day's top gust, not a mean"}


@dataclass(frozen=True)
class Part:
    name: str
    layout: TableLayout
    frame: pd.DataFrame  # ROW_KEYS, sorted, then measurements; `date` has the time of day in sub-daily rows
    timed: bool  # some rows are not at midnight
    sub_daily: bool
    date_order: DateOrder | None
    columns: dict[str, ColumnReading]
    flagged: list[pd.DataFrame]
    notes: list[str]
    coordinates: dict[str, Place]
    request: str  # the refusal to give if no file has a target
    hints: dict[str, str]  # by target: a note on an unread column that looks like it


def read_part(
    table: Table, layout: TableLayout, settings: ReadingSettings, today: datetime.date, timezone: str | None
) -> Part:
    rows = read_rows(table, layout, settings.date_order, today)
    usable = rows.usable
    timed = _is_timed(rows.stamps.times, usable)
    sub_daily = layout.has_own_days or layout.provider.logs_changes
    if timed and not sub_daily:
        filled = {name: _filled(table.columns[match.position]) for name, match in layout.measurements.items()}
        reporting = usable & np.any(list(filled.values()), axis=0)
        sub_daily = _is_sub_daily(_sorted_keys(rows, reporting))
        if (sub_daily or usable.sum() == 1) and "temp_mean" in filled:  # loggers have columns for sensors they lack
            empty = [name for name in ("temp_max", "temp_min") if name in filled and not filled[name].any()]
            layout = layout.without(empty)
        elif not sub_daily and _is_sub_daily(_sorted_keys(rows, usable)):  # each day's summary, among other rows
            rows, usable = replace(rows, not_data=rows.not_data | ~reporting), reporting
    stamps, time_notes = on_local_days(rows.stamps, usable, table, layout, sub_daily, timezone)
    rows = replace(rows, stamps=stamps)
    faults = rows.faults | {"dated after today": stamps.times >= np.datetime64(today, "D") + 1}
    usable = usable & ~faults["dated after today"]
    faults["mistyped year"] = mistyped_years(stamps.times, usable)
    usable &= ~faults["mistyped year"]
    frame = _sorted_keys(rows, usable)
    if not rows.named and "station" not in settings.columns:
        require_one_station(table, layout, frame["date"])
    coordinates = find_coordinates(table, frame["station"])
    needed = _needed(layout, sub_daily)
    read = read_values(table, layout, ~rows.not_data, needed, settings)
    flagged = [listed for each in read for listed in _listed(each, rows, faults, usable)]
    whole = len(frame) == len(usable) and frame.index.is_monotonic_increasing
    columns = {each.reading.name: _masked(each)[slice(None) if whole else frame.index.to_numpy()] for each in read}
    readings = {each.reading.name: each.reading for each in read}
    has_target = not needed.isdisjoint(readings)
    return Part(
        name=table.name,
        layout=layout,
        frame=pd.DataFrame({**{key: frame[key].array for key in ROW_KEYS}, **columns}, copy=False),
        timed=timed or bool(time_notes),
        sub_daily=sub_daily,
        date_order=stamps.order,
        columns=readings,
        flagged=flagged,
        notes=[*_notes(table, layout, rows, faults, readings, sub_daily), *time_notes],
        coordinates=coordinates,
        request="" if has_target else ask_for_columns(table, layout, settings),
        hints=hints(table, layout, sub_daily, settings),
    )


def _is_timed(times: Times, usable: Mask) -> bool:
    return bool((different(times if usable.all() else times[usable]) % DAY).any())


def _filled(cells: pa.ChunkedArray) -> Mask:
    filled: Mask = cells.is_valid().to_numpy() if pa.types.is_floating(cells.type) else matching(cells, r"\d|^T$")
    return filled


def flag_rows(frame: pd.DataFrame, column: str, reason: str) -> pd.DataFrame:
    """Rows for `Reading.flagged`, from rows that have station, date and the column."""
    listed = {"station": frame["station"].astype("str"), "date": frame["date"].dt.normalize(), "value": frame[column]}
    return pd.DataFrame(listed).assign(column=column, reason=reason)[list(FLAGGED)]


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Sorted by station and time. Files mostly are, and checking is much cheaper than sorting."""
    codes, times = frame["station"].array.codes, frame["date"].to_numpy()
    ordered = (codes[1:] > codes[:-1]) | ((codes[1:] == codes[:-1]) & (times[1:] >= times[:-1]))
    if ordered.all():
        return frame
    seconds = times.astype("datetime64[s]", copy=False).view(np.int64)
    return frame.take(np.argsort((codes.astype(np.int64) << 36) + seconds, kind="stable"))  # 2**36 s are 2,000 years


def follows(frame: pd.DataFrame) -> Mask:
    """The rows whose station is that of the row before."""
    codes = frame["station"].array.codes
    return np.concatenate([[False], codes[1:] == codes[:-1]])[: len(codes)]


def _sorted_keys(rows: RowKeys, usable: Mask) -> pd.DataFrame:
    """The usable rows' keys, indexed by their place in the table."""
    keys = {"station": rows.stations, "date": rows.stamps.times, CLOCK_PASS: _clock_passes(rows.stamps)}
    frame = pd.DataFrame(keys, copy=False)
    return in_order(frame if usable.all() else frame[usable])


def _clock_passes(stamps: Stamps) -> NDArray[np.int16]:
    return np.zeros(len(stamps.times), np.int16) if stamps.offsets is None else -stamps.offsets


def _is_sub_daily(frame: pd.DataFrame) -> bool:
    times = frame["date"].to_numpy().view(np.int64)
    days = times // DAY
    same_day = follows(frame)[1:] & (days[1:] == days[:-1]) & (times[1:] != times[:-1])
    return bool(3 * np.count_nonzero(same_day) > len(frame))


def _needed(layout: TableLayout, sub_daily: bool) -> set[str]:
    """The columns that become targets, and those that the user named."""
    names = layout.measurements
    needed = {name for name, match in names.items() if name in STANDARD_TARGETS or match.setting}
    if not layout.own and "wind" not in names:
        needed.update([name for name in WIND_STAND_INS if name in names][:1])
    if sub_daily and not layout.own and not {"temp_max", "temp_min"} <= set(names):
        needed |= {"temp_mean"} & set(names)
    return needed


def _masked(column: Values) -> NDArray[np.float64]:
    masked = np.any(list(column.masks.values()), axis=0)
    return np.where(masked, np.nan, column.values) if masked.any() else column.values


def _listed(column: Values, rows: RowKeys, faults: dict[str, Mask], usable: Mask) -> Iterable[pd.DataFrame]:
    name = column.reading.name
    dropped = {reason: wrong & ~np.isnan(column.values) for reason, wrong in faults.items() if wrong.any()}
    for reason, cells in (dropped | {reason: cells & usable for reason, cells in column.masks.items()}).items():
        if cells.any():
            found = {"station": rows.stations[cells], "date": rows.stamps.times[cells], name: column.values[cells]}
            yield flag_rows(pd.DataFrame(found), name, reason).fillna({"station": ""})


def _notes(
    table: Table,
    layout: TableLayout,
    rows: RowKeys,
    faults: dict[str, Mask],
    read: dict[str, ColumnReading],
    sub_daily: bool,
) -> list[str]:
    notes = [f"Read as a file from {layout.provider.name}."] if layout.provider.signature else []
    if layout.provider.day and (not sub_daily or layout.has_own_days):
        notes.append(layout.provider.day)
    for name, match in layout.keys.items():
        if match.meaning.note:
            notes.append(f"The {name} is {layout.label(match.position)}, {match.meaning.note}.")
    if order := rows.stamps.order:
        spelled = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}[order]
        notes.append(f"Dates were read as {spelled}.")
    for reason, wrong in faults.items():
        if count := int(np.count_nonzero(wrong)):
            first = rows.stamps.times[wrong.argmax()].astype("datetime64[D]")
            if np.isnat(first):
                first = quoted(
                    str(table.columns[(layout.keys.get("date") or layout.keys["year"]).position][wrong.argmax()])
                )
            notes.append(f"Left out {count:,} row{'s' * (count > 1)} of {table.name} ({reason}), first {first}.")
    for name, match in layout.measurements.items():
        if name in STANDARD_TARGETS and name not in read:
            notes.append(f"The column {quoted(match.header.text)} holds words, so it was not read as {name}.")
    unread = [layout.headers[place].text for place in layout.unread() if layout.headers[place].key]
    if unread and not layout.provider.signature and not layout.own and not set(STANDARD_TARGETS) <= set(read):
        notes.append(f"Not read: {', '.join(map(quoted, unread[:20]))}. The [columns] setting can name them.")
    return notes
