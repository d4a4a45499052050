"""Whose row is it, and for when? Rows without a believable station and date go no further."""

import datetime
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from raincheck.pipelines.errors import DataRefusedError
from raincheck.pipelines.reading import limits
from raincheck.pipelines.reading.dates import DAY, Stamps, Times, read_stamps
from raincheck.pipelines.reading.delimited import Table
from raincheck.pipelines.reading.layout import TableLayout, parse_header, quoted
from raincheck.pipelines.reading.numbers import distinct, matching
from raincheck.pipelines.reading.providers import DATE_PARTS
from raincheck.pipelines.reading.units import Mask
from raincheck.pipelines.settings.reading import DateOrder

ONLY_STATION = "station"
_STRAY_GAP_DAYS = 5 * 365
_STRAY_DAYS = 3


@dataclass(frozen=True)
class RowKeys:
    stations: pd.Categorical  # with sorted categories; missing where the cell is empty
    named: bool  # the table has a station column
    stamps: Stamps
    not_data: Mask  # titles, totals, notes, units and repeated headers among the data
    faults: dict[str, Mask]  # rows of data that can't be used, by reason

    @property
    def usable(self) -> Mask:
        return np.asarray(~np.any([self.not_data, *self.faults.values()], axis=0))


def read_rows(table: Table, layout: TableLayout, order: DateOrder | None, today: datetime.date) -> RowKeys:
    cells = {part: table.columns[match.position] for part, match in layout.keys.items() if part in DATE_PARTS}
    setting = layout.date_setting
    stamps = read_stamps(cells, order or layout.provider.date_order, today.year, table.name, setting.format)
    undated = np.isnat(stamps.times)
    not_data = _not_data(table, layout, undated)
    for header, pattern in layout.provider.skip_rows.items():
        if (position := layout.position_of(header)) is not None:
            not_data |= matching(table.columns[position], pattern)
    dated = ~undated
    damaged = np.zeros(len(dated), bool) if table.damaged is None else table.damaged & dated
    first_cells = cells.get("date", cells.get("year"))
    if not dated.any() or _too_many(undated & ~not_data):
        wrong = first_cells.filter(undated & ~not_data if (undated & ~not_data).any() else undated)  # type: ignore[union-attr]
        if not dated.any() and not matching(wrong, ".").any():
            raise DataRefusedError(f"{table.name} has a header, but no rows with a date.")
        raise DataRefusedError(
            f"Can't read the date in {len(wrong):,} of the {len(dated):,} rows of {table.name}, such as "
            f"{quoted(str(next((cell for cell in wrong[:1000].to_pylist() if cell), '')))}. Write them as 2024-01-31, "
            "or give their format under [columns]."
        )
    if _too_many(damaged) or not (dated & ~damaged).any():
        raise DataRefusedError(
            f"{damaged.sum():,} rows of {table.name} don't have the header's {len(table.headers)} cells, first on "
            f"{stamps.times[damaged][0].astype('datetime64[D]')}. With decimal commas, separate cells by semicolons."
        )
    stations, named = _stations(table, layout, dated)
    faults = {
        "unreadable date": undated & ~not_data,
        "the row's cells don't line up with the header": damaged,
        "no station": dated & (stations.codes < 0),
        f"dated before {limits.FIRST_YEAR}": stamps.times < np.datetime64(str(limits.FIRST_YEAR), "s"),
    }
    if _too_many(faults["no station"]):
        raise DataRefusedError(
            f"{faults['no station'].sum():,} rows of {table.name} have no station. Fill it in on each."
        )
    return RowKeys(stations, named, stamps, not_data, faults)


