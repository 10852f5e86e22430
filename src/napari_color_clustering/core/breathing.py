"""Moves that Lloyd's algorithm cannot make: centers leave crowded places for needy ones."""

import numpy as np

from .arrays import Floats
from .lloyd import STRIDE, Clusters, lloyd
from .progress import stage
from .sort_means import neighbor_lists

_PASSES = 3


def breathe(
    points: Floats,
    weights: Floats,
    best: Clusters,
    rounds: int,
    seed: int,
    max_iter: int,
    tol: float,
    pinned: int,
) -> Clusters:
    """Add centers where the error is high, let all settle, and merge as many where it costs least.

    A round is kept only if it lowers the error. After Fritzke's breathing k-means.
    """
    generator = np.random.default_rng(seed)
    count = len(best.centers)
    passes = best.iterations
    depth = max(count / 6, 2.0)
    for done in range(rounds):
        extra = min(int(generator.integers(1, round(depth) + 1)), count, len(weights) - count)
        if extra < 1 or best.error == 0:
            break
        with stage("Improving", done / rounds, (done + 1) / rounds):
            centers = _add_centers(points, weights, best, extra, generator)
            wide = lloyd(points, weights, centers, _PASSES, 0, stride=STRIDE, pinned=pinned)
            centers = _merge_centers(wide.centers, wide.sums.counts, count, pinned)
            trial = lloyd(points, weights, centers, max_iter, tol, stride=STRIDE, pinned=pinned)
        passes += wide.iterations + trial.iterations
        if trial.error < best.error:
            best = trial
        else:
            depth = max(depth * 0.8, 2.0)
    return best._replace(iterations=passes)


def _add_centers(
    points: Floats, weights: Floats, clusters: Clusters, extra: int, generator: np.random.Generator
) -> Floats:
    # A little noise in the ranking makes a round that failed try something else next time.
    need = clusters.sums.squared * generator.uniform(0.5, 1.0, len(clusters.centers))
    chosen = np.argsort(-need, kind="stable")[:extra]
    offsets = points - clusters.centers.T.take(clusters.assignment, axis=1)
    odds = weights * np.einsum("dn,dn->n", offsets, offsets)
    # One draw per class, with these odds: the largest of odds over exponential noise.
    tickets = odds / generator.standard_exponential(len(odds))
    highest = np.zeros(len(need))
    np.maximum.at(highest, clusters.assignment, tickets)
    winners = np.flatnonzero(tickets == highest[clusters.assignment])
    drawn = np.zeros(len(need), np.int64)
    drawn[clusters.assignment[winners]] = winners
    return np.concatenate(
        [clusters.centers, clusters.centers[chosen] + offsets[:, drawn[chosen]].T / 2]
    )


def _merge_centers(centers: Floats, masses: Floats, count: int, pinned: int) -> Floats:
    """Merge the pairs that add the least error (Ward's), each center once per sweep."""
    centers, masses = centers.copy(), np.maximum(masses, 1e-12)
    masses[:pinned] = 1e12 * masses.sum()
    while len(centers) > count:
        neighbors, gaps = neighbor_lists(centers, 6)
        costs = gaps / (1 / masses[:, None] + 1 / masses[neighbors])
        partners = neighbors[np.arange(len(centers)), costs.argmin(axis=1)]
        kept, touched = np.ones(len(centers), bool), np.zeros(len(centers), bool)
        excess = len(centers) - count
        for gone in pinned + np.argsort(costs.min(axis=1)[pinned:], kind="stable"):
            stays = partners[gone]
            if not (touched[gone] or touched[stays]):
                masses[stays] += masses[gone]
                if stays >= pinned:
                    centers[stays] += (centers[gone] - centers[stays]) * (
                        masses[gone] / masses[stays]
                    )
                kept[gone], touched[gone], touched[stays] = False, True, True
                excess -= 1
                if not excess:
                    break
        centers, masses = centers[kept], masses[kept]
    return centers
