"""The fitted Gaussian-mixture MRF."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..classifiers import Classifier, require_shape
from ..core.arrays import Array, Floats, as_points
from ..core.blocks import map_blocks, split
from ..core.mrf_gaussians import Gaussians, Scorer
from ..core.mrf_grid import CELL_SIDE, Grid, blocks_of
from ..core.mrf_softmin import greatest
from ..formats import ColorFormat, Space
from ..limits import require_memory
from ..pixels import Pixels
from ..ranges import UnitChange
from .mrf_field import HALO, Prior, find_memberships, grid_of

MOST_CLASSES = 64
MOST_GAUSSIANS = 8
MOST_AXES = 16
# Planes and volumes are labeled in batches of about this many pixels, or singly if larger.
_BATCH = 1 << 20


class Frame(NamedTuple):
    """From an image's colors to the small numbers that the Gaussians describe."""

    space: Space
    limits: Floats
    """(2, C), in the image's units. Values are clipped to these, which tames hot pixels."""
    origin: Floats
    """(C,), in `space`."""
    basis: Floats
    """(D, C)"""

    def clipped(self, rows: Array, valid: Array, units: UnitChange) -> Floats:
        points = as_points(rows)
        if not valid.all():
            points[:, ~valid] = 0.0
        points = units.to_model(points)
        return points.clip(*self.limits[..., None], out=points)

    def colors(self, rows: Array, valid: Array, units: UnitChange) -> Array:
        """(D, N) float32."""
        colors = np.empty((len(self.basis), len(rows)), np.float32)

        def work(block: slice) -> None:
            points = self.clipped(rows[block], valid[block], units)
            points = units.model.to_space(points, self.space)
            points -= self.origin[:, None]
            # Not a matrix product: BLAS would start threads of its own.
            colors[:, block] = np.einsum("dc,cn->dn", self.basis, points)

        map_blocks(work, blocks_of(len(rows), 2 * rows.shape[1]), "Reading colors")
        return colors


@dataclass(frozen=True, eq=False)
class MixtureField(Classifier):
    """The fields of a `Frame`, of `Gaussians` and of a `Prior`, and the interaction strength."""

    kind = "gaussian_mrf"
    soft = True

    space: Space
    limits: Floats
    origin: Floats
    basis: Floats
    weights: Floats
    means: Floats
    covariances: Floats
    interactions: Floats
    intercepts: Floats
    residuals: Floats
    smoothness: float
    fuzziness: float
    pixel_contrast: float
    cell_contrast: float
    redundancy: float
    interaction: float

    @property
    def halo(self) -> int:
        """A label depends on no pixel further away than this along any axis."""
        return HALO

    @property
    def alignment(self) -> int:
        """A tile gets the whole image's labels if it starts at multiples of this."""
        return CELL_SIDE

    def check(self, classes: int, format: ColorFormat) -> None:
        if self.space not in ("lab", "rgb"):
            raise ValueError(f"there is no color space {self.space!r}")
        axes, each = len(self.basis), np.shape(self.weights)[-1]
        if not (classes <= MOST_CLASSES and 1 <= each <= MOST_GAUSSIANS and axes <= MOST_AXES):
            raise ValueError("it has too many classes, Gaussians or axes")
        channels, lead = format.channels, (classes, each)
        shapes: dict[str, tuple[int, ...]] = {
            "limits": (2, channels),
            "origin": (channels,),
            "basis": (axes, channels),
            "weights": lead,
            **dict.fromkeys(("means", "intercepts"), (*lead, axes)),
            **dict.fromkeys(("covariances", "interactions", "residuals"), (*lead, axes, axes)),
        }
        for name, shape in shapes.items():
            require_shape(name, getattr(self, name), shape)
        for name in (*Prior._fields, "interaction"):
            value = getattr(self, name)
            least = 0 if name in ("smoothness", "interaction") else 1e-9
            if not isinstance(value, int | float) or not least <= value <= 1e9:
                raise ValueError(f"{name} cannot be {value!r}")
        spreads = np.linalg.eigvalsh([self.covariances, self.residuals])
        if self.weights.min() <= 0 or spreads.min() <= 1e-15:
            raise ValueError("its weights and variances should be positive")

    def label_pixels(self, pixels: Pixels, units: UnitChange, labels: Array) -> Array:
        found = np.empty(len(pixels.rows), labels.dtype)

        def take(block: slice, shares: Array) -> None:
            found[block] = labels.take(greatest(shares))
            if pixels.valid is not None:
                found[block] *= pixels.valid[block]

        self.map_memberships(pixels, units, take)
        return found

    def map_memberships(
        self, pixels: Pixels, units: UnitChange, take: Callable[[slice, Array], None]
    ) -> None:
        whole = grid_of(pixels.layout)
        each = math.prod(whole.shape[1:])
        for batch in split(whole.shape[0], max(_BATCH // each, 1)):
            grid = replace(whole, shape=(batch.stop - batch.start, *whole.shape[1:]))
            self._map_batch(pixels, units, grid, batch.start * each, take)

    def with_classes(self, classes: Array) -> Self:
        """Only these classes, in this order."""
        return replace(self, **{name: getattr(self, name)[classes] for name in Gaussians._fields})

    def _map_batch(
        self,
        pixels: Pixels,
        units: UnitChange,
        grid: Grid,
        start: int,
        take: Callable[[slice, Array], None],
    ) -> None:
        classes, span = len(self.weights), slice(start, start + grid.size)
        require_room(grid, classes, len(self.basis))
        valid = valid_in(pixels, span)
        shares = find_memberships(
            grid,
            lambda: Frame(*self._fields_of(Frame)).colors(pixels.colors[span], valid, units),
            valid,
            Scorer(Gaussians(*self._fields_of(Gaussians)), self.interaction),
            Prior(*self._fields_of(Prior)),
        )

        def hand_over(block: slice) -> None:
            take(slice(start + block.start, start + block.stop), shares[:, block])

        map_blocks(hand_over, blocks_of(grid.size, classes), "Labeling")

    def _fields_of(self, part: type[Frame | Gaussians | Prior]) -> list[Any]:
        return [getattr(self, name) for name in part._fields]


def valid_in(pixels: Pixels, span: slice = slice(None)) -> Array:
    """A writable copy, which is the one kind of array that the kernels are compiled for."""
    if pixels.valid is None:
        return np.ones(len(pixels.rows[span]), bool)
    return pixels.valid[span].copy()


def require_room(grid: Grid, classes: int, axes: int) -> None:
    """Refuse a plane or volume that could not be labeled in the memory that is free."""
    pixels, links = math.prod(grid.shape[1:]), len(grid.steps)
    messages = 8 * links * classes * math.prod(grid.cells.shape[1:])
    require_memory(
        pixels * (10 + links + 4 * classes) + max(4 * pixels * max(axes, 2 * classes), messages),
        f"Smoothing {pixels:,} pixels in {classes} classes",
        "Use fewer classes or a part of the image, or pass it as a dask array.",
    )