def mistyped_years(times: Times, among: Mask) -> Mask:
    """Rows that follow on from the row before, but in a year in which their day stands alone."""
    wrong = np.zeros(len(times), bool)
    present = _days_present(times if among.all() else times[among])
    gaps = np.diff(present, prepend=-np.inf, append=np.inf)
    lone = present[(gaps[:-1] > 7) & (gaps[1:] > 7)]
    if 0 < len(lone) < len(present) / 2:
        rows = np.flatnonzero(among & np.isin(times.view(np.int64) // DAY, lone))
        own = pd.DatetimeIndex(times[rows])
        for side in (-1, 1):
            beside = pd.DatetimeIndex(times[np.clip(rows + side, 0, len(times) - 1)])
            for step in (-1, 0, 1):
                due = beside + pd.Timedelta(days=step)
                wrong[rows] |= (due.month == own.month) & (due.day == own.day) & (due.year != own.year)
    return wrong


def stray_days(times: Times) -> Mask:
    """A few days that lie years from all the others. They would stretch the calendar, or become the issue day."""
    present = _days_present(times)
    spell = np.cumsum(np.diff(present, prepend=present[:1]) > _STRAY_GAP_DAYS)
    sizes = np.bincount(spell)
    strays = present[sizes[spell] <= _STRAY_DAYS] if sizes.max(initial=0) > _STRAY_DAYS else present[:0]
    return np.isin(times.view(np.int64) // DAY, strays) if len(strays) else np.zeros(len(times), bool)


def _days_present(times: Times) -> NDArray[np.int64]:
    """The different days, as sorted day numbers. `times` is in seconds."""
    return np.unique(different(times) // DAY)


def different(times: Times) -> NDArray[np.int64]:
    """Arrow's hash table grows with the days, where pandas' and numpy's work grows with the rows."""
    seconds: NDArray[np.int64] = pa.array(times.view(np.int64)).unique().to_numpy()
    return seconds


def _too_many(wrong: Mask) -> bool:
    return bool(np.count_nonzero(wrong) > max(2, len(wrong) / 10))


def _not_data(table: Table, layout: TableLayout, undated: Mask) -> Mask:
    """Undated rows that are not data: they have no numbers to read, or a word such as "Total" for a date."""
    not_data = undated.copy()
    if not undated.any():
        return not_data

    def having(position: int, pattern: str) -> Mask:
        return matching(table.columns[position].filter(undated), pattern)

    date = layout.keys.get("date") or layout.keys["year"]
    numbers = np.any([having(match.position, r"^\W*\d") for match in layout.measurements.values()], axis=0)
    summary = r"(?i)^\W*(sub|grand |month\w* |year\w* )?(total|sum|mean|av|max|min|high|low)"
    worded = np.any([having(match.position, summary) for match in layout.keys.values()], axis=0)
    not_data[undated] = ~numbers | worded
    _require_one_table(table, date.header.key, not_data)
    return not_data


def _require_one_table(table: Table, date_key: str, not_data: Mask) -> None:
    """Rows below a second, different header would be read under the first one's names and units."""
    own = [(header.long_key, header.unit) for header in map(parse_header, table.headers)]
    cells = pa.table(
        {str(place): column.filter(not_data).cast(pa.string()) for place, column in enumerate(table.columns)}
    )
    for row in cells.group_by(cells.column_names).aggregate([])[:10_000].to_pylist():
        headers = [parse_header(text or "") for text in row.values()]
        repeated = all(
            header.long_key in key and header.unit in (None, unit)
            for header, (key, unit) in zip(headers, own, strict=True)
        )
        if not repeated and date_key in {header.key for header in headers} and sum(map(bool, row.values())) > 1:
            if any(re.match(r"\W*\d", header.text) for header in headers):
                continue  # a note, such as "Date,2024-01-31"
            raise DataRefusedError(
                f"{table.name} holds a second table with other columns, from the row "
                f"{quoted(','.join(header.text for header in headers))}. Put each table in a file of its own."
            )


def _stations(table: Table, layout: TableLayout, dated: Mask) -> tuple[pd.Categorical, bool]:
    def unnamed() -> tuple[pd.Categorical, bool]:
        pattern = layout.provider.station_above
        above = re.search(pattern, "\n".join(table.preamble)) if pattern else None
        codes = np.zeros(len(dated), np.int8)
        return pd.Categorical.from_codes(codes, [above[1] if above else ONLY_STATION]), bool(above)

    if not (match := layout.keys.get("station")):
        return unnamed()
    texts, rows = distinct(table.columns[match.position])
    used = np.zeros(len(texts), bool)
    used[rows if dated.all() else rows[dated]] = True
    if match.meaning.repeats and used.sum() > max(1, dated.sum() / 2):
        return unnamed()
    limits.require_within(int(used.sum()), limits.MAX_STATIONS, "stations", table.name)
    ids = [_station_id(text) for text in texts.filter(used).to_pylist()]
    names = pd.Index(sorted(set(ids) - {""}), dtype="str")
    if names.empty:
        return unnamed()
    codes = np.full(len(texts), -1, np.int32)
    codes[used] = names.get_indexer(ids) if len(names) > 1 else 0  # one station may be named on its first row alone
    return pd.Categorical.from_codes(codes[rows], names, validate=False), True


def _station_id(text: str) -> str:
    """raincheck's own files put an apostrophe before text that a spreadsheet would take for a formula."""
    return re.sub(r"^'(?=[-=+@\t\r])", "", unicodedata.normalize("NFC", text).replace("\xa0", " ").rstrip("\0"))
