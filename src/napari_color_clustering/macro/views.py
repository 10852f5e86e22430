"""What macros call to see an image as the viewer did: its chosen channels and its pixel size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..chunked.arrays import as_dask, is_chunked
from ..image_data import ImageData
from ..layout import full_spacing
from ..options import check_options
from ..result import Result


def stack_channels(channels: Sequence[Any]) -> Any:
    """Stack on a new first axis, without reading chunked arrays."""
    lazy = any(map(is_chunked, channels))
    return np.stack([as_dask(channel) if lazy else channel for channel in channels])


def pick_channels(image: Any, channels: Sequence[int], of: int) -> ImageData:
    """Take some channels of an image as measured channels, or one as a gray image.

    Parameters
    ----------
    image
        An image with `of` channels, or with only the chosen ones. A plain array has them on its
        first axis, or else on its last.
    channels
        The channels to take, counted from 0.
    of
        The number of channels that they are chosen from.
    """
    if not isinstance(image, ImageData):
        image = ImageData(stack_channels(image) if isinstance(image, list | tuple) else image)
        axis = next((axis for axis in (0, -1) if image.data.shape[axis] in (of, len(channels))), 0)
        if len(channels) == 1 and image.data.ndim <= 2:
            return ImageData(image.data)
    else:
        axis = image.options.get("channel_axis", -1 if image.options.get("rgb") else None)
        if axis is None and len(channels) == 1:
            return image
    count = image.data.shape[axis or 0]
    if count not in (of, len(channels)):
        raise ValueError(
            f"The macro takes the channels {list(channels)} of {of}, but the image has {count}."
        )
    chosen = channels if count == of else range(count)

    def pick(array: Any) -> Any:
        moved = np.moveaxis(as_dask(array) if is_chunked(array) else array, axis or 0, 0)
        return moved[chosen[0]] if len(chosen) == 1 else moved[list(chosen)]

    options = {**image.options, "rgb": False, "channel_axis": 0 if len(chosen) > 1 else None}
    return ImageData(pick(image.data), options, levels=[pick(level) for level in image.levels])


def default_pixel_size(image: Any, spacing: Sequence[float], unit: str | None = None) -> ImageData:
    """Give an image this pixel size, unless its file or layer states one.

    Parameters
    ----------
    image
        An array, or an `ImageData`.
    spacing
        The size of a pixel along the last axes.
    unit
        The unit of `spacing`.
    """
    known = image if isinstance(image, ImageData) else ImageData(image)
    if known.options.get("spacing") is not None:
        return known
    return replace(known, options={**known.options, "spacing": spacing, "unit": unit})


def with_pixel_size(
    result: Result, spacing: Sequence[float] | None, unit: str | None = None
) -> Result:
    """Measure a result's areas or volumes with another pixel size.

    Parameters
    ----------
    result
        Its labels stay as they are.
    spacing
        The size of a pixel along the last axes, or None for no areas.
    unit
        The unit of `spacing`.
    """
    layout = result.layout
    options = check_options({"spacing": spacing, "unit": unit, "volume": layout.volume})
    sizes = full_spacing(options, len(layout.shape))
    return replace(result, layout=replace(layout, spacing=sizes, unit=unit))
