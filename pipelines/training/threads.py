"""How training uses the cores: one thread for each piece of work, and pieces side by side.

Sums come out the same on any number of cores that way. Threads are safe inside a Prefect process, where a fork is not,
and they need no second import of torch, which releases the interpreter's lock while it computes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Other = TypeVar("Other")
# Like `map`, but in any order, and perhaps on other machines. The function and the pieces must pickle.
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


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


def together(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    with _pool() as pool:
        one, other = pool.submit(first), pool.submit(second)
        return one.result(), other.result()


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    from joblib import cpu_count

    with one_thread():
        pool = ThreadPoolExecutor(cpu_count())
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
