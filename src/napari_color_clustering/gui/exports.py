"""The Palette widget's Save menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..io import exports
from ..io.results import RESULT_SUFFIX, save_result
from ..macro.steps import export_step
from ..result import Result
from . import dialogs
from .files import stored_placement
from .result_layer import ResultLayer
from .session import Session
from .status import Status


class Export(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    function: Callable[..., None]
    keywords: tuple[tuple[str, bool], ...] = ()


def save_model(result: Result, path: Path) -> None:
    result.model.save(path)


EXPORTS = {
    "Model, to apply to other images…": Export("model", (".json",), save_model),
    "Whole result…": Export("result", (RESULT_SUFFIX,), save_result),
    "Table…": Export("table", (".csv",), exports.export_table),
    "Table per slice…": Export("slices", (".csv",), exports.export_table, (("slices", True),)),
    "Labels as TIFF…": Export("labels", (".tif", ".tiff"), exports.export_labels),
    "Labels as OME-Zarr…": Export("labels", (".ome.zarr",), exports.export_labels),
    "Indexed PNG…": Export("indexed", (".png",), exports.export_png),
    "Repainted image…": Export("repainted", (".png", ".tif", ".tiff"), exports.export_image),
    "Palette for GIMP…": Export("palette", (".gpl",), exports.export_palette),
    "Palette as hex codes…": Export("palette", (".txt", ".hex"), exports.export_palette),
}


def export(session: Session, shown: ResultLayer, kind: Export, status: Status) -> None:
    """Ask for a path, write to it off the GUI thread, and record the step."""
    state, keywords = shown.settled(), dict(kind.keywords)
    if shown.foreign_pixels and kind.name in ("result", "labels", "indexed"):
        raise ValueError(
            f"{shown.foreign_pixels:,} pixels have a label that is no class, and would be lost. "
            f"Paint them with a label from 0 to {state.result.n_clusters} first."
        )
    suggestion = f"{shown.layer.name} {kind.name}"
    path = dialogs.ask_save_path(status.native, f"Save the {kind.name}", suggestion, kind.suffixes)
    if path is None:
        return
    write = partial(kind.function, state.result, path, **keywords)
    if kind.function is save_result:
        write = partial(write, stored_placement(shown.layer.name, shown.placement))

    def finish(_: object) -> None:
        session.recorder.add(export_step(state.step, kind.function.__name__, path, keywords))
        status.tell(f"Saved {path}.")

    status.runner.start(write, finish)
