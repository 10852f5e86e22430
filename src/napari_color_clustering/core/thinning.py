"""Fewer points for a fit, spent where the pixels are.

Most bins of a uniform grid hold a few stray pixels, while those at the heart of a photograph are
wider than its classes. Runs of equal squared error follow the classes instead.
"""

import numpy as np

from .arrays import Floats
from .jit import kernel

_TRIES = 4


def thin(points: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Merge runs of neighboring points into their means, until about `count` are left."""
    if len(weights) <= 1.25 * count:
        return points, weights
    rows = points.T.copy()
    # Joining every second pair would cost about the median of the pairs' costs.
    steps = np.diff(rows[: len(rows) // 2 * 2].reshape(-1, 2, len(points))[::16], axis=1)
    typical = np.median((steps * steps).sum(axis=(1, 2)) * weights[1::32][: len(steps)])
    limit = float(typical) * (len(weights) / count) ** (5 / 3)
    means, totals = np.empty_like(rows), np.empty_like(weights)
    for _ in range(_TRIES):
        made = _merge_runs(rows, weights, limit, means, totals)
        if 0.8 * count <= made <= 1.25 * count:
            break
        # In three dimensions, a cell's error goes as the number of cells to the power -5/3.
        limit *= (made / count) ** (5 / 3)
    if made < count // 4:
        return points, weights
    return means[:made].T.copy(), totals[:made].copy()


@kernel
def _merge_runs(rows: Floats, weights: Floats, limit: float, means: Floats, totals: Floats) -> int:
    axes = rows.shape[1]
    run, mass, error = np.uint64(0), weights[0], 0.0
    for axis in range(axes):
        means[0, axis] = rows[0, axis]
    for i in range(1, len(rows)):
        gap = 0.0
        for axis in range(axes):
            gap += (rows[i, axis] - means[run, axis]) ** 2
        share = weights[i] / (mass + weights[i])
        error += mass * share * gap
        if error > limit:
            totals[run] = mass
            run, mass, error = run + np.uint64(1), weights[i], 0.0
            for axis in range(axes):
                means[run, axis] = rows[i, axis]
        else:
            mass += weights[i]
            for axis in range(axes):
                means[run, axis] += share * (rows[i, axis] - means[run, axis])
    totals[run] = mass
    return int(np.int64(run)) + 1
