"""The part of a model that decides which class a pixel is in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, get_args

import numpy as np

from .core.arrays import Array, Floats, as_points
from .core.blocks import BLOCK_ROWS, map_blocks, split
from .core.grouping import grouped
from .core.nearest import nearest
from .formats import ColorFormat, Space
from .pixels import Pixels
from .ranges import UnitChange

_MEMBERSHIPS_PER_BLOCK = 1 << 20
_WORTH_GROUPING = 64


class Classifier(ABC):
    """A frozen dataclass of float64 arrays and plain values, which is all that a file stores.

    Classes are counted from 0 here. `kind` names the subclass in a file, so it never changes.
    """

    kind: ClassVar[str]
    soft: ClassVar[bool] = False
    """Whether memberships lie between 0 and 1."""
    kinds: ClassVar[dict[str, type["Classifier"]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Classifier.kinds[cls.kind] = cls

    @abstractmethod
    def check(self, classes: int, format: ColorFormat) -> None:
        """Raise ValueError unless the fields suit these. After this, kernels trust a file."""

    def label_pixels(self, pixels: Pixels, units: UnitChange, labels: Array) -> Array:
        """(N,): `labels[class]` for each pixel, or 0. For classifiers that look at neighbors."""
        raise NotImplementedError

    def map_memberships(
        self, pixels: Pixels, units: UnitChange, take: Callable[[slice, Array], None]
    ) -> None:
        """Hand `take` the (K, n) float32 memberships of each run of pixels, from any thread.

        Those of left-out pixels may be any finite numbers. Only soft classifiers are asked.
        """
        raise NotImplementedError

    def columns(self) -> dict[str, Any]:
        """More columns for the table, a value per class."""
        return {}

    def details(self) -> dict[str, Any]:
        """What else the method found, for `Result.details`."""
        return {}


class ColorClassifier(Classifier):
    """A classifier for which a pixel's color alone decides."""

    @abstractmethod
    def classify(self, colors: Floats, format: ColorFormat) -> Array:
        """(N,) int64: the class of each of (C, N) colors in the model's units."""

    def classify_pixels(self, colors: Floats, format: ColorFormat, classes: int) -> Array:
        """`classify`, for colors in an image's order and not in a histogram's."""
        if classes < _WORTH_GROUPING or len(colors) != 3 or not colors.size:
            return self.classify(colors, format)
        ordered, places = grouped(colors)
        return self.classify(ordered, format).take(places)

    def memberships(self, colors: Floats, format: ColorFormat) -> Array:
        """(K, N) float32. Only soft classifiers are asked."""
        raise NotImplementedError

    def map_memberships(
        self, pixels: Pixels, units: UnitChange, take: Callable[[slice, Array], None]
    ) -> None:
        def work(block: slice) -> None:
            colors = as_points(pixels.colors[block])
            if pixels.valid is not None:
                colors[:, ~pixels.valid[block]] = 0.0
            take(block, self.memberships(units.to_model(colors), units.model))

        classes = len(self.memberships(np.zeros((units.model.channels, 1)), units.model))
        size = min(BLOCK_ROWS, _MEMBERSHIPS_PER_BLOCK // classes)
        map_blocks(work, split(len(pixels.rows), size), "Memberships")


@dataclass(frozen=True, eq=False)
class NearestCenter(ColorClassifier):
    kind = "nearest_center"

    centers: Floats
    """(K, D), in `space`."""
    space: Space

    def check(self, classes: int, format: ColorFormat) -> None:
        require_shape("centers", self.centers, (classes, format.channels))
        if self.space not in get_args(Space):
            raise ValueError(f"there is no color space {self.space!r}")

    def classify(self, colors: Floats, format: ColorFormat) -> Array:
        return nearest(format.to_space(colors, self.space), self.centers)[0]


def require_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    """For `Classifier.check`."""
    if not isinstance(array, np.ndarray) or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} should be finite numbers of shape {shape}")
