"""Small windows from all over a chunked image, for when reading all of it would take too long."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, read_only
from ..pixels import Pixels
from .arrays import regions
from .running import chained
from .tiles import Index, Level, Tile

# By the number of axes along which a pixel has neighbors.
_WINDOWS = {1: (2048,), 2: (96, 96), 3: (24, 48, 48)}
_GLANCE_TILE = 1 << 16
# The values that the windows hold, and the pixels read for them.
_GLANCE_VALUES, _GLANCE_READS = 3 << 19, 1 << 25
_SURVEY_VALUES, _SURVEY_READS = 3 << 21, 1 << 28


class Windows(NamedTuple):
    pixels: Pixels
    """A stack of windows, in which the padding is left out."""
    valid_share: float
    """The share of the image's pixels that seem not to be left out."""


class _Window(NamedTuple):
    rank: float
    colors: Array
    valid: Array


class _Found(NamedTuple):
    windows: list[_Window]
    valid: int
    seen: int


def glance(level: Level) -> Windows:
    """Windows from a few chunks. They may all miss a small mask."""
    tiles = level.tiles(level.sides(_GLANCE_TILE))
    shape, room = _window_shape(level, tiles.sides, _GLANCE_VALUES)
    total = math.prod(tiles.counts)
    count = min(max(total // 8, 4), 32, max(_GLANCE_READS // math.prod(tiles.sides), 2), total)
    numbers = ((np.arange(count) + np.random.default_rng(0).random(count)) * total // count).astype(
        int
    )
    chosen = np.transpose(np.unravel_index(numbers, tiles.counts)).tolist()
    works = dict.fromkeys(map(tuple, chosen), partial(_cut, shape, room))
    found = tiles.fold(works, partial(_best, room), "Sampling")
    return Windows(_stacked(found.windows, level, shape), found.valid / found.seen)


def survey(level: Level) -> Windows:
    """Windows from many tiles, and from more until there are enough that are not left out."""
    tiles = level.tiles(level.sides(shortest=_WINDOWS[level.layout.neighbor_axes]))
    shape, room = _window_shape(level, tiles.sides, _SURVEY_VALUES)
    indices = list(tiles.indices())
    share = 1.0
    if level.mask is not None:  # Cheaper to read than the image.
        masks = replace(tiles, arrays=tiles.arrays[1:], grid=tiles.grid.of_mask())
        inside = masks.fold({at: partial(_if_lit, at) for at in indices}, chained, "Sampling")
        indices, share = inside or indices[:1], len(inside) / len(indices)
    waiting = [indices[i] for i in np.random.default_rng(0).permutation(len(indices))]
    found, count = _Found([], 0, 0), max(_SURVEY_READS // math.prod(tiles.sides), 8)
    while waiting and len(found.windows) < room:
        works = dict.fromkeys(sorted(waiting[:count]), partial(_cut, shape, room))
        found = _best(room, [found, tiles.fold(works, partial(_best, room), "Sampling")])
        waiting, count = waiting[count:], 2 * count
    return Windows(_stacked(found.windows, level, shape), share * found.valid / found.seen)


def _window_shape(level: Level, sides: Index, values: int) -> tuple[Index, int]:
    """The shape of a window, and how many there is room for."""
    axes = level.layout.neighbor_axes
    shape = tuple(map(min, _WINDOWS[axes], sides[-axes:]))
    return shape, int(
        np.clip(values // (math.prod(shape) * max(level.layout.channels, 3)), 16, 1024)
    )


def _if_lit(index: Index, mask: Tile) -> list[Index]:
    return [index] if mask.pixels.rows.any() else []


def _cut(shape: Index, room: int, tile: Tile) -> _Found:
    pixels = tile.pixels
    sides = pixels.layout.shape
    colors = pixels.rows.reshape(*sides, -1)[..., : pixels.layout.channels]
    valid = np.broadcast_to(True, sides) if pixels.valid is None else pixels.valid.reshape(sides)
    steps = (1,) * (len(sides) - len(shape)) + shape
    places = list(regions(sides, steps))
    # The windows of the lowest ranks are a fair sample, however many tiles are joined.
    ranks = np.random.default_rng(tile.origin).random(len(places))
    windows: list[_Window] = []
    for number in np.argsort(ranks):
        region = places[number]
        if valid[region].any():
            windows.append(_Window(ranks[number], colors[region].copy(), valid[region].copy()))
            if len(windows) == room:
                break
    return _Found(windows, int(np.count_nonzero(valid)), valid.size)


def _best(room: int, parts: Sequence[_Found]) -> _Found:
    windows, valid, seen = zip(*parts, strict=True)
    return _Found(sorted(chained(windows), key=lambda one: one.rank)[:room], sum(valid), sum(seen))


def _stacked(windows: list[_Window], level: Level, shape: Index) -> Pixels:
    layout = level.layout
    stack = (max(len(windows), 1), *shape)
    colors = np.zeros((*stack, layout.channels), level.dtype.newbyteorder("="))
    valid = np.zeros(stack, bool)
    for number, window in enumerate(windows):
        region: Any = (number, *map(slice, window.valid.shape[-len(shape) :]))
        colors[region], valid[region] = window.colors, window.valid
    if len(shape) == 1:  # A stack of lines would be taken for a plane.
        stack = (valid.size,)
    spacing = layout.spacing and (1.0, *layout.spacing[-len(shape) :])[-len(stack) :]
    layout = replace(layout, shape=stack, alpha=False, spacing=spacing)
    return Pixels(read_only(colors.reshape(-1, layout.channels)), valid.reshape(-1), layout)
