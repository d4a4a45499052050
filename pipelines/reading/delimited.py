"""Split the rows of a text file into columns."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from raincheck.pipelines.errors import DataRefusedError
from raincheck.pipelines.reading import limits
from raincheck.pipelines.reading.heading import HeaderBlock, LayoutOf, find_header, is_data, split, usual_width
from raincheck.pipelines.reading.layout import quoted
from raincheck.pipelines.reading.numbers import matching
from raincheck.pipelines.reading.units import Mask

_TEXT = pa.dictionary(pa.int32(), pa.string())  # stations, dates and flags repeat, so each is stored once
_THREADS = 4
_SLICE_BYTES = 1 << 22
_EMPTY_NUMBERS = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL"]


@dataclass(frozen=True)
class Scan:
    """What is being looked for in the files of one source."""

    layout_of: LayoutOf
    decimal: str | None
    budget: limits.Budget = field(default_factory=limits.Budget)


@dataclass(frozen=True)
class Table:
    name: str
    headers: tuple[str, ...]
    columns: list[pa.ChunkedArray]  # text, or numbers and times where there is no doubt about them
    preamble: tuple[str, ...] = ()  # the lines above the header
    damaged: Mask | None = None  # rows whose cells don't line up with the header


def read_delimited(content: bytes, name: str, scan: Scan) -> Table:
    """`content` is UTF-8 with \\n for line ends."""
    scan.budget.spend(name, rows=(line_ends := _count_line_ends(content)))
    block, lines = find_header(content, name, scan.layout_of)
    start, preamble = block.first_line + block.lines, tuple(lines[: block.first_line])
    margin = _margin(block, lines[start:])
    headers = _told_apart(block.headers[:margin], preamble, block.separator)
    named = len(headers)
    width = margin or max(named, usual_width(lines[start:], block.separator))
    limits.require_within(width, limits.MAX_COLUMNS, "columns", name)
    limits.require_within(width * line_ends, limits.MAX_CELLS, "cells", name)
    offset = 0
    for _ in range(start):
        offset = content.find(b"\n", offset) + 1 or len(content)
    body, separator = _tidied(memoryview(content)[offset:], lines[start:], block.separator)
    measured = {match.position for match in scan.layout_of(headers).measurements.values()}
    # Clean numbers are parsed in the same pass as the rows. One cell that isn't makes all the columns text.
    for numeric in (measured if scan.decimal != "," else set(), set()):
        try:
            types = [pa.float64() if position in numeric else _TEXT for position in range(width)]
            rows, ragged = _parse(memoryview(body), separator, types, quotes=b'"' in content)
            cut_off = bool(ragged) and content.endswith(ragged[-1].encode())
            mended, damaged = _mended(ragged, separator, rows.schema, block.separator != " ", cut_off, bool(margin))
            break
        except pa.ArrowInvalid:
            continue
    else:
        raise DataRefusedError(
            f"{name} doesn't split into rows of {width} cells: a quote is never closed, or the rows vary in length."
        )
    if len(rows) + len(ragged) < line_ends - start:
        _require_closed_quotes(rows, ragged, separator, name)
    columns = pa.concat_tables([rows, mended]).columns
    damaged = np.concatenate([np.zeros(len(rows), bool), damaged])
    for surplus in columns[named:]:
        damaged |= matching(surplus, r"\d")
    return Table(name, tuple(headers), columns[:named], preamble, damaged)


def _margin(block: HeaderBlock, lines: list[str]) -> int | None:
    """Where the table ends, if notes stand to its right beyond an empty column, on its first rows only."""
    gap = len(block.headers) - 2
    if gap < 2 or block.headers[gap] or not block.headers[-1].endswith(":"):
        return None
    return None if any("".join(split(line, block.separator)[gap : gap + 1]) for line in lines[:20]) else gap


def _told_apart(headers: list[str], preamble: tuple[str, ...], separator: str) -> list[str]:
    """A legend may have a line for each of two columns of one name, in their order: "Temperature;min, daily;°C"."""
    names = [header.casefold() for header in headers]
    legend = [row for line in preamble if len(row := split(line.casefold(), separator)) > 1 and row[0] in names]
    told = []
    for place, (header, name) in enumerate(zip(headers, names, strict=True)):
        entries = [row[1] for row in legend if row[0] == name]
        entry = entries[names[:place].count(name)] if entries and len(entries) == names.count(name) else ""
        told.append(f"{header} {entry[:3]}" if re.match(r"(min|max)\b", entry) else header)
    return told


def _count_line_ends(content: bytes) -> int:
    """Several times quicker than bytes.count."""
    codes, block = np.frombuffer(content, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[start : start + block] == 10)) for start in range(0, len(codes), block))


def _tidied(body: memoryview, lines: list[str], separator: str) -> tuple[bytes | memoryview, str]:
    """Arrow's parser knows neither runs of spaces as a separator nor spaces before a quote."""
    if separator == " ":
        return re.sub(rb"[ \t]+", b"\t", re.sub(rb"(?m)^[ \t]+|(?<![ \t])[ \t]+$", b"", body)), "\t"
    if any(f'{separator} "' in line for line in lines):
        return re.sub(re.escape(separator.encode()) + b' +"', separator.encode() + b'"', body), separator
    return body, separator


