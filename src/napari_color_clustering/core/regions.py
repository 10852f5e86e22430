"""Connected regions of one class. Pixels that touch at a corner are connected.

Regions are the trees of a forest with one entry per pixel: the position of an earlier pixel of the
region or, at its first pixel, minus its size. A margin of label 0 spares every bounds check.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .arrays import Array
from .blocks import split
from .jit import kernel
from .progress import report

# Pixels between two chances to cancel.
_STRETCH = 1 << 18


def absorb_specks(labels: Array, min_size: int, neighbor_axes: int) -> Array:
    """New labels in which no region is below `min_size` pixels, unless it touches no other.

    A speck takes the class with which it shares the most border. Label 0 takes no part.
    """
    cleaned = np.array(labels, order="C")
    if min_size <= 1 or not cleaned.size:
        return cleaned
    votes = np.zeros(int(cleaned.max()) + 1, np.int64)
    voters = np.empty(len(votes) + 1, np.int64)
    for grid in _grids(cleaned, neighbor_axes, "Absorbing specks"):
        least = min(min_size, len(grid.flat))
        members = np.empty(least, grid.forest.dtype)
        # Smaller specks go first. Each round at least doubles those that it touches.
        limits = [min(2 << power, least) for power in range((least - 1).bit_length())]
        for turn, limit in enumerate(limits):
            for start, stop in grid.stretches((turn + 1) / (len(limits) + 1), len(limits) + 1):
                scratch = members, votes, voters
                _absorb(grid.flat, grid.forest, grid.steps, start, stop, limit, least, *scratch)
        grid.planes[...] = grid.without_margin(grid.flat)
    return cleaned


def connected_objects(labels: Array, neighbor_axes: int) -> tuple[Array, Array]:
    """Number the regions from 1, in the order of their first pixels, and give each one's class.

    The numbers have the smallest unsigned dtype that holds them, and label 0 stays 0.
    """
    labels = np.ascontiguousarray(labels)
    numbered, classes, count = [], [np.empty(0, labels.dtype)], 0
    for grid in _grids(labels, neighbor_axes, "Finding objects"):
        classes.append(grid.flat[grid.forest < 0])
        for start, stop in grid.stretches(0.5, 2):
            count = _number(grid.flat, grid.forest, start, stop, count)
        numbered.append(grid.without_margin(grid.forest).astype(np.min_scalar_type(count)))
    objects = numbered[0] if len(numbered) == 1 else np.concatenate(numbered)
    return objects.reshape(labels.shape), np.concatenate(classes)


class _Grid:
    """Some independent planes or volumes, with a margin, and the forest of their regions."""

    def __init__(self, planes: Array, index: type, stage: str, done: float, share: float) -> None:
        self.planes = planes
        self._progress = stage, done, share
        padded = np.pad(planes, [(0, 0)] + [(1, 1)] * (planes.ndim - 1))
        self._shape = padded.shape
        self.flat = padded.reshape(-1)
        moves = np.array(list(itertools.product((-1, 0, 1), repeat=planes.ndim - 1)))
        steps = moves @ (np.array(padded.strides[1:]) // padded.itemsize)
        self.steps = steps[steps != 0]
        earlier_rows = steps[(steps < 0) & (moves[:, -1] == 0)]
        self.forest: Array = np.zeros(len(self.flat), index)
        for start, stop in self.stretches(0.0, math.inf):
            _connect(self.flat, self.forest, earlier_rows, start, stop)

    def stretches(self, begun: float, passes: float) -> Iterator[tuple[int, int]]:
        """One of several `passes` over the pixels, which starts at the share `begun` of them."""
        stage, done, share = self._progress
        for block in split(len(self.flat), _STRETCH):
            report(stage, done + share * (begun + block.start / len(self.flat) / passes))
            yield block.start, block.stop

    def without_margin(self, values: Array) -> Array:
        return values.reshape(self._shape)[:, *[slice(1, -1)] * (len(self._shape) - 1)]


def _grids(labels: Array, neighbor_axes: int, stage: str) -> Iterator[_Grid]:
    """A few planes at a time, as views of C-contiguous labels, so that a stack costs little."""
    if not 1 <= neighbor_axes <= min(labels.ndim, 3):
        raise ValueError(
            f"neighbor_axes must be from 1 to {min(labels.ndim, 3)} for labels of shape "
            f"{labels.shape}, not {neighbor_axes}."
        )
    sides = [side for side in labels.shape[-neighbor_axes:] if side != 1] or [1]
    planes = labels.reshape(math.prod(labels.shape[:-neighbor_axes]), *sides)
    size = math.prod(side + 2 for side in sides)
    index = np.int32 if max(size, labels.size) < 1 << 31 else np.int64
    groups = split(len(planes), max(_STRETCH // size, 1))
    for position, group in enumerate(groups):
        yield _Grid(planes[group], index, stage, position / len(groups), 1 / len(groups))


@kernel
def _root(forest: Array, pixel: int) -> int:
    while True:
        parent = forest[np.uint64(pixel)]
        if parent < 0:
            return pixel
        grandparent = forest[np.uint64(parent)]
        if grandparent < 0:
            return parent  # type: ignore[no-any-return]
        forest[np.uint64(pixel)] = grandparent
        pixel = grandparent


@kernel
def _join(forest: Array, root: int, pixel: int) -> int:
    """Join a pixel's region to that of `root`, and return the root of both."""
    other = _root(forest, pixel)
    first, last = min(root, other), max(root, other)
    if first != last:
        forest[np.uint64(first)] += forest[np.uint64(last)]
        forest[np.uint64(last)] = first
    return first


