"""Reading image files."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..atomic import PathLike
from ..image_data import ImageData
from .pictures import Picture
from .samples import reading
from .tiff_chunks import read_in_chunks, suits_chunks
from .tiffs import Tiff
from .zarrs import is_zarr, read_zarr

IMAGE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".btf", ".bmp", ".webp")
)
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}.\0\0\0",
    "WebP": rb"RIFF.{4}WEBP",
}
# napari takes a last axis of 3 or 4 for color only if both sides are longer than this.
_NAPARI_SHORTEST_SIDE = 30


def read_image(path: PathLike) -> ImageData:
    """Read a PNG, JPEG, TIFF, BMP, WebP or OME-Zarr image, with the colors that a person sees.

    Color comes as RGB or RGBA on the last axis, at the file's own depth. Nothing is rotated.
    OME-Zarr keeps its own axes. It comes as dask arrays, as does a large or pyramidal TIFF.

    Parameters
    ----------
    path
        The file, or the zarr folder. Its content decides the format, not its suffix.

    Returns
    -------
    ImageData
        The pixels, with `rgb` and, if they apply, `channel_axis`, `spacing`, `unit` and `volume`.
    """
    if is_zarr(Path(path)):
        return read_zarr(Path(path))
    with _opened(Path(path)) as file:
        if isinstance(file, Tiff) and suits_chunks(file):
            return read_in_chunks(Path(path), file)
        return file.read()


def napari_misreads(path: PathLike) -> bool:
    """Whether napari's own reader gives other pixels, or other channels, than `read_image`.

    It reads headers only. It is false for a path that `read_image` cannot open.
    """
    try:
        with _opened(Path(path)) as file:
            shape, options, is_plain = file.shape, file.options, file.is_plain
    except (OSError, ValueError):
        return False
    shown_as_rgb = (
        len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > _NAPARI_SHORTEST_SIDE
    )
    has_measured_channels = "channel_axis" in options and not options["rgb"]
    return not is_plain or has_measured_channels or shown_as_rgb != options["rgb"]


def format_of(path: Path) -> str | None:
    """The image format that a file's first bytes announce."""
    with path.open("rb") as file:
        start = file.read(32)
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, start, re.S)), None)


@contextmanager
def _opened(path: Path) -> Iterator[Picture | Tiff]:
    format = format_of(path)
    if format is None:
        raise ValueError(
            f"{path} is not an image in one of these formats: {', '.join(_SIGNATURES)}."
        )
    with (
        reading(path, format),
        closing(Tiff(path) if format == "TIFF" else Picture(path, format)) as file,
    ):
        yield file


def read_header(path: PathLike) -> tuple[tuple[int, ...], dict[str, object]]:
    """The shape and the options that `read_image` would give, without reading the pixels."""
    with _opened(Path(path)) as file:
        return tuple(file.shape), dict(file.options)
