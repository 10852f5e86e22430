"""Divisive preclustering: cut one box in two, along one axis, until there are enough."""

from enum import IntEnum

import numpy as np

from .arrays import Array, Floats
from .jit import kernel
from .progress import report

# Places along a box's side at which a cut is tried.
_SLOTS = 32
# With many channels, only this many of a box's most spread axes are tried.
_AXES_TRIED = 3
_POINT_CUTS_PER_CALL = 1 << 24


class Rule(IntEnum):
    MEDIAN_CUT = 0
    """The most populous box, on its longest axis, at the median."""
    WAN = 1
    """The box with the largest error, on its most spread axis, for the least error on that axis."""
    WU = 2
    """The box with the largest error, wherever that leaves the least total error."""
    GREEDY = 3
    """Wu's cut, of the box that gains most from it."""


def split_boxes(points: Floats, weights: Floats, count: int, rule: Rule, cell: float = 0) -> Floats:
    """Return the means of `count` boxes, or of fewer if there are fewer distinct points.

    With `cell`, the points stand for the cells of a grid of that pitch, and cuts follow the grid.
    """
    # A row per point, weight last, so that a cut moves each with one copy.
    rows = np.empty((2, len(weights), len(points) + 1))
    rows[0, :, :-1], rows[0, :, -1] = points.T, weights
    spans = np.zeros((count, 4), np.int64)  # Start, stop, the axis to cut, and which `rows`.
    spans[0, 1] = len(weights)
    plans = np.zeros((count, 3))  # The cut: origin, slots per unit, and the last slot on the left.
    priorities = np.zeros(count)
    means = np.empty((count, len(points)))
    scratch = np.empty((3, len(points))), np.empty((_SLOTS, len(points) + 1))
    made = 0
    while True:
        report("Splitting boxes", made / count)
        goal = min(count, made + max(_POINT_CUTS_PER_CALL * max(made, 1) // points.size, 1))
        made = _split(
            rows, spans, plans, priorities, means, *scratch, made, goal, int(rule), float(cell)
        )
        if made < goal or made == count:
            return means[:made]


@kernel
def _split(
    rows: Floats,
    spans: Array,
    plans: Floats,
    priorities: Floats,
    means: Floats,
    shape: Floats,
    slots: Floats,
    made: int,
    goal: int,
    rule: int,
    cell: float,
) -> int:
    while made < goal:
        box = _largest(priorities[:made])
        if made:
            if priorities[box] <= 0:
                break
            start, stop, axis, side = spans[box, 0], spans[box, 1], spans[box, 2], spans[box, 3]
            source, target = rows[side, start:stop], rows[1 - side, start:stop]
            middle = start + _partition(source, target, axis, plans[box])
            spans[box, 1], spans[made, 0], spans[made, 1] = middle, middle, stop
            spans[box, 3] = spans[made, 3] = 1 - side
        for half in (box, made):
            members = rows[spans[half, 3], spans[half, 0] : spans[half, 1]]
            planned = _plan(members, means[half], plans[half], shape, slots, rule, cell)
            priorities[half], spans[half, 2] = planned
        made += 1
    return made


@kernel
def _largest(values: Floats) -> int:
    position = 0
    for other in range(len(values)):
        if values[other] > values[position]:
            position = other
    return position


@kernel
def _slot(value: float, origin: float, density: float) -> np.uint64:
    return np.uint64(min(int((value - origin) * density), _SLOTS - 1))


@kernel
def _partition(source: Floats, target: Floats, axis: int, plan: Floats) -> int:
    left, right = 0, len(source) - 1
    origin, density, last = plan[0], plan[1], np.uint64(plan[2])
    for i in range(len(source)):
        goes_left = _slot(source[i, np.uint64(axis)], origin, density) <= last
        place = np.uint64(left if goes_left else right)
        left += int(goes_left)
        right -= 1 - int(goes_left)
        for column in range(source.shape[1]):
            target[place, column] = source[i, column]
    return left


@kernel
def _plan(
    rows: Floats, mean: Floats, plan: Floats, shape: Floats, slots: Floats, rule: int, cell: float
) -> tuple[float, int]:
    """Measure a box, and choose its cut. Return its priority, 0 if it has no cut, and the axis."""
    axes = np.uint64(len(mean))
    total = error = 0.0
    for axis in range(axes):
        low = high = first = rows[0, axis]
        total = linear = square = 0.0
        for i in range(len(rows)):
            value, weight = rows[i, axis], rows[i, axes]
            low, high = min(low, value), max(high, value)
            total += weight
            linear += weight * (value - first)
            square += weight * (value - first) ** 2
        mean[axis] = first + linear / total
        spread = max(square - linear * linear / total, 1e-300) if high > low else 0.0
        error += spread
        if cell:
            low, high = np.floor(low / cell) * cell, np.floor(high / cell) * cell
        shape[0, axis], shape[1, axis] = low, high - low
        shape[2, axis] = high - low if rule == Rule.MEDIAN_CUT else spread

    best, chosen = -np.inf, 0
    for _ in range(_AXES_TRIED if rule >= Rule.WU else 1):
        axis = _largest(shape[2])
        if shape[2, axis] <= 0:
            break
        shape[2, axis] = 0.0
        origin, density = shape[0, axis], 1 / cell if cell else _SLOTS / shape[1, axis]
        score, last = _best_cut(rows, mean, total, axis, origin, density, slots, rule)
        if score > best:
            best, chosen = score, axis
            plan[0], plan[1], plan[2] = origin, density, last
    priority = total if rule == Rule.MEDIAN_CUT else best if rule == Rule.GREEDY else error
    return max(priority, 1e-300) if best > -np.inf else 0.0, chosen


@kernel
def _best_cut(
    rows: Floats,
    mean: Floats,
    total: float,
    axis: int,
    origin: float,
    density: float,
    slots: Floats,
    rule: int,
) -> tuple[float, int]:
    axes, top = np.uint64(len(mean)), np.uint64(0)
    flat = slots.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0.0
    for i in range(len(rows)):
        slot, weight = _slot(rows[i, np.uint64(axis)], origin, density), rows[i, axes]
        top = max(top, slot)
        slots[slot, axes] += weight
        if axes == 3:  # Unrolled by hand: the loop below costs twice as much.
            slots[slot, 0] += weight * (rows[i, 0] - mean[0])
            slots[slot, 1] += weight * (rows[i, 1] - mean[1])
            slots[slot, 2] += weight * (rows[i, 2] - mean[2])
        else:
            for other in range(axes):
                slots[slot, other] += weight * (rows[i, other] - mean[other])
    best, last = -np.inf, 0
    for cut in range(np.int64(top)):
        if cut:  # Row 0 gathers everything left of the cut.
            if slots[cut, axes] == 0:
                continue
            for column in range(slots.shape[1]):
                slots[0, column] += slots[cut, column]
        left = slots[0, axes]
        if rule == Rule.MEDIAN_CUT:
            score = -abs(2 * left - total)
        else:
            # Measured from the box's mean, the two halves' sums are equal and opposite.
            pull = 0.0
            for other in range(axes):
                if rule != Rule.WAN or other == axis:
                    pull += slots[0, other] ** 2
            score = pull * total / (left * max(total - left, total * 1e-16))
        if score > best:
            best, last = score, cut
    return best, last
