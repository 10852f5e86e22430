"""Density and separation of weighted 3-D points."""

import numpy as np

from .arrays import Floats
from .jit import kernel, summing_kernel
from .progress import report

_CLIMBING_STEPS = 8


def sums_near(places: Floats, points: Floats, values: Floats, radius: float, taper: bool) -> Floats:
    """(V, M): for each of (3, M) places, the (V, N) values of the points within `radius`, summed.

    With `taper`, a point at distance d counts by (1 - d²/radius²)².
    """
    sums = np.empty((len(values), places.shape[1]))
    places, points, values = map(np.ascontiguousarray, (places, points, values))
    _sum_near(places, points, values, radius, taper, np.empty(points.shape[1]), sums)
    return sums


def means_at_summits(
    places: Floats, points: Floats, weights: Floats, values: Floats, radius: float
) -> Floats:
    """Move each place uphill by mean shift, and give the mean of the (V, N) values around it.

    A place with no point within `radius` gets NaN.
    """
    weighted = np.vstack([weights, points * weights])
    for step in range(_CLIMBING_STEPS):
        report("Climbing to the peaks", step / _CLIMBING_STEPS)
        sums = sums_near(places, points, weighted, radius, taper=True)
        places = np.divide(sums[1:], sums[0], out=places.copy(), where=sums[0] > 0)
    sums = sums_near(places, points, np.vstack([weights, values * weights]), radius, taper=True)
    means: Floats = sums[1:] / np.where(sums[0] > 0, sums[0], np.nan)
    return means


def separations(points: Floats) -> Floats:
    """Each point's distance to the nearest one before it; for the first, to the farthest."""
    squares = np.zeros(points.shape[1])
    _separate(np.ascontiguousarray(points), squares)
    return np.sqrt(squares)


@summing_kernel
def _sum_near(
    places: Floats,
    points: Floats,
    values: Floats,
    radius: float,
    taper: bool,
    shares: Floats,
    sums: Floats,
) -> None:
    scale = 1 / radius**2
    for place in range(places.shape[1]):
        x, y, z = places[0, place], places[1, place], places[2, place]
        for i in range(len(shares)):
            square = (points[0, i] - x) ** 2 + (points[1, i] - y) ** 2 + (points[2, i] - z) ** 2
            left = max(1 - square * scale, 0.0)
            shares[i] = left * left if taper else np.float64(left > 0)
        for row in range(len(values)):
            total = 0.0
            for i in range(len(shares)):
                total += shares[i] * values[row, i]
            sums[row, place] = total


@kernel
def _separate(points: Floats, squares: Floats) -> None:
    for i in range(1, len(squares)):
        least = np.inf
        for j in range(i):
            square = 0.0
            for axis in range(3):
                square += (points[axis, i] - points[axis, j]) ** 2
            least = min(least, square)
            if j == 0:
                squares[0] = max(squares[0], square)
        squares[i] = least
