"""Tables as CSV that is safe to open in a spreadsheet. Arrow writes it, since pandas takes five times as long."""

from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = r"^([=+\-@\t\r])"
NEEDS_QUOTES = r'[",\r\n]'


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    header = _inert(table.columns)
    texts = {name: pd.factorize(table[name]) for name in table.select_dtypes(["str", "object", "category"])}
    words = {name: _inert(distinct) for name, (_, distinct) in texts.items()}
    columns = {name: _spelled(table[name]) for name in table.columns.difference(list(texts))} | {
        name: pa.DictionaryArray.from_arrays(codes, pa.array(words[name]), mask=codes < 0)
        for name, (codes, _) in texts.items()
    }
    # Arrow quotes all text or none.
    quoting = "needed" if any(each.str.contains(NEEDS_QUOTES).any() for each in (header, *words.values())) else "none"
    options = csv.WriteOptions(batch_size=16_384, quoting_style=quoting, quoting_header=quoting)
    csv.write_csv(pa.table([columns[name] for name in table], list(header)), file, options)


def _inert(text: pd.Index) -> pd.Index:
    return text.astype("str").str.replace(FORMULA, r"'\1", regex=True)


def _spelled(column: pd.Series) -> pa.Array:
    """Days have no time, and a column of whole floats keeps its `.0`, or it would be read back as integers."""
    if column.dtype.kind == "M":
        return pa.array(column).cast(pa.date32())
    if column.dtype.kind == "f" and (column == column.round()).all() and column.abs().max() < 1e15:
        return pa.array(column).cast(pa.decimal128(17, 1))
    return pa.array(column)
