"""Read a user's files as one record."""

import datetime
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raincheck.models.targets import STANDARD_TARGETS
from raincheck.pipelines.addresses import as_url, public_name
from raincheck.pipelines.errors import DataRefusedError, SettingsError
from raincheck.pipelines.memory import release_memory
from raincheck.pipelines.reading import days, limits
from raincheck.pipelines.reading.advice import ask_for_columns
from raincheck.pipelines.reading.aggregation import column_readings, daily_parts, noted
from raincheck.pipelines.reading.dates import DateOrderError
from raincheck.pipelines.reading.delimited import Scan, Table
from raincheck.pipelines.reading.heading import NoTableError
from raincheck.pipelines.reading.joining import REVISIONS, join
from raincheck.pipelines.reading.keys_by_values import with_keys_by_values
from raincheck.pipelines.reading.layout import TableLayout, find_layout, quoted
from raincheck.pipelines.reading.long_tables import widened
from raincheck.pipelines.reading.part import FLAGGED, WIND_STAND_INS, Part, flag_rows, read_part
from raincheck.pipelines.reading.providers import LONG_KEYS
from raincheck.pipelines.reading.rows import stray_days
from raincheck.pipelines.reading.sources import find_files, output_among, would_read
from raincheck.pipelines.reading.tables import frame_table, read_tables
from raincheck.pipelines.reading.units import SYSTEMS
from raincheck.pipelines.reading.urls import secrets_hidden, without_secrets
from raincheck.pipelines.reading.values import ColumnReading
from raincheck.pipelines.settings.reading import Place, ReadingSettings

__all__ = ["ColumnReading", "Reading", "read_record"]


@dataclass(frozen=True)
class Reading:
    record: pd.DataFrame  # in our units and sorted; impossible values and one file's repeated days are left in
    columns: tuple[ColumnReading, ...]
    default_targets: tuple[str, ...]
    flagged: pd.DataFrame  # station, date, column, value, reason: what the reader masked or left out
    revisions: pd.DataFrame  # station, date, column, old, new, file
    notes: tuple[str, ...] = ()
    coordinates: dict[str, Place] = field(default_factory=dict)  # of the stations whose files state them

    @property
    def unit_system(self) -> Literal["metric", "us"]:
        """What the temperatures came in, or without any, the rain. Wind says little: Britain has °C and mph."""
        units = {column.name: column.unit for column in self.columns}
        unit = next((units[name] for name in STANDARD_TARGETS if name in units), None)
        return "us" if unit in SYSTEMS["us"].values() else "metric"


def read_record(
    source: str | Path | pd.DataFrame,
    settings: ReadingSettings,
    today: datetime.date,
    timezone: str | None = None,
    own_output: Sequence[Path] = (),
) -> Reading:
    """Read a file, folder, glob, URL or DataFrame, or refuse it with the cause. docs/data.md has the rules.

    Times in UTC are cut into the days of `timezone`, or else of the machine's zone.
    """
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else public_name(source)
    address = None if isinstance(source, pd.DataFrame) else source
    with secrets_hidden(address):
        # Parsed first and let go one by one, so that the bytes, the cells and the record are never all in memory.
        tables = deque(_tables(source, name, settings, own_output))
        parts, passed_over = _read_parts(tables, name, settings, today, timezone)
        _require_named_columns(parts, settings)
        reading = _assemble(parts, name)
    written = [file for file in output_among(source, own_output) if file.is_file() and would_read(source, file)]
    passed_over += [
        f"Passed over: {file} is raincheck's own output. To read it, name it or copy it." for file in written
    ]
    del parts
    release_memory()
    reading = replace(reading, notes=(*reading.notes, *passed_over))
    return _without_secrets(reading, address) if as_url(address) else reading


def _without_secrets(reading: Reading, address: object) -> Reading:
    """Notes and the list of rows left out quote the file, in which a server may repeat the token that it was sent."""
    unknown = set(reading.flagged["station"].unique()) - set(reading.record["station"].unique())
    scrubbed = {station: without_secrets(station, address) for station in unknown}
    quotation = re.compile(r'"(?:[^"\\]|\\.)*"')
    return replace(
        reading,
        notes=tuple(quotation.sub(lambda found: without_secrets(found[0], address), note) for note in reading.notes),
        flagged=reading.flagged.replace({"station": scrubbed}) if scrubbed else reading.flagged,
    )


