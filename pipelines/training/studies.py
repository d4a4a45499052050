"""Where a search keeps its finished trials, so that an interrupted training can go on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from raincheck.pipelines.errors import SettingsError
from raincheck.pipelines.job import Job


@contextmanager
def study_storage(job: Job, fingerprint: str) -> Iterator[Path | str]:
    """A team's database, or a journal that goes once the block succeeds, since MLflow then has the trials."""
    if database := os.environ.get("OPTUNA_STORAGE"):
        _try_database(database)
        yield database
        return
    folder = job.workspace.store(f"studies/{job.settings.name}")
    yield folder / f"{fingerprint}.journal"
    for journal in folder.iterdir():
        journal.unlink()


def open_study(storage: Path | str | None, name: str) -> optuna.Study:
    """A path is a journal file, a string is a database URL, and None keeps nothing."""
    backend: BaseStorage | str | None = _journal(storage) if isinstance(storage, Path) else storage
    return optuna.create_study(storage=backend, study_name=name, direction="minimize", load_if_exists=True)


def is_outage(error: object) -> bool:
    """Whether this error, or one that led to it, is a lost connection to the database."""
    if not isinstance(error, BaseException):
        return False
    return isinstance(error, OperationalError | StorageInternalError) or is_outage(error.__context__)


def _try_database(url: str) -> None:
    """A wrong address or password fails here and now. In the search, it would be waited out as an outage."""
    try:
        # After an @ in the password, the rest of it is read as the host, which errors then quote.
        is_url = "@" not in (make_url(url).host or "")
    except (ArgumentError, ValueError):
        is_url = False
    if not is_url:
        raise SettingsError("OPTUNA_STORAGE must look like postgresql://USER:PASSWORD@HOST/NAME. Write an @ as %40.")
    RDBStorage(url).engine.dispose()


def _journal(path: Path) -> JournalStorage:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        # A kill can leave half a line at the end, with which Optuna can't load the study.
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)
    # A kill can also leave the lock, which a live writer holds for milliseconds.
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path), grace_period=3)))
