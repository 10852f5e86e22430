"""A result in formats that other programs read. Every write is atomic."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import maps, tables
from ..atomic import PathLike, replacing
from ..chunked.running import in_memory
from ..core.arrays import Array
from ..core.blocks import thread_count
from ..hexcodes import from_hex
from ..layout import Layout
from ..limits import require_memory
from ..result import Result
from .palettes import GIMP_MARK
from .pixel_sizes import SOFTWARE, pixel_size_arguments
from .text import rows_of, write_csv
from .zarr_labels import is_zarr_labels, write_zarr_labels

_LABELS_SOFTWARE = f"{SOFTWARE} labels"
_TIFF = (".tif", ".tiff")


def export_png(result: Result, path: PathLike) -> None:
    """Write an indexed PNG: each pixel's index is its label, shown in its class's color.

    Index 0 is transparent. With 256 classes there is no room for it, and the index is label - 1.

    Parameters
    ----------
    result
        One plane of up to 255 classes, or 256 if no pixel is left out.
    path
        A .png file.
    """
    from PIL import Image

    _suffix(path, ".png")
    _require_plane(result)
    result = result.computed("A PNG")
    labels, colors = _plane(result.labels, result), _shown_colors(result)
    if result.n_clusters + bool(result.left_out) > 256:
        raise ValueError(
            f"An indexed PNG holds 256 colors, one of them for any left-out pixels, and this "
            f"result has {result.n_clusters} classes. Use export_labels or export_image."
        )
    first = int(result.n_clusters == 256)
    picture = Image.fromarray((labels - first).astype(np.uint8))
    picture.putpalette(colors[first:].tobytes())
    with replacing(path) as draft:
        picture.save(draft, "PNG", transparency=0 if result.left_out else None)


def export_labels(result: Result, path: PathLike) -> None:
    """Write the labels, with their pixel size, as a TIFF or as OME-Zarr.

    Parameters
    ----------
    result
        Any result.
    path
        A .tif or .tiff file, which napari opens as a Labels layer. Or an .ome.zarr folder, which
        is multiscale, has the classes' names and colors, and is written chunk by chunk.
    """
    if _suffix(path, *_TIFF, ".zarr") == ".zarr":
        write_zarr_labels(result, Path(path))
        return
    require_memory(5 * result.labels.size, "The labels at 32 bits", "Write an .ome.zarr folder.")
    # napari takes narrower types for an image.
    labels = result.computed().labels.astype(np.uint32)
    layout = replace(result.layout, kind="gray", channel_axis=None)
    _write_tiff(path, labels, layout, _LABELS_SOFTWARE)


def export_image(result: Result, path: PathLike) -> None:
    """Write the image repainted with the palette.

    Parameters
    ----------
    result
        Any result for a TIFF; one plane for a PNG.
    path
        A .tif or .tiff file, which holds `result.quantized()` exactly, or a .png file. A PNG of
        anything but 8-bit or 16-bit gray or color shows the classes as the palette table does.
    """
    from imagecodecs import PNG, png_encode

    layout = result.layout
    is_tiff = _suffix(path, ".png", *_TIFF) in _TIFF
    if not is_tiff:
        _require_plane(result)
    if is_tiff or (result.format.dtype in ("uint8", "uint16") and layout.kind != "channels"):
        painted = in_memory(result.quantized(), "The repainted image")
        if layout.kind == "rgb":
            painted = np.moveaxis(painted, layout.channel_axis or 0, -1)
        elif layout.kind == "gray":
            painted = painted.reshape(layout.shape)
    else:
        require_memory(5 * result.labels.size, "The repainted image", "Crop the image.")
        painted = maps.look_up(_shown_colors(result), result.computed().labels)
    if is_tiff:
        _write_tiff(path, painted, layout, SOFTWARE)
        return
    with replacing(path) as draft:
        # Flat colors gain nothing from PNG's filters, and trying them takes most of the time.
        plane = np.ascontiguousarray(_plane(painted, result))
        draft.write_bytes(png_encode(plane, level=3, filter=PNG.FILTER.NONE))


def export_table(result: Result, path: PathLike, *, slices: bool = False) -> None:
    """Write the table as CSV. Text that a spreadsheet would run gets a leading apostrophe.

    Parameters
    ----------
    result
        Any result. If its counts are estimates, the image is read for the exact ones.
    path
        A .csv file.
    slices
        Write a row per plane and class, as in `result.slice_table()`.
    """
    _suffix(path, ".csv")
    columns: Any = (
        result.slice_table().to_dict("list") if slices else tables.class_columns(result.measured())
    )
    write_csv(path, rows_of(columns))


def export_palette(result: Result, path: PathLike) -> None:
    """Write the colors of the classes, in the order of their labels.

    Parameters
    ----------
    result
        Any result.
    path
        A .gpl file for a GIMP palette, which has the names too, or .hex or .txt for hex codes.
    """
    lines = result.model.hex
    if _suffix(path, ".gpl", ".hex", ".txt") == ".gpl":
        entries = zip(from_hex(lines).tolist(), result.model.names, strict=True)
        lines = [GIMP_MARK, f"Name: {Path(path).stem}", "#"]
        lines += [f"{r:3} {g:3} {b:3}\t{name}" for (r, g, b), name in entries]
    text = "".join(" ".join(line.splitlines()) + "\n" for line in lines)
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace")


def is_exported_labels(path: Path) -> bool:
    """Whether `export_labels` wrote this file."""
    import tifffile

    if path.is_dir():
        return is_zarr_labels(path)
    try:
        with tifffile.TiffFile(path) as file:
            return bool(file.pages.first.software == _LABELS_SOFTWARE)
    except Exception:  # Whatever is wrong with it is reported when it is read as an image.
        return False


def _suffix(path: PathLike, *allowed: str) -> str:
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise ValueError(f"Cannot write {path}: the name must end in {' or '.join(allowed)}.")
    return suffix


def _shown_colors(result: Result) -> Array:
    """(K + 1, 3) uint8, by label."""
    return from_hex(["#000000", *result.model.hex])


def _require_plane(result: Result) -> None:
    shape = result.labels.shape
    if any(length > 1 for length in shape[:-2]):
        raise ValueError(f"A PNG holds one plane, but the labels have shape {shape}. Write a TIFF.")


def _plane(array: Array, result: Result) -> Array:
    """An array whose first axes are the labels', with those as rows and columns."""
    shape = result.labels.shape
    return array.reshape((1, *shape)[-2:] + array.shape[len(shape) :])


