"""The part of the images that a fit looks at: all of a small one, and tiles of anything more."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from ..core.arrays import Array, read_only
from ..core.mrf_grid import Grid
from ..core.progress import report
from ..pixels import Pixels
from ..source import Source
from .mrf_field import grid_of

_MOST_CELLS = 1 << 15
_MOST_PIXELS = 1 << 19
_MOST_TILES = 1 << 12
# By the number of axes. Tiles are small, so that many places are seen.
_TILES = {1: (1024,), 2: (48, 48), 3: (12, 24, 24)}
_GOLDEN = (math.sqrt(5) - 1) / 2


def sample_tiles(source: Source) -> Pixels:
    """A stack of tiles of one shape, of bounded size, in which the padding is left out."""
    parts = source.parts()
    head = [next(parts)]
    layout, grid = head[0].layout, grid_of(head[0].layout)
    head.extend(part for part in [next(parts, None)] if part is not None)
    if len(head) == 1 and grid.size <= _MOST_PIXELS and grid.cells.size <= 2 * _MOST_CELLS:
        return head[0]
    shape = _tile_shape(grid, alone=len(head) == 1)
    cells = Grid((1, *shape), grid.spacing).cells.size
    room = max(min(_MOST_PIXELS // math.prod(shape), _MOST_CELLS // cells, _MOST_TILES), 1)
    kept: list[tuple[float, Array, Array]] = []
    seen = 0
    for pixels in chain((head.pop(0) for _ in range(len(head))), parts):
        colors, valid = _as_stack(pixels, len(shape))
        corners = _occupied_corners(valid, shape)
        # The tiles with the lowest of these numbers are spread evenly, however many more follow.
        ranks = (np.arange(seen, seen + len(corners)) * _GOLDEN) % 1
        seen += len(corners)
        report("Sampling", 0.0)
        worst = kept[-1][0] if len(kept) == room else 1.0
        for tile in np.argsort(ranks, kind="stable")[:room]:
            if ranks[tile] < worst:
                report("Sampling", 0.0)
                cuts = (_cut(array, corners[tile], shape) for array in (colors, valid))
                kept.append((ranks[tile], next(cuts), next(cuts)))
        kept = sorted(kept, key=lambda entry: entry[0])[:room]
    rows = np.array([entry[1] for entry in kept]).reshape(-1, layout.channels)
    inside = np.array([entry[2] for entry in kept], bool).reshape(-1)
    if len(shape) == 1:  # A stack of lines would be taken for a plane.
        stacked: tuple[int, ...] = (len(inside),)
    else:
        stacked = (len(kept), *shape)
    spacing = (1.0, *grid.spacing)[-len(stacked) :]
    return Pixels(
        read_only(rows), inside, replace(layout, shape=stacked, alpha=False, spacing=spacing)
    )


def _tile_shape(grid: Grid, alone: bool) -> tuple[int, ...]:
    usual = _TILES[len(grid.spacing)]
    return tuple(map(min, usual, grid.shape[1:])) if alone else usual


def _as_stack(pixels: Pixels, axes: int) -> tuple[Array, Array]:
    shape = (-1, *((1,) * axes + pixels.layout.shape)[-axes:])
    colors = pixels.rows.reshape(*shape, pixels.rows.shape[1])[..., : pixels.layout.channels]
    if pixels.valid is None:
        return colors, np.broadcast_to(True, colors.shape[:-1])
    return colors, pixels.valid.reshape(shape)


def _occupied_corners(valid: Array, shape: tuple[int, ...]) -> Array:
    """(T, 1 + axes): where the tiles that have a valid pixel start."""
    for axis, side in enumerate(shape, start=1):
        starts = np.arange(0, valid.shape[axis], side)
        if any(valid.strides):
            valid = np.logical_or.reduceat(valid, starts, axis)
        else:
            valid = valid[(slice(None),) * axis + (slice(None, None, side),)]
    return np.argwhere(valid) * (1, *shape)


def _cut(stack: Array, corner: Array, shape: tuple[int, ...]) -> Array:
    window = (slice(start, start + side) for start, side in zip(corner[1:], shape, strict=True))
    piece = stack[(corner[0], *window)]
    tile = np.zeros(shape + stack.shape[1 + len(shape) :], stack.dtype)
    tile[tuple(map(slice, piece.shape))] = piece
    return tile
