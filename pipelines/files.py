"""Writing files so that a reader sees the old one or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pandas as pd
from pyarrow.parquet import ParquetFile
from upath import UPath

from raincheck.pipelines.csv_tables import write_csv

Location = Path | UPath

# Small enough that a reader who wants a few stations can pass over the rest.
PARQUET_GROUP_ROWS = 100_000


def write_whole(path: Location, content: bytes) -> None:
    with _replacing(path) as file:
        file.write(content)


def write_table(path: Location, table: pd.DataFrame) -> None:
    """Parquet or CSV, by the extension."""
    if path.suffix.lower() == ".parquet":
        write_whole(path, table.to_parquet(index=False, compression="zstd", row_group_size=PARQUET_GROUP_ROWS))
        return
    with _replacing(path) as file:
        write_csv(table, file)


def read_table(path: Location) -> pd.DataFrame:
    with path.open("rb") as file:
        return pd.read_parquet(file)


def read_in_parts(path: Location) -> Iterator[pd.DataFrame]:
    with path.open("rb") as file:
        for rows in ParquetFile(file).iter_batches(PARQUET_GROUP_ROWS, use_threads=False):
            yield rows.to_pandas(use_threads=False)


@contextmanager
def _replacing(path: Location) -> Iterator[BinaryIO]:
    if not isinstance(path, Path):
        yield (content := BytesIO())
        path.write_bytes(content.getvalue())  # An object store publishes an upload only once it is complete.
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
