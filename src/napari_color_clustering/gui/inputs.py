"""From image layers to what the functions take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Shapes

from ..core.arrays import Array
from ..image_data import ImageData
from ..io.images import napari_misreads, read_image
from ..macro import steps
from .masks import is_aligned, mask_maker
from .placement import pixel_sizes, placement_of, shifted, without_axis
from .session import Session


@dataclass(frozen=True)
class LayerInput:
    """One image, as the layers were when the user pressed Run. `load` is for a worker thread."""

    layers: tuple[Image, ...]
    load: Callable[[], ImageData]
    placement: dict[str, Any]
    expression: Any
    """What a macro calls the image."""
    recorded: dict[str, Any]
    """The options that a macro has to state to read it the same way."""
    region: tuple[slice, ...] = ()
    remarks: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        more = f" +{len(self.layers) - 1}" if len(self.layers) > 1 else ""
        plane = "".join(f" [{part.start}]" for part in self.region if part.start is not None)
        return f"{self.layers[0].name}{more}{plane}"


@dataclass(frozen=True)
class MaskChoice:
    layer: Labels | Shapes
    label: int


def full_data(layer: Image) -> Any:
    # A multiscale layer's data would turn into its coarsest level.
    return layer.data[0] if layer.multiscale else layer.data


def can_be_channels(layers: Sequence[Image]) -> bool:
    return all(
        not layer.rgb and full_data(layer).shape == full_data(layers[0]).shape for layer in layers
    )


def read_layers(
    session: Session,
    layers: Sequence[Image],
    options: dict[str, Any],
    mask: MaskChoice | None = None,
    current_slice: bool = False,
) -> LayerInput:
    """Describe the layers as one image. `options` are those that the user has set."""
    if not layers:
        raise ValueError("There is no image layer. Open an image, or try File > Open Sample.")
    if len(layers) > 1 and not can_be_channels(layers):
        raise ValueError(
            "To act as channels, the selected layers must be gray and of one shape. "
            "Select one layer, or treat them as separate images."
        )
    first = layers[0]
    path = _misread_file(first) if len(layers) == 1 and first not in session.altered else None
    if path is not None:
        file = read_image(path)
        arrays, reading = [file.data], {"rgb": False, **file.options}
        reading = {name: reading[name] for name in ("channel_axis", "rgb") if name in reading}
    else:
        arrays = [full_data(layer) for layer in layers]
        reading = {"channel_axis": 0} if len(layers) > 1 else {"rgb": bool(first.rgb)}
    shape = (len(arrays),) * (len(arrays) > 1) + tuple(arrays[0].shape)
    reading |= {name: options[name] for name in ("channel_axis", "rgb") if name in options}
    axis = reading.get("channel_axis", -1 if reading.get("rgb") else None)
    if axis is not None and not -len(shape) <= axis < len(shape):
        raise ValueError(f"channel_axis={axis} does not suit an image of shape {shape}.")
    axis = None if axis is None else axis % len(shape)
    space = tuple(length for number, length in enumerate(shape) if number != axis)

    # The layer's axes that the labels have: all, unless napari takes the channels for space.
    own_axes = list(range(first.ndim))
    if len(space) < first.ndim:
        extra = _extra_axis(tuple(first.level_shapes[0]), space, axis if path is None else None)
        own_axes.remove(extra)
    if tuple(first.level_shapes[0][own_axes]) != space:
        raise ValueError(
            f"Labels of shape {space} cannot lie on the layer {first.name!r}. "
            "Set RGB and the channel axis back to automatic."
        )
    region = _current_plane(session, first, own_axes) if current_slice else ()
    corner = tuple(part.start or 0 for part in region) + (0,) * (len(space) - len(region))
    placement = shifted(without_axis(placement_of(first), own_axes), corner)
    sizes = pixel_sizes(first, own_axes[-3 if options.get("volume") else -2 :])
    crop = (
        (*region[:axis], slice(None), *region[axis:])
        if axis is not None and axis < len(region)
        else region
    )

    recorded = _stated(reading, shape, arrays[0].dtype) | options
    if options.get("volume") and "spacing" in sizes:  # Only there can it change the labels.
        recorded |= sizes
    step = session.step_for(layers, reread=path is not None)
    make_mask: Callable[[], Array] | None = None
    if mask is not None:
        make_mask = mask_maker(mask.layer, mask.label, first, own_axes, space)
        shown = session.results.get(mask.layer)
        if shown and not region and is_aligned(mask.layer, first, own_axes):
            recorded["mask"] = steps.class_mask(shown.settled().step, mask.label)

    def load() -> ImageData:
        parts = [array[crop[len(arrays) > 1 :]] if crop else array for array in arrays]
        given = reading | sizes
        if make_mask is not None:
            inside = make_mask()
            skipped = len(space) - inside.ndim
            given["mask"] = inside[region[skipped:]] if inside.shape == space[skipped:] else inside
            if "mask" not in recorded:
                recorded["mask"] = steps.drawn_mask(given["mask"])
        return ImageData(np.stack(parts) if len(parts) > 1 else parts[0], given)

    remarks = ["napari misreads this file, so it was read again."] * (path is not None)
    expression = steps.cropped(step, crop) if crop else step
    return LayerInput(tuple(layers), load, placement, expression, recorded, region, remarks)


def _misread_file(layer: Image) -> str | None:
    source = layer.source
    built_in = source.reader_plugin in ("napari", "builtins") and source.parent is None
    return source.path if built_in and source.path and napari_misreads(source.path) else None


def _extra_axis(shape: tuple[int, ...], space: tuple[int, ...], known: int | None) -> int:
    if known is not None:
        return known
    fitting = [axis for axis in range(len(shape)) if shape[:axis] + shape[axis + 1 :] == space]
    return fitting[-1] if fitting else 0


def _current_plane(session: Session, layer: Image, own_axes: list[int]) -> tuple[slice, ...]:
    """The place of the plane on show among the labels' axes."""
    dims = session.viewer.dims
    position = np.rint(layer.world_to_data(dims.point)).astype(int)
    sliced = {axis - (dims.ndim - layer.ndim) for axis in dims.not_displayed} & set(own_axes)
    corner = tuple(int(position[axis]) if axis in sliced else 0 for axis in range(layer.ndim))
    if any(not 0 <= corner[axis] < layer.level_shapes[0][axis] for axis in sliced):
        raise ValueError(f"The layer {layer.name!r} has no pixels in the current slice.")
    last = max(sliced, default=-1)
    return tuple(
        slice(corner[axis], corner[axis] + 1) if axis in sliced else slice(None)
        for axis in own_axes
        if axis <= last
    )


def _stated(reading: dict[str, Any], shape: tuple[int, ...], dtype: Any) -> dict[str, Any]:
    """Leave out what the rules for axes would find anyway, so the macro suits more files."""
    if "channel_axis" in reading:
        return {name: value for name, value in reading.items() if value is not False}
    colorful = len(shape) >= 3 and shape[-1] in (3, 4)
    obvious = reading["rgb"] == colorful and (not colorful or shape[-1] == 3 or dtype == np.uint8)
    return {} if obvious else dict(reading)
