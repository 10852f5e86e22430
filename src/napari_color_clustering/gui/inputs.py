"""From image layers to what the functions take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image

from ..image_data import ImageData
from ..io.images import read_image
from ..macro import steps
from ..macro.views import stack_channels
from .layer_files import file_of, full_data, sisters
from .masks import LayerMask, MaskChoice
from .placement import pixel_sizes, placement_of, shifted, without_axis
from .session import Session


def can_be_channels(layers: Sequence[Image]) -> bool:
    shapes = [[tuple(shape) for shape in layer.level_shapes] for layer in layers]
    return all(not layer.rgb for layer in layers) and all(each == shapes[0] for each in shapes)


class LayerInput:
    """One image, as the layers were when the user pressed Run. `load` is for a worker thread.

    `options` are those that the user has set. `expression` is what a macro calls the image, and
    `recorded` has the options that it must state to read it the same way.
    """

    def __init__(
        self,
        session: Session,
        layers: Sequence[Image],
        options: dict[str, Any],
        mask: MaskChoice | None = None,
        current_slice: bool = False,
    ) -> None:
        if not layers:
            raise ValueError("There is no image layer. Open an image, or try File > Open Sample.")
        if len(layers) > 1 and not can_be_channels(layers):
            raise ValueError(
                "To act as channels, the selected layers must be gray and of one shape. "
                "Select one layer, or treat them as separate images."
            )
        self.layers, first = tuple(layers), layers[0]
        self._levels = [list(layer.data) if layer.multiscale else [layer.data] for layer in layers]
        self._file = file_of(session, first)
        self.reread = len(layers) == 1 and self._file is not None and self._file.misread
        shape, self._reading = self._axes(options)
        axis = self._reading.get("channel_axis", -1 if self._reading.get("rgb") else None)
        if axis is not None and not -len(shape) <= axis < len(shape):
            raise ValueError(f"channel_axis={axis} does not suit an image of shape {shape}.")
        axis = None if axis is None else axis % len(shape)
        space = tuple(length for number, length in enumerate(shape) if number != axis)
        own_axes = _own_axes(first, space, axis)

        self.region = region = _current_plane(session, first, own_axes) if current_slice else ()
        among = axis is not None and axis < len(region)
        self._crop = (*region[:axis], slice(None), *region[axis:]) if among else region
        corner = tuple(part.start or 0 for part in region) + (0,) * (len(space) - len(region))
        whole = without_axis(placement_of(first), own_axes, tuple(first.level_shapes[0]))
        self.placement = shifted(whole, corner)
        self._mask = mask and LayerMask(session, mask, first, own_axes, space, region)

        shown = pixel_sizes(self.placement, 3 if options.get("volume") else 2)
        stated = self._file.sizes if self._file else {}
        self._sizes = shown or stated
        picked = self._picked_channels(session)
        self.recorded = ({} if picked else _stated(self._reading, shape, first.dtype)) | options
        # In a volume the spacing can change the labels. Elsewhere, each file's own is better.
        binding = bool(shown and (options.get("volume") or (stated and stated != shown)))
        self.recorded |= shown if binding else {}
        step = session.step_for(layers, self.reread, picked, {} if binding else shown)
        self.expression: Any = steps.cropped(step, self._crop) if self._crop else step

    @property
    def name(self) -> str:
        more = f" +{len(self.layers) - 1}" if len(self.layers) > 1 else ""
        plane = "".join(f" [{part.start}]" for part in self.region if part.start is not None)
        return f"{self.layers[0].name}{more}{plane}"

    def load(self) -> ImageData:
        options = self._reading | self._sizes
        if self._mask is not None:
            options["mask"], self.recorded["mask"] = self._mask.load()
        if self._file and self.reread:
            file = read_image(self._file.path)
            return ImageData(file.data, options, levels=file.levels)[self._crop]
        # Each is cropped before they are stacked, as stacking copies.
        crop = self._crop[len(self.layers) > 1 :]
        images = [ImageData(data, options, levels=rest)[crop] for data, *rest in self._levels]
        if len(images) == 1:
            return images[0]
        arrays = zip(*([image.data, *image.levels] for image in images), strict=True)
        data, *coarser = map(stack_channels, arrays)
        return ImageData(data, options, levels=coarser)

    def _axes(self, options: dict[str, Any]) -> tuple[tuple[int, ...], dict[str, Any]]:
        """The image's shape, and the options that say what its axes are."""
        shape = tuple(full_data(self.layers[0]).shape)
        given: dict[str, Any] = {"rgb": bool(self.layers[0].rgb)}
        if self._file and self.reread:
            shape, given = self._file.shape, self._file.options
        elif len(self.layers) > 1:
            shape, given = (len(self.layers), *shape), {"channel_axis": 0}
        given = given | options
        return shape, {name: given[name] for name in ("channel_axis", "rgb") if name in given}

    def _picked_channels(self, session: Session) -> tuple[tuple[int, ...], int] | None:
        """Which channels the layers are, and of how many."""
        family = sisters(session, self.layers[0])
        if len(self.layers) == 1 and (len(family) == 1 or not self.layers[0].source.path):
            return None
        family = family if set(self.layers) <= set(family) else list(self.layers)
        return tuple(family.index(layer) for layer in self.layers), len(family)


def _own_axes(layer: Image, space: tuple[int, ...], channel_axis: int | None) -> list[int]:
    """The layer's axes that the labels have: all, unless napari takes the channels for space."""
    shape, axes = tuple(layer.level_shapes[0]), list(range(layer.ndim))
    extras = [None, *([channel_axis] * (channel_axis is not None)), *axes]
    for extra in extras:
        kept = [axis for axis in axes if axis != extra]
        if tuple(shape[axis] for axis in kept) == space:
            return kept
    raise ValueError(
        f"Labels of shape {space} cannot lie on the layer {layer.name!r}. "
        "Set RGB and the channel axis back to automatic."
    )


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
