"""From whatever holds a large image or its mask to dask arrays, and the tiles to cut them into."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..layout import require_mask, stacked_shape
from ..limits import require_memory

Dask = Any
"""A `dask.array.Array`. Importing dask takes too long to do it for a name."""

# In pixels. Smaller tiles spend their time in the scheduler; larger ones make panning slow.
LEAST_TILE, MOST_TILE = 1 << 20, 1 << 22
_MOST_TILE_BYTES = 1 << 26


def is_chunked(image: Any) -> bool:
    """Whether this is a dask or zarr array, an xarray of one, or a list of channels with one."""
    if isinstance(image, list | tuple):
        return any(hasattr(channel, "shape") and is_chunked(channel) for channel in image)
    return getattr(bare(image), "chunks", None) is not None


def bare(array: Any) -> Any:
    """The dask array inside an xarray, or one for the zarr that xarray has opened but not read."""
    if not hasattr(array, "encoding"):
        return array
    stored = array.encoding.get("preferred_chunks")
    if array.chunks is None and stored and not getattr(array, "_in_memory", True):
        array = array.chunk({axis: stored.get(axis, -1) for axis in array.dims})
    return array if array.chunks is None else array.data


def describe(image: Any) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and dtype of an array or a list of channels, without reading any of it."""
    if isinstance(image, list | tuple):
        return stacked_shape(image), np.result_type(*(part.dtype for part in image))
    if not all(map(math.isfinite, image.shape)):
        raise ValueError("The size of this dask array is unknown. Call its compute_chunk_sizes().")
    return tuple(map(int, image.shape)), np.dtype(image.dtype)


def stored_sides(image: Any) -> tuple[int, ...]:
    """The sides of the largest piece that is read at once. In memory, that is one value."""
    if isinstance(image, list | tuple):
        return (1, *map(max, zip(*map(stored_sides, image), strict=True)))
    chunks = getattr(bare(image), "chunks", None) or (1,) * len(image.shape)
    sides = tuple(min(int(np.max(side)), n) for side, n in zip(chunks, image.shape, strict=True))
    size = math.prod(sides) * np.dtype(image.dtype).itemsize
    require_memory(2 * size, f"One chunk, of shape {sides},", "Store it in smaller chunks.")
    return sides


def as_dask(image: Any, sides: tuple[int, ...] | None = None) -> Dask:
    """The image in even chunks with these sides, or its own. Each stored chunk is read once."""
    import dask.array as da

    if sides is None:
        return image if isinstance(image, da.Array) else as_dask(image, stored_sides(image))
    if isinstance(image, list | tuple):
        return recut(da.stack([as_dask(channel, sides[1:]) for channel in image]), sides)
    array = bare(image)
    if not isinstance(array, da.Array):
        reads = tuple(map(max, sides, stored_sides(array)))
        meta = np.empty((0,) * len(reads), array.dtype)
        array = da.from_array(_Reader(array), reads, name=False, meta=meta, getitem=_Reader.read)
    return recut(array, sides)


def as_tiles(array: Any, channel_axis: int | None) -> Dask:
    """An array on disk as a dask array whose chunks are tiles, with all their channels."""
    shape, stored = list(array.shape), list(stored_sides(array))
    if channel_axis is None:
        return as_dask(array, tile_sides(array.shape, tuple(stored), min(len(shape), 2), 1))
    axis = channel_axis % len(shape)
    channels, _ = shape.pop(axis), stored.pop(axis)
    sides = tile_sides(tuple(shape), tuple(stored), 2, channels * array.dtype.itemsize)
    return as_dask(array, (*sides[:axis], channels, *sides[axis:]))


def recut(array: Dask, chunks: tuple[Any, ...]) -> Dask:
    # Without a limit, dask goes by way of chunks of 128 MB.
    return array.rechunk(chunks, threshold=1 << 30, method="tasks")


