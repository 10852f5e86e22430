"""The colors that density peaks works on: those of an image, with its blended edges left out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..chunked.tiles import Tile
from ..core import blends
from ..core.arrays import Array, Floats, as_points
from ..core.blocks import map_blocks, split
from ..core.color_index import ColorIndex
from ..core.nbs import srgb_to_nbs
from ..formats import ColorFormat
from ..pixels import Pixels
from ..source import Source

# The rarest color that can be a center by default still gets some hundreds of these.
_MOST_SAMPLES = 1 << 19


class FlatColors(NamedTuple):
    """Bins of colors, in sRGB levels."""

    levels: Floats
    """(3, N): the mean color."""
    contrasts: Floats
    """(3, N): the mean of pixel less surroundings, which is 0 unless the color is in thin lines."""
    weights: Floats

    def contrast_distances(self) -> Floats:
        """The NBS distance from each color to its surroundings."""
        steps = srgb_to_nbs(self.levels) - srgb_to_nbs(self.levels - self.contrasts)
        distances: Floats = np.linalg.norm(steps, axis=0)
        return distances


def color_sums(
    pixels: Pixels,
    format: ColorFormat,
    flat: bool,
    stride: int,
    origin: tuple[int, ...] | None = None,
    own: Array | None = None,
) -> Array:
    """Integer sums of one pixel in `stride`, which add up across images and tiles.

    Nothing else in the method looks at neighbors. A tile needs a margin of `blends.REACH` pixels
    along the axes that have them. `origin` is then where its first pixel, margin included, lies in
    the whole image, and `own` marks the (N,) pixels that are not margin.
    """
    layout, valid = pixels.layout, pixels.valid
    sides = (1, 1, *layout.shape[-layout.neighbor_axes :])[-3:]
    counted = valid if own is None else own if valid is None else own & valid
    levels = _levels(pixels, format).reshape(-1, *sides, 3)
    firsts = blends.first_columns(layout.shape, origin or (0,) * len(layout.shape), stride)
    steps = _steps(layout.volume)
    return blends.sum_colors(levels, valid, counted, steps if flat else steps[:0], firsts, stride)


def flat_colors(source: Source, total: int, flat: bool, most: int) -> FlatColors:
    """The colors of `total` pixels in at most `most` bins. Unless `flat`, blends count in full."""
    stride = -(-total // _MOST_SAMPLES)
    sums = source.add_up(partial(_tile_sums, source.format, flat, stride), blends.REACH)
    grid = (1 << blends.CELL_BITS,) * 3
    cells = np.unravel_index(np.flatnonzero(sums[:, blends.WEIGHT] > 0), grid)
    tree = ColorIndex(np.stack(cells, axis=1).astype(np.uint8), 3).histogram
    in_order = sums[np.ravel_multi_index(tuple(tree.colors.T), grid)]
    bins = as_points(np.add.reduceat(in_order, tree.bins(most).starts))
    weights, neighbors = bins[blends.WEIGHT], 2 * len(_steps(source.layout.volume))
    return FlatColors(
        bins[blends.COLOR] / weights, bins[blends.CONTRAST] / (neighbors * weights), weights
    )


def _tile_sums(format: ColorFormat, flat: bool, stride: int, tile: Tile) -> Array:
    shape, own = tile.pixels.layout.shape, None
    if any(part.stop - part.start < side for part, side in zip(tile.own, shape, strict=True)):
        own = np.zeros(len(tile.pixels.rows), bool)
        tile.trimmed(own)[:] = True
    return color_sums(tile.pixels, format, flat, stride, tile.origin, own)


def _steps(volume: bool) -> Array:
    return blends.IN_VOLUME if volume else blends.IN_PLANE


def _levels(pixels: Pixels, format: ColorFormat) -> Array:
    """(N, 3) uint8 sRGB."""
    if format.is_8_bit_rgb and format.value_range == (0, 255):
        return np.ascontiguousarray(pixels.colors)
    levels = np.empty((len(pixels.rows), 3), np.uint8)

    def convert(block: slice) -> None:
        colors = pixels.colors[block].astype(np.float64)
        if pixels.valid is not None:
            colors[~pixels.valid[block]] = 0.0
        colors = format.to_levels(colors)  # It treats all values alike, so rows will do.
        levels[block] = np.rint(colors, out=colors).clip(0, 255, out=colors)

    map_blocks(convert, split(len(levels)), "Reading colors")
    return levels
