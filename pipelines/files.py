"""Writing files so that a reader sees the old one or the new one, never a part."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv
from upath import UPath

Location = Path | UPath

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = r"^([=+\-@\t\r])"
STRUCTURAL = r'[",\r\n]'


def write_whole(path: Location, content: bytes | memoryview) -> None:
    if not isinstance(path, Path):
        path.write_bytes(content)  # An object store publishes an upload only once it is complete.
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(path: Location, table: pd.DataFrame) -> None:
    """Parquet or CSV, by the extension."""
    if path.suffix.lower() == ".parquet":
        write_whole(path, table.to_parquet(index=False, compression="zstd"))
    else:
        write_whole(path, _as_csv(table))


def read_table(path: Location) -> pd.DataFrame:
    with path.open("rb") as file:
        return pd.read_parquet(file)


def _as_csv(table: pd.DataFrame) -> memoryview:
    """Arrow writes ten times as fast as pandas. It quotes all text or none, so it is asked to only if some needs it."""
    header = _inert(table.columns)
    texts = {name: _inert(table[name]) for name in table.select_dtypes(["str", "object", "category"])}
    quoted = any(text.str.contains(STRUCTURAL).any() for text in (header, *texts.values()))
    quoting = "needed" if quoted else "none"
    columns = [pa.array(texts[name]) if name in texts else _spelled(table[name]) for name in table]
    options = csv.WriteOptions(batch_size=16_384, quoting_style=quoting, quoting_header=quoting)
    csv.write_csv(pa.table(columns, list(header)), content := pa.BufferOutputStream(), options)
    return memoryview(content.getvalue())


def _inert(text: pd.Series | pd.Index) -> pd.Series | pd.Index:
    return text.astype("str").str.replace(FORMULA, r"'\1", regex=True)


def _spelled(column: pd.Series) -> pa.Array:
    """Days have no time, and a column of whole floats keeps its `.0`, or it would be read back as integers."""
    if column.dtype.kind == "M":
        return pa.array(column).cast(pa.date32())
    if column.dtype.kind == "f" and column.abs().max() < 1e15 and (column == column.round()).all():
        return pa.array(column).cast(pa.decimal128(17, 1))
    return pa.array(column)
