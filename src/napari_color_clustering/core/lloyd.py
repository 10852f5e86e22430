"""Lloyd's algorithm on weighted points."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .blocks import map_blocks, split
from .nearest import nearest
from .progress import report
from .sort_means import neighbor_lists, search_from
from .tally import Tally, tally

# Bounding boxes prune better than sort-means in a color's three axes, and hardly at all in many.
_SORT_MEANS_AXES = 4
_SORT_MEANS_CENTERS = 64


class Clusters(NamedTuple):
    centers: Floats
    """(K, D), after the last update."""
    assignment: Array
    """(N,): each point's center in the last pass."""
    sums: Tally
    """Of the last pass, against the centers before the update."""
    error: float
    """The weighted squared error of that partition about its own means."""
    iterations: int
    converged: bool


def lloyd(
    points: Floats,
    weights: Floats,
    centers: Floats,
    max_iter: int,
    tol: float,
    *,
    stride: float = 1.0,
    pinned: int = 0,
) -> Clusters:
    """Alternate nearest centers and means until (J_prev - J) / J <= tol.

    A `stride` between 1 and 2 carries each center past its mean (Jancey's update). That still
    lowers the error at every step, and crosses plateaus sooner. The first `pinned` centers stay.
    """
    blocks = split(len(weights))
    pieces = [np.ascontiguousarray(points[:, block]) for block in blocks]
    index, distance = np.empty(len(weights), np.int64), np.empty(len(weights))
    sort_means = len(points) >= _SORT_MEANS_AXES and len(centers) >= _SORT_MEANS_CENTERS

    def assign(centers: Floats, lists: tuple[Array, Floats] | None, number: int) -> Tally:
        block, piece = blocks[number], pieces[number]
        index[block], distance[block] = (
            search_from(index[block], piece, centers, lists) if lists else nearest(piece, centers)
        )
        return tally(piece, weights[block], index[block], centers)

    previous, iteration = np.inf, 0
    while True:
        report("Fitting", iteration / max_iter)
        lists = neighbor_lists(centers) if sort_means and iteration else None
        stage = "Fitting" if len(blocks) > 64 else None
        work = partial(assign, centers, lists)
        sums = reduce(Tally.plus, map_blocks(work, range(len(blocks)), stage))
        iteration += 1
        means = sums.means(centers)
        means[:pinned] = centers[:pinned]
        steps = means - centers
        objective = float(sums.squared.sum())
        error = max(objective - float((sums.counts * (steps * steps).sum(axis=1)).sum()), 0.0)
        empty = pinned + np.flatnonzero(sums.counts[pinned:] == 0)
        # With strides, the centers' own error swings; that of their partition falls steadily.
        measure = objective if stride == 1 else error
        converged = previous - measure <= tol * measure and not len(empty)
        done = converged or iteration >= max_iter
        centers = means if done or stride == 1 else centers + stride * steps
        if len(empty):
            worst = np.argsort(-weights * distance, kind="stable")[: len(empty)]
            centers[empty[: len(worst)]] = points[:, worst].T
        if done:
            return Clusters(centers, index, sums, error, iteration, converged)
        previous = measure
