"""An image's labels, with the model that made them and what they measure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import maps, tables
from .core import distinct
from .core.arrays import Array, as_points
from .core.tally import Tally
from .formats import ColorFormat
from .hexcodes import from_hex
from .labeling import label_dtype, remeasure
from .layout import Layout
from .model import Model
from .pixels import Pixels
from .ranges import UnitChange

if TYPE_CHECKING:
    import pandas as pd

    from .objects import Objects


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a method returns. It never changes: each edit returns a new one.

    Attributes
    ----------
    labels
        uint8, or uint16 above 255 classes. Classes are 1 to K, and 0 is "left out". For a
        chunked or multiscale image, it is a dask array that labels a tile when it is read.
    model
        What labels other images in the same way.
    iterations
        The passes that the fit took; 0 if there was no fit, or it does not iterate.
    converged
        Whether the fit stopped because it had settled, and not at its limit.
    notes
        Anything that a user should know about this run.
    corner
        Where the labels start in the whole image, if the image was a crop of an `ImageData`.
    fit_level
        The level that the fit used, where 0 is full resolution. None if there was no fit.
    estimated
        Whether the counts, and all that follows from them, are scaled up from a coarser level or a
        sample. The table then has a column `estimated`. See `measured`.
    """

    labels: Array
    model: Model
    layout: Layout
    format: ColorFormat
    tallied: Tally
    pixels: Pixels | None = None
    fingerprint: bytes = b""
    iterations: int = 0
    converged: bool = True
    notes: tuple[str, ...] = ()
    corner: tuple[int, ...] = ()
    fit_level: int | None = None
    estimated: bool = False

    @staticmethod
    def of(pixels: Pixels, model: Model, units: UnitChange, labels: Array, sums: Tally) -> "Result":
        layout, kept = pixels.layout, pixels.without_index()
        shaped = labels.reshape(layout.shape)
        return Result(shaped, model, layout, units.image, sums, kept, pixels.fingerprint())

    def __repr__(self) -> str:
        return (
            f"<Result: {self.model.method}, {self.n_clusters} classes, shape {self.labels.shape}>"
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # napari copies a layer's metadata, which would copy the image with it.

    @property
    def n_clusters(self) -> int:
        """The number of classes, with those that have no pixels."""
        return self.model.n_clusters

    @property
    def is_lazy(self) -> bool:
        """Whether the labels and maps are dask arrays."""
        return False

    @property
    def levels(self) -> list[Any]:
        """The labels of each level of a multiscale image, full resolution first."""
        return [self.labels]

    @property
    def sums(self) -> Tally:
        return self.tallied

    @property
    def units(self) -> UnitChange:
        return UnitChange(self.format, self.model.format)

    @cached_property
    def fitted_palette(self) -> Array:
        """The palette before any class was recolored."""
        return palette_for(self.model, self.units)

    @cached_property
    def palette(self) -> Array:
        """(K, C) in the image's dtype and units. Row i belongs to label i + 1."""
        palette = self.fitted_palette.copy()
        chosen = {row: code for row, code in enumerate(self.model.classes.colors) if code}
        if chosen and self.format.kind == "rgb":
            colors = self.format.from_levels(as_points(from_hex(chosen.values())))
            palette[list(chosen)] = self.format.to_palette(colors)
        return palette

    @property
    def value_range(self) -> tuple[float, float] | None:
        """The values taken for black and white, where there are any."""
        return self.format.value_range

    @property
    def counts(self) -> Array:
        """(K,): the pixels in each class."""
        return self.sums.counts.astype(np.int64)

    @property
    def left_out(self) -> int:
        """The number of pixels with label 0."""
        return int(self.labels.size - self.counts.sum())

    @property
    def mse(self) -> float:
        """The squared error of the fitted colors, summed over channels, averaged over pixels."""
        return float(self.sums.squared.sum() / max(self.sums.counts.sum(), 1))

    @property
    def mae(self) -> float:
        """The absolute error of the fitted colors, summed over channels, averaged over pixels."""
        return float(self.sums.absolute.sum() / max(self.sums.counts.sum(), 1))

    @property
    def details(self) -> dict[str, Any]:
        """What else the method found. Its page in the manual lists the keys."""
        return self.model.classifier.details()

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row per class: label, name, hex, pixels, fraction, size, means and CIELAB."""
        return tables.class_table(self)

    def quick(self) -> Self:
        """This result with counts that are at hand: the exact ones if known, or else estimates."""
        return self

    def measured(self) -> Self:
        """This result with exact counts, for which a chunked image may have to be read."""
        return self

    def with_measurements(self, other: "Result") -> Self:
        """Take the exact counts from `measured()` of this result before or after some edits."""
        return self

    def computed(self, purpose: str = "Holding the labels") -> "Result":
        """This result with exact counts and its labels in memory, if they fit there."""
        return self

    def sample_colors(self, n: int) -> tuple[Array, Array]:
        """The (n, C) colors and the labels of up to `n` pixels that are in a class.

        A chunked image is not read again. A saved result has no image, and gives none.
        """
        if self.pixels is None:
            return self.palette[:0], self.labels.reshape(-1)[:0]
        return sample_labeled(self.pixels.colors, self.labels.reshape(-1), n)

    def plane_counts(self) -> Array:
        """(*labels.shape[:-2], K): the pixels of each class in each plane."""
        return tables.count_planes(self.labels, self.n_clusters)

    def slice_table(self) -> "pd.DataFrame":
        """For a stack, a row per plane and class: its position, pixels, fraction and area."""
        return tables.slice_table(self)

    def quantized(self) -> Array:
        """The image repainted with the palette, with its axes and alpha. Left-out pixels are 0."""
        return maps.repaint(self)

    def memberships(self) -> Array:
        """(K, *labels.shape) float32. They sum to 1, or to 0 where a pixel is left out."""
        return maps.memberships(self)

    def uncertainty(self) -> Array:
        """float32, shaped like the labels: 1 minus each pixel's highest membership."""
        return maps.uncertainty(self)

    def merge(self, labels: Iterable[int], into: int | None = None) -> Self:
        """Join classes, here and in the model. See `Model.merge`."""
        return self._regrouped(self.model.merge(labels, into))

    def discard(self, labels: Iterable[int] | int) -> Self:
        """Give one class or several the label 0, here and in the model."""
        return self._regrouped(self.model.discard(labels))

    def rename(self, label: int, name: str) -> Self:
        """Name a class, here and in the model."""
        return replace(self, model=self.model.rename(label, name))

    def recolor(self, label: int, color: str | None) -> Self:
        """Show a class in another color, given as a hex code. No pixel changes class."""
        return replace(self, model=self.model.recolor(label, color))

    def with_labels(self, labels: Array) -> Self:
        """Take labels that were corrected by hand, and measure them. The model stays as it is."""
        labels = np.asarray(labels)
        if labels.shape != self.labels.shape or labels.dtype.kind not in "iu":
            raise ValueError(
                f"The labels must be whole numbers of shape {self.labels.shape}, "
                f"not {labels.dtype} of shape {labels.shape}."
            )
        if labels.min() < 0 or labels.max() > self.n_clusters:
            raise ValueError(
                f"The labels run from {labels.min()} to {labels.max()}, but the model's classes "
                f"are 1 to {self.n_clusters}, and 0 for left out."
            )
        own = labels.astype(label_dtype(self.n_clusters), order="C")
        return replace(self, labels=own, tallied=self._measure(own.reshape(-1)))

    def objects(self) -> "Objects":
        """Split the classes into connected objects, each of which remembers its class."""
        from .objects import split_objects  # That module builds on this one.

        return split_objects(self)

    def image_pixels(self, purpose: str) -> Pixels:
        """The image, which a result refers to but does not copy."""
        if self.pixels is None:
            raise ValueError(
                f"{purpose} needs the image, which a saved result does not hold. "
                "Use result.model.apply(image) first."
            )
        if not self._image_is_intact():
            raise ValueError(
                f"{purpose} needs the image, but its array has been changed since the run. "
                "Pass the method a copy, or use result.model.apply(image)."
            )
        return self.pixels

    def _image_is_intact(self) -> bool:
        return self.pixels is not None and self.pixels.fingerprint() == self.fingerprint

    def _measure(self, labels: Array) -> Tally:
        if self.pixels is not None and self._image_is_intact():
            before = self.labels.reshape(-1)
            return remeasure(self.pixels, before, self.sums, labels, self.fitted_palette)
        counts = np.bincount(labels, minlength=self.n_clusters + 1)[1:].astype(np.float64)
        return Tally(counts, *(np.full_like(column, np.nan) for column in self.sums[1:]))

    def _regrouped(self, model: Model) -> Self:
        before, after = np.array(self.model.classes.targets), np.array(model.classes.targets)
        table = np.arange(self.n_clusters + 1, dtype=self.labels.dtype)
        table[before[before != after]] = after[before != after]
        if (before == after).all():
            return replace(self, model=model)
        labels = maps.look_up(table, self.labels)
        if self._image_is_intact():
            sums = self._measure(labels.reshape(-1))
        else:
            sums = self.sums.regrouped(table[1:].astype(np.int64) - 1, self.fitted_palette)
        return replace(self, model=model, labels=labels, tallied=sums)


def sample_labeled(rows: Array, labels: Array, size: int) -> tuple[Array, Array]:
    """Up to `size` finite rows whose label is not 0, and their labels."""
    inside = None if labels.all() else labels > 0
    rows, labels = (distinct.sample(each, inside, size) for each in (rows, labels[:, None]))
    finite = np.isfinite(rows).all(axis=1)
    return rows[finite], labels[finite, 0]


def palette_for(model: Model, units: UnitChange) -> Array:
    """A model's fitted colors in the dtype and units of an image."""
    if units.image == units.model:
        return model.palette
    return units.image.to_palette(units.to_image(as_points(model.palette)))