def _tables(
    source: str | Path | pd.DataFrame, name: str, settings: ReadingSettings, own_output: Sequence[Path]
) -> Iterator[Table | NoTableError]:
    if isinstance(source, pd.DataFrame):
        yield frame_table(source, name)
        return
    scan = Scan(partial(find_layout, named=settings.named_columns()), settings.decimal)
    for file in find_files(source, scan.budget, own_output):
        yield from read_tables(file, scan)


def _read_parts(
    tables: deque[Table | NoTableError],
    name: str,
    settings: ReadingSettings,
    today: datetime.date,
    timezone: str | None,
) -> tuple[list[Part], list[str]]:
    """The parts, and notes on the files that hold none."""
    parts: list[Part] = []
    unusable: list[NoTableError] = []
    unsettled: list[tuple[Table, TableLayout, DateOrderError]] = []
    while tables:
        table = tables.popleft()
        try:
            if isinstance(table, NoTableError):
                raise table
            table, layout = _observations(table, settings)
            parts.append(read_part(table, layout, settings, today, timezone))
        except NoTableError as error:
            unusable.append(error.with_traceback(None))
        except DateOrderError as error:
            unsettled.append((table, layout, error))  # type: ignore[arg-type]
    for table, layout, failure in unsettled:
        orders = {part.date_order for part in parts if part.layout.headers == layout.headers} - {None}
        if len(orders) != 1:
            raise failure
        settled = settings.model_copy(update={"date_order": orders.pop()})
        parts.append(read_part(table, layout, settled, today, timezone))
    if not parts:
        # The longest message is about the file that came nearest to being read.
        raise max(unusable, key=lambda error: len(str(error)), default=NoTableError(f"Found no data in {name}."))
    return parts, [f"Passed over: {str(error).splitlines()[0]}" for error in unusable]


def _observations(table: Table, settings: ReadingSettings) -> tuple[Table, TableLayout]:
    """The table with a column for each measurement, and which column is which."""
    named = settings.named_columns()
    layout = find_layout(table.headers, named)
    if "issued" in layout.keys:
        raise NoTableError(f"{table.name} has an issued column, so it holds forecasts and not observations.")
    if table.headers[:3] == ("station", "date", "column"):
        raise NoTableError(f"{table.name} is raincheck's list of masked or revised values, not observations.")
    layout = with_keys_by_values(table, layout, named)
    long = layout if layout.dated and "value" in layout.keys else None
    if long:
        table, layout = widened(table, long, named)
    if not layout.score:
        raise NoTableError(ask_for_columns(table, layout, settings, long))
    return table, layout


def _require_named_columns(parts: list[Part], settings: ReadingSettings) -> None:
    matched = {
        name: match.setting
        for part in parts
        for name, match in (part.layout.keys | part.layout.measurements).items()
        if match.setting
    }
    for name, column in settings.named_columns().items():
        if column.header and name not in LONG_KEYS and column not in matched.values():
            headers = ", ".join(quoted(header.text) for header in parts[0].layout.headers[:40])
            raise SettingsError(f"columns.{name}: no column is headed {quoted(column.header)}. There are {headers}.")


def _assemble(parts: list[Part], name: str) -> Reading:
    daily, revisions = daily_parts(parts)
    joined = join([part.frame for part in daily], [part.name for part in daily])
    flagged = _concatenated([*(each for part in daily for each in part.flagged), *joined.flagged], FLAGGED)
    frame = joined.frame if len(daily) == 1 else _withdrawn(joined.frame, flagged)
    columns = column_readings(daily)
    if (stray := stray_days(frame["date"].to_numpy("datetime64[s]"))).any():
        listed = [flag_rows(frame[stray].dropna(subset=each), each, "years from all other days") for each in columns]
        frame, flagged = frame[~stray], _concatenated([flagged, *listed], FLAGGED)
    reading = Reading(
        record=_finished(frame, columns, flagged, name),
        columns=tuple(columns.values()),
        default_targets=(),
        flagged=flagged,
        revisions=_concatenated([*revisions, *joined.revisions], REVISIONS),
        notes=(*dict.fromkeys(note for part in daily for note in part.notes), *_hints(parts)),
        coordinates={station: place for part in parts for station, place in part.coordinates.items()},
    )
    return _with_targets(reading, parts)


