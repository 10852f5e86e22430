"""The Macro recorder widget."""

import runpy
import shutil
import weakref
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QApplication, QListWidget, QPlainTextEdit

from ..macro.script import fingerprint, save_script, write_script
from . import dialogs
from .folder_run import run_on_folder
from .inputs import LayerInput
from .macro_run import Macro, add_outputs
from .scrolling import Scroller
from .session import session_of
from .status import Status
from .widgets import button, group, listen, text_label

_SCOPE = (
    "Records this plugin's runs, masks, edits, brush strokes and exports, but not previews or "
    "what other tools do."
)


class RecorderPanel(Container[Any]):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(labels=False)
        self.session = session_of(napari_viewer)
        self.recorder = self.session.recorder
        self.status = Status()
        self._drafts = mkdtemp(prefix="color-clustering-")
        weakref.finalize(self, shutil.rmtree, self._drafts, ignore_errors=True)
        scope, self.cautions = text_label("scope"), text_label("cautions")
        scope.value = _SCOPE
        self.cautions.native.setStyleSheet("color: #d08a1a;")
        self.steps = QListWidget()
        self.steps.setMinimumHeight(50)
        self.script = QPlainTextEdit()
        self.script.setReadOnly(True)
        self.script.setMinimumHeight(120)
        self.script.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.script.setStyleSheet(f"font-family: '{family}';")
        self.paused = CheckBox(text="pause", value=self.recorder.paused)
        self.fitting = ComboBox(
            label="on each image",
            choices=[
                ("refit, unless classes were edited", "auto"),
                ("apply the recorded model", "apply"),
                ("refit", "refit"),
            ],
            tooltip="Edits refer to class numbers, which a new fit would change.",
        )
        recording = [
            self.paused,
            button("Delete step", self.delete_step),
            button("Clear", self.recorder.clear),
        ]
        taking = [button("Copy", self.copy), button("Save…", self.save)]
        running = [
            button("Run on layer", self.run_on_layer),
            button("Run on a folder…", self.run_on_folder),
        ]
        self.actions = group(*(group(*row, layout="horizontal") for row in (taking, running)))
        rows = [group(*recording, layout="horizontal"), group(self.fitting, labels=True)]
        self.extend([scope, *rows, self.cautions, self.actions, self.status])
        self.native.layout().insertWidget(1, self.steps, 1)
        self.native.layout().insertWidget(3, self.script, 3)
        self.paused.changed.connect(self._set_paused)
        self.fitting.changed.connect(self._refresh)
        listen(self.recorder.changed, self._refresh)
        self._refresh()
        self.scroller = Scroller(self)

    def delete_step(self) -> None:
        """Delete the selected step, or the last."""
        if self.recorder.steps:
            self.recorder.delete(self.recorder.steps[self.steps.currentRow()])

    def copy(self) -> None:
        self.recorder.reading.emit()
        script = write_script(self.recorder, self.fitting.value)
        QApplication.clipboard().setText(script.text)
        needed = ", ".join(script.attachments)
        self.status.tell("Copied." + f" It needs {needed}, which only Save writes." * bool(needed))

    def save(self) -> None:
        if path := dialogs.ask_save_path(self.native, "Save the macro", "macro", (".py",)):
            with self.status.catching():
                save_script(self.recorder, path, self.fitting.value)
                self.status.tell(f"Saved {path}.")

    def run_on_layer(self) -> None:
        with self.status.catching():
            process, source = (
                _process_of(self._saved()),
                LayerInput(self.session, self.session.images, {}),
            )

            def finish(outputs: Any) -> None:
                add_outputs(self.session, source, outputs)
                self.status.tell(f"Ran the macro on {source.name}.")

            self.status.runner.start(lambda: process(source.load()), finish)

    def run_on_folder(self) -> None:
        with self.status.catching():
            script = self._saved()
            run_on_folder(self.status, _process_of(script), fingerprint(script))

    def _saved(self) -> Path:
        """What runs is what a user would get: the saved script."""
        path = Path(mkdtemp(dir=self._drafts)) / "macro.py"
        save_script(self.recorder, path, self.fitting.value)
        return path

    def _set_paused(self, paused: bool) -> None:
        self.recorder.paused = paused

    def _refresh(self) -> None:
        script = write_script(self.recorder, self.fitting.value)
        self.script.setPlainText(script.text)
        self.script.verticalScrollBar().setValue(
            script.text.splitlines().index("def process(image):")
        )
        self.cautions.value = "\n".join(script.cautions)
        self.cautions.visible = bool(script.cautions)
        self.steps.clear()
        self.steps.addItems([step.summary for step in self.recorder.steps])
        self.steps.scrollToBottom()
        self.actions.enabled = bool(self.recorder.steps)


def _process_of(script: Path) -> Macro:
    process: Macro = runpy.run_path(str(script))["process"]
    return process
