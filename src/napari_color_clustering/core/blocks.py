"""Fixed blocks of work on a shared thread pool."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from .progress import report

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# The points of this many rows stay in a core's own cache.
BLOCK_ROWS = 1 << 14

_limit: ContextVar[int] = ContextVar("threads", default=CORES)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(CORES - 1, 4), "color-clustering", lambda: _limit.set(1))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Limit the runs that this thread starts inside the block. The answers do not change.

    Parameters
    ----------
    count
        The most threads that a run may use. By default it uses every core.
    """
    if count < 1:
        raise ValueError(f"The thread count must be at least 1, not {count}.")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """The number of threads that a run started here may use."""
    return _limit.get()


def split(length: int, size: int = BLOCK_ROWS) -> list[slice]:
    """Cut a range into even blocks of at most `size`, from the length alone."""
    count = max(-(-length // size), 1)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def map_blocks(
    work: Callable[[Item], Outcome], blocks: Sequence[Item], stage: str | None = None
) -> list[Outcome]:
    """Run `work` on every block, in parallel, and return the outcomes in the blocks' order.

    The calling thread works too, and reports progress under the name `stage`.
    """
    if len(blocks) == 1:  # The inner loop of a small fit comes here on every pass.
        if stage:
            report(stage, 0.0)
        return [work(blocks[0])]
    waiting = deque(enumerate(blocks))
    outcomes: dict[int, Outcome] = {}

    def drain(stage: str | None) -> None:
        try:
            while True:
                if stage:
                    report(stage, len(outcomes) / max(len(blocks), 1))
                try:
                    position, block = waiting.popleft()
                except IndexError:
                    return
                outcomes[position] = work(block)
        finally:
            waiting.clear()  # A failure or a cancel stops the other threads too.

    helpers = [_pool().submit(drain, None) for _ in range(min(thread_count(), len(blocks)) - 1)]
    try:
        drain(stage)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        if started:
            wait(started)
    for helper in started:
        helper.result()
    return [outcomes[position] for position in range(len(blocks))]
