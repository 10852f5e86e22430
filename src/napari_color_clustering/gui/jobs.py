"""Work off the GUI thread."""

import atexit
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Event, Thread
from typing import Any
from weakref import WeakSet

from qtpy.QtCore import QObject, QTimer

from ..core.progress import Cancelled, progress

_POLL_MILLISECONDS, _SLOW_POLL_MILLISECONDS = 2, 15
_REPORT_SECONDS, _QUICK_SECONDS = 0.25, 0.025


class Job:
    """One call on a thread of its own, which never touches Qt."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.outcome: Future[Any] = Future()
        self.stage, self.done = "", 0.0
        self.cancelled = Event()
        self.thread = Thread(
            target=self._run, args=(work,), name="color-clustering-job", daemon=True
        )
        _jobs.add(self)
        self.thread.start()

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            with progress(self._follow):
                self.outcome.set_result(work())
        except Exception as error:
            self.outcome.set_exception(error)

    def _follow(self, stage: str, done: float) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.stage, self.done = stage, done


_jobs: WeakSet[Job] = WeakSet()


@atexit.register
def stop_all_jobs() -> None:
    """A thread that is still in a kernel when Python exits would crash it."""
    for job in list(_jobs):
        job.cancelled.set()
    for job in list(_jobs):
        job.thread.join()


class Runner(QObject):
    """Runs one job at a time for a widget, and reports on the GUI thread.

    A job that ends at once reports no progress. It polls, so a job holds no reference to
    a widget that may be gone by the time it ends.
    """

    def __init__(
        self,
        parent: QObject | None,
        on_error: Callable[[BaseException], None],
        on_progress: Callable[[Job | None], None] = lambda job: None,
    ) -> None:
        super().__init__(parent)
        self._on_error, self._on_progress = on_error, on_progress
        self._current: tuple[Job, Callable[[Any], None]] | None = None
        self._timer = QTimer(self)
        self._next_report = 0.0
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._current)

    def start(self, work: Callable[[], Any], on_done: Callable[[Any], None]) -> None:
        """Start `work`, dropping the job before it."""
        self.cancel()
        job = Job(work)
        self._current = job, on_done
        self.destroyed.connect(job.cancelled.set)
        self._next_report = time.monotonic() + _REPORT_SECONDS
        self._timer.start(_POLL_MILLISECONDS)

    def finish_if_quick(self) -> None:
        """Wait a moment for the job, so that a quick one is drawn together with its cause."""
        if self._current and wait([self._current[0].outcome], _QUICK_SECONDS).done:
            self._poll()

    def cancel(self) -> None:
        if self._current:
            job, self._current = self._current[0], None
            job.cancelled.set()
            self.destroyed.disconnect(job.cancelled.set)
            self._timer.stop()
            self._on_progress(None)

    def _poll(self) -> None:
        if self._current is None:
            return
        job, on_done = self._current
        if not job.outcome.done():
            # Repainting takes a core, and every poll takes the GIL, from the job itself.
            if (now := time.monotonic()) >= self._next_report:
                self._next_report = now + _REPORT_SECONDS
                self._timer.setInterval(_SLOW_POLL_MILLISECONDS)
                self._on_progress(job)
            return
        self.cancel()
        try:
            on_done(job.outcome.result())
        except Exception as error:
            self._on_error(error)
