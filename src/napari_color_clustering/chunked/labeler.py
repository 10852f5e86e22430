"""A model at work on the tiles of an image. Everything here is sent to dask's workers."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import maps, tables
from ..classifiers import ColorClassifier
from ..core.arrays import Array
from ..core.color_index import can_index
from ..core.tally import Tally
from ..labeling import label_and_measure, label_dtype, measure
from ..model import Model
from ..pixels import Pixels
from ..ranges import UnitChange
from ..result import Result, palette_for
from .codes import recall_labels
from .tiles import Level, Tile, Tiles


class Order(NamedTuple):
    """What a pass over the image is for."""

    measure: bool
    edits: Array | None = None
    """The label that each one becomes, after it is measured."""
    target: Any = None
    """An array to write the labels to."""
    keep: bool = False
    """Whether to hand them back."""


class Labeled(NamedTuple):
    """What a pass keeps of some tiles."""

    sums: Tally | None
    pieces: list[tuple[tuple[slice, ...], Array]]


def joined(parts: Sequence[Labeled]) -> Labeled:
    sums = [part.sums for part in parts if part.sums]
    return Labeled(
        reduce(Tally.plus, sums) if sums else None,
        [piece for part in parts for piece in part.pieces],
    )


@dataclass(frozen=True, eq=False)
class Labeler:
    model: Model
    units: UnitChange
    key: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)
    """What a worker knows it by, from one task to the next."""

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
        sides = level.sides(None, shortest, 24 + 6 * self.model.n_clusters)
        aligned = (-(-side // step) * step for side in sides[-axes:])
        return level.tiles((*sides[:-axes], *aligned), margin)

    def label_and_measure(self, pixels: Pixels) -> tuple[Array, Tally]:
        targets = np.array(self.model.classes.targets, self.dtype)
        palette = palette_for(self.model, self.units)
        return label_and_measure(pixels, self.model.classifier, self.units, targets, palette)

    def labels(self, tile: Tile) -> Array:
        pixels, classifier, targets = tile.pixels, self.model.classifier, self.model.classes.targets
        if not isinstance(classifier, ColorClassifier):
            return tile.trimmed(
                classifier.label_pixels(pixels, self.units, np.array(targets, self.dtype))
            )
        if not (can_index(pixels.rows.dtype, pixels.layout.channels) and all(targets)):
            return tile.trimmed(self.label_and_measure(pixels)[0])
        return tile.trimmed(
            recall_labels(self.key, self.dtype, pixels, lambda new: self.label_and_measure(new)[0])
        )

    def labels_and_sums(self, tile: Tile) -> tuple[Array, Tally]:
        labels, sums = self.label_and_measure(tile.pixels)
        own = tile.trimmed(labels)
        if own.size < labels.size:
            palette = palette_for(self.model, self.units)
            sums = measure(tile.own_pixels(), own.reshape(-1), palette)
        return own, sums

    def deliver(self, order: Order, tile: Tile) -> Labeled:
        labels, sums = self.labels_and_sums(tile) if order.measure else (self.labels(tile), None)
        if order.edits is not None:
            labels = maps.look_up(order.edits, labels)
        if order.target is not None:
            order.target[tile.region] = labels
        return Labeled(sums, [(tile.region, labels)] if order.keep else [])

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
