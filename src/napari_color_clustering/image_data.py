"""An array that knows how it should be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from .chunked.arrays import as_dask, is_chunked
from .core.arrays import Array


@dataclass(frozen=True, eq=False)
class ImageData:
    """An image with what its file or layer says about it. Every method takes one as `image`.

    Attributes
    ----------
    data
        The pixels.
    options
        Defaults for the shared options, such as `channel_axis`, `rgb`, `spacing` and `unit`.
    corner
        For a crop, where it starts along the first axes of the whole image.
    levels
        For a multiscale image, the coarser arrays, from fine to coarse.
    """

    data: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    corner: tuple[int, ...] = ()
    levels: Sequence[Any] = ()

    def __getitem__(self, region: slice | tuple[slice, ...]) -> "ImageData":
        """Crop with plain slices, which keep every axis and so what is known about it."""
        parts = region if isinstance(region, tuple) else (region,)
        if not all(isinstance(part, slice) and part.step in (None, 1) for part in parts):
            raise TypeError("Crop an ImageData with slices such as [3:4], or index its .data.")
        starts = [part.indices(size)[0] for part, size in zip(parts, self.data.shape, strict=False)]
        corner = tuple(map(sum, zip_longest(self.corner, starts, fillvalue=0)))
        levels = [
            _crop(level, _scaled(parts, self.data.shape, level.shape)) for level in self.levels
        ]
        return ImageData(_crop(self.data, parts), self.options, corner, tuple(levels))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)


def _crop(array: Any, parts: tuple[slice, ...]) -> Any:
    if is_chunked(array):  # Slicing a zarr array would read it.
        array = as_dask(array)
    return array[parts]


def _scaled(
    parts: tuple[slice, ...], whole: tuple[int, ...], shape: tuple[int, ...]
) -> tuple[slice, ...]:
    """The part of a coarser level that is nearest to a crop, and never empty."""
    scaled = []
    for part, full, length in zip(parts, whole, shape, strict=False):
        start, stop, _ = part.indices(full)
        size = max(round((stop - start) * length / full), 1)
        first = min((2 * start + 1) * length // (2 * full), length - size)
        scaled.append(slice(first, first + size))
    return tuple(scaled)


def unwrap(image: Any, arguments: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The bare image, and the caller's arguments on top of those that came with it."""
    if not isinstance(image, ImageData):
        return image, dict(arguments)
    own = image.options
    given = {
        name: value for name, value in arguments.items() if value is not None or name not in own
    }
    return image.data, {**own, **given}
