"""One resolution of a chunked image, and work on each of its tiles."""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.blocks import split
from ..core.progress import stage
from ..layout import Layout
from ..options import Options
from ..pixels import Pixels, read_pixels
from .arrays import Dask, as_dask, mask_as_dask, recut, stored_sides, tile_sides
from .running import Job, Outcome, chained, fold, inside_task

Index = tuple[int, ...]

# The pixels in a batch of tiles, unless that would leave too few batches to share out.
_BATCH, _LEAST_BATCHES = 1 << 24, 8
_PATCH = 256


class Tile(NamedTuple):
    pixels: Pixels
    """With the margin, if there is one."""
    region: tuple[slice, ...]
    """Where the tile lies in the image, without its margin."""
    own: tuple[slice, ...]
    """Where it lies in `pixels`."""

    @property
    def origin(self) -> Index:
        """Where the first of `pixels` lies in the image."""
        return tuple(at.start - own.start for at, own in zip(self.region, self.own, strict=True))

    def trimmed(self, values: Array) -> Array:
        """A value per pixel, in the tile's shape and without those of the margin."""
        return values.reshape(self.pixels.layout.shape)[self.own]

    def own_pixels(self) -> Pixels:
        pixels = self.pixels
        rows = pixels.rows.reshape(*pixels.layout.shape, -1)[self.own]
        valid = None if pixels.valid is None else self.trimmed(pixels.valid).reshape(-1)
        layout = replace(pixels.layout, shape=rows.shape[:-1])
        return Pixels(rows.reshape(-1, rows.shape[-1]), valid, layout)


@dataclass(frozen=True, eq=False)
class Level:
    """An array that has been checked but not read."""

    array: Any
    mask: Any
    layout: Layout
    dtype: np.dtype
    convert: Callable[[Pixels], Pixels] | None = None
    """What brings each tile to `dtype`, if the array has another."""

    @property
    def size(self) -> int:
        return math.prod(self.layout.shape)

    def sides(
        self, least: int | None = None, shortest: tuple[int, ...] = (), pixel_bytes: int = 1
    ) -> Index:
        """Those of a tile. See `tile_sides`."""
        layout, stored = self.layout, self._stored_sides()
        pixel_bytes = max(pixel_bytes, self.dtype.itemsize * layout.channels)
        axes = layout.neighbor_axes
        return tile_sides(layout.shape, stored, axes, pixel_bytes, least, shortest)

    def tiles(self, sides: Index | None = None, margin: int = 0) -> "Tiles":
        """Cut it up. The margin, along the axes that have neighbors, is no longer than a side."""
        import dask.array as da

        layout, sides = self.layout, sides or self.sides()
        if (axis := layout.channel_axis) is None:
            data = as_dask(self.array, sides)[..., None]
        else:
            data = as_dask(
                self.array, (*sides[:axis], layout.channels + layout.alpha, *sides[axis:])
            )
            data = da.moveaxis(data, axis, -1)
        arrays = [data]
        if self.mask is not None:
            arrays.append(mask_as_dask(self.mask, layout.shape, sides)[..., None])
        chunks, first = list(data.chunks[:-1]), len(sides) - layout.neighbor_axes
        depths = {axis: margin for axis in range(first, len(sides)) if len(chunks[axis]) > 1}
        if margin and depths:
            for axis in depths:
                if chunks[axis][-1] < margin:  # It could not supply its neighbor's margin.
                    chunks[axis] = (*chunks[axis][:-2], sum(chunks[axis][-2:]))
            depths = {axis: margin for axis in depths if len(chunks[axis]) > 1}
            arrays = [recut(array, (*chunks, -1)) for array in arrays]
            arrays = [da.overlap.overlap_internal(array, depths) for array in arrays]
        edges = tuple(tuple(accumulate(lengths, initial=0)) for lengths in chunks)
        margins = tuple(depths.get(axis, 0) for axis in range(len(sides)))
        are_linked = any(margins) or any(
            side % stored and stored % side and max(side, stored) < length
            for side, stored, length in zip(sides, self._stored_sides(), layout.shape, strict=True)
        )
        return Tiles(arrays, sides, _Grid(layout, edges, margins, self.convert), are_linked)

    def _stored_sides(self) -> Index:
        sides = enumerate(stored_sides(self.array))
        return tuple(side for axis, side in sides if axis != self.layout.channel_axis)


