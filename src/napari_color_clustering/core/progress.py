"""One callback that both follows a run and cancels it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressCallback = Callable[[str, float], object]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)


class Cancelled(Exception):
    """Raise this from a `progress` callback to stop the run."""


@contextmanager
def progress(callback: ProgressCallback | None) -> Iterator[None]:
    """Follow the runs that this thread starts inside the block.

    Parameters
    ----------
    callback
        Called often, on this thread, with the name of the stage and the share of it that is done.
        Whatever it raises, such as `Cancelled`, stops the run and reaches the caller.
    """
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report(stage: str, done: float) -> None:
    """Tell the callback, if there is one, how far the run is. This is where a run can stop."""
    if (callback := _callback.get()) is not None:
        callback(stage, done)


@contextmanager
def stage(name: str, start: float, end: float) -> Iterator[None]:
    """Report whatever runs inside the block as the part from `start` to `end` of one stage."""
    outer = _callback.get()
    with progress(outer and (lambda _, done: outer(name, start + done * (end - start)))):
        yield
