"""TIFF, with the axes of OME and ImageJ."""

from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.blocks import thread_count
from ..image_data import ImageData
from . import samples
from .pixel_sizes import read_pixel_size


class _Kind(IntEnum):
    """The values of the PhotometricInterpretation tag that we read."""

    MIN_IS_WHITE = 0
    GRAY = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6
    LAB = 8


_COLOR_SAMPLES = {_Kind.RGB: 3, _Kind.CMYK: 4, _Kind.YCBCR: 3, _Kind.LAB: 3}
_MULTIPLIED_ALPHA, _PLAIN_ALPHA = 1, 2
_JPEG = (6, 7, 33007, 34892)


class Tiff:
    """The first image of an open file, at one of its levels. Only headers have been read.

    `to_colors` works pixel by pixel, so it serves a chunk of `series` as well as the whole.
    """

    def __init__(self, path: Path, level: int = 0) -> None:
        import tifffile

        self._path = path
        self._file = tifffile.TiffFile(path)
        try:
            self._read_header(level)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    @property
    def is_plain(self) -> bool:
        """Whether the stored samples are already the colors, on the right axes."""
        same_values = self._kind in (_Kind.GRAY, _Kind.RGB) and self._alpha != _MULTIPLIED_ALPHA
        same_axes = self.shape == self.series.shape and not self._planar
        return same_values and same_axes and self._page.bitspersample >= 8

    def read(self) -> ImageData:
        series = self.series
        self.require_whole()
        samples.require_room(self._path, series.shape, series.nbytes)
        return ImageData(self.to_colors(series.asarray(maxworkers=thread_count())), self.options)

    def require_whole(self) -> None:
        series = self.series
        stored = self._path.stat().st_size * (len(series) if series.is_multifile else 1)
        samples.require_stored(series.shape, series.nbytes, stored)
        if series.kind == "ome" and any(page is None for page in series):
            raise ValueError("some of its planes are missing. Keep the files of a set together")

    def to_colors(self, stored: Array) -> Array:
        """Convert stored samples, which must span the whole axis of samples."""
        page, kind, axis = self._page, self._kind, self.sample_axis
        data = stored[..., None] if axis is None else np.moveaxis(stored, axis, -1)
        if kind != _Kind.PALETTE and isinstance(bits := page.bitspersample, int) and bits < 8:
            data = np.rint(np.arange(2**bits) * 255 / (2**bits - 1)).astype(np.uint8).take(data)
        count = _COLOR_SAMPLES.get(kind, 1)
        colors = self._convert(data[..., :count] if self.options["rgb"] else data)
        if self._alpha:
            if self._alpha == _MULTIPLIED_ALPHA:
                colors = samples.unmultiplied(colors, data[..., count])
            alpha = data[..., count]
            return samples.with_alpha(colors, alpha if alpha.dtype == colors.dtype else alpha >> 8)
        return colors[..., 0] if colors.shape[-1] == 1 else colors

    def _convert(self, data: Array) -> Array:
        page, kind = self._page, self._kind
        if kind == _Kind.PALETTE:
            # Some old programs fill the 16-bit table with 8-bit values.
            table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return np.asarray(table.astype(np.uint8).take(data[..., 0], axis=0))
        if kind == _Kind.MIN_IS_WHITE:
            if data.dtype.kind == "u":
                return np.asarray(2 ** max(page.bitspersample, 8) - 1 - data)
            return 1 - data if data.dtype.kind == "f" else ~data
        if kind == _Kind.CMYK:
            return samples.from_cmyk(data, page.iccprofile)
        if kind == _Kind.YCBCR:
            return samples.from_ycbcr(data)
        return samples.from_lab(data) if kind == _Kind.LAB else data

    def _read_header(self, level: int) -> None:
        if not self._file.series:
            raise ValueError("it holds no image")
        self.series: Any = self._file.series[0].levels[level]
        self._page: Any = self.series.keyframe
        page = self._page
        if page.photometric not in set(_Kind):
            name = getattr(page.photometric, "name", page.photometric)
            raise ValueError(f"its colors are stored as {name}. Save it as RGB or gray")
        self._kind = _Kind(page.photometric if "PhotometricInterpretation" in page.tags else 1)
        axes, shape = list(self.series.axes), list(self.series.shape)
        self._planar = page.samplesperpixel > 1 and page.planarconfig == 2
        if self._kind == _Kind.YCBCR and page.compression in _JPEG and not self._planar:
            self._kind = _Kind.RGB  # The JPEG decoder converts it.
        extra = page.samplesperpixel - _COLOR_SAMPLES.get(self._kind, 1)
        if extra < 0:
            raise ValueError(f"it has too few samples per pixel for {self._kind.name}")
        is_gray = self._kind in (_Kind.GRAY, _Kind.MIN_IS_WHITE)
        first_extra = page.extrasamples[0] if extra and page.extrasamples else 0
        has_alpha = first_extra in (_MULTIPLIED_ALPHA, _PLAIN_ALPHA) and not (is_gray and extra > 1)
        self._alpha = first_extra if has_alpha else 0

        self.sample_axis = None
        if page.samplesperpixel > 1:
            stored_at = -len(page.shape) if self._planar else -1
            self.sample_axis = axes.index("S") if "S" in axes else stored_at
            del axes[self.sample_axis], shape[self.sample_axis]
        self.options: dict[str, Any] = {"rgb": has_alpha or not is_gray}
        if self.options["rgb"] or extra:
            shape.append(3 + has_alpha if self.options["rgb"] else page.samplesperpixel)
            self.options["channel_axis"] = -1
        elif "C" in axes:
            self.options["channel_axis"] = axes.index("C")
            axes.remove("C")
        self.shape = tuple(shape)
        self.options |= read_pixel_size(self._file, "".join(axes))