def _hints(parts: list[Part]) -> list[str]:
    """One for each target that no file has a column for."""
    hints = {name: hint for part in reversed(parts) for name, hint in part.hints.items()}
    return [hint for name, hint in hints.items() if not any(name in part.columns for part in parts)]


def _withdrawn(frame: pd.DataFrame, flagged: pd.DataFrame) -> pd.DataFrame:
    """A value that the provider flags in one download must not come back from another."""
    masked = flagged[flagged["reason"].str.startswith("flagged by the provider")]
    for name, rows in masked.groupby("column"):
        cells = pd.MultiIndex.from_frame(frame[["station", "date", name]].astype({"date": FLAGGED["date"]}))
        frame[name] = frame[name].mask(cells.isin(pd.MultiIndex.from_frame(rows[["station", "date", "value"]])))
    return frame


def _finished(frame: pd.DataFrame, columns: dict[str, ColumnReading], flagged: pd.DataFrame, name: str) -> pd.DataFrame:
    if frame.empty:
        headers = ", ".join(dict.fromkeys(quoted(column.header) for column in columns.values()))
        cause = flagged["reason"].mode()[0] if len(flagged) else f"no value in {headers}, and no other column is known"
        raise DataRefusedError(f"No row of {name} can be used ({cause}).")
    stations = frame["station"].cat
    span = (frame["date"].max() - frame["date"].min()).days + 1
    limits.require_within(len(stations.categories), limits.MAX_STATIONS, "stations", name)
    limits.require_within(len(stations.categories) * span, limits.MAX_STATION_DAYS, "stations × days", name)
    ids = pc.take(pa.array(stations.categories), stations.codes.to_numpy(), memory_pool=pa.system_memory_pool())
    dates = (frame["date"].to_numpy("datetime64[s]").view(np.int64) * 1_000_000).view(FLAGGED["date"])
    values = {column: frame[column].reset_index(drop=True) for column in columns}
    return pd.DataFrame({"station": pd.array(ids, "str"), "date": dates, **values}, copy=False)


def _with_targets(reading: Reading, parts: list[Part]) -> Reading:
    """Without a mean wind, a maximum or a gust stands in for it."""
    described = {name for part in parts for name in part.columns if not part.layout.own}
    stand_in = next((name for name in WIND_STAND_INS if name in described), None)
    partial_columns = {
        name for part in parts for name, match in part.layout.measurements.items() if match.meaning.above_threshold
    }
    if stand_in and "wind" not in reading.record:
        note = WIND_STAND_INS[stand_in]
        if stand_in in partial_columns:
            note += "; reported only above a threshold, so not a default target"
            partial_columns.add("wind")
        reading = replace(
            reading,
            record=reading.record.rename(columns={stand_in: "wind"}),
            columns=tuple(noted(replace(c, name="wind"), note) if c.name == stand_in else c for c in reading.columns),
            flagged=reading.flagged.replace({"column": {stand_in: "wind"}}),
            revisions=reading.revisions.replace({"column": {stand_in: "wind"}}),
        )
    present = [name for name in STANDARD_TARGETS if name in reading.record]
    if not present and not any(match.setting for part in parts for match in part.layout.measurements.values()):
        raise NoTableError(parts[0].request)
    observed = [name for name in present if reading.record[name].notna().any()]
    if present and not observed and any(part.sub_daily for part in parts):
        if (reading.flagged["reason"] == days.IMPOSSIBLE).mean() > 0.5:
            raise DataRefusedError(f"The readings of {parts[0].name} are impossible. Check their units.")
        raise DataRefusedError(
            f"No day of {parts[0].name} has enough readings. A day needs them around the clock, and the temperature "
            f"at least every {days.LONGEST_STEP_FOR_EXTREMES // 3600} hours."
        )
    return replace(reading, default_targets=tuple(n for n in observed or present if n not in partial_columns))


def _concatenated(frames: list[pd.DataFrame], types: dict[str, str]) -> pd.DataFrame:
    filled = [frame.astype(types) for frame in frames if len(frame)]
    if not filled:
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})
    return pd.concat(filled).sort_values(["station", "date"], kind="stable", ignore_index=True)
