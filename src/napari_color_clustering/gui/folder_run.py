"""The buttons that run on a folder."""

from collections.abc import Callable
from functools import partial

from ..batch.runner import BatchReport, Process, run_batch
from . import dialogs
from .status import Status

_FAILURES_SHOWN = 5


def run_on_folder(status: Status, process: Process, settings: str) -> None:
    """`settings` is text that changes whenever `process` does, so that resuming can tell."""
    images = dialogs.ask_folder(status.native, "Choose the folder of images")
    out = images and dialogs.ask_folder(status.native, "Choose a folder for the results")
    if images and out:
        _start(status, partial(run_batch, process, images, out, settings=settings))


def _start(status: Status, batch: Callable[[], BatchReport], ask: bool = True) -> None:
    def work() -> BatchReport | None:
        try:
            return batch()
        except FileExistsError:
            if not ask:
                raise
            return None

    def finish(report: BatchReport | None) -> None:
        if report is not None:
            notes = sorted({note for notes in report.notes.values() for note in notes})
            lines = [str(report), *[*report.failed.values(), *notes][:_FAILURES_SHOWN]]
            status.tell("\n".join(lines), failed=not report.ok)
        elif choice := dialogs.ask_about_earlier_results(status.native):
            _start(status, partial(batch, **choice), ask=False)

    status.tell("")
    status.runner.start(work, finish)
