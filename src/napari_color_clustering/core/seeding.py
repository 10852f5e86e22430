"""Weighted k-means++."""

import numpy as np

from .arrays import Floats
from .nearest import nearest
from .progress import report


def kmeans_plus_plus(points: Floats, weights: Floats, count: int, seed: int) -> Floats:
    """Draw up to `count` points, each the best of a few tries, with odds of weight times d²."""
    generator = np.random.default_rng(seed)
    tries = 2 + int(np.log(count))
    chosen: list[int] = []
    errors = np.full(len(weights), np.inf)
    odds = weights.cumsum()
    while len(chosen) < count and odds[-1] > 0:
        report("Seeding", len(chosen) / count)
        draws = np.searchsorted(odds[:-1], generator.random(tries) * odds[-1], side="right")
        outcomes = [
            np.minimum(errors, weights * nearest(points, points[None, :, draw])[1])
            for draw in draws
        ]
        best = int(np.argmin([outcome.sum() for outcome in outcomes]))
        chosen.append(draws[best])
        errors = outcomes[best]
        odds = errors.cumsum()
    return points[:, chosen].T.copy()
