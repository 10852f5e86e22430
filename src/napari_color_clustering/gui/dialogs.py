"""Asking for files and folders. Each function returns None if the user backs out."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget


def ask_save_path(parent: QWidget, title: str, name: str, suffixes: tuple[str, ...]) -> Path | None:
    dialog = QFileDialog(parent, title, "", " ".join(f"*{suffix}" for suffix in suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog adds the suffix itself, so that its question about overwriting is about that file.
    dialog.setDefaultSuffix(suffixes[0])
    dialog.selectFile(name.replace("/", "-") + suffixes[0])
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def ask_folder(parent: QWidget, title: str) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def ask_about_earlier_results(parent: QWidget) -> dict[str, bool] | None:
    """The keywords for a batch run into a folder that has results already."""
    box = QMessageBox(parent)
    box.setText("This folder has results from an earlier run.")
    resume = box.addButton("Resume that run", QMessageBox.ButtonRole.AcceptRole)
    overwrite = box.addButton("Overwrite them", QMessageBox.ButtonRole.DestructiveRole)
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return {resume: {"resume": True}, overwrite: {"overwrite": True}}.get(box.clickedButton())
