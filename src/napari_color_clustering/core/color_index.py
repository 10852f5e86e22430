"""The distinct colors of pixels that fit in three bytes, without hashing or sorting.

A color's code interleaves the bits of its channels (Morton order), so near codes are near colors.
One bit per possible code marks the colors that occur, and a color's rank among them is the number
of set bits before its own. The marks take 2 MB, where a table of counts would take 64.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from .arrays import Array, read_only
from .bits import ONE, bit_length, count_ones, every_third_bit
from .blocks import map_blocks, split, thread_count, threads
from .histogram import Histogram
from .jit import kernel

_BLOCK = 1 << 18
# Up to this many pixels, codes and ranks are kept between passes instead of being worked out again.
_KEEP_UP_TO = 1 << 24
_COUNT_TABLES_BYTES = 1 << 27


def can_index(dtype: np.dtype, channels: int) -> bool:
    return dtype.kind in "bui" and dtype.itemsize * channels <= 3


class ColorIndex:
    """The colors in the first `channels` columns of C-contiguous rows, where `valid` is true.

    Each step is a loop of its own over a block: fused, the loads of one pixel wait on the stores of
    the last, and the whole takes three times as long.
    """

    histogram: Histogram

    def __init__(self, rows: Array, channels: int, valid: Array | None = None) -> None:
        self._bytes = read_only(rows.view(np.uint8))
        self._valid = valid
        self._width = rows.dtype.itemsize * channels
        self._spread, gather = _code_tables(rows.dtype.itemsize, channels)
        self._blocks = split(len(rows), _BLOCK)
        self._kept = np.empty(len(rows), np.uint32) if len(rows) <= _KEEP_UP_TO else None
        # Pixels that are not valid take a code, and so a rank, past every color's.
        self._left_out = 1 << 8 * self._width
        words = self._left_out // 64 + 4

        self._marks = self._scan(np.bitwise_or, words, np.uint64, self._mark_block)
        self._marks[-4] = 1
        self._ranks, occupied = np.empty(words, np.uint32), np.empty(words + 1, np.uint32)
        size, filled = _rank(self._marks, self._ranks, occupied)
        count_type = np.uint32 if len(rows) < 1 << 32 else np.uint64
        counts = self._scan(np.add, size, count_type, self._count_block)[:-1]
        colors, forks = np.empty((size - 1, self._width), np.uint8), np.empty(size - 1, np.uint8)
        _list_colors(self._marks, occupied[: filled - 1], gather, colors, forks)
        self.histogram = Histogram(colors.view(rows.dtype), counts, forks, channels)

    def paint(self, values: Array) -> Array:
        """Give each pixel the value of its color, in the histogram's order; 0 if not valid."""
        table = values if self._valid is None else np.append(values, values.dtype.type(0))
        painted = np.empty(len(self._bytes), values.dtype)

        def work(block: slice) -> None:
            ranks = self._to_ranks(self._codes(block)) if self._kept is None else self._kept[block]
            _look_up(ranks, table, painted[block])

        map_blocks(work, self._blocks, "Labeling")
        return painted

    def _codes(self, block: slice) -> Array:
        pixels = self._bytes[block]
        codes = np.empty(len(pixels), np.uint32) if self._kept is None else self._kept[block]
        _encode(pixels.reshape(-1), pixels.shape[1], self._width, self._spread, codes)
        if self._valid is not None:
            _leave_out(codes, read_only(self._valid[block]), self._left_out)
        return codes

    def _to_ranks(self, codes: Array) -> Array:
        _replace_with_ranks(codes, self._marks, self._ranks)
        return codes

    def _mark_block(self, block: slice, marks: Array) -> None:
        _mark(self._codes(block), marks)

    def _count_block(self, block: slice, counts: Array) -> None:
        codes = self._codes(block) if self._kept is None else self._kept[block]
        _count(self._to_ranks(codes), counts)

    def _scan(
        self, join: np.ufunc, length: int, dtype: type, update: Callable[[slice, Array], None]
    ) -> Array:
        """Fill one table per thread and join them. With integers, who took which block is moot."""
        idle: list[Array] = []

        def work(block: slice) -> None:
            try:
                table = idle.pop()
            except IndexError:
                table = np.zeros(length, dtype)
            update(block, table)
            idle.append(table)

        affordable = _COUNT_TABLES_BYTES // (length * np.dtype(dtype).itemsize)
        with threads(max(min(thread_count(), affordable), 1)):
            map_blocks(work, self._blocks, "Counting colors")
        joined = idle.pop()
        while idle:
            join(joined, idle.pop(), out=joined)
        return joined


