"""Where a layer's pixels lie in the world."""

from typing import Any

import numpy as np
import pint
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from ..core.arrays import Floats
from ..layout import Layout

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def placement_of(layer: Layer) -> dict[str, Any]:
    """Keywords, in plain types, that put another layer on this one."""
    return {
        "scale": np.asarray(layer.scale, float).tolist(),
        "translate": np.asarray(layer.translate, float).tolist(),
        "rotate": np.asarray(layer.rotate, float).tolist(),
        "shear": np.asarray(layer.shear, float).tolist(),
        "affine": layer.affine.affine_matrix.tolist(),
        "units": [str(unit) for unit in layer.units],
        "axis_labels": list(layer.axis_labels),
    }


def shifted(placement: dict[str, Any], corner: tuple[int, ...]) -> dict[str, Any]:
    """The placement of a crop that starts at the pixel `corner`."""
    if not any(corner):
        return placement
    parts = {name: np.array(placement[name]) for name in ("scale", "translate", "rotate", "shear")}
    return placement | {"translate": CompositeAffine(**parts)(corner).tolist()}


def layout_placement(layout: Layout) -> dict[str, Any]:
    """What a result that was never a layer knows of its place."""
    placement: dict[str, Any] = {"scale": list(layout.spacing)} if layout.spacing else {}
    if layout.unit and layout.unit in pint.application_registry.get():  # type: ignore[no-untyped-call]
        measured = layout.neighbor_axes
        placement["units"] = ["pixel"] * (len(layout.shape) - measured) + [layout.unit] * measured
    return placement


def layer_keywords(placement: dict[str, Any]) -> dict[str, Any]:
    """A placement in the types that napari takes."""
    arrays = {name: np.array(placement[name]) for name in ("rotate", "affine") if name in placement}
    return placement | arrays


def place(layer: Layer, placement: dict[str, Any]) -> None:
    """Move a layer, if it is not there already: each change makes napari redraw."""
    if placement != placement_of(layer):
        for name, value in layer_keywords(placement).items():
            setattr(layer, name, value)


def without_axis(placement: dict[str, Any], kept: list[int]) -> dict[str, Any]:
    """The placement along only these axes."""
    axes = len(placement["scale"])
    shear = np.zeros((axes, axes))
    shear[np.triu_indices(axes, 1)] = placement["shear"]
    per_axis = ("scale", "translate", "units", "axis_labels")
    return {name: [placement[name][axis] for axis in kept] for name in per_axis} | {
        "rotate": np.array(placement["rotate"])[np.ix_(kept, kept)].tolist(),
        "shear": shear[np.ix_(kept, kept)][np.triu_indices(len(kept), 1)].tolist(),
        "affine": np.array(placement["affine"])[np.ix_([*kept, -1], [*kept, -1])].tolist(),
    }


def with_leading_axis(placement: dict[str, Any], name: str) -> dict[str, Any]:
    """The placement of a stack of such layers."""
    axes = len(placement["scale"])

    def padded(matrix: Any) -> Any:
        larger = np.eye(len(matrix) + 1)
        larger[1:, 1:] = matrix
        return larger.tolist()

    return {
        "scale": [1.0, *placement["scale"]],
        "translate": [0.0, *placement["translate"]],
        "rotate": padded(placement["rotate"]),
        "shear": [0.0] * axes + placement["shear"],
        "affine": padded(placement["affine"]),
        "units": ["pixel", *placement["units"]],
        "axis_labels": [name, *placement["axis_labels"]],
    }


def data_to_world(layer: Layer) -> Floats:
    """The layer's whole transform, as a homogeneous matrix."""
    count = layer.ndim
    origin = np.array(layer.data_to_world(np.zeros(count)))
    matrix = np.eye(count + 1)
    columns = [np.array(layer.data_to_world(step)) - origin for step in np.eye(count)]
    matrix[:-1] = np.transpose([*columns, origin])
    return matrix


def pixel_sizes(layer: Layer, axes: list[int]) -> dict[str, Any]:
    """The options `spacing` and `unit` for these axes, or none if the layer has no scale."""
    linear = data_to_world(layer)[:-1, axes]
    # The sides of a box with the pixel's area, also where it is rotated or sheared.
    sizes = np.abs(np.diag(np.linalg.qr(linear[:, ::-1])[1]))[::-1].copy()
    units = [layer.units[axis] for axis in axes]
    for axis, unit in enumerate(units):
        if unit.is_compatible_with(units[-1]):
            sizes[axis] *= (1 * unit).to(units[-1]).magnitude
    named = str(units[-1]) not in ("pixel", "dimensionless")
    if not named and np.allclose(sizes, 1):
        return {}
    spacing = [float(f"{size:.12g}") for size in sizes]
    return {"spacing": spacing} | ({"unit": f"{units[-1]:~P}"} if named else {})
