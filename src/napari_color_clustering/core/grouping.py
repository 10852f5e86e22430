"""Putting like points next to each other, so that a search can rule out more centers at once."""

import numpy as np

from .arrays import Array, Floats
from .bits import every_third_bit
from .jit import kernel

_BITS = 5


def grouped(points: Floats) -> tuple[Floats, Array]:
    """Sort (3, N) points by their cell in a Morton grid. Also return where each of them went."""
    probe = np.sort(points[:, :: points.shape[1] // 128 + 1], axis=1)
    trim = probe.shape[1] // 64
    lows = probe[:, trim].copy()
    density = (1 << _BITS) / (float((probe[:, -1 - trim] - lows).max()) or 1.0)
    ordered, places = np.empty_like(points), np.empty(points.shape[1], np.int64)
    codes = np.zeros(len(places), np.uint32)
    _sort(points, lows, density, codes, np.zeros(1 << 3 * _BITS, np.uint32), ordered, places)
    return ordered, places


@kernel
def _sort(
    points: Floats,
    lows: Floats,
    density: float,
    codes: Array,
    starts: Array,
    ordered: Floats,
    places: Array,
) -> None:
    top = (1 << _BITS) - 1.0
    for axis in range(3):
        low = lows[axis]
        for i in range(len(places)):
            step = np.int32(min(max((points[axis, i] - low) * density, 0.0), top))
            codes[i] = codes[i] << 1 | every_third_bit(step)
    for i in range(len(places)):
        starts[codes[i]] += 1
    total = np.uint32(0)
    for cell in range(len(starts)):
        count = starts[cell]
        starts[cell] = total
        total = np.uint32(total + count)
    for i in range(len(places)):
        code = codes[i]
        place = starts[code]
        starts[code] = place + 1
        places[i] = place
        for axis in range(3):
            ordered[axis, place] = points[axis, i]
