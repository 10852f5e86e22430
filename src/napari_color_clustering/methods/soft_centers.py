"""What the three fuzzy methods share around their fit."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import numpy as np

from ..classifiers import ColorClassifier
from ..core.arrays import Array, Floats, as_points
from ..core.blocks import map_blocks, split
from ..core.geometry import Geometry
from ..core.histogram import Histogram
from ..core.memberships import memberships
from ..formats import ColorFormat
from ..parameters import Range
from ..pipeline import Fit
from .centers import fewer_colors_note

Fuzziness = Annotated[float, Range(1, above=True)]
Mode = Literal["fast", "exact"]

_GAPS_PER_BLOCK = 1 << 23
# A center put this close to another could tie with it, and stay empty.
_ROUNDING = 1e-12


class GeometryClassifier(ColorClassifier):
    """Gives a color the class with the least gap, in a geometry of its own."""

    soft = True

    @property
    @abstractmethod
    def rule(self) -> tuple[Geometry, Floats, float]:
        """The geometry, the prototypes and m."""

    @staticmethod
    @abstractmethod
    def to_points(colors: Floats, format: ColorFormat) -> Floats: ...

    @staticmethod
    @abstractmethod
    def to_colors(points: Floats, format: ColorFormat) -> Floats: ...

    def classify(self, colors: Floats, format: ColorFormat) -> Array:
        return self.closest(colors, format)[0]

    def closest(self, colors: Floats, format: ColorFormat) -> tuple[Array, Floats]:
        geometry, prototypes, _ = self.rule
        return geometry.closest(geometry.features(self.to_points(colors, format)), prototypes)

    def memberships(self, colors: Floats, format: ColorFormat) -> Array:
        geometry, prototypes, m = self.rule
        features = geometry.features(self.to_points(colors, format))
        return memberships(geometry, features, prototypes, m)


Kind = TypeVar("Kind", bound=GeometryClassifier)


def require_fuzziness(m: Any) -> None:
    """For `Classifier.check`."""
    if not isinstance(m, int | float) or not 1 < m < np.inf:
        raise ValueError(f"m should be a number above 1, not {m!r}")


def finish(
    histogram: Histogram,
    format: ColorFormat,
    kind: type[Kind],
    build: Callable[[Floats], Kind],
    centers: Floats | None,
    count: int,
) -> Fit:
    """Make the final model from (K, 3) centers, or without any, from the image's own colors.

    Classes go dark to light. One that is empty moves onto a color that is far from its center.
    """
    if centers is None:
        colors = as_points(histogram.colors)
        centers = kind.to_points(colors, format).T
    else:
        colors = kind.to_colors(centers.T.copy(), format)
    while True:
        order = format.dark_to_light(format.to_palette(colors))
        colors, centers = colors[:, order], centers[order]
        classifier = build(centers)
        empty, spare = _vacancies(histogram, format, classifier, centers)
        if not len(empty):
            notes = fewer_colors_note(len(centers), count)
            return Fit(classifier, format.to_palette(colors), notes=notes)
        if spare.size:
            moved = empty[: spare.shape[1]]
            colors[:, moved], centers[moved] = spare, kind.to_points(spare, format).T
        else:  # The colors that are left differ only beyond white or black.
            colors, centers = np.delete(colors, empty, axis=1), np.delete(centers, empty, axis=0)


def _vacancies(
    histogram: Histogram, format: ColorFormat, classifier: GeometryClassifier, centers: Floats
) -> tuple[Array, Floats]:
    """The classes without pixels, and up to as many colors that are on no center, worst first."""
    count = len(centers)

    def search(rows: Array) -> tuple[Array, Floats]:
        def work(block: slice) -> tuple[Array, Floats]:
            return classifier.closest(as_points(rows[block]), format)

        blocks = split(len(rows), min(_GAPS_PER_BLOCK // count, 1 << 14))
        index, gaps = zip(*map_blocks(work, blocks, "Checking classes"), strict=True)
        return np.concatenate(index), np.concatenate(gaps)

    # A sample nearly always shows every class in use.
    for rows in (histogram.colors[:: len(histogram) // (128 * count) + 1], histogram.colors):
        index, gaps = search(rows)
        empty = np.flatnonzero(np.bincount(index, minlength=count) == 0)
        if not len(empty):
            return empty, np.empty((3, 0))
    geometry, prototypes, _ = classifier.rule
    at_center = geometry.closest(geometry.features(centers.T), prototypes)[1]
    off_center = np.flatnonzero(gaps > at_center[index] + _ROUNDING)
    worst = off_center[np.argsort(-gaps[off_center], kind="stable")]
    # One from each class first, since the worst colors of all tend to be each other's neighbors.
    firsts = np.sort(np.unique(index[worst], return_index=True)[1])
    worst = np.concatenate([worst[firsts], np.delete(worst, firsts)])
    return empty, as_points(rows[worst[: len(empty)]])
