"""How training uses the cores: one thread for each piece of work, and pieces side by side.

Sums come out the same on any number of cores that way. Threads are safe inside a Prefect process, where a fork is not,
and they need no second import of torch, which releases the interpreter's lock while it computes.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Piece = TypeVar("Piece")
Result = TypeVar("Result")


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
    from joblib import cpu_count

    with one_thread(), ThreadPoolExecutor(cpu_count()) as pool:
        yield from pool.map(work, pieces)
