"""The membership rule of all three fuzzy methods.

A point's memberships are proportional to gap^(-1 / (m - 1)). If a gap is 0 or less, the point
belongs to the center with the least alone. Gaps are divided into the least, so nothing overflows.
"""

import numpy as np

from .arrays import Array, Floats
from .geometry import FARTHEST, Geometry, find_least, tiles
from .jit import kernel
from .powers import power

_JUST_BELOW = np.float32(1 - 2.0**-23)


def memberships(
    geometry: Geometry, features: Floats, prototypes: Floats, m: float, labels: Array | None = None
) -> Array:
    """(K, N) float32. Rounding never takes the first maximum from `labels`, or the least gap."""
    found = np.empty((len(prototypes), features.shape[1]), np.float32)
    for tile in tiles(features.shape[1], len(prototypes)):
        gaps = geometry.gaps(features, tile, prototypes)
        shares = np.empty_like(gaps)
        index, _, scales = _weigh(gaps, m, shares, False)
        _round(shares, scales, index if labels is None else labels[tile], found, tile.start)
    return found


def pulls_and_costs(gaps: Floats, m: float) -> tuple[Floats, Floats]:
    """The (K, n) memberships to the power m, and what each point adds to the objective."""
    pulls = np.empty_like(gaps)
    _, least, scales = _weigh(gaps, m, pulls, True)
    costs = np.empty_like(least)
    _normalize(pulls, least, scales, m, costs)
    return pulls, costs


def _weigh(gaps: Floats, m: float, out: Floats, raised: bool) -> tuple[Array, Floats, Floats]:
    size = gaps.shape[1]
    index, rows = np.empty(size, np.int64), np.empty((3, size))
    find_least(gaps, index, rows[0])
    _shares(gaps, index, rows[0], 1 / (m - 1), raised, rows[1], rows[2], out)
    return index, rows[0], rows[2]


@kernel
def _shares(
    gaps: Floats,
    index: Array,
    least: Floats,
    exponent: float,
    raised: bool,
    ratios: Floats,
    scales: Floats,
    out: Floats,
) -> None:
    """Memberships over the point's highest, which is `scales`; if `raised`, to the power m."""
    size = len(index)
    for i in range(size):
        scales[i] = 0.0
    for k in range(len(gaps)):
        for i in range(size):
            ratio, alone = least[i] / min(gaps[k, i], FARTHEST), 1.0 if index[i] == k else 0.0
            ratios[i] = ratio if least[i] > 0 else alone
        power(ratios, exponent, out[k])
        for i in range(size):
            scales[i] += out[k, i]
            # m times the exponent is the exponent plus 1, so one power serves for both.
            out[k, i] *= ratios[i] if raised else 1.0
    for i in range(size):
        scales[i] = 1 / scales[i]


@kernel
def _normalize(pulls: Floats, least: Floats, scales: Floats, m: float, costs: Floats) -> None:
    power(scales, m, costs)
    for k in range(len(pulls)):
        for i in range(len(costs)):
            pulls[k, i] *= costs[i]
    for i in range(len(costs)):
        costs[i] *= max(least[i], 0.0) / scales[i]


@kernel
def _round(shares: Floats, scales: Floats, labels: Array, out: Array, start: int) -> None:
    for k in range(len(shares)):
        for i in range(len(scales)):
            top, share = np.float32(scales[i]), np.float32(shares[k, i] * scales[i])
            share = min(share, top * _JUST_BELOW if k < labels[i] else top)
            out[k, np.uint64(start) + np.uint64(i)] = top if k == labels[i] else share
