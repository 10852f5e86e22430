"""From costs to shares that sum to 1. libm's exp and log would not vectorize."""

import numpy as np

from .arrays import Array
from .jit import kernel
from .mrf_grid import RUN

# Costs further than this above the least count as this far. Smaller shares would, in products,
# become denormal numbers, which are slow.
_FARTHEST = 30.0


def softmin(costs: Array) -> Array:
    """Turn (..., M, n) float32 costs into shares ∝ exp(-cost), in place. Return -log Σ exp(-cost)."""
    groups = costs.reshape(-1, *costs.shape[-2:])
    least = np.empty((len(groups), costs.shape[-1]), np.float32)
    totals = np.zeros_like(least)
    _softmin(groups, least, totals)
    least -= np.log(totals, out=totals)
    return least.reshape(*costs.shape[:-2], -1)


@kernel
def _softmin(costs: Array, least: Array, totals: Array) -> None:
    groups, rows, size = costs.shape
    for group in range(groups):
        for first in range(0, size, RUN):
            run = range(np.uint64(first), np.uint64(min(first + RUN, size)))
            for i in run:
                least[group, i] = costs[group, 0, i]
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
            for row in range(rows):
                for i in run:
                    costs[group, row, i] /= totals[group, i]


def greatest(values: Array) -> Array:
    """(n,) uint8: `values.argmax(axis=0)`, which numpy is slow at."""
    best, top = np.zeros(values.shape[1], np.uint8), values[0]
    for row in range(1, len(values)):
        np.maximum(best, (values[row] > top) * np.uint8(row), out=best)
        top = np.maximum(top, values[row])
    return best
