"""Weighted distinct colors, and coarser bins of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats, as_points
from .blocks import map_blocks, split
from .jit import kernel


class Bins(NamedTuple):
    """Groups of neighboring colors, in the histogram's order."""

    colors: Floats
    """(C, N): the true mean of each bin, in the image's units."""
    weights: Floats
    """(N,): the pixels in each bin."""
    starts: Array
    """(N,): the histogram row at which each bin starts."""


@dataclass(frozen=True)
class Histogram:
    """Distinct colors in Morton order: the leaves of a binary tree that halves each axis in turn.

    Every subtree is a run of rows, so binning at any coarseness is one pass.
    """

    colors: Array
    """(N, C) rows."""
    counts: Array
    """(N,): the pixels that each color stands for."""
    forks: Array
    """(N,) uint8: the height in the tree, from 1, at which a color parts from the one before."""
    axes: int
    """The number of axes that the tree halves in turn."""

    def __len__(self) -> int:
        return len(self.colors)

    @cached_property
    def nodes(self) -> Array:
        """The number of bins at each height, from the leaves (0) to the root."""
        forks = np.zeros(64, np.int64)
        _count_forks(self.forks, forks)
        forks[-1] += 1  # The first color opens a bin at every height.
        return forks[::-1].cumsum()[::-1][1:]

    def bins(self, most: int, least: int = 1) -> Bins:
        """The finest bins that number `most` or fewer, or finer ones if `least` needs them."""
        height = int(np.argmax(self.nodes <= most))
        return self.bins_at(min(height, self.height_with(least)))

    def height_with(self, least: int) -> int:
        """The greatest height that has this many bins, or 0."""
        return max(int(np.count_nonzero(self.nodes >= least)) - 1, 0)

    def bins_at(self, height: int) -> Bins:
        """Merge the colors that differ only in the last `height` bits of their codes."""
        opens = self.forks > height
        opens[0] = True
        starts = np.flatnonzero(opens)
        colors, weights = np.empty((self.colors.shape[1], len(starts))), np.empty(len(starts))
        bounds = np.append(starts, len(self))
        # Other dtypes have few rows here, and would each compile the kernel again.
        rows = self.colors if self.colors.dtype == np.uint8 else as_points(self.colors).T.copy()

        def work(block: slice) -> None:
            _average(rows, self.counts, bounds, block.start, block.stop, colors, weights)

        map_blocks(work, split(len(starts), max(len(starts) * (1 << 17) // len(self), 1)))
        return Bins(colors, weights, starts)


@kernel
def _count_forks(forks: Array, counts: Array) -> None:
    for fork in forks[1:]:
        counts[fork] += 1


@kernel
def _average(
    rows: Array, counts: Array, bounds: Array, first: int, last: int, means: Floats, weights: Floats
) -> None:
    channels = rows.shape[1]
    for group in range(first, last):
        start, stop = np.uint64(bounds[group]), np.uint64(bounds[group + 1])
        # Three channels a sweep: with RGB, the unpredictable loop below runs once per bin.
        for a in range(0, channels, 3):
            b, c = min(a + 1, channels - 1), min(a + 2, channels - 1)
            total = sum_a = sum_b = sum_c = 0.0
            for row in range(start, stop):
                weight = np.float64(counts[row])
                total += weight
                sum_a += weight * rows[row, np.uint64(a)]
                sum_b += weight * rows[row, np.uint64(b)]
                sum_c += weight * rows[row, np.uint64(c)]
            weights[group] = total
            means[a, group] = sum_a / total
            means[b, group] = sum_b / total
            means[c, group] = sum_c / total