def _write_tiff(path: PathLike, array: Array, layout: Layout, software: str) -> None:
    """RGB has its channels last; measured channels are where `layout` says."""
    import tifffile

    if len(layout.shape) == 1:  # A TIFF has rows and columns.
        axis, spacing = layout.channel_axis, layout.spacing and layout.spacing * 2
        layout = replace(
            layout, shape=(1, *layout.shape), channel_axis=axis and axis + 1, spacing=spacing
        )
        array = np.expand_dims(array, 1 if layout.kind == "channels" and axis == 0 else 0)
    axes = list(
        ("Q" * len(layout.shape) + ("ZYX" if layout.volume else "YX"))[-len(layout.shape) :]
    )
    if layout.kind == "rgb":
        axes.append("S")
    elif layout.kind == "channels":
        axes.insert(layout.channel_axis or 0, "C")
    arguments = pixel_size_arguments(layout)
    arguments["metadata"]["axes"] = "".join(axes)
    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            array,
            bigtiff=array.nbytes > 1 << 31,
            photometric="rgb" if layout.kind == "rgb" else "minisblack",
            planarconfig="contig" if axes[-1] in "SC" else None,
            compression="zlib",
            compressionargs={"level": 1},
            software=software,
            maxworkers=thread_count(),
            **arguments,
        )
