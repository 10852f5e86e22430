"""Histograms of any dtype and channel count, where `color_index` does not reach."""

from collections.abc import Sequence

import numpy as np

from .arrays import Array, Floats, as_points, read_only
from .bits import bit_length
from .blocks import map_blocks, split
from .color_index import ColorIndex, can_index
from .histogram import Histogram
from .jit import kernel
from .progress import report

_STAGE = "Counting colors"
_CODE_BITS = 48
_MOST_AXES = 8
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def count_all(rows: Array, valid: Array | None) -> Histogram:
    """The exact histogram of the valid rows."""

    def work(block: slice) -> tuple[Array, Floats]:
        chosen = rows[block] if valid is None else rows[block][valid[block]]
        return _unique(chosen, np.ones(len(chosen)))

    colors, counts = zip(*map_blocks(work, split(len(rows), 1 << 16), _STAGE), strict=True)
    return _histogram(np.concatenate(colors), np.concatenate(counts))


def count_sample(rows: Array, valid: Array | None, size: int) -> Histogram:
    """The histogram of a sample, weighted up to all valid rows."""
    chosen = sample(rows, valid, size)
    total = len(rows) if valid is None else np.count_nonzero(valid)
    return _histogram(chosen, np.full(len(chosen), total / max(len(chosen), 1)))


def sample(rows: Array, valid: Array | None, size: int) -> Array:
    """Up to `size` valid rows: one from each of as many equal stretches, the same every time."""
    total = len(rows) if valid is None else int(np.count_nonzero(valid))
    if total <= size:
        return rows if valid is None else rows[valid]
    positions = sample_positions(total, size)
    if valid is not None:
        _skip_invalid(positions, read_only(valid))
    return rows[positions] if not rows.flags.c_contiguous else rows.take(positions, axis=0)


def sample_positions(total: int, size: int) -> Array:
    """Which of `total` valid rows a sample takes."""
    if total <= size:
        return np.arange(total)
    return np.minimum(_strata(size, total).astype(np.int64), total - 1)


def weighted_positions(counts: Array, most: int) -> Array:
    """Up to `most` rows, evenly spaced among the pixels that the rows stand for."""
    running = counts.cumsum(dtype=np.float64)
    size = min(max(round(running[-1]), 1), most)
    positions: Array = np.searchsorted(running[:-1], (np.arange(size) + 0.5) * (running[-1] / size))
    return positions


def merge(histograms: Sequence[Histogram], most: int | None = None) -> Histogram:
    """Add histograms. Unless the colors can be indexed, more than `most` are thinned to that."""
    colors = np.concatenate([histogram.colors for histogram in histograms])
    counts = np.concatenate([histogram.counts for histogram in histograms], dtype=np.float64)
    if can_index(colors.dtype, colors.shape[1]):
        index = ColorIndex(colors, colors.shape[1])
        union = index.histogram
        ranks = index.paint(np.arange(len(union), dtype=np.uint32))
        return Histogram(union.colors, np.bincount(ranks, counts), union.forks, union.axes)
    colors, counts = _unique(colors, counts)
    if most is not None and len(colors) > most:
        running = counts.cumsum()
        picks = np.searchsorted(running[:-1], _strata(most, running[-1]))
        colors, counts = colors[picks], np.full(most, running[-1] / most)
    return _histogram(colors, counts)


def _strata(count: int, length: float) -> Floats:
    # The jitter keeps a pattern in the image from beating with the step.
    return (np.arange(count) + np.random.default_rng(0).random(count)) * (length / count)


def _unique(rows: Array, weights: Floats) -> tuple[Array, Floats]:
    points = as_points(rows)
    points += 0.0  # Turns -0.0 into 0.0, which has other bits.
    table = np.zeros(2 << len(rows).bit_length(), np.uint32)
    firsts, sums = np.empty(len(rows), np.int64), np.zeros(len(rows))
    found, words = 0, points.view(np.uint64)
    for block in split(len(rows), 1 << 20):
        report(_STAGE, block.start / max(len(rows), 1))
        found = _hash_rows(words, weights, block.start, block.stop, found, table, firsts, sums)
    return rows.take(firsts[:found], axis=0), sums[:found].copy()