@kernel
def _connect(labels: Array, forest: Array, earlier_rows: Array, start: int, stop: int) -> None:
    """Add each run of one label, and join it to the runs that it touches in earlier rows."""
    first = start
    while first < stop:
        label, end = labels[np.uint64(first)], first + 1
        while end < stop and labels[np.uint64(end)] == label:
            forest[np.uint64(end)] = first
            end += 1
        if label:
            forest[np.uint64(first)] = first - end
            root = first
            if labels[np.uint64(first - 1)] == label:
                root = _join(forest, root, first - 1)
            for step in earlier_rows:
                touching = False
                for other in range(first + step - 1, end + step + 1):
                    same = labels[np.uint64(other)] == label
                    if same and not touching:
                        root = _join(forest, root, other)
                    touching = same
        first = end


@kernel
def _number(labels: Array, forest: Array, start: int, stop: int, count: int) -> int:
    for pixel in range(np.uint64(start), np.uint64(stop)):
        parent = forest[pixel]
        if parent < 0:
            count += 1
            forest[pixel] = count
        else:
            forest[pixel] = forest[np.uint64(parent)] if labels[pixel] else 0
    return count


@kernel
def _absorb(
    labels: Array,
    forest: Array,
    steps: Array,
    start: int,
    stop: int,
    limit: int,
    min_size: int,
    members: Array,
    votes: Array,
    voters: Array,
) -> None:
    """Absorb the regions below `limit` pixels whose first pixel lies from `start` to `stop`."""
    for first in range(start, stop):
        if not -limit < forest[np.uint64(first)] < 0:
            continue
        # The speck is blanked as it is walked, so that it is neither walked twice nor votes.
        own = labels[np.uint64(first)]
        labels[np.uint64(first)] = 0
        members[0] = first
        size, walked, classes = 1, 0, 0
        while walked < size:
            pixel = members[np.uint64(walked)]
            walked += 1
            for step in steps:
                other = np.uint64(pixel + step)
                label = labels[other]
                if label == own:
                    labels[other] = 0
                    members[np.uint64(size)] = other
                    size += 1
                else:
                    voters[np.uint64(classes)] = label
                    classes += votes[label] == 0
                    votes[label] += 1
        winner, most = own, 0
        for voter in range(classes):
            label = voters[voter]
            count = votes[np.uint64(label)] if label else 0
            winner = label if count > most else winner
            most = max(most, count)
            votes[np.uint64(label)] = 0
        root = first
        if most == 0:  # It touches no class and never will, so later rounds pass it by.
            forest[np.uint64(first)] = -min_size
        else:
            for member in range(size):
                for step in steps:
                    if labels[np.uint64(members[member] + step)] == winner:
                        root = _join(forest, root, members[member] + step)
        for member in range(size):
            labels[np.uint64(members[member])] = winner
