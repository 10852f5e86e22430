"""Putting like points next to each other, so that a search can rule out more centers at once."""

import numpy as np

from .arrays import Array, Floats
from .jit import kernel

_BITS = 5
# Each of a cell's coordinates, with two zeros between its bits.
_SPREAD = np.array([int("00".join(f"{cell:b}"), 2) for cell in range(1 << _BITS)], np.uint16)


def grouped(points: Floats) -> tuple[Floats, Array]:
    """Sort (3, N) points by their cell in a Morton grid. Also return where each of them went."""
    probe = np.sort(points[:, :: points.shape[1] // 128 + 1], axis=1)
    trim = probe.shape[1] // 64
    lows = probe[:, trim].copy()
    density = (1 << _BITS) / (float((probe[:, -1 - trim] - lows).max()) or 1.0)
    ordered, places = np.empty_like(points), np.empty(points.shape[1], np.int64)
    _sort(points, lows, density, _SPREAD, np.zeros(1 << 3 * _BITS, np.uint32), ordered, places)
    return ordered, places


@kernel
def _sort(
    points: Floats,
    lows: Floats,
    density: float,
    spread: Array,
    starts: Array,
    ordered: Floats,
    places: Array,
) -> None:
    for i in range(len(places)):
        code = np.uint64(0)
        for axis in range(3):
            cell = min(max((points[axis, i] - lows[axis]) * density, 0.0), len(spread) - 1.0)
            code = code << np.uint64(1) | spread[np.uint64(np.int64(cell))]
        places[i] = code
    for i in range(len(places)):
        starts[np.uint64(places[i])] += 1
    total = np.uint32(0)
    for cell in range(len(starts)):
        count = starts[cell]
        starts[cell] = total
        total = np.uint32(total + count)
    for i in range(len(places)):
        code = np.uint64(places[i])
        place = starts[code]
        starts[code] = place + 1
        places[i] = place
        for axis in range(3):
            ordered[axis, place] = points[axis, i]
