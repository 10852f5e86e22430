"""What sets one fuzzy method apart from another: its distance and its center update."""

import numpy as np

from .arrays import Array, Floats
from .blocks import split
from .jit import kernel

# A tile's gaps, and what is made of them, stay in a core's own cache.
_TILE_GAPS = 1 << 15
_SHORTEST_TILE = 64
# Squares of absurd values overflow, and infinity over infinity is not a membership.
FARTHEST = 1e300


class Geometry:
    """Squared Euclidean distances and weighted means, as in fuzzy c-means.

    Points are (D, N) and centers (K, D). A gap is what the objective weighs by the memberships.
    """

    monotone = True
    """Whether every update lowers the objective, which can then say when to stop."""

    def features(self, points: Floats) -> Floats:
        """(F, N): what `gaps` needs of each point."""
        return np.ascontiguousarray(points)

    def prototypes(self, centers: Floats) -> Floats:
        """(K, P): what `gaps` needs of each center."""
        return np.ascontiguousarray(centers)

    def gaps(self, features: Floats, tile: slice, prototypes: Floats) -> Floats:
        """(K, n): from each center to each point of a tile."""
        gaps = np.empty((len(prototypes), tile.stop - tile.start))
        self.fill_gaps(features, tile.start, prototypes, gaps)
        return gaps

    def fill_gaps(self, features: Floats, start: int, prototypes: Floats, gaps: Floats) -> None:
        _squared_distances(features, start, prototypes, gaps)

    def terms(self, features: Floats) -> Floats:
        """(T, N): what `update` needs the weighted sums of."""
        return np.vstack([np.ones(features.shape[1]), features])

    def reweigh(self, pulls: Floats, gaps: Floats, prototypes: Floats) -> None:
        """Turn the (K, n) memberships to the power m into the weights of the update, in place."""

    def update(self, sums: Floats, centers: Floats) -> Floats:
        """New centers from (K, T) sums. A center that nothing pulls on stays."""
        return np.divide(sums[:, 1:], sums[:, :1], out=centers.copy(), where=sums[:, :1] > 0)

    def closest(self, features: Floats, prototypes: Floats) -> tuple[Array, Floats]:
        """Each point's center (int64) and its gap to it. Ties go to the first center."""
        index, least = np.empty(features.shape[1], np.int64), np.empty(features.shape[1])
        for tile in tiles(len(index), len(prototypes)):
            find_least(self.gaps(features, tile, prototypes), index[tile], least[tile])
        return index, least


def tiles(points: int, centers: int) -> list[slice]:
    return split(points, max(_TILE_GAPS // centers, _SHORTEST_TILE))


@kernel
def find_least(gaps: Floats, index: Array, least: Floats) -> None:
    for i in range(len(index)):
        index[i], least[i] = 0, FARTHEST
    last = len(gaps) - 1
    for a in range(0, len(gaps), 4):  # Four rows a sweep save most of the loads and stores.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        row_a, row_b, row_c, row_d = gaps[a], gaps[b], gaps[c], gaps[d]
        for i in range(len(index)):
            left, right = min(row_a[i], row_b[i]), min(row_c[i], row_d[i])
            left_k, right_k = b if row_b[i] < row_a[i] else a, d if row_d[i] < row_c[i] else c
            gap, k = min(left, right), right_k if right < left else left_k
            # A maximum, where a plain select would become a slow masked store.
            index[i] = max(index[i], k if gap < least[i] else 0)
            least[i] = min(least[i], gap)


@kernel
def _squared_distances(points: Floats, start: int, centers: Floats, gaps: Floats) -> None:
    first, size = np.uint64(start), gaps.shape[1]
    for k in range(len(centers)):
        if len(points) == 3:
            x, y, z = centers[k, 0], centers[k, 1], centers[k, 2]
            for i in range(size):
                at = first + np.uint64(i)
                gaps[k, i] = (
                    (points[0, at] - x) ** 2 + (points[1, at] - y) ** 2 + (points[2, at] - z) ** 2
                )
            continue
        for i in range(size):
            gaps[k, i] = 0.0
        for axis in range(len(points)):
            center = centers[k, axis]
            for i in range(size):
                gaps[k, i] += (points[axis, first + np.uint64(i)] - center) ** 2
