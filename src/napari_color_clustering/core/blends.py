"""Color sums in which the pixels that blend two others count little.

A blend lies between the pixels on its two sides. A pixel of a thin line is as close to an edge, but
lies beyond both. All is done in integers, so sums of tiles add up to exactly those of the whole.
"""

from collections import defaultdict
from threading import get_ident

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
_BLOCK = 1 << 19
# Each thread fills a table of its own, of 15 MB.
_MOST_THREADS = 4


def sum_colors(levels: Array, valid: Array | None, counted: Array | None, steps: Array) -> Array:
    """(CELLS, 7) int64 weighted sums of (stacks, depth, height, width, 3) uint8 pixels.

    Only `valid` pixels are neighbors, and only `counted` ones are summed. Both are flat masks, or
    None for all. With no `steps`, every pixel has the full weight.
    """
    _, depth, height, width, _ = levels.shape
    rows = read_only(levels.reshape(-1, 3 * width))
    masks = [
        read_only(np.ones((1, width), bool) if mask is None else mask.reshape(-1, width))
        for mask in (valid, counted)
    ]
    tables: dict[int, Array] = defaultdict(lambda: np.zeros((CELLS, 7), np.int64))

    def work(block: slice) -> None:
        scratch = np.empty(width, np.int16), np.empty(3 * width, np.int16)
        span = block.start, block.stop, depth, height
        _sum_rows(rows, *masks, steps, *span, _WEIGHTS, *scratch, tables[get_ident()])

    with threads(min(thread_count(), _MOST_THREADS)):
        map_blocks(work, split(len(rows), max(_BLOCK // width, 1)), "Weighing colors")
    sums, *others = tables.values()
    for other in others:
        sums += other
    return sums


@kernel
def _sum_rows(
    rows: Array,
    valid: Array,
    counted: Array,
    steps: Array,
    start: int,
    stop: int,
    depth: int,
    height: int,
    weights: Array,
    between: Array,
    contrast: Array,
    sums: Array,
) -> None:
    width = len(between)
    for row in range(start, stop):
        for x in range(width):
            between[x] = 0
        for x in range(3 * width):
            contrast[x] = 0
        z, y = row // height % depth, row % height
        for step in range(len(steps)):
            deeper, down, right = steps[step, 0], steps[step, 1], steps[step, 2]
            edge, apart = abs(right), deeper * height + down
            if deeper <= z < depth - deeper and down <= y < height - down and width > 2 * edge:
                _compare(
                    rows[row, 3 * edge :],
                    rows[row - apart, 3 * (edge - right) :],
                    rows[row + apart, 3 * (edge + right) :],
                    valid[(row - apart) % len(valid), edge - right :],
                    valid[(row + apart) % len(valid), edge + right :],
                    between[edge : width - edge],
                    contrast[3 * edge :],
                )
        _add_row(rows[row], counted[row % len(counted)], weights, between, contrast, sums)


@kernel
def _compare(
    own: Array,
    before: Array,
    after: Array,
    has_before: Array,
    has_after: Array,
    between: Array,
    contrast: Array,
) -> None:
    """Raise `between` to the levels by which pixels lie inside the span of two neighbors."""
    for x in range(len(between)):
        usable = np.int16(has_before[x] & has_after[x])
        inside = np.int16(0)
        for channel in range(3):
            at = 3 * x + channel
            rise, fall = np.int16(own[at] - before[at]), np.int16(own[at] - after[at])
            inside = np.int16(inside + min(max(rise, fall), np.int16(-min(rise, fall))))
            contrast[at] += np.int16(usable * np.int16(rise + fall))
        between[x] = max(between[x], np.int16(usable * inside))


@kernel
def _add_row(
    row: Array, counted: Array, weights: Array, between: Array, contrast: Array, sums: Array
) -> None:
    drop = 8 - CELL_BITS
    for x in range(len(between)):
        weight = weights[np.uint8(min(between[x], 255))] * counted[x]
        red, green, blue = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        cell = np.uint64((red >> drop << CELL_BITS | green >> drop) << CELL_BITS | blue >> drop)
        sums[cell, 0] += weight
        sums[cell, 1] += weight * red
        sums[cell, 2] += weight * green
        sums[cell, 3] += weight * blue
        for channel in range(3):
            sums[cell, 4 + channel] += weight * contrast[3 * x + channel]
