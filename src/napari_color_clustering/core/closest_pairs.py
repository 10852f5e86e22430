"""Merging the two closest of some 3-D points into their weighted mean, over and over, exactly.

Each round merges all pairs up to some distance. With grid cells that wide, a point's partner lies
in the 27 cells around it. A tournament tree keeps the closest pair on top, and a point looks for a
new partner only when it gets there with one that is gone.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .jit import kernel
from .progress import report

# A round then merges about half of the points, with few in a cell.
_GROWTH = 1.4
_NONE = -1


class _Points(NamedTuple):
    """A merge adds a point, and leaves its two parts with no weight."""

    places: Floats
    weights: Floats
    partners: Array
    gaps: Floats
    """The squared distance to the partner, or infinity if there is none within reach."""
    links: Array
    """The next point in the same slot of the grid."""


def merge_closest(points: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Reduce (3, N) points of positive weight to at most `count`, and return them and theirs."""
    reach = float(np.ptp(points, axis=1).max()) / 128 or 1.0
    total = len(weights)
    while (size := len(weights)) > count:
        report("Merging colors", (total - size) / (total - count))
        room = 1 << (2 * size - count).bit_length()
        partners, links = np.full((2, room), _NONE)
        work = _Points(np.zeros((room, 3)), np.zeros(room), partners, np.full(room, np.inf), links)
        work.places[:size], work.weights[:size] = points.T, weights
        tree = np.concatenate([np.full(room, room - 1), np.arange(room)])
        _merge_within(work, size, count, reach, np.full(4 * room, _NONE), tree)
        left = work.weights > 0
        points, weights = work.places[left].T.copy(), work.weights[left]
        reach *= _GROWTH
    return points, weights


@kernel
def _merge_within(
    points: _Points, size: int, count: int, reach: float, grid: Array, tree: Array
) -> None:
    places, weights, partners, gaps, links = points
    # A point needs to see only those before it: every pair is then seen by one of its two.
    entered = 0
    while True:
        if entered < size:
            point = entered
            entered += 1
        else:
            point = tree[1]
            if gaps[point] == np.inf:
                return
            other = partners[point]
            if weights[other] > 0:
                total = weights[point] + weights[other]
                for axis in range(3):
                    shift = places[other, axis] - places[point, axis]
                    places[size, axis] = places[point, axis] + shift * (weights[other] / total)
                weights[size], weights[point], weights[other] = total, 0.0, 0.0
                gaps[point] = gaps[other] = np.inf
                _replay(tree, gaps, point)
                _replay(tree, gaps, other)
                size += 1
                count += 2  # The two parts still take up places.
                if size == count:
                    return
                continue
        x, y, z = places[point, 0], places[point, 1], places[point, 2]
        cell = int(np.floor(x / reach)) * 7919 + int(np.floor(y / reach)) * 89
        cell += int(np.floor(z / reach))
        if partners[point] == _NONE:
            links[point] = grid[cell & len(grid) - 1]
            grid[cell & len(grid) - 1] = point
        least, partner = reach * reach, point
        for row in range(9):
            middle = cell + (row // 3 - 1) * 7919 + (row % 3 - 1) * 89
            for slot in range(middle - 1, middle + 2):
                other = grid[np.uint64(slot & len(grid) - 1)]
                while other != _NONE:
                    at = np.uint64(other)
                    gap = (places[at, 0] - x) ** 2 + (places[at, 1] - y) ** 2
                    gap += (places[at, 2] - z) ** 2
                    if gap < least and weights[at] > 0 and other != point:
                        least, partner = gap, other
                    other = links[at]
        partners[point] = partner
        gaps[point] = np.inf if partner == point else least
        _replay(tree, gaps, point)


@kernel
def _replay(tree: Array, gaps: Floats, point: int) -> None:
    """Play again the matches from a point's leaf to the top."""
    node, winner, least = point + len(gaps), point, gaps[point]
    while node > 1:
        rival = tree[np.uint64(node ^ 1)]
        gap = gaps[np.uint64(rival)]
        winner = rival if gap < least else winner
        least = min(gap, least)
        node >>= 1
        tree[np.uint64(node)] = winner