def _histogram(rows: Array, weights: Floats) -> Histogram:
    """Order distinct colors on a grid that follows the bulk of the data, not its extremes."""
    colors, counts = _unique(rows, weights)
    if len(colors) == 0:
        return Histogram(colors, counts, np.empty(0, np.uint8), 1)
    report(_STAGE, 1)
    points = as_points(colors)
    probe = np.sort(points[:, :: len(colors) // 2048 + 1], axis=1)
    trim = -(-probe.shape[1] // 200) if probe.shape[1] > 8 else 0
    low, high = probe[:, trim], probe[:, -1 - trim]
    axes = np.sort(np.argsort(low - high, kind="stable")[:_MOST_AXES])
    span = float((high - low).max()) or 1.0
    bits = _CODE_BITS // max(len(axes), 2)
    cells = (points[axes] - (low[axes, None] - span)) * (2**bits / (4 * span))
    codes = np.empty(len(colors), np.uint64)
    _interleave(cells, bits, _spread_table(len(axes)), codes)
    report(_STAGE, 1)
    order = np.argsort(codes)
    report(_STAGE, 1)
    codes = codes[order]
    # This makes the sort stable, at a fifth of what a stable one costs.
    same = codes[1:] == codes[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    order[tied] = order[tied][np.lexsort((order[tied], codes[tied]))]
    forks = np.empty(len(colors), np.uint8)
    _find_forks(codes, forks)
    return Histogram(colors.take(order, axis=0), counts[order], forks, len(axes))


def _spread_table(axes: int) -> Array:
    places = np.arange(8, dtype=np.uint64)
    bits = np.arange(256, dtype=np.uint64)[:, None] >> places & np.uint64(1)
    table: Array = (bits << places * np.uint64(axes)).sum(axis=1, dtype=np.uint64)
    return table


@kernel
def _skip_invalid(positions: Array, valid: Array) -> None:
    """Turn rising positions among the valid rows into positions among all rows."""
    row, seen = -1, -1
    for i in range(len(positions)):
        while seen < positions[i]:
            row += 1
            seen += valid[np.uint64(row)]
        positions[i] = row


@kernel
def _hash_rows(
    words: Array,
    weights: Floats,
    start: int,
    stop: int,
    found: int,
    table: Array,
    firsts: Array,
    sums: Floats,
) -> int:
    last = np.uint64(len(table) - 1)
    for row in range(start, stop):
        slot = np.uint64(0)
        for axis in range(len(words)):
            slot = (slot ^ words[axis, row] ^ words[axis, row] >> np.uint64(32)) * _HASH_FACTOR
            slot ^= slot >> np.uint64(32)
        while True:
            slot &= last
            if table[slot] == 0:
                firsts[found] = row
                found += 1
                table[slot] = found
                break
            first, same = firsts[table[slot] - 1], True
            for axis in range(len(words)):
                same &= words[axis, first] == words[axis, row]
            if same:
                break
            slot += np.uint64(1)
        sums[table[slot] - 1] += weights[row]
    return found


@kernel
def _interleave(cells: Floats, bits: int, spread: Array, codes: Array) -> None:
    axes = len(cells)
    for row in range(len(codes)):
        code, inside = np.uint64(0), True
        for axis in range(axes):
            inside &= 0 <= cells[axis, row] < 1 << bits
            cell = np.uint64(cells[axis, row] if inside else 0.0)
            for shift in range(0, bits, 8):
                byte = cell >> np.uint64(shift) & np.uint64(255)
                code |= spread[byte] << np.uint64(shift * axes + axes - 1 - axis)
        # A color off the grid goes to the end, where `_find_forks` gives it a branch of its own.
        codes[row] = code if inside else np.uint64((1 << _CODE_BITS) + row)


@kernel
def _find_forks(codes: Array, forks: Array) -> None:
    forks[0] = _CODE_BITS + 1
    for row in range(1, len(codes)):
        height = bit_length(codes[row] ^ codes[row - 1])
        # Off the grid, colors stay apart in all but the coarsest bins.
        stray = codes[row] >> np.uint64(_CODE_BITS)
        forks[row] = _CODE_BITS if stray else max(height, 1)
