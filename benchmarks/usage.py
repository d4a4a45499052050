"""The time and the memory that a piece of work takes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import psutil

RAINCHECK = [sys.executable, "-m", "raincheck"]
ROOT = Path(__file__).parents[1]
SAMPLE_SECONDS = 0.05


@dataclass
class Usage:
    seconds: float = 0.0
    gigabytes: float = 0.0  # the peak of the processes' resident memory, added up

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 1 else 1}f} s, {self.gigabytes:.2f} GB"


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


@contextmanager
def measured(processes: Callable[[], list[psutil.Process]]) -> Iterator[Usage]:
    usage, done = Usage(), Event()

    def watch() -> None:
        while not done.is_set():
            with suppress(psutil.Error):
                usage.gigabytes = max(usage.gigabytes, sum(each.memory_info().rss for each in processes()) / 1e9)
            done.wait(SAMPLE_SECONDS)

    watcher = Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        yield usage
        usage.seconds = time.perf_counter() - started
    finally:
        done.set()
        watcher.join()


def start(command: Sequence[str | Path], folder: Path, log: str, **variables: str) -> psutil.Popen:
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **variables}
    with (folder / log).open("w") as output:
        return psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT)


def timed(command: Sequence[str | Path], folder: Path, **variables: str) -> Usage:
    """A whole command, with any server that it starts. Its output is left in the folder, as output.log."""
    process = start(command, folder, "output.log", **variables)
    with measured(lambda: family(process)) as usage:
        if process.wait():
            sys.exit(f"{command} failed. See {folder / 'output.log'}.")
    return usage
