"""A Labels or Shapes layer as a mask on an image layer's own pixels."""

import math
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Layer, Shapes

from ..chunked.arrays import as_dask, is_chunked
from ..core.arrays import Array, Floats
from ..limits import require_memory
from ..macro import steps
from ..macro.outlines import Outlines, ellipse_in
from .placement import data_to_world, placement_of, unit_ratio, without_axis, without_repeat
from .session import Session


class MaskChoice(NamedTuple):
    layer: Labels | Shapes
    label: int
    """The one label of a Labels layer to take, or 0 for all."""


class LayerMask:
    """Takes what it needs from the layers at once. `load` does the work, on any thread.

    `shape` is that of the image along `own_axes`, and `region` the part of it to keep.
    """

    def __init__(
        self,
        session: Session,
        choice: MaskChoice,
        image: Layer,
        own_axes: list[int],
        shape: tuple[int, ...],
        region: tuple[slice, ...],
    ) -> None:
        layer, self._label = choice
        shown = session.results.get(layer)
        placement = shown.placement if shown else placement_of(layer)
        if isinstance(layer, Labels) and len(placement["scale"]) > len(shape):
            raise ValueError(
                f"The mask {layer.name!r} has {layer.ndim} axes, but the image has {len(shape)}. "
                "Draw the mask on a layer with no more axes than the image."
            )
        # A new Shapes layer has all the viewer's axes, which may be more than the image's.
        axes = min(len(placement["scale"]), len(shape))
        last = without_axis(placement, list(range(len(placement["scale"])))[-axes:])
        self._to_image = _between(last, without_axis(placement_of(image), own_axes[-axes:]))
        self._shape, self._region = shape[-axes:], region[len(shape) - axes :]
        self._is_multiscale = bool(image.multiscale)
        self._aligned = np.allclose(self._to_image, np.eye(axes + 1), atol=1e-6)
        self._expression = None
        if isinstance(layer, Shapes):
            vertex_axes = own_axes[-axes:] if layer.ndim == image.ndim else list(range(-axes, 0))
            self._content: Any = self._outlines(layer, vertex_axes).cropped(self._region)
            return
        self._content = without_repeat(layer.data[0] if layer.multiscale else layer.data, placement)
        if shown and self._aligned and not region:
            state = shown.settled()
            if not shown.foreign_pixels:
                self._expression = steps.class_mask(state.step, self._label)

    def load(self) -> tuple[Any, steps.Expression]:
        """The mask, and what a macro calls it."""
        if isinstance(self._content, Outlines):
            return self._content.mask(), steps.drawn_mask(self._content)
        labels = as_dask(self._content) if is_chunked(self._content) else np.asarray(self._content)
        inside = labels == self._label if self._label else labels != 0
        if not self._aligned and not (self._is_coarser(inside.shape) and not self._region):
            inside = self._resampled(inside)
        inside = inside[self._region] if inside.shape == self._shape else inside
        return inside, self._expression or steps.drawn_mask(inside)

    def _outlines(self, layer: Shapes, axes: list[int]) -> Outlines:
        linear, shift = self._to_image[:-1, :-1], self._to_image[:-1, -1]
        polygons = [
            (ellipse_in(vertices) if kind == "ellipse" else vertices)[:, axes] @ linear.T + shift
            for kind, vertices in zip(layer.shape_type, layer.data, strict=True)
            if kind not in ("line", "path")
        ]
        if not polygons:
            raise ValueError(
                f"The mask {layer.name!r} encloses nothing. Draw a rectangle, ellipse or polygon."
            )
        return Outlines(self._shape, polygons)

    def _is_coarser(self, shape: tuple[int, ...]) -> bool:
        """Whether it covers a multiscale image as one of its levels would."""
        pitch = np.divide(self._shape, shape)
        reach = self._to_image[:-1, :-1] * shape - np.diag(self._shape)
        near = (np.abs(reach) <= pitch[:, None]).all() and (
            np.abs(self._to_image[:-1, -1]) < pitch
        ).all()
        return self._is_multiscale and bool(near and (pitch >= 1).all())

    def _resampled(self, inside: Any) -> Array:
        from scipy.ndimage import affine_transform

        require_memory(
            inside.size + math.prod(self._shape),
            "Laying this mask on the image",
            "Draw the mask as shapes, or give it the image's extent.",
        )
        back = np.linalg.inv(self._to_image)
        moved: Array = affine_transform(
            np.asarray(inside), back, output_shape=self._shape, order=0, mode="grid-constant"
        )
        return moved


def _between(mask: dict[str, Any], image: dict[str, Any]) -> Floats:
    """From the pixels of one placement to those of another."""
    ratios = [unit_ratio(*pair) for pair in zip(mask["units"], image["units"], strict=True)]
    matrix: Array = np.linalg.solve(
        data_to_world(image), np.diag([*ratios, 1]) @ data_to_world(mask)
    )
    return matrix
