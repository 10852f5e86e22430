"""Lloyd's algorithm on weighted points."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .blocks import BLOCK_ROWS, map_blocks, split
from .jit import kernel
from .nearest import nearest
from .progress import report
from .sort_means import neighbor_lists, search_from
from .tally import Tally, tally

STRIDE = 1.8
# Bounding boxes prune better than sort-means in a color's three axes, and hardly at all in many.
_SORT_MEANS_AXES = 4
_SORT_MEANS_CENTERS = 64
# Points times centers that are worth waking another thread for.
_PAIRS_PER_BLOCK = 3 << 18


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
    blocks = split(len(weights), min(max(_PAIRS_PER_BLOCK // len(centers), 1024), BLOCK_ROWS))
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
        centers, means = centers.copy(), np.empty(centers.shape)
        objective, error, vacant = _update(
            sums.counts, sums.offsets, sums.squared, pinned, stride, centers, means
        )
        # With strides, the centers' own error swings; that of their partition falls steadily.
        measure = objective if stride == 1 else error
        converged = previous - measure <= tol * measure and not vacant
        if vacant:
            empty = pinned + np.flatnonzero(sums.counts[pinned:] == 0)
            worst = np.argsort(-weights * distance, kind="stable")[: len(empty)]
            centers[empty[: len(worst)]] = means[empty[: len(worst)]] = points[:, worst].T
            # With no error left to take, moving them again is no use.
            converged = objective == 0
        if converged or iteration >= max_iter:
            return Clusters(means, index, sums, error, iteration, converged)
        previous = measure


@kernel
def _update(
    counts: Floats,
    offsets: Floats,
    squared: Floats,
    pinned: int,
    stride: float,
    centers: Floats,
    means: Floats,
) -> tuple[float, float, int]:
    """Move the centers. Return the error before, that about the means, and the empty classes."""
    objective = gain = 0.0
    vacant = 0
    for k in range(len(centers)):
        objective += squared[k]
        vacant += k >= pinned and counts[k] == 0
        for axis in range(centers.shape[1]):
            step = offsets[k, axis] / counts[k] if k >= pinned and counts[k] > 0 else 0.0
            gain += counts[k] * step * step
            means[k, axis] = centers[k, axis] + step
            centers[k, axis] += stride * step
    return objective, max(objective - gain, 0.0), vacant
