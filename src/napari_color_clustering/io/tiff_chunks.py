"""A large or pyramidal TIFF, read a tile or strip at a time."""

import os
import threading
import weakref
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..chunked.arrays import as_tiles
from ..core.arrays import Array
from ..image_data import ImageData
from .samples import reading
from .tiffs import Tiff

# In bytes of samples. Smaller files are read whole, which allows everything and is faster.
TILED_FROM, ANY_FROM = 1 << 26, 1 << 31


def suits_chunks(tiff: Tiff) -> bool:
    series = tiff.series
    return bool(
        series.is_pyramidal
        or series.nbytes > (TILED_FROM if series.keyframe.is_tiled else ANY_FROM)
    )


def read_in_chunks(path: Path, tiff: Tiff) -> ImageData:
    tiff.require_whole()
    stamp = path.stat().st_mtime_ns
    data, *coarser = (
        as_tiles(_Level(path.resolve(), number, stamp), tiff.options.get("channel_axis"))
        for number in range(len(tiff.series.levels))
    )
    return ImageData(data, tiff.options, levels=tuple(coarser))


class _Level:
    """An array of colors. Each process opens the file for itself, since a fork shares its place."""

    def __init__(self, path: Path, number: int, stamp: int) -> None:
        self._key = path, number, stamp
        self._lock = threading.Lock()
        self._process: int | None = None
        tiff, stored = self._opened()
        self.shape = tiff.shape
        self.dtype = tiff.to_colors(np.zeros(self._one_pixel(tiff, stored), stored.dtype)).dtype
        sides = list(stored.chunks)
        if tiff.sample_axis is not None:
            del sides[tiff.sample_axis]
        self._axes = len(sides)
        self.chunks = (*sides, *self.shape[len(sides) :])

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_level, self._key

    def __getitem__(self, region: tuple[slice, ...]) -> Array:
        tiff, stored = self._opened()
        where = list(region[: self._axes])
        if tiff.sample_axis is not None:
            where.insert(tiff.sample_axis % stored.ndim, slice(None))
        channels: Any = (..., *region[self._axes :])
        with reading(self._key[0], "TIFF"):
            return np.asarray(tiff.to_colors(stored[tuple(where)])[channels])

    @staticmethod
    def _one_pixel(tiff: Tiff, stored: Any) -> list[int]:
        shape = [1] * stored.ndim
        if tiff.sample_axis is not None:
            shape[tiff.sample_axis] = stored.shape[tiff.sample_axis]
        return shape

    def _opened(self) -> tuple[Tiff, Any]:
        import zarr

        with self._lock:
            if self._process != os.getpid():
                path, number, _ = self._key
                tiff = Tiff(path, number)
                weakref.finalize(self, tiff.close)
                # With one worker, all threads would wait for zarr's own to decode their tiles.
                store = tiff.series.aszarr(level=0, maxworkers=2)
                weakref.finalize(self, store.close)
                self._open = tiff, zarr.open_array(store, mode="r", zarr_format=2)
                self._process = os.getpid()
            return self._open


# A worker gets a level again with each task, and parsing a slide's headers is slow.
@lru_cache(16)
def _shared_level(path: Path, number: int, stamp: int) -> _Level:
    return _Level(path, number, stamp)
