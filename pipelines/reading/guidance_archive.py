"""Keep each day's guidance, so that a history to train on builds up. One Parquet file holds a month of issue days."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock

from raincheck.pipelines.errors import DataRefusedError
from raincheck.pipelines.files import write_table, write_whole
from raincheck.pipelines.job import Job

MONTHS = "????-??.parquet"
KEYS = {"station": "str", "issued": "datetime64[us]", "date": "datetime64[us]"}


@contextmanager
def guidance_archive(job: Job) -> Iterator[Path]:
    """A local folder. It is kept with the forecasts, so that every machine of a team adds to one history.

    From an object store it is a copy, whose changed months go back as the block ends.
    """
    kept = job.forecasts / "guidance" / job.settings.name
    if isinstance(kept, Path):
        yield kept
        return
    before = {month.name: month.read_bytes() for month in kept.glob(MONTHS)}
    with job.workspace.scratch() as copy:
        for name, content in before.items():
            (copy / name).write_bytes(content)
        yield copy
        for month in copy.glob(MONTHS):
            if (content := month.read_bytes()) != before.get(month.name):
                write_whole(kept / month.name, content)


def read_archive(archive: Path | None, stations: Sequence[str]) -> pd.DataFrame:
    """The guidance kept for these stations. Without any, the table is empty."""
    months = [_read_month(path) for path in sorted(archive.glob(MONTHS))] if archive else []
    return first_of_each([month[month["station"].isin(stations)] for month in months])


def add_to_archive(archive: Path, guidance: pd.DataFrame) -> None:
    """What is already kept stays: an evening's download has seen most of the first day that it forecasts."""
    archive.mkdir(parents=True, exist_ok=True)
    with FileLock(archive / ".lock"):
        for month, rows in guidance.groupby(guidance["issued"].dt.to_period("M")):
            path = archive / f"{month}.parquet"
            kept = [_read_month(path)] if path.exists() else []
            merged = first_of_each([*kept, rows])
            if not (kept and merged.equals(kept[0])):
                write_table(path, merged)


def first_of_each(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One sorted row for each station, issue day and date, each value from the first table that has it."""
    if not tables:
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in KEYS.items()})
    return pd.concat(tables).astype(KEYS).groupby(list(KEYS), as_index=False).first()


def _read_month(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path).astype(KEYS)
    except (OSError, ValueError, KeyError):
        raise DataRefusedError(f"{path} is damaged. Restore it, or delete it to go on without that month.") from None