class _Reader:
    """Keeps dask from copying an array that is in memory, or mapped to it."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, len(array.shape)

    def __getitem__(self, region: Any) -> Any:
        return np.asanyarray(self._array[region])

    def read(self, region: Any, *options: Any, **more: Any) -> Any:
        """dask does not know this function, so it asks it for whole chunks only."""
        return self[region]


def tile_sides(
    shape: tuple[int, ...],
    stored: tuple[int, ...],
    neighbor_axes: int,
    pixel_bytes: int,
    least: int | None = None,
    shortest: tuple[int, ...] = (),
) -> tuple[int, ...]:
    """Join or halve stored chunks until a tile has a good size, at `pixel_bytes` to the pixel.

    The last axes are no shorter than `shortest`, unless the image is.
    """
    most = min(MOST_TILE, max(_MOST_TILE_BYTES // pixel_bytes, 1))
    least = min(least or LEAST_TILE, LEAST_TILE, most // 2)
    floors = list(map(min, shape, (1,) * (len(shape) - len(shortest)) + shortest))
    sides = [
        min(side * -(-floor // side), length)
        for side, floor, length in zip(stored, floors, shape, strict=True)
    ]
    first = len(shape) - neighbor_axes
    while math.prod(sides) > most:
        axes = [axis for axis, floor in enumerate(floors) if sides[axis] >= 2 * floor]
        if not axes:
            break
        axis = axes[0] if axes[0] < first else max(axes, key=sides.__getitem__)
        sides[axis] = -(-sides[axis] // 2)
    while math.prod(sides) < least:
        axes = [axis for axis in reversed(range(len(shape))) if sides[axis] < shape[axis]]
        if not axes:
            break
        axis = min((axis for axis in axes if axis >= first), key=sides.__getitem__, default=axes[0])
        sides[axis] = min(2 * sides[axis], shape[axis])
    return tuple(sides)


def regions(shape: tuple[int, ...], sides: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    return product(
        *(
            [slice(start, min(start + side, length)) for start in range(0, length, side)]
            for length, side in zip(shape, sides, strict=True)
        )
    )


def nearest_indices(source: int, length: int, part: slice) -> Array:
    """For a part of an axis of `length`, the nearest pixels of the same axis with `source`."""
    return np.asarray((2 * np.arange(part.start, part.stop) + 1) * source // (2 * length))


def check_mask(mask: Any, shapes: list[tuple[int, ...]]) -> Any:
    """The mask as an array, if it suits an image whose levels have labels of these shapes."""
    mask = mask if is_chunked(mask) and hasattr(mask, "shape") else np.asarray(mask)
    own, dtype = describe(mask)
    require_mask(own, dtype, shapes)
    return mask


def mask_as_dask(mask: Any, shape: tuple[int, ...], sides: tuple[int, ...]) -> Dask:
    """The mask for labels of this shape: stretched or thinned, and repeated for each plane."""
    import dask.array as da

    axes = len(mask.shape)
    if tuple(mask.shape) != shape[-axes:]:
        mask = _resampled(mask, shape[-axes:], sides[-axes:])
    chunks = da.core.normalize_chunks(sides, shape)
    return da.broadcast_to(as_dask(mask, sides[-axes:]), shape, chunks)


def _resampled(array: Any, shape: tuple[int, ...], sides: tuple[int, ...]) -> Dask:
    """By the nearest pixel, in chunks no larger than about `sides`."""
    usual = tile_sides(array.shape, stored_sides(array), min(len(shape), 2), 1)
    steps, chunks = [], []
    for source, length, side, most in zip(array.shape, shape, sides, usual, strict=True):
        steps.append(step := max(min(most, side * source // length), 1))
        edges = [_first_from(at, source, length) for at in (*range(0, source, step), source)]
        chunks.append(tuple(np.diff(edges).tolist()))
    return as_dask(array, tuple(steps)).map_blocks(
        partial(_pick, tuple(zip(array.shape, shape, steps, strict=True))),
        chunks=tuple(chunks),
        meta=np.empty((0,) * len(shape), array.dtype),
    )


def _first_from(at: int, source: int, length: int) -> int:
    """The first pixel for which `nearest_indices` gives `at` or more."""
    return -((source - 2 * at * length) // (2 * source))


def _pick(axes: tuple[tuple[int, int, int], ...], chunk: Array, block_id: Any = None) -> Array:
    for axis, (source, length, step) in enumerate(axes):
        start = block_id[axis] * step
        ends = (_first_from(at, source, length) for at in (start, start + chunk.shape[axis]))
        chunk = chunk.take(nearest_indices(source, length, slice(*ends)) - start, axis)
    return chunk
