"""Color sums in which the pixels that blend two others count little.

A blend lies between the pixels on its two sides. A pixel of a thin line is as close to an edge, but
lies beyond both. All is done in integers, so sums of tiles add up to exactly those of the whole.
"""

from collections import defaultdict
from threading import get_ident
from typing import Any

import numpy as np

from .arrays import Array, read_only
from .blocks import map_blocks, split, thread_count, threads
from .jit import kernel

REACH = 2
"""How far along each axis a pixel looks."""
FULL_WEIGHT = 255
CELL_BITS = 6
CELLS = 1 << 3 * CELL_BITS
WEIGHT, COLOR, CONTRAST = 0, slice(1, 4), slice(4, 7)
"""The columns of the sums. Contrast is a pixel less its neighbors, added up over them."""

# Half of a pixel's neighbors, as steps in depth, down and right. The others lie opposite.
IN_PLANE = REACH * np.array([(0, 0, 1), (0, 1, 0), (0, 1, 1), (0, 1, -1)])
IN_VOLUME = np.vstack([IN_PLANE, (REACH, 0, 0)])

# The weight at each depth between two neighbors. Noise gives a few levels, and an edge gives tens.
_WEIGHTS = np.rint(FULL_WEIGHT / (1 + (np.arange(256) / 5) ** 2) ** 2).astype(np.int64)
_SCRAMBLER = np.uint64(0xBF58476D1CE4E5B9)
_SAMPLES_PER_BLOCK = 1 << 17
# Each thread fills a table of its own, of 15 MB.
_MOST_THREADS = 4


def first_columns(shape: tuple[int, ...], origin: tuple[int, ...], stride: int) -> Array:
    """For each row of a tile at `origin`, where the sample of every `stride`th pixel starts.

    It is a hash of the row's place in the whole image, so no pattern can beat with it.
    """
    keys: Array = np.zeros(1, np.uint64)
    for side, start in zip(shape[:-1], origin[:-1], strict=True):
        keys = (keys[:, None] + np.arange(start, start + side, dtype=np.uint64)).ravel()
        keys *= _SCRAMBLER
        keys ^= keys >> np.uint64(32)
    return ((keys % np.uint64(stride)).astype(np.int64) - origin[-1]) % stride


def sum_colors(
    levels: Array,
    valid: Array | None,
    counted: Array | None,
    steps: Array,
    firsts: Array,
    stride: int,
) -> Array:
    """(CELLS, 7) int64 weighted sums of a sample of (stacks, depth, height, width, 3) uint8 pixels.

    Only `valid` pixels are neighbors, and only `counted` ones are summed. Both are flat masks, or
    None for all. With no `steps`, every pixel has the full weight.
    """
    shape = levels.shape[1:4]
    flat = read_only(levels.reshape(-1))
    masks = [read_only(np.ones(0, bool) if mask is None else mask) for mask in (valid, counted)]
    tables: dict[int, Array] = defaultdict(lambda: np.zeros((CELLS, 7), np.int64))

    def work(block: slice) -> None:
        rows = block.start, block.stop, firsts, stride
        _sum_rows(flat, shape, masks[0], masks[1], steps, *rows, _WEIGHTS, tables[get_ident()])

    blocks = split(len(firsts), max(_SAMPLES_PER_BLOCK * stride // shape[-1], 1))
    with threads(min(thread_count(), _MOST_THREADS)):
        map_blocks(work, blocks, "Weighing colors")
    sums, *others = tables.values()
    for other in others:
        sums += other
    return sums


@kernel
def _sum_rows(
    levels: Array,
    shape: tuple[int, ...],
    valid: Array,
    counted: Array,
    steps: Array,
    start: int,
    stop: int,
    firsts: Array,
    stride: int,
    weights: Array,
    sums: Array,
) -> None:
    depth, height, width = shape
    drop = 8 - CELL_BITS
    for row in range(start, stop):
        z, y = row // height % depth, row % height
        for x in range(firsts[row], width, stride):
            pixel = row * width + x
            if len(counted) and not counted[np.uint64(pixel)]:
                continue
            red, green, blue = _color(levels, pixel)
            between = more_red = more_green = more_blue = 0
            for step in range(len(steps)):
                deeper, down, right = steps[step, 0], steps[step, 1], steps[step, 2]
                if min(z, depth - 1 - z) < deeper or min(y, height - 1 - y) < down:
                    continue
                if min(x, width - 1 - x) < abs(right):
                    continue
                apart = (deeper * height + down) * width + right
                before, after = pixel - apart, pixel + apart
                if len(valid) and not (valid[np.uint64(before)] and valid[np.uint64(after)]):
                    continue
                (r1, g1, b1), (r2, g2, b2) = _color(levels, before), _color(levels, after)
                inside = _inside(red, r1, r2) + _inside(green, g1, g2) + _inside(blue, b1, b2)
                between = max(between, inside)
                more_red += 2 * red - r1 - r2
                more_green += 2 * green - g1 - g2
                more_blue += 2 * blue - b1 - b2
            weight = weights[np.uint8(min(between, 255))]
            cell = np.uint64((red >> drop << CELL_BITS | green >> drop) << CELL_BITS | blue >> drop)
            sums[cell, 0] += weight
            sums[cell, 1] += weight * red
            sums[cell, 2] += weight * green
            sums[cell, 3] += weight * blue
            sums[cell, 4] += weight * more_red
            sums[cell, 5] += weight * more_green
            sums[cell, 6] += weight * more_blue


@kernel
def _color(levels: Array, pixel: int) -> tuple[Any, Any, Any]:
    at = 3 * pixel
    red, green, blue = levels[np.uint64(at)], levels[np.uint64(at + 1)], levels[np.uint64(at + 2)]
    return np.int64(red), np.int64(green), np.int64(blue)


@kernel
def _inside(level: int, one: int, other: int) -> int:
    """How far a level lies inside the span of two others. It is negative outside."""
    return min(level - min(one, other), max(one, other) - level)
