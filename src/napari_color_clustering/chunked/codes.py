"""Pixels of up to three bytes as numbers, to count and label through a table of all of them.

Such a table is too large to set up for one image, but pays when it serves many tiles.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, read_only
from ..core.blocks import split
from ..core.jit import kernel
from ..pixels import Pixels

_CODES = 1 << 24
# Codes are worked out this many at a time, and so stay in the cache.
_BLOCK = 1 << 17
# Only the pages of the table that a tile has counted in are searched afterward.
_PAGE_BITS = 5

_of_thread = threading.local()


class CodeCounts(NamedTuple):
    codes: Array
    """Rising."""
    counts: Array

    def colors(self, dtype: np.dtype, channels: int) -> Array:
        octets = self.codes.astype("<u4").view(np.uint8).reshape(-1, 4)
        green = octets[:, 0]
        whole = (octets[:, 1] + green, green, octets[:, 2] + green)
        return np.stack(whole[: dtype.itemsize * channels], axis=1).view(dtype)


def count_codes(tiles: Iterable[Pixels]) -> CodeCounts:
    """For fewer than 2³² pixels."""
    # The table is handed back only once it is blank again.
    table = vars(_of_thread).pop("table", None)
    table = np.zeros(_CODES, np.uint32) if table is None else table
    pages = np.zeros(_CODES >> _PAGE_BITS, bool)
    for pixels in tiles:
        for block, codes in _blocks(pixels):
            _count(codes if pixels.valid is None else codes[pixels.valid[block]], table, pages)
    used = np.flatnonzero(pages)
    found = np.empty((2, (len(used) << _PAGE_BITS) + 1), np.uint32)
    size = _collect(table, used, found[0], found[1])
    _of_thread.table = table
    return CodeCounts(found[0, :size].copy(), found[1, :size].astype(np.int64))


def add_counts(parts: Sequence[CodeCounts]) -> CodeCounts:
    def add(one: CodeCounts, other: CodeCounts) -> CodeCounts:
        most = min(len(one.codes) + len(other.codes), _CODES)
        codes, counts = np.empty(most, np.uint32), np.empty(most, np.int64)
        size = _merge(one.codes, one.counts, other.codes, other.counts, codes, counts)
        return CodeCounts(codes[:size], counts[:size])

    return reduce(add, parts)


def recall_labels(key: str, dtype: type, pixels: Pixels, label: Callable[[Pixels], Array]) -> Array:
    """The labels of a tile, for which `label` is asked only about colors that are new.

    It must give no pixel 0, and always the same labels for one `key`. So threads need no lock: they
    can only write the same value twice.
    """
    known = _known_labels(key, dtype)
    labels: Array = np.empty(len(pixels.rows), dtype)
    if sum(_look_up(codes, known, labels[block]) for block, codes in _blocks(pixels)):
        new = np.flatnonzero(labels == 0)
        fresh = Pixels(read_only(pixels.rows.take(new, axis=0)), None, pixels.layout)
        labels[new] = found = label(fresh)
        for block, codes in _blocks(fresh):
            known[codes] = found[block]
    return labels if pixels.valid is None else labels * pixels.valid


@lru_cache(4)
def _known_labels(key: str, dtype: type) -> Array:
    return np.zeros(_CODES, dtype)


def _blocks(pixels: Pixels) -> Iterator[tuple[slice, Array]]:
    octets, codes = read_only(pixels.rows.view(np.uint8)), np.empty(_BLOCK, np.uint32)
    width = pixels.layout.channels * pixels.rows.dtype.itemsize
    for block in split(len(octets), _BLOCK):
        own = codes[: block.stop - block.start]
        _encode(octets[block].reshape(-1), octets.shape[1], width, own)
        yield block, own


@kernel
def _encode(octets: Array, stride: int, width: int, codes: Array) -> None:
    if stride == 3:  # In this form it vectorizes.
        for i in range(len(codes)):
            codes[i] = _code(octets[3 * i], octets[3 * i + 1], octets[3 * i + 2])
        return
    second, third = min(1, width - 1), width - 1
    for i in range(len(codes)):
        codes[i] = _code(
            octets[i * stride], octets[i * stride + second], octets[i * stride + third]
        )


@kernel
def _code(red: np.uint8, green: np.uint8, blue: np.uint8) -> np.uint32:
    """Green, then the others less green: the shades of one hue are neighbors in the table."""
    return np.uint32(green | np.uint8(red - green) << 8 | np.uint8(blue - green) << 16)


@kernel
def _count(codes: Array, table: Array, pages: Array) -> None:
    for code in codes:
        table[code] += 1
        pages[np.uint32(code >> _PAGE_BITS)] = True


@kernel
def _collect(table: Array, pages: Array, codes: Array, counts: Array) -> int:
    size = np.uint64(0)
    for page in pages:
        for step in range(1 << _PAGE_BITS):
            code = np.uint64((page << _PAGE_BITS) + step)
            count, table[code] = table[code], 0
            codes[size], counts[size] = code, count
            size += np.uint64(count != 0)
    return int(size)


@kernel
def _merge(
    a: Array, a_counts: Array, b: Array, b_counts: Array, codes: Array, counts: Array
) -> int:
    i = j = size = np.uint64(0)
    while i < len(a) or j < len(b):
        from_a = i < len(a) and (j == len(b) or a[i] <= b[j])
        from_b = j < len(b) and (i == len(a) or b[j] <= a[i])
        codes[size] = a[i] if from_a else b[j]
        counts[size] = (a_counts[i] if from_a else 0) + (b_counts[j] if from_b else 0)
        i, j, size = i + np.uint64(from_a), j + np.uint64(from_b), size + np.uint64(1)
    return int(size)


@kernel
def _look_up(codes: Array, known: Array, labels: Array) -> int:
    missing = 0
    for i in range(len(codes)):
        labels[i] = label = known[codes[i]]
        missing += label == 0
    return missing
