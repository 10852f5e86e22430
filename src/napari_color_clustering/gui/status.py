"""The foot of every widget: a progress bar, Cancel, and one message."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from magicgui.widgets import Container, ProgressBar

from .jobs import Job, Runner
from .widgets import button, group, text_label

_EXPECTED = (ValueError, TypeError, OSError, MemoryError)
_ERROR_STYLE = "color: #e8554e;"


class Status(Container[Any]):
    def __init__(self) -> None:
        super().__init__(labels=False, name="status")
        self.margins = (0, 0, 0, 0)
        self.runner = Runner(self.native, self.show_error, self._show_progress)
        self.message = text_label("message")
        self.bar = ProgressBar(name="bar", max=100)
        self.cancel = button("Cancel", self._cancel)
        self._busy_row = group(self.bar, self.cancel, layout="horizontal")
        self.extend([self._busy_row, self.message])
        self._busy_row.hide()
        self.failed = False

    def tell(self, text: str, failed: bool = False) -> None:
        if failed != self.failed:
            self.message.native.setStyleSheet(_ERROR_STYLE if failed else "")
        self.failed = failed
        self.message.value = text

    def show_error(self, error: BaseException) -> None:
        if not isinstance(error, _EXPECTED):
            logging.getLogger(__name__).error("Color clustering failed", exc_info=error)
        prefix = "" if isinstance(error, _EXPECTED) else f"{type(error).__name__}: "
        self.tell(f"{prefix}{error}", failed=True)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show what goes wrong in the block here, instead of as a traceback."""
        try:
            yield
        except Exception as error:
            self.show_error(error)

    def _cancel(self) -> None:
        self.runner.cancel()
        self.tell("Cancelled.")

    def _show_progress(self, job: Job | None) -> None:
        self._busy_row.native.setVisible(job is not None)
        if job is not None:
            # magicgui's own setter runs the event loop, in the middle of ours.
            self.bar.native.setValue(round(self.bar.native.maximum() * job.done))
            self.bar.native.setFormat(job.stage)
