"""Where a layer's pixels lie in the world."""

from typing import Any

import numpy as np
import pint
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine
from numpy.lib.stride_tricks import as_strided

from ..core.arrays import Floats
from ..layout import Layout

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
_PER_AXIS = ("scale", "translate", "units", "axis_labels")
_UNITS: Any = pint.application_registry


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


def labels_placement(layer: Layer) -> dict[str, Any]:
    """The placement of a result layer's own labels, which may have an axis fewer than it."""
    placement = placement_of(layer)
    if (repeat := layer.metadata.get("repeat")) is None:
        return placement
    kept = [axis for axis in range(layer.ndim) if axis != repeat[0]]
    return without_axis(placement, kept) | {"repeat": repeat}


def labels_keywords(looks: dict[str, Any], placement: dict[str, Any]) -> dict[str, Any]:
    """The keywords of a result layer, from those of `result_keywords`."""
    metadata = looks["metadata"] | {name: placement[name] for name in placement.keys() & {"repeat"}}
    placed = {"data": with_repeat(looks["data"], placement), "metadata": metadata}
    return looks | placed | layer_keywords(placement)


def shifted(placement: dict[str, Any], corner: tuple[int, ...]) -> dict[str, Any]:
    """The placement of a crop that starts at the pixel `corner`."""
    if not any(corner):
        return placement
    return placement | {"translate": _before_affine(placement)(corner).tolist()}


def layout_placement(layout: Layout) -> dict[str, Any]:
    """What a result that was never a layer knows of its place."""
    placement: dict[str, Any] = {"scale": list(layout.spacing)} if layout.spacing else {}
    if layout.unit and layout.unit in _UNITS:
        measured = layout.neighbor_axes
        placement["units"] = ["pixel"] * (len(layout.shape) - measured) + [layout.unit] * measured
    return placement


def layer_keywords(placement: dict[str, Any]) -> dict[str, Any]:
    """A placement in the types that napari takes."""
    if "repeat" in placement:
        placement = with_axis(placement, placement["repeat"][0], "channel")
    arrays = {name: np.array(placement[name]) for name in ("rotate", "affine") if name in placement}
    return {name: placement[name] for name in PLACEMENT if name in placement} | arrays


def place(layer: Layer, placement: dict[str, Any]) -> None:
    """Move a layer, if it is not there already: each change makes napari redraw."""
    now = placement_of(layer)
    for name, value in layer_keywords(placement).items():
        if not np.array_equal(value, now[name]):
            setattr(layer, name, value)


def without_axis(
    placement: dict[str, Any], kept: list[int], shape: tuple[int, ...] = ()
) -> dict[str, Any]:
    """The placement along only these axes.

    napari lines layers up by their last axes. So if an inner axis of an image of this `shape` is
    dropped, "repeat" says along which one, and how often, a layer must show the same data.
    """
    axes = len(placement["scale"])
    smaller = {name: [placement[name][axis] for axis in kept] for name in _PER_AXIS} | {
        "rotate": np.array(placement["rotate"])[np.ix_(kept, kept)].tolist(),
        "shear": _shear_matrix(placement)[np.ix_(kept, kept)][
            np.triu_indices(len(kept), 1)
        ].tolist(),
        "affine": np.array(placement["affine"])[np.ix_([*kept, -1], [*kept, -1])].tolist(),
    }
    inner = [axis for axis in range(1, axes - 2) if shape and axis not in kept]
    return smaller | ({"repeat": [inner[0], int(shape[inner[0]])]} if inner else {})


def with_axis(placement: dict[str, Any], position: int, name: str) -> dict[str, Any]:
    """The placement with one more axis, which has no scale."""

    def widened(matrix: Any, diagonal: float) -> Any:
        larger = np.insert(np.insert(np.array(matrix, float), position, 0, 0), position, 0, 1)
        larger[position, position] = diagonal
        return larger

    blanks = dict(zip(_PER_AXIS, (1.0, 0.0, "pixel", name), strict=True))
    larger = {
        key: [*placement[key][:position], blanks[key], *placement[key][position:]] for key in blanks
    }
    above = np.triu_indices(len(larger["scale"]), 1)
    larger["shear"] = widened(_shear_matrix(placement), 0)[above].tolist()
    larger |= {key: widened(placement[key], 1).tolist() for key in ("rotate", "affine")}
    if "repeat" in placement:
        axis, length = placement["repeat"]
        larger["repeat"] = [axis + (position <= axis), length]
    return larger


def _shear_matrix(placement: dict[str, Any]) -> Floats:
    shear = np.zeros((len(placement["scale"]),) * 2)
    shear[np.triu_indices(len(shear), 1)] = placement["shear"]
    return shear


def data_to_world(placement: dict[str, Any]) -> Floats:
    """The whole transform, as a homogeneous matrix."""
    matrix: Floats = np.array(placement["affine"]) @ _before_affine(placement).affine_matrix
    return matrix


def unit_ratio(unit: str, other: str) -> float:
    """How many of `other` make one `unit`; 1 if they measure different things."""
    one = _UNITS.Quantity(1.0, unit)
    return float(one.to(other).magnitude) if one.is_compatible_with(other) else 1.0


def pixel_sizes(placement: dict[str, Any], axes: int) -> dict[str, Any]:
    """The options `spacing` and `unit` for the last axes, or none if there is no scale."""
    linear, units = data_to_world(placement)[:-1, :-1][:, -axes:], placement["units"][-axes:]
    # The sides of a box with the pixel's area, also where it is rotated or sheared.
    sizes = np.abs(np.diag(np.linalg.qr(linear[:, ::-1])[1]))[::-1]
    sizes = sizes * [unit_ratio(unit, units[-1]) for unit in units]
    named = units[-1] not in ("pixel", "dimensionless")
    if not named and np.allclose(sizes, 1):
        return {}
    spacing = [float(f"{size:.12g}") for size in sizes]
    return {"spacing": spacing} | ({"unit": f"{_UNITS.Unit(units[-1]):~P}"} if named else {})


def with_repeat(data: Any, placement: dict[str, Any]) -> Any:
    """Show labels along the image's channel axis too. It is one array still, also to a brush."""
    if "repeat" not in placement:
        return data
    if isinstance(data, list):
        return [with_repeat(level, placement) for level in data]
    axis, length = placement["repeat"]
    shape = (*data.shape[:axis], length, *data.shape[axis:])
    if not isinstance(data, np.ndarray):
        return np.broadcast_to(np.expand_dims(data, axis), shape)
    return as_strided(data, shape, (*data.strides[:axis], 0, *data.strides[axis:]))


def without_repeat(data: Any, placement: dict[str, Any]) -> Any:
    return data[(slice(None),) * placement["repeat"][0] + (0,)] if "repeat" in placement else data


def _before_affine(placement: dict[str, Any]) -> Any:
    names = ("scale", "translate", "rotate", "shear")
    return CompositeAffine(**{name: np.array(placement[name]) for name in names})
