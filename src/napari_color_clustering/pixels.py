"""The boundary: any array in memory becomes rows of pixels, and a record of which ones count."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .core import distinct
from .core.arrays import Array, read_only
from .core.blocks import map_blocks, split
from .core.color_index import ColorIndex, can_index
from .core.histogram import Histogram
from .formats import ColorFormat
from .layout import Layout, find_layout, require_mask, stacked_shape
from .limits import require_memory
from .options import Options
from .ranges import find_format

_BLOCK = 1 << 18
_FORMAT_SAMPLE = 1 << 14
_LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Pixels:
    rows: Array
    """(N, C), and alpha last if there is one. Read-only, C-contiguous, in native byte order."""
    valid: Array | None
    """(N,) bool, or None if no pixel is left out."""
    layout: Layout

    @property
    def colors(self) -> Array:
        return self.rows[:, : self.layout.channels]

    @property
    def index(self) -> ColorIndex | None:
        """For pixels of up to three bytes, which are worked on one distinct color at a time."""
        if not can_index(self.rows.dtype, self.layout.channels):
            return None
        # Python 3.11's cached_property would make the threads of a batch take turns here.
        if "_index" not in vars(self):
            vars(self)["_index"] = ColorIndex(self.rows, self.layout.channels, self.valid)
        index: ColorIndex = vars(self)["_index"]
        return index

    def histogram(self, sample_size: int | None) -> Histogram:
        """Exact if the colors can be indexed, if they repeat a great deal, or without a size."""
        if self.index is not None:
            return self.index.histogram
        if sample_size is not None:
            sample = distinct.count_sample(self.colors, self.valid, sample_size)
            if not repeats_much(sample, sample_size) or len(self.rows) <= sample_size:
                return sample
        return distinct.count_all(self.colors, self.valid)

    def own_format(self, options: Options) -> ColorFormat:
        """The format that this image has by itself, from a small sample."""

        def colors() -> tuple[Array, Array]:
            rows = distinct.sample(self.colors, self.valid, _FORMAT_SAMPLE)
            rows = rows if len(rows) else np.zeros((1, self.layout.channels), rows.dtype)
            return rows, np.ones(len(rows))

        return find_format(self.layout, self.rows.dtype, options, colors)

    def fingerprint(self) -> bytes:
        """Enough of the pixels to notice that their buffer has been refilled."""
        return self.rows[:: len(self.rows) // 2048 | 1].tobytes()

    def without_index(self) -> "Pixels":
        return replace(self)


def repeats_much(sample: Histogram, size: int) -> bool:
    """Whether a sample of this size has so few colors that all pixels can be counted."""
    return len(sample) <= size // 64


def read_pixels(image: Any, options: Options) -> Pixels:
    """Check an image and its mask. The image is never changed, and copied only if it has to be."""
    array = _as_array(image)
    layout = find_layout(
        array.shape,
        array.dtype,
        options,
        lambda: bool((array[..., 3] == array[..., 3].flat[0]).all()),
    )
    rows = read_only(_as_rows(array, layout))
    tests: list[Any] = []
    if options.mask is not None:
        tests.append(_mask_rows(options.mask, layout.shape))
    if isinstance(image, np.ma.MaskedArray):
        tests.append(~_as_rows(np.ma.getmaskarray(image), layout).any(axis=1))
    if layout.alpha or rows.dtype.kind == "f":
        tests.extend(_usable(rows, layout.alpha))
    valid = None
    for test in tests:
        valid = test if valid is None else valid & test
    return Pixels(rows, valid, layout)


def _as_array(image: Any) -> Array:
    if isinstance(image, list | tuple):
        stacked_shape(image)
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise TypeError(f"The image must be an array, but {str(image)!r} is a path. Read it first.")
    if not isinstance(image, np.ndarray) and isinstance(getattr(image, "nbytes", None), int):
        require_memory(image.nbytes, "Loading the image", "Crop it, or use a coarser level.")
    return np.asarray(image)


def _as_rows(array: Array, layout: Layout) -> Array:
    axis = layout.channel_axis
    moved = array[..., None] if axis is None else np.moveaxis(array, axis, -1)
    require_memory(moved[..., 0].size, "The labels", "Crop the image, or pass it as a dask array.")
    return np.ascontiguousarray(moved, array.dtype.newbyteorder("=")).reshape(-1, moved.shape[-1])


def _mask_rows(mask: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(mask)
    require_mask(array.shape, array.dtype, [shape])
    inside = array if array.dtype == bool else (array != 0) & (array == array)
    return np.ascontiguousarray(np.broadcast_to(inside, shape)).reshape(-1)


def _is_number(values: Array) -> Array:
    """Finite, and not one of the extremes that mark missing data, whose squares overflow."""
    finite: Array = np.isfinite(values) if values.itemsize < 8 else np.abs(values) < _LARGEST
    return finite


def _usable(rows: Array, alpha: bool) -> list[Array]:
    """The test for finite values and some opacity, unless every pixel passes it."""

    def test(block: slice) -> Array | None:
        part = rows[block]
        usable: Any = part[:, 3] > 0 if alpha else None
        if part.dtype.kind == "f" and not (finite := _is_number(part)).all():
            usable = finite.all(axis=1) if usable is None else usable & finite.all(axis=1)
        return None if usable is None or usable.all() else usable

    blocks = split(len(rows), _BLOCK)
    outcomes = map_blocks(test, blocks, "Reading pixels")
    if all(outcome is None for outcome in outcomes):
        return []
    usable = np.empty(len(rows), bool)
    for block in reversed(blocks):
        outcome = outcomes.pop()
        usable[block] = True if outcome is None else outcome
    return [usable]
