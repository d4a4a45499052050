"""How training uses the cores: one thread for each piece of work, and pieces side by side.

Sums come out the same on any number of cores that way. Threads are safe inside a Prefect process, where a fork is not,
and they need no second import of torch, which releases the interpreter's lock while it computes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

import torch

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Running = TypeVar("Running")


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `map`, on as many threads as the container's CPU quota allows."""
    with _pool() as pool:
        yield from pool.map(work, pieces)


def on_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> Iterator[Result]:
    """Like `side_by_side`, but results come as they finish, and `pieces` may grow after each."""
    with _pool() as pool:
        finished = as_finished(pieces, lambda piece: pool.submit(work, piece), lambda some: next(as_completed(some)))
        yield from map(Future.result, finished)


def as_finished(
    pieces: Sequence[Piece], start: Callable[[Piece], Running], wait_for_one: Callable[[list[Running]], Running]
) -> Iterator[Running]:
    """Starts every piece, and those that the caller adds to `pieces` on seeing one finish."""
    running: list[Running] = []
    started = 0
    while running := [*running, *map(start, pieces[started:])]:
        started = len(pieces)
        running.remove(finished := wait_for_one(running))
        yield finished


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    from joblib import cpu_count

    with one_thread():
        pool = ThreadPoolExecutor(cpu_count())
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
