"""Running a graph on the scheduler that dask is set to, with progress and cancel."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.blocks import thread_count, threads
from ..core.progress import Cancelled, ProgressCallback, progress, report
from ..limits import require_memory
from .arrays import Dask

Outcome = TypeVar("Outcome")
Job = tuple[Callable[..., Outcome], Sequence[Any]]
"""A function, and the keys of the chunks that it takes."""

# How many outcomes are joined at once, and so wait in memory at each height of the tree.
_FAN_IN = 4
_POLL_SECONDS = 0.1
_THREADS = "color-clustering-dask"

_check: ContextVar[ProgressCallback | None] = ContextVar("check for a cancel", default=None)


@contextmanager
def inside_task() -> Iterator[None]:
    """The scheduler has the other cores, and the caller's thread does the reporting."""
    with threads(1), progress(_check.get()):
        yield


def fold(
    arrays: Sequence[Dask],
    jobs: Sequence[Job[Outcome]],
    join: Callable[[Sequence[Outcome]], Outcome],
    stage: str,
) -> Outcome:
    """Run jobs on chunks of `arrays`, and join their outcomes in order, in a tree."""
    from dask.array import optimize
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import Task, TaskRef

    token = uuid.uuid4().hex
    tasks: dict[Any, Any] = {}

    def add(name: str, function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        key = f"{name}-{token}", len(tasks)
        tasks[key] = Task(key, function, *map(TaskRef, inputs))
        return key

    leaves = keys = [add("tile", function, inputs) for function, inputs in jobs]
    while len(keys) > 1:
        groups = (keys[start : start + _FAN_IN] for start in range(0, len(keys), _FAN_IN))
        keys = [add("join", partial(_join, join), group) for group in groups]
    # A cluster tells only of tasks whose outcomes it is asked to keep, so these are empty.
    marks = [add("done", _forget, [leaf]) for leaf in leaves]
    graph = HighLevelGraph.from_collections(f"fold-{token}", tasks, arrays)
    report(stage, 0)
    outcome: Outcome = _run(optimize(graph, keys + marks), keys[0], marks, stage)
    return outcome


def chained(lists: Sequence[list[Outcome]]) -> list[Outcome]:
    """The join for outcomes that are all wanted."""
    return [entry for entries in lists for entry in entries]


def map_chunks(work: Callable[[Array], Outcome], array: Dask, stage: str) -> list[Outcome]:
    """The outcome for each chunk, in C order."""
    jobs = [(partial(_listed, work), [(array.name, *at)]) for at in np.ndindex(array.numblocks)]
    return fold([array], jobs, chained, stage)


def in_memory(array: Dask | Array, what: str) -> Array:
    """Compute an array if it is lazy, or refuse one that would not fit."""
    if isinstance(array, np.ndarray):
        return array
    from dask.array.core import slices_from_chunks

    require_memory(2 * array.nbytes, f"{what}, of shape {array.shape},", "Crop the image.")
    pieces = zip(
        slices_from_chunks(array.chunks), map_chunks(np.asarray, array, "Computing"), strict=True
    )
    return assembled(list(pieces), array.shape)


def assembled(pieces: Sequence[tuple[tuple[slice, ...], Array]], shape: tuple[int, ...]) -> Array:
    """One array from regions and their contents, which may have more axes at the end."""
    first = pieces[0][1]
    whole = np.empty(shape + first.shape[len(shape) :], first.dtype)
    for region, piece in pieces:
        whole[region] = piece
    return whole


def _listed(work: Callable[[Array], Outcome], chunk: Array) -> list[Outcome]:
    return [work(chunk)]


def _join(join: Callable[[Sequence[Outcome]], Outcome], *outcomes: Outcome) -> Outcome:
    with inside_task():
        return join(outcomes)


def _forget(outcome: object) -> None:
    pass


def _run(graph: Any, key: Any, marks: list[Any], stage: str) -> Any:
    import dask.base
    import dask.threaded

    get: Any = dask.base.get_scheduler() or dask.threaded.get
    if client := getattr(get, "__self__", None):
        return _run_on_cluster(client, graph, key, marks, stage)

    if get is dask.threaded.get:
        return _run_on_threads(partial(get, graph, [key]), stage)[0]
    return get(graph, [key], callbacks=_after_each_task(partial(report, stage)))[0]


def _after_each_task(tell: Callable[[float], None]) -> list[Any]:
    def after(key: Any, outcome: Any, graph: Any, state: Any, worker: Any) -> None:
        done = len(state["finished"])
        tell(done / (done + sum(len(state[s]) for s in ("ready", "waiting", "running"))))

    return [(None, None, None, after, None)]


def _run_on_threads(get: Callable[..., Any], stage: str) -> Any:
    """This thread only reports, so that a cancel need not wait for the end of a long task."""
    shares: SimpleQueue[float | None] = SimpleQueue()
    reported, stopping = threading.Semaphore(0), threading.Event()

    def check(*_: object) -> None:
        if stopping.is_set():
            raise Cancelled

    def tell(share: float) -> None:
        shares.put(share)
        reported.acquire()
        check()

    # dask's own pool does not survive a fork, and would go on writing after a cancel.
    with (
        ThreadPoolExecutor(thread_count(), _THREADS, _check.set, (check,)) as pool,
        ThreadPoolExecutor(1, _THREADS) as scheduler,
    ):
        try:
            run = scheduler.submit(get, callbacks=_after_each_task(tell), pool=pool)
            run.add_done_callback(lambda _: shares.put(None))
            share: float | None = 0.0
            while share is not None:
                try:
                    if (share := shares.get(timeout=_POLL_SECONDS)) is not None:
                        report(stage, share)
                        reported.release()
                except Empty:
                    report(stage, share or 0.0)
            return run.result()
        finally:
            stopping.set()
            reported.release()


def _run_on_cluster(client: Any, graph: Any, key: Any, marks: list[Any], stage: str) -> Any:
    whole, *tiles = futures = client.get(graph, [key, *marks], sync=False)
    try:
        while True:
            with suppress(TimeoutError):
                whole.exception(_POLL_SECONDS)
                return whole.result()
            report(stage, sum(tile.done() for tile in tiles) / len(tiles))
    finally:
        client.cancel(futures)
