"""Stochastic relaxation: Lloyd's algorithm, with the centers shaken less and less."""

import numpy as np

from .arrays import Floats
from .lloyd import STRIDE, Clusters, lloyd
from .progress import stage

# The first shake, in units of a class's own spread. At twice this, too much has to be found again.
_SHAKE = 0.5


def anneal(
    points: Floats, weights: Floats, start: Clusters, steps: int, seed: int, pinned: int
) -> Clusters:
    """Let all the centers slide into a closer packing. Returns `start` if that is no better."""
    generator = np.random.default_rng(seed)
    clusters, passes = start, start.iterations
    for step in range(1, steps + 1):
        spreads = np.sqrt(clusters.sums.squared / np.maximum(clusters.sums.counts, 1) / len(points))
        shake = generator.normal(size=clusters.centers.shape) * spreads[:, None]
        shake[:pinned] = 0
        centers = clusters.centers + shake * (_SHAKE * (1 - step / steps))
        with stage("Annealing", (step - 1) / steps, step / steps):
            length = 2 if step < steps else 8
            clusters = lloyd(points, weights, centers, length, 0, stride=STRIDE, pinned=pinned)
        passes += clusters.iterations
    best = clusters if clusters.error < start.error else start
    return best._replace(iterations=passes, converged=start.converged)