@cache
def _code_tables(itemsize: int, channels: int) -> tuple[Array, Array]:
    """Tables from each byte of a pixel to its bits of the code, and from code bytes back."""
    if itemsize == 1:
        places = [[bit * channels + channels - 1 - c for bit in range(8)] for c in range(channels)]
    else:
        shifts = (0, 8) if np.little_endian else (8, 0)
        places = [[bit + shift for bit in range(8)] for shift in shifts]
    spread, gather = np.zeros((2, 3, 256), np.uint32)
    values = np.arange(256, dtype=np.uint32)
    for byte, bits in enumerate(places):
        for bit, place in enumerate(bits):
            spread[byte] |= (values >> bit & 1) << place
            gather[place // 8] |= (values >> place % 8 & 1) << (8 * byte + bit)
    return spread.ravel(), gather.ravel()


@kernel
def _encode(pixels: Array, stride: int, width: int, spread: Array, codes: Array) -> None:
    if stride == 3:  # The same codes as the tables give, in a form that vectorizes.
        for i in range(len(codes)):
            codes[i] = (
                every_third_bit(pixels[3 * i]) << 2
                | every_third_bit(pixels[3 * i + 1]) << 1
                | every_third_bit(pixels[3 * i + 2])
            )
        return
    # A pixel of fewer than three bytes reads its last one again, through a table of zeros.
    second, third = np.uint64(min(1, width - 1)), np.uint64(width - 1)
    for i in range(len(codes)):
        at = np.uint64(i * stride)
        codes[i] = (
            spread[pixels[at]]
            | spread[np.uint64(256) + pixels[at + second]]
            | spread[np.uint64(512) + pixels[at + third]]
        )


@kernel
def _leave_out(codes: Array, valid: Array, code: int) -> None:
    for i in range(len(codes)):
        codes[i] = max(codes[i], np.uint32(0 if valid[i] else code))


@kernel
def _mark(codes: Array, marks: Array) -> None:
    for code in codes:
        marks[np.uint64(code >> 6)] |= ONE << np.uint64(code & 63)


@kernel
def _rank(marks: Array, ranks: Array, occupied: Array) -> tuple[int, int]:
    colors = words = np.uint64(0)
    for group in range(len(marks) // 4):
        start = 4 * group
        # Most of the color cube is empty, and `ranks` is not touched there.
        if marks[start] | marks[start + 1] | marks[start + 2] | marks[start + 3]:
            for step in range(4):
                word = start + step
                ranks[word] = colors
                colors += count_ones(marks[word])
                occupied[words] = word
                words += np.uint64(marks[word] != 0)
    return int(colors), int(words)


@kernel
def _replace_with_ranks(codes: Array, marks: Array, ranks: Array) -> None:
    for i in range(len(codes)):
        word = np.uint64(codes[i] >> 6)
        below = (ONE << np.uint64(codes[i] & 63)) - ONE
        codes[i] = ranks[word] + count_ones(marks[word] & below)


@kernel
def _count(ranks: Array, counts: Array) -> None:
    for i in range(len(ranks)):
        counts[ranks[i]] += 1


@kernel
def _look_up(ranks: Array, table: Array, painted: Array) -> None:
    for i in range(len(ranks)):
        painted[i] = table[ranks[i]]


@kernel
def _list_colors(marks: Array, occupied: Array, gather: Array, colors: Array, forks: Array) -> None:
    width = colors.shape[1]
    row = np.uint64(0)
    previous = np.uint64(1 << 24)
    for word in occupied:
        bits = marks[word]
        base = np.uint64(word) << np.uint64(6)
        corner = (
            gather[base & np.uint64(255)]
            | gather[256 + (word >> 2 & 255)]
            | gather[512 + (word >> 10)]
        )
        while bits:
            offset = count_ones(~bits & (bits - ONE))
            bits &= bits - ONE
            packed = corner | gather[offset]
            colors[row, np.uint64(width - 1)] = packed >> 16
            colors[row, np.uint64(min(1, width - 1))] = packed >> 8
            colors[row, 0] = packed
            forks[row] = bit_length((base | offset) ^ previous)
            previous = base | offset
            row += ONE
