"""Drawn shapes as a mask."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats

_MOST_PIXELS_AT_ONCE = 1 << 27
_TILE_SIDE = 2048


class Outlines(NamedTuple):
    shape: tuple[int, ...]
    polygons: list[Floats]
    """Each is (N, axes), in pixels, and lies in a plane along two of the axes."""

    def mask(self) -> Any:
        """The pixels whose centers are inside. A huge mask is a dask array."""
        if math.prod(self.shape) <= _MOST_PIXELS_AT_ONCE:
            return _fill(self.polygons, self.shape)
        import dask.array as da

        chunks = (*[1] * (len(self.shape) - 2), _TILE_SIDE, _TILE_SIDE)
        sizes = da.core.normalize_chunks(chunks, self.shape)
        return da.map_blocks(partial(_fill_block, self.polygons), chunks=sizes, dtype=bool)

    def cropped(self, region: tuple[slice, ...]) -> "Outlines":
        parts = (*region, *[slice(None)] * (len(self.shape) - len(region)))
        spans = np.array(
            [part.indices(size)[:2] for part, size in zip(parts, self.shape, strict=True)]
        )
        shape = tuple(np.ptp(spans, axis=1).tolist())
        return Outlines(shape, [polygon - spans[:, 0] for polygon in self.polygons])


def ellipse_in(box: Floats) -> Floats:
    """A polygon that follows the ellipse in a box of four corners."""
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)[:, None]
    spokes = np.cos(angles) * (box[1] - box[0]) + np.sin(angles) * (box[3] - box[0])
    outline: Floats = box.mean(axis=0) + spokes / 2
    return outline


def _fill_block(polygons: list[Floats], block_info: Any = None) -> Array:
    corner = np.array(block_info[None]["array-location"])[:, 0]
    return _fill([polygon - corner for polygon in polygons], block_info[None]["chunk-shape"])


def _fill(polygons: list[Floats], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, bool)
    for polygon in polygons:
        if (polygon.max(axis=0) < -0.5).any() or (polygon.min(axis=0) + 0.5 >= shape).any():
            continue
        flat = np.sort(np.argsort(np.ptp(polygon, axis=0), kind="stable")[:-2])
        position = np.floor(polygon[0, flat] + 0.5).astype(int)
        plane = np.moveaxis(mask, tuple(flat), range(len(flat)))[tuple(position)]
        _fill_polygon(plane, np.delete(polygon, flat, axis=1))
    return mask


def _fill_polygon(plane: Array, corners: Floats) -> None:
    """By scan lines: scikit-image would try every pixel against every edge."""
    height, width = plane.shape
    crossings = np.zeros((height, width + 1), bool)
    for (y0, x0), (y1, x1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        rows = np.arange(*np.ceil(sorted((y0, y1))).clip(0, height).astype(int))
        if len(rows):
            columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width).astype(int)
            crossings[rows, columns] ^= True
    touched = np.flatnonzero(crossings.any(axis=1))
    plane[touched] |= np.logical_xor.accumulate(crossings[touched, :-1], axis=1)