@dataclass(frozen=True)
class _Grid:
    """What a task needs to know to make a tile of its chunks."""

    layout: Layout
    edges: tuple[tuple[int, ...], ...]
    margins: tuple[int, ...]
    convert: Callable[[Pixels], Pixels] | None

    def region(self, index: Index) -> tuple[slice, ...]:
        return tuple(slice(*edges[i : i + 2]) for edges, i in zip(self.edges, index, strict=False))

    def of_mask(self) -> "_Grid":
        """For reading the mask as if it were the image."""
        return replace(self, layout=replace(self.layout, kind="gray", channels=1), convert=None)

    def run(
        self,
        work: Callable[[Tile], Outcome],
        data: Array,
        mask: Array | None = None,
        block_id: Index = (),
    ) -> Outcome:
        region = self.region(block_id)
        starts = [min(margin, at.start) for margin, at in zip(self.margins, region, strict=True)]
        own = (slice(s, s + at.stop - at.start) for s, at in zip(starts, region, strict=True))
        inside = None if mask is None else mask[..., 0]
        with inside_task():
            pixels = read_pixels(data, Options(inside, -1, self.layout.kind == "rgb"))
            pixels = replace(pixels, layout=replace(self.layout, shape=data.shape[:-1]))
            return work(Tile(self.convert(pixels) if self.convert else pixels, region, tuple(own)))

    def run_batch(
        self, work: Callable[[Iterator[Pixels]], Outcome], indices: list[Index], *chunks: Array
    ) -> Outcome:
        each = len(chunks) // len(indices)
        read = (partial(self.run, attrgetter("pixels"), block_id=index) for index in indices)
        return work(one(*chunks[each * at : each * (at + 1)]) for at, one in enumerate(read))


@dataclass(frozen=True, eq=False)
class Tiles:
    arrays: list[Dask]
    """The image with its channels last, and the mask if there is one. A chunk is a tile."""
    sides: Index
    grid: _Grid
    are_linked: bool
    """Whether tiles share stored chunks with their neighbors, on and on across the image."""

    @property
    def counts(self) -> Index:
        """How many there are along each axis."""
        return tuple(len(edges) - 1 for edges in self.grid.edges)

    def indices(self) -> Iterator[Index]:
        return product(*map(range, self.counts))

    def fold(
        self,
        work: Callable[[Tile], Outcome] | Mapping[Index, Callable[[Tile], Outcome]],
        join: Callable[[Sequence[Outcome]], Outcome],
        name: str,
    ) -> Outcome:
        """Run `work` on every tile, or each work on its own tile, and join the outcomes."""
        works = work if isinstance(work, Mapping) else dict.fromkeys(self.indices(), work)

        def jobs(indices: list[Index]) -> list[Job[Outcome]]:
            return [
                (partial(self.grid.run, works[at], block_id=at), self._keys(at)) for at in indices
            ]

        return self._in_waves(list(works), jobs, join, name)

    def fold_batches(
        self,
        work: Callable[[Iterator[Pixels]], Outcome],
        join: Callable[[Sequence[Outcome]], Outcome],
        name: str,
    ) -> Outcome:
        """The same for work that is dear to finish, and so takes several tiles at once."""

        def jobs(indices: list[Index]) -> list[Job[Outcome]]:
            size = max(min(_BATCH // math.prod(self.sides), len(indices) // _LEAST_BATCHES), 1)
            return [
                (partial(self.grid.run_batch, work, batch), chained(list(map(self._keys, batch))))
                for batch in (indices[part] for part in split(len(indices), size))
            ]

        return self._in_waves(list(self.indices()), jobs, join, name)

    def _in_waves(
        self,
        indices: list[Index],
        jobs: Callable[[list[Index]], list[Job[Outcome]]],
        join: Callable[[Sequence[Outcome]], Outcome],
        name: str,
    ) -> Outcome:
        """dask keeps a chunk until all its tiles are done: for linked tiles, whole rows of them.

        So those go a patch at a time, and the chunks around a patch are read again.
        """
        axes, waves = self.grid.layout.neighbor_axes, defaultdict(list)
        by_patch = self.are_linked and len(indices) > _PATCH
        side = round(_PATCH ** (1 / axes))
        for index in indices:
            waves[tuple(at // side for at in index[-axes:]) if by_patch else ()].append(index)
        outcomes: list[Outcome] = []
        done = 0
        for wave in waves.values():
            with stage(name, done / len(indices), (done := done + len(wave)) / len(indices)):
                outcomes.append(fold(self.arrays, jobs(wave), join, name))
            outcomes = [join(outcomes)] if len(outcomes) > 1 else outcomes
        return outcomes[0]

    def _keys(self, index: Index) -> list[Any]:
        return [(array.name, *index, 0) for array in self.arrays]

    def map(self, work: Callable[[Tile], Array], dtype: Any, depth: int | None = None) -> Dask:
        """A lazy array of the labels' shape, with a last axis of length `depth` if one is given."""
        import dask.array as da

        chunks = [tuple(np.diff(edges).tolist()) for edges in self.grid.edges]
        chunks += [] if depth is None else [(depth,)]
        return da.map_blocks(
            partial(self.grid.run, work),
            *self.arrays,
            name=f"color-clustering-{uuid.uuid4().hex}",
            chunks=tuple(chunks),
            drop_axis=[len(chunks)] if depth is None else [],
            meta=np.empty((0,) * len(chunks), dtype),
        )
