"""Who neighbors whom, on a stack of planes or volumes whose pixels are numbered in one run.

Values are (M, N) float32, a row per channel or class. A neighbor is a fixed step away in that run.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .arrays import Array, Floats
from .blocks import map_blocks, split
from .jit import kernel
from .progress import report

# What the weights of a pixel's neighbors add up to, in a plane or in a volume.
FULL_WEIGHT = 8.0
CELL_SIDE = 4
# The strength of a link between equal colors, and across the sharpest edge.
FULL_LINK = 255
WEAKEST_LINK = 50
# The rows of this many pixels stay in the fastest cache.
RUN = 512
_VALUES_PER_BLOCK = 1 << 17


def blocks_of(size: int, rows: int) -> list[slice]:
    return split(size, max(_VALUES_PER_BLOCK // rows, RUN))


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, ...]
    """The number of planes or volumes, then their one to three axes."""
    spacing: tuple[float, ...]
    """Along those axes."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def offsets(self) -> Array:
        """(E, axes): one of each pair of opposite neighbors."""
        axes = len(self.spacing)
        return np.array([move for move in product((-1, 0, 1), repeat=axes) if move > (0,) * axes])

    @cached_property
    def steps(self) -> Array:
        """(E,): how far on those neighbors are. It is 0 where the grid is too thin to have them."""
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(1, len(self.shape))]
        fits = (np.abs(self.offsets) < self.shape[1:]).all(axis=1)
        return np.where(fits, self.offsets @ strides, 0).astype(np.int64)

    @cached_property
    def weights(self) -> Floats:
        """(E,): by the inverse square of the distance."""
        relative = np.minimum(np.divide(self.spacing, min(self.spacing)), 1e6)
        nearness: Floats = 1 / ((self.offsets * relative) ** 2).sum(axis=1)
        return nearness * (FULL_WEIGHT / 2 / float(nearness.sum()))

    @cached_property
    def cell_shape(self) -> tuple[int, ...]:
        """Powers of two that make a cell as nearly square, or cubic, as they can."""
        sides = (max(CELL_SIDE * min(self.spacing) / size, 1) for size in self.spacing)
        return tuple(1 << round(math.log2(side)) for side in sides)

    @cached_property
    def cells(self) -> "Grid":
        """The coarser grid on which regions are decided."""
        lengths = (-(-n // side) for n, side in zip(self.shape[1:], self.cell_shape, strict=True))
        return Grid((self.shape[0], *lengths), tuple(np.multiply(self.spacing, self.cell_shape)))

    @property
    def cell_weights(self) -> Floats:
        """(E,): the weights at which a border costs as much between cells as between pixels."""
        finest = int(np.argmin(self.spacing))
        crossing = self.offsets[:, finest] != 0
        face = math.prod(self.cell_shape) / self.cell_shape[finest]
        ratio = float(self.weights[crossing].sum() / self.cells.weights[crossing].sum())
        return self.cells.weights * face * ratio

    def cell_numbers(self) -> Array:
        """(N,) uint32: the cell of each pixel."""
        numbers = np.arange(self.cells.size, dtype=np.uint32).reshape(self.cells.shape)
        for axis in range(len(self.spacing), 0, -1):
            numbers = numbers.take(np.arange(self.shape[axis]) // self.cell_shape[axis - 1], axis)
        return numbers.reshape(-1)


@dataclass(frozen=True, eq=False)
class Links:
    """How firmly each pixel is tied to its neighbors."""

    grid: Grid
    strengths: Array
    """(E, N) uint8, toward the pixel `grid.steps` on. 0 means that there is no such neighbor."""

    def average(self, values: Array, block: slice, *, by_strength: bool = False) -> Array:
        """(M, n): the mean over the neighbors that exist, or a lone pixel's own value.

        With `by_strength`, what comes over a weak link is scaled down.
        """
        means = np.zeros((len(values), block.stop - block.start), np.float32)
        steps, weights, scratch = self.grid.steps, self.grid.weights, np.empty((2, RUN), np.float32)
        _average(values, self.strengths, steps, weights, by_strength, block.start, scratch, means)
        return means


def link(grid: Grid, colors: Array, valid: Array, contrast: float) -> Links:
    """Tie valid neighbors, half as firmly where their colors are `contrast` apart."""
    strengths = np.zeros((len(grid.steps), grid.size), np.uint8)

    def work(block: slice) -> None:
        scratch = np.empty(block.stop - block.start, np.float32)
        _link(colors, valid, grid.steps, contrast**-2, block.start, scratch, strengths)

    map_blocks(work, blocks_of(grid.size, len(colors)), "Finding edges")
    for row, offset in zip(strengths, grid.offsets, strict=True):
        for axis in np.flatnonzero(offset):
            row.reshape(grid.shape).swapaxes(0, axis + 1)[-1 if offset[axis] > 0 else 0] = 0
    return Links(grid, strengths)


def squared_gaps(grid: Grid, colors: Array, valid: Array, lag: int) -> Array:
    """The squared color distances of valid pixels `lag` apart along the finest axis."""
    _, _, axis = min(
        (length < 3, size, -axis)
        for axis, (length, size) in enumerate(zip(grid.shape[1:], grid.spacing, strict=True), 1)
    )
    inside, *rows = (row.reshape(grid.shape).swapaxes(-axis, -1) for row in (valid, *colors))
    squares = np.asarray(sum((row[..., lag:] - row[..., :-lag]) ** 2 for row in rows))
    chosen: Array = squares[inside[..., lag:] & inside[..., :-lag]]
    return chosen if len(chosen) else np.zeros(1, np.float32)


def pool(values: Array, valid: Array, cells: Array, count: int, caps: Array | None = None) -> Array:
    """(M, count): the sums of the valid values, each held to its cap, by their cell numbers."""
    sums = np.zeros((len(values), count), np.float32)
    for block in split(len(cells), 1 << 20):
        most = (
            np.full(block.stop - block.start, np.inf, np.float32) if caps is None else caps[block]
        )
        for row, totals in zip(values, sums, strict=True):
            report("Pooling cells", block.start / len(cells))
            _pool(row[block], valid[block], cells[block], most, totals)
    return sums


@kernel
def _pool(values: Array, valid: Array, cells: Array, most: Array, sums: Array) -> None:
    for i in range(len(cells)):
        if valid[i]:
            sums[cells[i]] += min(values[i], most[i])


@kernel
def _link(
    colors: Array, valid: Array, steps: Array, gain: float, start: int, gaps: Array, out: Array
) -> None:
    one, sharpness = np.float32(1), np.float32(gain)
    for edge in range(len(steps)):
        count = min(len(gaps), len(valid) - steps[edge] - start) if steps[edge] else 0
        here, there = np.uint64(start), np.uint64(start + steps[edge])
        for i in range(count):
            gaps[i] = 0
        for row in range(len(colors)):
            for i in range(count):
                gap = colors[row, here + np.uint64(i)] - colors[row, there + np.uint64(i)]
                gaps[i] += gap * gap
        for i in range(count):
            extra = np.float32(FULL_LINK - WEAKEST_LINK) / (one + sharpness * gaps[i])
            both = valid[here + np.uint64(i)] & valid[there + np.uint64(i)]
            out[edge, here + np.uint64(i)] = np.int32(extra + np.float32(WEAKEST_LINK + 0.5)) * both


@kernel
def _average(
    values: Array,
    strengths: Array,
    steps: Array,
    weights: Floats,
    by_strength: bool,
    start: int,
    scratch: Array,
    means: Array,
) -> None:
    size, one = values.shape[1], np.float32(1)
    ceiling = np.float32(FULL_LINK if by_strength else 1)
    for first in range(0, means.shape[1], RUN):
        count, origin = min(RUN, means.shape[1] - first), start + first
        for i in range(count):
            scratch[0, i] = 0
        for side in range(2 * len(steps)):
            edge = side // 2
            step = -steps[edge] if side % 2 else steps[edge]
            skip = max(-step - origin, 0)
            length = min(count, size - step - origin) - skip
            weight = np.float32(weights[edge])
            tie, there = np.uint64(origin + skip + min(step, 0)), np.uint64(origin + skip + step)
            local, here = np.uint64(skip), np.uint64(first + skip)
            for i in range(length):
                strength = np.float32(strengths[edge, tie + np.uint64(i)])
                scratch[0, local + np.uint64(i)] += weight * min(strength, one)
                scratch[1, i] = weight * min(strength, ceiling)
            for row in range(len(values)):
                for i in range(length):
                    means[row, here + np.uint64(i)] += (
                        scratch[1, i] * values[row, there + np.uint64(i)]
                    )
        here, there = np.uint64(first), np.uint64(origin)
        for row in range(len(values)):
            for i in range(count):
                mean = means[row, here + np.uint64(i)] / max(
                    scratch[0, i] * ceiling, np.float32(1e-30)
                )
                own = values[row, there + np.uint64(i)]
                means[row, here + np.uint64(i)] = mean + own * np.float32(scratch[0, i] == 0)
