"""The pruned search of Celebi's weighted sort-means."""

import numpy as np

from .arrays import Array, Floats
from .jit import kernel

# Sorting all K² distances would cost more than the search, which rarely gets this far.
_LISTED = 48


def neighbor_lists(centers: Floats, length: int = _LISTED) -> tuple[Array, Floats]:
    """For each center, the closest others and their squared distances, closest first."""
    shape = len(centers), min(length, len(centers) - 1)
    neighbors, gaps = np.zeros(shape, np.int64), np.full(shape, np.inf)
    _list_neighbors(np.ascontiguousarray(centers), neighbors, gaps)
    return neighbors, gaps


def search_from(
    previous: Array, points: Floats, centers: Floats, lists: tuple[Array, Floats]
) -> tuple[Array, Floats]:
    """Give what `nearest.nearest` gives, starting from each point's previous center."""
    index, distance = previous.copy(), np.empty(len(previous))
    _search(points.T.copy(), np.ascontiguousarray(centers), *lists, index, distance)
    return index, distance


@kernel
def _gap(rows: Floats, row: int, others: Floats, other: int) -> float:
    total = 0.0
    for axis in range(rows.shape[1]):
        total += (rows[np.uint64(row), axis] - others[np.uint64(other), axis]) ** 2
    return total


@kernel
def _list_neighbors(centers: Floats, neighbors: Array, gaps: Floats) -> None:
    for k in range(len(centers)):
        for other in range(len(centers)):
            gap, slot = _gap(centers, k, centers, other), gaps.shape[1] - 1
            if other != k and gap < gaps[k, slot]:
                while slot and gaps[k, slot - 1] > gap:
                    gaps[k, slot], neighbors[k, slot] = gaps[k, slot - 1], neighbors[k, slot - 1]
                    slot -= 1
                gaps[k, slot], neighbors[k, slot] = gap, other


@kernel
def _search(
    rows: Floats, centers: Floats, neighbors: Array, gaps: Floats, index: Array, distance: Floats
) -> None:
    listed = gaps.shape[1]
    for i in range(len(rows)):
        start = best = index[i]
        least = _gap(rows, i, centers, start)
        # A center twice as far from the start as the point is cannot be nearer to the point.
        reach = 4 * least
        # If the list ends too soon, the search goes on through all the centers.
        for step in range(listed + len(centers)):
            if step < listed and gaps[start, step] > reach:
                break
            other = neighbors[start, step] if step < listed else step - listed
            gap = _gap(rows, i, centers, other)
            if gap < least or (gap == least and other < best):
                best, least = other, gap
        index[i], distance[i] = best, least
