"""Sums per class."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .jit import kernel


class Tally(NamedTuple):
    """What the points of each class add up to, measured from the class's own color.

    Offsets keep their precision where plain sums would lose it: on a large baseline.
    """

    counts: Floats
    """(K,): the weight of each class."""
    offsets: Floats
    """(K, C): the sum of point minus color."""
    squared: Floats
    """(K,): the sum of squared Euclidean distances."""
    absolute: Floats
    """(K,): the sum of city-block distances."""

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def means(self, colors: Floats) -> Floats:
        """The mean of each class. An empty one keeps its color."""
        return colors + self.offsets / np.where(self.counts > 0, self.counts, 1.0)[:, None]

    def regrouped(self, targets: Array, colors: Array) -> "Tally":
        """Move class k to `targets[k]`, or drop it at -1. Absolute errors that move become NaN."""
        shifts = colors.astype(np.float64) - colors[targets]
        offsets = self.offsets + self.counts[:, None] * shifts
        squared = self.squared + ((self.offsets + offsets) * shifts).sum(axis=1)
        absolute = np.where(shifts.any(axis=1) & (self.counts > 0), np.nan, self.absolute)
        totals = Tally(*map(np.zeros_like, self))
        for total, column in zip(totals, (self.counts, offsets, squared, absolute), strict=True):
            np.add.at(total, targets[targets >= 0], column[targets >= 0])
        return totals


def tally(points: Floats, weights: Floats, index: Array, colors: Floats) -> Tally:
    """Add up (C, N) points by their class `index` (int64), against the (K, C) class colors."""
    sums = np.zeros((len(colors), 3 + len(points)))
    _add(
        np.ascontiguousarray(points), weights, index, np.array(colors, np.float64, order="C"), sums
    )
    columns = sums[:, :3].T.copy()
    return Tally(columns[0], sums[:, 3:].copy(), columns[1], columns[2])


@kernel
def _add(points: Floats, weights: Floats, index: Array, colors: Floats, sums: Floats) -> None:
    if len(points) == 3:
        for i in range(len(index)):
            k, weight = np.uint64(index[i]), weights[i]
            x = points[0, i] - colors[k, 0]
            y = points[1, i] - colors[k, 1]
            z = points[2, i] - colors[k, 2]
            sums[k, 0] += weight
            sums[k, 1] += weight * (x * x + y * y + z * z)
            sums[k, 2] += weight * (abs(x) + abs(y) + abs(z))
            sums[k, 3] += weight * x
            sums[k, 4] += weight * y
            sums[k, 5] += weight * z
        return
    for i in range(len(index)):
        k, weight = np.uint64(index[i]), weights[i]
        squared = absolute = 0.0
        for axis in range(len(points)):
            offset = points[axis, i] - colors[k, axis]
            squared += offset * offset
            absolute += abs(offset)
            sums[k, 3 + axis] += weight * offset
        sums[k, 0] += weight
        sums[k, 1] += weight * squared
        sums[k, 2] += weight * absolute
