"""The histogram of a chunked image, which is the one that it would have in memory."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core import distinct
from ..core.arrays import Array
from ..core.color_index import can_index
from ..core.histogram import Histogram
from ..limits import require_memory
from ..pixels import repeats_much
from .codes import add_counts, count_codes
from .running import chained
from .tiles import Index, Level, Tile, Tiles

_STAGE = "Counting colors"
_MOST_RUNS = 1 << 24
# A sample of few colors may have missed any number of rare ones.
_MOST_COLORS = 1 << 22


class Counted(NamedTuple):
    histogram: Histogram
    is_complete: bool
    """Whether every pixel is in it."""


def count_colors(level: Level, sample_size: int | None) -> Counted:
    """What `Pixels.histogram` gives."""
    tiles, channels, most = level.tiles(), level.layout.channels, None
    if can_index(level.dtype, channels):
        found = tiles.fold_batches(count_codes, add_counts, _STAGE)
        colors = found.colors(level.dtype.newbyteorder("="), channels)
        return Counted(_histogram_of(colors, found.counts), True)
    if sample_size is None:
        require_memory(
            level.size * (48 + 32 * channels),
            f"Counting every color of {level.size:,} pixels",
            'Leave out mode="exact", or use a coarser level.',
        )
    else:
        rows, total = _sample(tiles, level.layout.shape, sample_size)
        sample = _histogram_of(rows, np.full(len(rows), total / max(len(rows), 1)))
        if not repeats_much(sample, sample_size) or level.size <= sample_size:
            return Counted(sample, total <= sample_size)
        most = _MOST_COLORS
    counted: Counted = tiles.fold(_count_tile, partial(_merge, most), _STAGE)
    return counted


def _histogram_of(rows: Array, weights: Array) -> Histogram:
    return distinct.merge([Histogram(rows, weights, np.empty(0, np.uint8), 1)])


def _count_tile(tile: Tile) -> Counted:
    return Counted(tile.pixels.histogram(None), True)


def _merge(most: int | None, parts: Sequence[Counted]) -> Counted:
    histograms = [part.histogram for part in parts if len(part.histogram)] or [parts[0].histogram]
    merged = histograms[0] if len(histograms) == 1 else distinct.merge(histograms)
    if most and len(merged) > most:
        return Counted(distinct.merge([merged], most), False)
    return Counted(merged, all(part.is_complete for part in parts))


def _sample(tiles: Tiles, shape: Index, size: int) -> tuple[Array, int]:
    """The rows that `distinct.sample` takes from the whole image, and how many are valid.

    A run is a stretch of the image's rows that lies in one tile. The valid pixels in each run say
    where the nth valid pixel is. The first pass takes all for valid, and mostly is the only one.
    """
    depth = max((axis for axis, count in enumerate(tiles.counts) if count > 1), default=0)
    if math.prod(shape[:depth]) * tiles.counts[depth] > _MOST_RUNS:
        depth = 0  # As good a sample, taken tile by tile.
    runs = np.empty((*shape[:depth], *tiles.counts[depth:]), np.int64)

    def runs_of(index: Index) -> tuple[slice | int, ...]:
        return (*tiles.grid.region(index)[:depth], *index[depth:])

    for index in tiles.indices():
        runs[runs_of(index)] = math.prod(
            at.stop - at.start for at in tiles.grid.region(index)[depth:]
        )
    picks = _locate(runs, tiles, depth, size)
    works = {index: partial(_take, index, depth, picks.get(index)) for index in tiles.indices()}
    taken = tiles.fold(works, chained, _STAGE)
    if short := {entry.tile: entry.runs for entry in taken if entry.runs is not None}:
        for index, counts in short.items():
            runs[runs_of(index)] = counts
        picks = _locate(runs, tiles, depth, size)
        if works := {index: partial(_take, index, depth, own) for index, own in picks.items()}:
            taken = tiles.fold(works, chained, _STAGE)
    places = [picks[entry.tile][0] for entry in taken if entry.tile in picks]
    rows = np.concatenate([entry.rows for entry in taken])
    return rows[np.argsort(np.concatenate(places)) if places else slice(0)], int(runs.sum())


def _locate(runs: Array, tiles: Tiles, depth: int, size: int) -> dict[Index, Array]:
    """For each tile, rows of: place in the sample, valid pixel in its run, and where the run is."""
    ends = runs.cumsum()
    total = int(ends[-1])
    positions = distinct.sample_positions(total, size)
    run = np.searchsorted(ends, positions, side="right")
    where = np.array(np.unravel_index(run, runs.shape))
    where[:depth], within = np.divmod(where[:depth], np.array(tiles.sides[:depth], int)[:, None])
    picks = np.vstack([np.arange(len(run)), positions - ends[run] + runs.flat[run], within])
    numbers = np.ravel_multi_index(tuple(where), tiles.counts)
    order = np.argsort(numbers, kind="stable")
    _, starts = np.unique(numbers[order], return_index=True)
    groups = np.split(order, starts)[1:]
    return {tuple(where[:, group[0]].tolist()): picks[:, group] for group in groups}


class _Taken(NamedTuple):
    tile: Index
    rows: Array
    runs: Array | None
    """The valid pixels in each of the tile's runs, unless all are valid."""


def _take(index: Index, depth: int, picks: Array | None, tile: Tile) -> list[_Taken]:
    pixels, runs = tile.pixels, None
    lead = pixels.layout.shape[:depth]
    if pixels.valid is not None and not pixels.valid.all():
        runs = np.count_nonzero(pixels.valid.reshape(*lead, -1), axis=-1)
    if picks is None or (runs is not None and not runs.any()):
        return [_Taken(index, pixels.colors[:0].copy(), runs)]
    run = np.ravel_multi_index(tuple(picks[2:]), lead) if depth else 0
    if pixels.valid is None or runs is None:
        chosen = run * math.prod(pixels.layout.shape[depth:]) + picks[1]
    else:
        starts = runs.cumsum() - runs.ravel()
        chosen = np.flatnonzero(pixels.valid).take(starts[run] + picks[1], mode="clip")
    return [_Taken(index, pixels.colors[chosen], runs)]
