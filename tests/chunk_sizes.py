"""Small tiles, so that small images have seams, and an array that notes what is read."""

from contextlib import contextmanager
from unittest.mock import patch

import dask.array as da
import numpy as np

from napari_color_clustering.chunked import arrays, pyramid


@contextmanager
def small_tiles(least=64, most=1024, quick_fit=5000):
    with (
        patch.multiple(arrays, LEAST_TILE=least, MOST_TILE=most),
        patch.object(pyramid, "QUICK_FIT", quick_fit),
    ):
        yield


class Watched:
    def __init__(self, array, chunks):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
        self.reads = []
        meta = np.empty((0,) * array.ndim, array.dtype)
        self.lazy = da.from_array(self, chunks, name=False, meta=meta)

    def __getitem__(self, region):
        self.reads.append(self.array[region].size)
        return self.array[region]

    def passes(self):
        """How many times over the array was read since the last call."""
        reads, self.reads = self.reads, []
        return sum(reads) / self.array.size