def _parse(body: memoryview, separator: str, types: list[pa.DataType], quotes: bool) -> tuple[pa.Table, list[str]]:
    """The rows of the usual width, and the other lines."""
    schema = pa.schema([(str(position), kind) for position, kind in enumerate(types)])
    ragged: dict[int, list[str]] = {}

    def parse(start: int, stop: int) -> pa.Table:
        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[start].append(row.text)
            return "skip" if sum(map(len, ragged.values())) * len(types) <= limits.MAX_RAGGED_CELLS else "error"

        return arrow_csv.read_csv(
            pa.BufferReader(body[start:stop] or b"\n"),
            arrow_csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=1 << 21),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=quotes, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=schema, null_values=_EMPTY_NUMBERS),
            memory_pool=pa.system_memory_pool(),  # With the default one, reading takes half as long again.
        )

    # Without quotes every line end is a row's end, so slices of a large file can be parsed side by side.
    # Arrow's own threads would call `set_aside` in no fixed order.
    marks = () if quotes else range(0, len(body), max(_SLICE_BYTES, len(body) // _THREADS + 1))[1:]
    ends = (re.compile(b"\n").search(body, mark) for mark in marks)
    starts = sorted({0, *(end.end() for end in ends if end and end.end() < len(body))})
    ragged.update((start, []) for start in starts)
    with ThreadPoolExecutor(_THREADS) as threads:
        # A thread takes longer to start than a small file does to parse.
        slices = list((threads.map if marks else map)(parse, starts, [*starts[1:], len(body)]))
    return pa.concat_tables(slices), [line for lines in ragged.values() for line in lines]


def _require_closed_quotes(rows: pa.Table, ragged: list[str], separator: str, name: str) -> None:
    """A cell may span lines, but not lines that are rows of the table."""
    whole_row = rf"\n(?:[^\n]*{re.escape(separator)}){{{min(rows.num_columns - 1, 3)}}}"
    texts = [column for column in rows.columns if column.type == _TEXT]
    for cells in (*texts, pa.chunked_array([ragged], pa.string())):
        if len(swallowing := cells.filter(matching(cells, whole_row))):
            raise DataRefusedError(f"A quote in {name} is never closed, at {quoted(swallowing[0].as_py()[:40])}.")


def _mended(
    ragged: list[str], separator: str, schema: pa.Schema, may_be_short: bool, cut_off: bool, margin: bool
) -> tuple[pa.Table, Mask]:
    """Fit rows of another width to the table, and mark those whose cells may have slipped."""
    width = len(schema)
    rows = [split(line.replace("\n", " "), separator) for line in ragged]
    if margin:
        rows = [row[:width] if row[width : width + 1] == [""] else row for row in rows]
    # Some writers leave out empty cells at the end of a row. A lone short row may lack any of its cells.
    habit = may_be_short and sum(len(row) < width and is_data(row) for row in rows) >= 3
    damaged = np.array([any(row[width:]) or (len(row) < width and not habit) for row in rows], bool)
    damaged[-1:] |= cut_off and len(rows[-1]) < width
    cells = [[row[position] or None if position < len(row) else None for row in rows] for position in range(width)]
    return pa.table([pa.array(column, pa.string()) for column in cells], schema.names).cast(schema), damaged
