"""Whole results in one file: a ZIP archive of JSON and NumPy arrays."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import PathLike, replacing
from ..core.arrays import Array
from ..core.tally import Tally
from ..formats import ColorFormat
from ..labeling import label_dtype
from ..layout import Layout, find_layout
from ..limits import require_memory
from ..options import check_options
from ..result import Result
from .models import format_from_dict, model_from_dict
from .versions import check_version, refusing_damage, require

RESULT_SUFFIX = ".ncc"
FILE_KIND = "napari-color-clustering result"
FORMAT_VERSION = 1
_INDEX = "result.json"


def save_result(result: Result, path: PathLike, placement: Mapping[str, Any] | None = None) -> None:
    """Write a result's labels, model, table, pixel size and notes, but not the image.

    Parameters
    ----------
    result
        What to save. Lazy labels are computed, and must fit in memory.
    path
        A file whose name ends in ".ncc".
    placement
        Anything that JSON can hold, such as a layer's name and transform, for `load_placement`.
    """
    if Path(path).suffix.lower() != RESULT_SUFFIX:
        raise ValueError(f"Cannot write {path}: the name of a result file ends in {RESULT_SUFFIX}.")
    result = result.computed("A result file")
    content = {
        "file": FILE_KIND,
        "version": FORMAT_VERSION,
        "model": result.model.to_dict(),
        "layout": asdict(result.layout),
        "format": asdict(result.format),
        "iterations": int(result.iterations),
        "converged": bool(result.converged),
        "notes": result.notes,
        "placement": dict(placement or {}),
    }
    index = json.dumps(content, indent=1, allow_nan=False)
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_INDEX, index)
        for name, array in {"labels": result.labels, **result.sums._asdict()}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def load_result(path: PathLike) -> Result:
    """Read a result that `save_result` wrote.

    Parameters
    ----------
    path
        The .ncc file.
    """
    with _opened(path) as (archive, content):
        model = model_from_dict(content.get("model"), f"The model in {path}")
        classes = model.n_clusters
        with refusing_damage(str(path)):
            format = format_from_dict(content["format"])
            require(str(format) == str(model.format), "its model is for another kind of image")
            layout = _layout_from_dict(content["layout"], format)
            labels = _read_array(archive, "labels", layout.shape, label_dtype(classes))
            require(labels.max() <= classes, "its labels name a class that its model lacks")
            shapes = dict.fromkeys(Tally._fields, (classes,)) | {
                "offsets": (classes, format.channels)
            }
            sums = Tally(*(_read_array(archive, *entry, np.float64) for entry in shapes.items()))
            return Result(
                labels,
                model,
                layout,
                format,
                sums,
                iterations=int(content["iterations"]),
                converged=bool(content["converged"]),
                notes=tuple(map(str, content["notes"])),
            )


def load_placement(path: PathLike) -> dict[str, Any]:
    """Read the `placement` that `save_result` was given; empty if there was none.

    Parameters
    ----------
    path
        The .ncc file.
    """
    with _opened(path) as (_, content), refusing_damage(str(path)):
        return dict(content["placement"])


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                require_memory(size, f"Opening {path}", "Close other images first.")
                with refusing_damage(str(path)):
                    content = json.loads(archive.read(_INDEX))
                check_version(content, FILE_KIND, FORMAT_VERSION, str(path))
                yield archive, content
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(f"{path} is not a result file, or is damaged: {error}") from error


def _layout_from_dict(stored: dict[str, Any], format: ColorFormat) -> Layout:
    """Derive the layout again, which checks it as a new image's would be."""
    shape = list(stored["shape"])
    require(all(type(length) is int for length in shape), "its shape is not whole numbers")
    options = {name: stored[name] for name in ("channel_axis", "volume", "spacing", "unit")}
    if options["channel_axis"] is not None:
        shape.insert(options["channel_axis"], format.channels + bool(stored["alpha"]))
    checked = check_options(options | {"rgb": format.kind == "rgb"})
    layout = find_layout(tuple(shape), np.dtype(format.dtype), checked, lambda: True)
    require(layout.channels == format.channels, "its layout has other channels than its model")
    return layout


def _read_array(archive: zipfile.ZipFile, name: str, shape: tuple[int, ...], dtype: type) -> Array:
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        found_shape, _, found_dtype = np.lib.format.read_array_header_1_0(file)
        suits = found_shape == shape and found_dtype.type is dtype
        require(suits, f"its {name} do not have the shape and type that it states")
        size = np.prod(shape, dtype=object) * found_dtype.itemsize
        whole = archive.getinfo(f"{name}.npy").file_size == file.tell() + size
        require(whole, f"its {name} are cut short")
        file.seek(0)
        return np.ascontiguousarray(np.lib.format.read_array(file, allow_pickle=False), dtype)
