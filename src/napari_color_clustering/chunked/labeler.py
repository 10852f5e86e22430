"""A model at work on the tiles of an image. Everything here is sent to dask's workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import maps, tables
from ..classifiers import ColorClassifier
from ..core.arrays import Array
from ..core.tally import Tally
from ..labeling import label_and_measure, label_dtype, measure
from ..model import Model
from ..pixels import Pixels
from ..ranges import UnitChange
from ..result import Result, palette_for
from .tiles import Level, Tile, Tiles


class Labeled(NamedTuple):
    """What a pass keeps of some tiles."""

    sums: Tally
    pieces: list[tuple[tuple[slice, ...], Array]]


def joined(parts: Sequence[Labeled]) -> Labeled:
    sums = reduce(Tally.plus, (part.sums for part in parts))
    return Labeled(sums, [piece for part in parts for piece in part.pieces])


@dataclass(frozen=True, eq=False)
class Labeler:
    model: Model
    units: UnitChange

    @property
    def dtype(self) -> Any:
        return label_dtype(self.model.n_clusters)

    def tiles(self, level: Level, pixel_bytes: int = 1) -> Tiles:
        """Tiles whose labels are those of the whole image."""
        classifier: Any = self.model.classifier
        if isinstance(classifier, ColorClassifier):
            return level.tiles(level.sides(pixel_bytes=pixel_bytes))
        step, axes = classifier.alignment, level.layout.neighbor_axes
        margin = -(-classifier.halo // step) * step
        # In a volume, wider tiles would not fit in memory; in a plane, narrower ones waste time.
        shortest = (margin * (1 if axes == 3 else 3),) * axes
        sides = level.sides(None, shortest, 48 + 12 * self.model.n_clusters)
        aligned = (-(-side // step) * step for side in sides[-axes:])
        return level.tiles((*sides[:-axes], *aligned), margin)

    def label_and_measure(self, pixels: Pixels) -> tuple[Array, Tally]:
        targets = np.array(self.model.classes.targets, self.dtype)
        palette = palette_for(self.model, self.units)
        return label_and_measure(pixels, self.model.classifier, self.units, targets, palette)

    def labels(self, tile: Tile) -> Array:
        return tile.trimmed(self.label_and_measure(tile.pixels)[0])

    def tally(self, table: Array, target: Any, keep: bool, tile: Tile) -> Labeled:
        """Measure a tile. `table[labels]` is written to `target`, if any, and kept if asked."""
        labels, sums = self.label_and_measure(tile.pixels)
        own = tile.trimmed(labels)
        if own.size < labels.size:
            palette = palette_for(self.model, self.units)
            sums = measure(tile.own_pixels(), own.reshape(-1), palette)
        if (table != np.arange(len(table))).any():
            own = maps.look_up(table, own)
        if target is not None:
            target[tile.region] = own
        return Labeled(sums, [(tile.region, own)] if keep else [])

    def plane_counts(self, tile: Tile) -> list[tuple[tuple[slice, ...], Array]]:
        return [(tile.region[:-2], tables.count_planes(self.labels(tile), self.model.n_clusters))]

    def quantized(self, tile: Tile) -> Array:
        """With the channels last, even for gray."""
        painted, axis = self._result(tile).quantized(), tile.pixels.layout.channel_axis
        return (painted[..., None] if axis is None else np.moveaxis(painted, axis, -1))[tile.own]

    def memberships(self, tile: Tile) -> Array:
        """With the classes last."""
        return np.moveaxis(self._result(tile).memberships(), 0, -1)[tile.own]

    def uncertainty(self, tile: Tile) -> Array:
        return self._result(tile).uncertainty()[tile.own]

    def _result(self, tile: Tile) -> Result:
        return Result.of(tile.pixels, self.model, self.units, *self.label_and_measure(tile.pixels))
