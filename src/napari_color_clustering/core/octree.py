"""Octree preclustering, on the tree that a histogram's order already is."""

import numpy as np

from .histogram import Bins, Histogram


def prune_octree(histogram: Histogram, count: int) -> Bins:
    """Merge nodes from the bottom, the least populous first, until `count` leaves are left.

    Every level below the last one with enough nodes would be merged whole, so work starts there.
    """
    height = histogram.height_with(count) // histogram.axes * histogram.axes
    leaves = histogram.bins_at(height)
    excess = len(leaves.starts) - count
    if excess <= 0:
        return leaves
    opens = histogram.forks[leaves.starts] > height + histogram.axes
    opens[0] = True
    parents = opens.cumsum() - 1
    # Within a parent, small children join first: the last parent may be merged only in part.
    order = np.lexsort((leaves.weights, parents, np.bincount(parents, leaves.weights)[parents]))
    joins = np.append(False, np.diff(parents[order]) == 0)
    joins &= joins.cumsum() <= excess
    groups = np.flatnonzero(~joins)
    weights = np.add.reduceat(leaves.weights[order], groups)
    sums = np.add.reduceat((leaves.colors * leaves.weights)[:, order], groups, axis=1)
    return Bins(sums / weights, weights, leaves.starts[order][groups])
