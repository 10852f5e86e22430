"""Work off the GUI thread."""

import atexit
from collections.abc import Callable
from concurrent.futures import Future
from threading import Event, Thread
from typing import Any
from weakref import WeakSet

from qtpy.QtCore import QObject, QTimer

from ..core.progress import Cancelled, progress

_POLL_MILLISECONDS = 4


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

    It polls, so a job holds no reference to a widget that may be gone by the time it ends.
    """

    def __init__(
        self,
        parent: QObject | None,
        on_error: Callable[[BaseException], None],
        on_progress: Callable[[Job | None], None] = lambda job: None,
    ) -> None:
        super().__init__(parent)
        self._on_error, self._on_progress = on_error, on_progress
        self._current: list[tuple[Job, Callable[[Any], None]]] = []
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        current = self._current
        self.destroyed.connect(lambda: [job.cancelled.set() for job, _ in current])

    @property
    def busy(self) -> bool:
        return bool(self._current)

    def start(self, work: Callable[[], Any], on_done: Callable[[Any], None]) -> None:
        """Start `work`, dropping the job before it."""
        self.cancel()
        self._current.append((Job(work), on_done))
        self._timer.start()
        self._on_progress(self._current[0][0])

    def cancel(self) -> None:
        if self._current:
            self._finish()[0].cancelled.set()

    def _finish(self) -> tuple[Job, Callable[[Any], None]]:
        self._timer.stop()
        ended = self._current.pop()
        self._on_progress(None)
        return ended

    def _poll(self) -> None:
        if not self._current[0][0].outcome.done():
            self._on_progress(self._current[0][0])
            return
        job, on_done = self._finish()
        try:
            on_done(job.outcome.result())
        except Exception as error:
            self._on_error(error)
