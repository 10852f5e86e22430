"""Running one function on many files, a file to a core."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..atomic import PathLike
from ..chunked.arrays import is_chunked
from ..core.arrays import Array
from ..core.blocks import thread_count, threads
from ..core.progress import Cancelled, progress, report
from ..image_data import ImageData
from ..io.folders import find_images
from ..io.images import read_image
from ..objects import Objects
from ..result import Result
from .extras import extras_going_to, write_map
from .folder import OutputFolder, Results
from .journal import Record, stamp_of

Process = Callable[[ImageData], Result | Mapping[str, Result | Objects | Array]]

_REPORT_SECONDS = 0.1
# Of the time that a chunked image takes, for the progress bar. The rest is labeling.
_FIT_SHARE = 0.4
_NAMES_SHOWN = 3
_LARGE_BLOCK = 30 << 20


@dataclass(frozen=True)
class BatchReport:
    """What a batch did. As text, it is one line for a user.

    Attributes
    ----------
    done
        The images that this run labeled.
    resumed
        Those that an earlier run had finished.
    failed
        The others, each with a message that names it.
    ignored
        Files and folders that are not images, and the labels of earlier runs.
    notes
        The notes of the images that have any.
    summary
        summary.csv, or None if no image was labeled.
    """

    done: tuple[Path, ...]
    resumed: tuple[Path, ...]
    failed: Mapping[Path, str]
    ignored: tuple[Path, ...]
    notes: Mapping[Path, tuple[str, ...]]
    summary: Path | None

    @property
    def ok(self) -> bool:
        """Whether no image failed."""
        return not self.failed

    def __str__(self) -> str:
        parts = [f"{len(self.done)} image{'' if len(self.done) == 1 else 's'} labeled"]
        if self.resumed:
            parts.append(f"{len(self.resumed)} done earlier")
        if self.failed:
            parts.append(f"{len(self.failed)} failed")
        if self.ignored:
            names = [path.name for path in self.ignored[:_NAMES_SHOWN]]
            more = ", ..." if len(self.ignored) > _NAMES_SHOWN else ""
            parts.append(f"{len(self.ignored)} ignored ({', '.join(names)}{more})")
        return ", ".join(parts) + (f". Summary: {self.summary}" if self.summary else ".")


def run_batch(
    process: Process,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    overwrite: bool = False,
    resume: bool = False,
    settings: str | None = None,
    protect: Iterable[PathLike] = (),
) -> BatchReport:
    """Write `<name>-labels.tif` and `<name>-palette.csv` for each image, and one `summary.csv`.

    A chunked image gets `<name>-labels.ome.zarr` instead, on the scheduler that dask is set to.

    An image that fails is reported, and the rest go on. `progress` follows and cancels a batch, and
    `threads` limits it. After a cancel or Ctrl-C, the summary covers the images that are done.

    Parameters
    ----------
    process
        Takes what `read_image` gives, and returns a result, or a dict of named results and
        maps. It is called from several threads at once.
    inputs
        Image files, OME-Zarr images, or folders of them.
    out
        The folder for the results. It is made if need be.
    overwrite
        Replace earlier results. Without this or `resume`, they raise FileExistsError at the start.
    resume
        Skip the images that an earlier run has finished. If that had other settings, raise
        FileExistsError, or start afresh with `overwrite`.
    settings
        Any text that changes whenever `process` does, for `resume` to compare. Without it, `resume`
        runs `process` on one finished image and compares the models and labels.
    protect
        Files besides the images that must never be replaced, such as a mask or a palette.
    """
    images, ignored = find_images(inputs)
    folder = OutputFolder(Path(out), images, map(Path, protect), settings, overwrite)
    report("Checking earlier results" if resume else "Starting", 0)
    records = folder.begin(resume, partial(_trial_results, process))
    resumed = dict(records)
    failed: dict[Path, str] = {}

    under_way: dict[Path, float] = {}

    def work(path: Path) -> None:
        worker = copy_context()

        def follow(start: float, end: float, stage: str, done: float) -> None:
            worker.run(report, stage, done)
            under_way[path] = max(under_way.get(path, 0), start + done * (end - start))

        try:
            stamp = stamp_of(path)
            extras = partial(folder.extra_path, path, resume=resume)
            image = read_image(path)
            is_long = is_chunked(image.data)
            with progress(partial(follow, 0, _FIT_SHARE)) if is_long else nullcontext():
                results = _results(process, image, extras)
            with progress(partial(follow, _FIT_SHARE, 0.99)) if is_long else nullcontext():
                records[path] = folder.store(path, stamp, results)
        except Cancelled:
            raise
        except Exception as error:
            failed[path] = _message(path, error)
        finally:
            under_way.pop(path, None)

    def show() -> None:
        ended = len(records) + len(failed)
        trouble = f", {len(failed)} failed" if failed else ""
        done = min((ended + sum(under_way.copy().values())) / len(images), 1)
        report(f"{ended} of {len(images)} images{trouble}", done)

    try:
        _map_files(work, [path for path in images if path not in resumed], show)
    finally:
        summary = folder.finish(failed)
    return BatchReport(
        done=tuple(path for path in images if path in records and path not in resumed),
        resumed=tuple(resumed),
        failed={path: failed[path] for path in images if path in failed},
        ignored=tuple(ignored),
        notes={path: (*records[path].notes,) for path in images if _has_notes(records.get(path))},
        summary=summary,
    )


def _has_notes(record: Record | None) -> bool:
    return bool(record and record.notes)


def _results(process: Process, image: ImageData, extras: Callable[[str], Path]) -> Results:
    with extras_going_to(extras):
        made = process(image)
        if isinstance(made, Result):
            return {None: made}
        named = made if isinstance(made, Mapping) else {}
        results: Results = {
            str(name): one for name, one in named.items() if isinstance(one, Result)
        }
        maps: dict[str, Any] = {
            name: one
            for name, one in named.items()
            if isinstance(one, Objects | np.ndarray) or is_chunked(one)
        }
        if not results or len(results) + len(maps) < len(named):
            raise TypeError(
                f"process must return a Result, or a dict of them by name, not {made!r:.60}."
            )
        for name, one in maps.items():
            write_map(str(name), one)
        return results


def _trial_results(process: Process, path: Path) -> Results:
    """Run an image again only to compare, which must not replace its exports."""
    with TemporaryDirectory() as scratch:
        return _results(process, read_image(path), Path(scratch).joinpath)


def _message(path: Path, error: Exception) -> str:
    is_refusal = isinstance(error, ValueError | TypeError | OSError | MemoryError) and str(error)
    text = str(error) if is_refusal else f"{type(error).__name__}: {error}"
    if isinstance(error, OSError) and error.filename == str(path):
        text = f"{error.strerror}."
    return text if text.startswith(str(path)) else f"{path}: {text}"


def _map_files(work: Callable[[Path], None], paths: list[Path], show: Callable[[], None]) -> None:
    """This thread only watches, so that Ctrl-C, which lands here, never interrupts a write."""
    workers = max(min(thread_count(), len(paths)), 1)
    share = max(thread_count() // workers, 1)
    waiting = deque(paths)
    stopping = threading.Event()

    def check(stage: str, done: float) -> None:
        if stopping.is_set():
            raise Cancelled

    def drain() -> None:
        with threads(share), progress(check):
            while not stopping.is_set():
                try:
                    path = waiting.popleft()
                except IndexError:
                    return
                work(path)

    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
    # image pays the system for fresh pages.
    np.empty(_LARGE_BLOCK, np.uint8)
    show()
    with ThreadPoolExecutor(workers, "color-clustering-batch") as pool:
        try:
            running = {pool.submit(drain) for _ in range(workers)}
            while running:
                ended, running = wait(running, _REPORT_SECONDS)
                for worker in ended:
                    worker.result()
                show()
        finally:
            stopping.set()
