"""The nearest center of every point, exactly. Ties go to the first center.

Points that follow each other are alike, whether they are a histogram's rows or an image's pixels.
So each run of them first drops the centers that cannot win anywhere in its bounding box, and then
tries the rest in loops that vectorize.
"""

import numpy as np

from .arrays import Array, Floats
from .jit import kernel, summing_kernel

_TILE = 64
_GROUP = 16 * _TILE
# With this few centers, trying them all costs less than choosing among them.
_FEW = 8


def nearest(points: Floats, centers: Floats) -> tuple[Array, Floats]:
    """Return each point's nearest center (int64) and its squared distance to it."""
    count, axes = points.shape[1], points.shape[0]
    index, distance = np.empty(count, np.int64), np.empty(count)
    # Three levels of candidates: all, those of a group, and those of a tile.
    coordinates = np.empty((3, axes, len(centers)))
    coordinates[0] = centers.T
    numbers = np.empty((3, len(centers)), np.int64)
    numbers[0] = np.arange(len(centers))
    scratch = np.empty((2, max(len(centers), _GROUP)))
    box = np.empty((2, axes))
    _search(np.ascontiguousarray(points), coordinates, numbers, box, scratch, index, distance)
    return index, distance


@kernel
def _search(
    points: Floats,
    coordinates: Floats,
    numbers: Array,
    box: Floats,
    scratch: Floats,
    index: Array,
    distance: Floats,
) -> None:
    total, centers = points.shape[1], numbers.shape[1]
    tile = _GROUP if centers <= _FEW else _TILE
    for group in range(0, total, _GROUP):
        end = min(group + _GROUP, total)
        level, count = int(np.int64(0)), centers  # A literal 0 would compile callees twice.
        if count > 4 * _FEW:
            _bound(points, group, end, box)
            count = _keep_possible(box, coordinates, numbers, level, count, scratch)
            level += 1
        for start in range(group, end, tile):
            stop = min(start + tile, end)
            tile_level, tile_count = level, count
            if count > _FEW:
                _bound(points, start, stop, box)
                tile_count = _keep_possible(box, coordinates, numbers, level, count, scratch)
                tile_level += 1
            _try_all(
                points,
                start,
                coordinates[tile_level],
                numbers[tile_level, :tile_count],
                scratch[0],
                index[start:stop],
                distance[start:stop],
            )


@summing_kernel
def _bound(points: Floats, start: int, stop: int, box: Floats) -> None:
    for axis in range(len(points)):
        low = high = points[axis, start]
        for i in range(np.uint64(start), np.uint64(stop)):
            value = points[axis, i]
            low = value if value < low else low
            high = value if value > high else high
        box[0, axis], box[1, axis] = low, high


@kernel
def _keep_possible(
    box: Floats, coordinates: Floats, numbers: Array, level: int, count: int, scratch: Floats
) -> int:
    """Copy to the next level the candidates that beat the most central one somewhere in the box."""
    axes, here = box.shape[1], np.uint64(level)
    for k in range(count):
        scratch[0, k] = scratch[1, k] = 0.0
    for axis in range(axes):
        middle = 0.5 * (box[0, axis] + box[1, axis])
        for k in range(count):
            scratch[0, k] += (coordinates[here, axis, k] - middle) ** 2
    central, least = 0, scratch[0, 0]
    for k in range(count):
        if scratch[0, k] < least:
            central, least = k, scratch[0, k]
    for axis in range(axes):
        low, high, rival = box[0, axis], box[1, axis], coordinates[here, axis, central]
        for k in range(count):
            value = coordinates[here, axis, k]
            corner = high if value > rival else low
            # The factor keeps a candidate that only rounding would drop.
            scratch[1, k] += (value - corner) ** 2 - (1 + 1e-12) * (rival - corner) ** 2
    kept, following = np.uint64(0), here + np.uint64(1)
    for k in range(count):
        numbers[following, kept] = k
        kept += np.uint64(scratch[1, k] <= 0.0)
    for slot in range(kept):
        source = np.uint64(numbers[following, slot])
        numbers[following, slot] = numbers[here, source]
        for axis in range(axes):
            coordinates[following, axis, slot] = coordinates[here, axis, source]
    return int(np.int64(kept))


@kernel
def _try_all(
    points: Floats,
    start: int,
    centers: Floats,
    numbers: Array,
    sums: Floats,
    index: Array,
    distance: Floats,
) -> None:
    # While it runs, `index` counts how many candidates ago the winner came. An entry that could
    # stay as it is would compile to a masked store, which is slow on AMD processors.
    size, first, last = len(index), np.uint64(start), len(numbers) - 1
    for i in range(size):
        distance[i], index[i] = np.inf, -1
    if len(points) == 3:
        for k in range(0, len(numbers), 2):
            other = min(k + 1, last)
            x1, y1, z1 = centers[0, k], centers[1, k], centers[2, k]
            x2, y2, z2 = centers[0, other], centers[1, other], centers[2, other]
            for i in range(size):
                at = first + np.uint64(i)
                x, y, z = points[0, at], points[1, at], points[2, at]
                one = (x - x1) ** 2 + (y - y1) ** 2 + (z - z1) ** 2
                two = (x - x2) ** 2 + (y - y2) ** 2 + (z - z2) ** 2
                least, before = one if one < two else two, distance[i]
                index[i] = (0 if two < one else 1) if least < before else index[i] + 2
                distance[i] = least if least < before else before
        last |= 1
    else:
        for k in range(len(numbers)):
            for i in range(size):
                sums[i] = 0.0
            for axis in range(0, len(points), 2):
                other = min(axis + 1, len(points) - 1)
                x1, y1, used = centers[axis, k], centers[other, k], float(other - axis)
                for i in range(size):
                    x, y = points[axis, first + np.uint64(i)], points[other, first + np.uint64(i)]
                    sums[i] += (x - x1) ** 2 + (used * (y - y1)) ** 2
            for i in range(size):
                least, before = sums[i], distance[i]
                index[i] = 0 if least < before else index[i] + 1
                distance[i] = least if least < before else before
    for i in range(size):
        index[i] = numbers[np.uint64(last - index[i])]
