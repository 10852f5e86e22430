"""A chunked image at all its resolutions, as a fit sees it. A plain one has one level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.histogram import Histogram
from ..formats import ColorFormat
from ..layout import Layout, find_layout
from ..limits import MAX_CHUNKED_PIXELS
from ..options import Options
from ..pixels import Pixels
from ..ranges import find_format
from .arrays import check_mask, describe
from .colors import Counted, count_colors
from .tiles import Level, Tile
from .windows import Windows, glance, survey

# In pixels: what is fitted in seconds, and what is small enough to glance at as a whole.
QUICK_FIT = 1 << 25
_FORMAT_SAMPLE = 1 << 16
_QUICK_GLANCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Pyramid:
    levels: tuple[Level, ...]
    """Full resolution first."""
    chosen: int | None
    """The option `level`."""
    counted: dict[int | None, Counted] = field(default_factory=dict, init=False)
    """The histograms of `color_level` so far, by sample size."""

    @property
    def layout(self) -> Layout:
        return self.levels[0].layout

    @property
    def dtype(self) -> np.dtype:
        return self.levels[0].dtype.newbyteorder("=")

    @property
    def color_level(self) -> int:
        """The level whose colors are counted."""
        return self._finest_within(QUICK_FIT) if self.chosen is None else self.chosen

    @property
    def texture_level(self) -> int:
        """The level that windows are cut from. Grain changes with scale, and they cost little."""
        return self.chosen or 0

    @cached_property
    def glance(self) -> Windows:
        return glance(self.levels[self._finest_within(_QUICK_GLANCE)])

    @cached_property
    def survey(self) -> Windows:
        return survey(self.levels[self.texture_level])

    def histogram(self, sample_size: int | None) -> Histogram:
        if sample_size not in self.counted:
            self.counted[sample_size] = count_colors(self.levels[self.color_level], sample_size)
        return self.counted[sample_size].histogram

    def own_format(self, options: Options) -> ColorFormat:
        """The format that this image has by itself, from a few chunks."""
        pixels = self.glance.pixels
        if not self.glance.valid_share and self.levels[0].mask is not None:
            unmasked = tuple(replace(level, mask=None) for level in self.levels)
            pixels = replace(self, levels=unmasked).glance.pixels
        return pixels.own_format(options)

    def whole_format(self, options: Options) -> ColorFormat:
        """The same from all of `color_level`, which takes a pass."""
        histogram, level = self.histogram(_FORMAT_SAMPLE), self.levels[0]
        if not len(histogram):
            return self.own_format(options)
        colors = histogram.colors, histogram.counts
        return find_format(level.layout, level.dtype.newbyteorder("="), options, lambda: colors)

    def add_up(self, work: Callable[[Tile], Array], margin: int) -> Array:
        """The sum of `work` over the tiles of `color_level`."""
        level = self.levels[self.color_level]
        sides = level.sides(shortest=(4 * margin,) * level.layout.neighbor_axes)
        return level.tiles(sides, margin).fold(work, _total, "Weighing colors")

    def converted(self, convert: Callable[[Pixels], Pixels], dtype: np.dtype) -> Self:
        levels = tuple(replace(level, convert=convert, dtype=dtype) for level in self.levels)
        return replace(self, levels=levels)

    def _finest_within(self, pixels: int) -> int:
        small = (number for number, level in enumerate(self.levels) if level.size <= pixels)
        return next(small, len(self.levels) - 1)


def open_pyramid(image: Any, coarser: Sequence[Any], options: Options) -> Pyramid:
    """Check an image, its coarser levels and its mask. No more than a few chunks are read."""
    shape, dtype = describe(image)
    layout = find_layout(shape, dtype, options, partial(_last_is_constant, image, options))
    if (size := math.prod(layout.shape)) > MAX_CHUNKED_PIXELS:
        raise ValueError(
            f"The image has {size:,} pixels (shape {shape}), and the limit is "
            f"{MAX_CHUNKED_PIXELS:,}. Crop it, or pass a coarser level."
        )
    levels = [Level(image, None, layout, dtype)]
    for array in coarser:
        levels.append(Level(array, None, _coarser_layout(array, levels), dtype))
    if options.mask is not None:
        mask = check_mask(options.mask, [level.layout.shape for level in levels])
        levels = [replace(level, mask=mask) for level in levels]
    return Pyramid(tuple(levels), options.level)


def _coarser_layout(array: Any, finer: list[Level]) -> Layout:
    (shape, dtype), (above, wanted) = describe(array), describe(finer[-1].array)
    whole, axis = finer[0].layout, finer[0].layout.channel_axis
    shrinks = len(shape) == len(above) and all(
        0 < a <= b for a, b in zip(shape, above, strict=True)
    )
    if (
        not shrinks
        or dtype.name != wanted.name
        or (axis is not None and shape[axis] != above[axis])
    ):
        raise ValueError(
            f"Level {len(finer)} is {dtype} of shape {shape}, after {wanted} of shape {above}. "
            "Levels go from fine to coarse, with the same dtype, axes and channels."
        )
    own = tuple(length for at, length in enumerate(shape) if at != axis)
    # Only the proportions matter here, and rounded sides must not change them.
    spacing = whole.spacing
    if whole.volume:
        factors = np.rint(np.divide(whole.shape, own))
        spacing = tuple((factors * (spacing or 1.0)).tolist())
    return replace(whole, shape=own, spacing=spacing)


def _last_is_constant(image: Any, options: Options) -> bool:
    as_channels = replace(options, channel_axis=-1, mask=None, level=None)
    pixels = open_pyramid(image, (), as_channels).glance.pixels
    last = pixels.rows[pixels.valid, 3]
    return bool((last == last[:1]).all())


def _total(sums: Sequence[Array]) -> Array:
    return sum(sums[1:], sums[0])
