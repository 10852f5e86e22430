"""A Labels or Shapes layer as a mask on an image layer's own pixels."""

from collections.abc import Callable

import numpy as np
from napari.layers import Labels, Layer, Shapes

from ..core.arrays import Array, Floats
from .placement import data_to_world


def mask_maker(
    layer: Labels | Shapes, label: int, image: Layer, own_axes: list[int], shape: tuple[int, ...]
) -> Callable[[], Array]:
    """Take what is needed from the layers now; the function returned does the work, on any thread.

    Of a Labels layer, the mask is `label`, or every label if that is 0. `shape` is that of the
    image along `own_axes`.
    """
    axes = layer.ndim
    if axes > len(shape):
        raise ValueError(
            f"The mask {layer.name!r} has {axes} axes, but the image has {len(shape)}. "
            "Draw the mask on a layer with no more axes than the image."
        )
    own = shape[-axes:]
    to_image = _between(layer, image, own_axes)
    if isinstance(layer, Shapes):
        outlines = [
            (kind, vertices @ to_image[:-1, :-1].T + to_image[:-1, -1])
            for kind, vertices in zip(layer.shape_type, layer.data, strict=True)
            if kind not in ("line", "path")
        ]
        if not outlines:
            raise ValueError(
                f"The mask {layer.name!r} encloses nothing. Draw a rectangle, ellipse or polygon."
            )
        return lambda: _fill(outlines, own)
    data = layer.data[0] if layer.multiscale else layer.data

    def from_labels() -> Array:
        inside: Array = np.asarray(data) == label if label else np.asarray(data) != 0
        if _is_identity(to_image):
            return inside
        from scipy.ndimage import affine_transform

        back = np.linalg.inv(to_image)
        moved: Array = affine_transform(
            inside, back, output_shape=own, order=0, mode="grid-constant"
        )
        return moved

    return from_labels


def is_aligned(layer: Layer, image: Layer, own_axes: list[int]) -> bool:
    """Whether the two layers' pixels coincide."""
    return bool(_is_identity(_between(layer, image, own_axes)))


def _is_identity(to_image: Floats) -> bool:
    return bool(np.allclose(to_image, np.eye(len(to_image)), atol=1e-6))


def _between(layer: Layer, image: Layer, own_axes: list[int]) -> Floats:
    """From the layer's pixels to those of the image's last axes."""
    last = [*own_axes[-layer.ndim :], -1]
    matrix: Array = np.linalg.solve(data_to_world(image)[np.ix_(last, last)], data_to_world(layer))
    return matrix


def _fill(outlines: list[tuple[str, Floats]], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, bool)
    for kind, vertices in outlines:
        # A shape lies in the plane that was on show when it was drawn.
        flat = np.sort(np.argsort(np.ptp(vertices, axis=0), kind="stable")[:-2])
        position = np.rint(vertices[0, flat]).astype(int)
        if ((position < 0) | (position >= np.array(shape)[flat])).any():
            continue
        plane = np.moveaxis(mask, tuple(flat), range(len(flat)))[tuple(position)]
        corners = np.delete(vertices, flat, axis=1)
        _fill_polygon(plane, _ellipse(corners) if kind == "ellipse" else corners)
    return mask


def _ellipse(box: Floats) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)[:, None]
    outline: Floats = (
        box.mean(axis=0)
        + (np.cos(angles) * (box[1] - box[0]) + np.sin(angles) * (box[3] - box[0])) / 2
    )
    return outline


def _fill_polygon(plane: Array, corners: Floats) -> None:
    """Set the pixels whose centers are inside. scikit-image would try each on every edge."""
    height, width = plane.shape
    crossings = np.zeros((height, width + 1), bool)
    for (y0, x0), (y1, x1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        rows = np.arange(*np.ceil(sorted((y0, y1))).clip(0, height).astype(int))
        if len(rows):
            columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width).astype(int)
            crossings[rows, columns] ^= True
    touched = np.flatnonzero(crossings.any(axis=1))
    plane[touched] |= np.logical_xor.accumulate(crossings[touched, :-1], axis=1)
