"""From costs to shares that sum to 1. libm's exp and log would not vectorize."""

import numpy as np

from .arrays import Array
from .jit import kernel
from .mrf_grid import RUN

# Costs further than this above the least count as this far. Smaller shares would, in products,
# become denormal numbers, which are slow.
_FARTHEST = 30.0


def to_shares(costs: Array) -> tuple[Array, Array]:
    """Turn (..., M, n) float32 costs, in place, into shares that go with exp(-cost).

    Return the least of each M costs, and the share that it gets.
    """
    groups = costs.reshape(-1, *costs.shape[-2:])
    least, largest = np.empty((2, *costs.shape[:-2], costs.shape[-1]), np.float32)
    _to_shares(groups, least.reshape(len(groups), -1), largest.reshape(len(groups), -1))
    return least, largest


def softmin(costs: Array) -> Array:
    """Like `to_shares`, but return -log Σ exp(-cost)."""
    least, largest = to_shares(costs)
    least += np.log(largest, out=largest)
    return least


@kernel
def _to_shares(costs: Array, least: Array, totals: Array) -> None:
    groups, rows, size = costs.shape
    for group in range(groups):
        for first in range(0, size, RUN):
            run = range(np.uint64(first), np.uint64(min(first + RUN, size)))
            for i in run:
                least[group, i] = costs[group, 0, i]
            for i in run:
                totals[group, i] = 0
            for row in range(1, rows):
                for i in run:
                    least[group, i] = min(least[group, i], costs[group, row, i])
            for row in range(rows):
                for i in run:
                    excess = min(costs[group, row, i] - least[group, i], np.float32(_FARTHEST))
                    # exp(-excess) is a power of two, times a short series in the remainder.
                    halvings = np.int32(excess * np.float32(1.442695) + np.float32(0.5))
                    x = np.float32(halvings) * np.float32(0.6931472) - excess
                    series = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
                    series = np.float32(1) + x * (
                        np.float32(1) + x * (np.float32(0.5) + x * series)
                    )
                    share = series * np.int32((127 - halvings) << 23).view(np.float32)
                    costs[group, row, i] = share
                    totals[group, i] += share
            for i in run:
                totals[group, i] = np.float32(1) / totals[group, i]
            for row in range(rows):
                for i in run:
                    costs[group, row, i] *= totals[group, i]


def greatest(values: Array) -> Array:
    """(n,) uint8: `values.argmax(axis=0)`, which numpy is slow at."""
    best, top = np.zeros(values.shape[1], np.uint8), values[0]
    for row in range(1, len(values)):
        np.maximum(best, (values[row] > top) * np.uint8(row), out=best)
        top = np.maximum(top, values[row])
    return best
