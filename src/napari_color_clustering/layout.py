"""Which axes of an image are space, and which one is color."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .limits import MAX_CHANNELS
from .options import Options

ColorKind = Literal["gray", "rgb", "channels"]


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    """The shape of the labels: the image's without its channel axis."""
    kind: ColorKind
    channels: int
    """Not counting alpha."""
    channel_axis: int | None
    alpha: bool
    volume: bool
    spacing: tuple[float, ...] | None
    """One size per axis of `shape`."""
    unit: str | None

    @property
    def neighbor_axes(self) -> int:
        """How many of the last axes a pixel has neighbors along."""
        return min(3 if self.volume else 2, len(self.shape))


def describe_channels(kind: ColorKind, channels: int) -> str:
    names = {"gray": "gray (1 channel)", "rgb": "RGB (3 channels)"}
    return names.get(kind, f"{channels} measured channels")


def find_layout(
    shape: tuple[int, ...], dtype: np.dtype, options: Options, last_is_constant: Callable[[], bool]
) -> Layout:
    """Apply the rules for axes. `last_is_constant` is asked only about a possible alpha channel."""
    if dtype.kind not in "buif":
        raise TypeError(
            f"The image has dtype {dtype}, but only real numbers can be clustered. "
            "Convert it first, for example with np.abs or astype(float)."
        )
    if not shape or 0 in shape:
        raise ValueError(f"The image is empty (shape {shape}). Pass an array with pixels in it.")
    axis, rgb = options.channel_axis, options.rgb
    if axis is None and rgb is None and len(shape) >= 3 and shape[-1] in (3, 4):
        if shape[-1] == 4 and dtype != np.uint8 and not last_is_constant():
            raise ValueError(
                f"The last axis of this {dtype} image may be RGBA or four measured channels. "
                "Pass rgb=True for RGBA, or channel_axis=-1 for channels."
            )
        rgb = True
    if axis is None and rgb:
        axis = -1
    length = 1
    if axis is not None:
        if not -len(shape) <= axis < len(shape) or len(shape) < 2:
            raise ValueError(f"channel_axis={axis} does not suit an image of shape {shape}.")
        axis %= len(shape)
        length = shape[axis]
        if rgb and length not in (3, 4):
            raise ValueError(
                f"rgb=True needs 3 or 4 channels, but axis {axis} of shape {shape} has {length}. "
                "Name the right axis with channel_axis, or leave rgb out."
            )
        if length > MAX_CHANNELS:
            raise ValueError(
                f"Axis {axis} of shape {shape} has {length} channels, and the limit is "
                f"{MAX_CHANNELS}. Check channel_axis, or choose fewer channels."
            )
        shape = shape[:axis] + shape[axis + 1 :]
    if options.volume and len(shape) < 3:
        raise ValueError(f"volume=True needs three axes of space, but the labels have {shape}.")
    return Layout(
        shape=shape,
        kind="rgb" if rgb else "gray" if length == 1 else "channels",
        channels=3 if rgb else length,
        channel_axis=axis,
        alpha=bool(rgb) and length == 4,
        volume=options.volume,
        spacing=full_spacing(options, len(shape)),
        unit=options.unit,
    )


def stacked_shape(channels: Sequence[Any]) -> tuple[int, ...]:
    """The shape of an image that is given as a list of channels."""
    if len(shapes := {np.shape(channel) for channel in channels}) > 1:
        raise ValueError(f"The channels must have one shape, but they have {sorted(shapes)}.")
    return (len(channels), *next(iter(shapes), ()))


def require_mask(own: tuple[int, ...], dtype: np.dtype, shapes: list[tuple[int, ...]]) -> None:
    """Refuse a mask that does not suit an image whose levels have labels of these shapes."""
    if dtype.kind not in "buif":
        raise TypeError(f"The mask must hold booleans or numbers, not {dtype}.")
    whole = shapes[0]
    suits = any(own == shape[-len(own) :] for shape in shapes)
    if len(shapes) > 1 and 2 <= len(own) <= len(whole) and 0 not in own:
        (rows, columns), (height, width) = own[-2:], whole[-2:]
        same_aspect = abs(rows * width - columns * height) <= height + width
        suits |= same_aspect and any(own[:-2] == shape[-len(own) : -2] for shape in shapes)
    if len(own) < min(len(whole), 2) or not suits:
        coarser = " or a coarser one of the same proportions," if len(shapes) > 1 else ""
        raise ValueError(
            f"The mask has shape {own}, but the image's pixels have shape {whole}. "
            f"Give it that shape,{coarser} without a channel axis."
        )


def full_spacing(options: Options, axes: int) -> tuple[float, ...] | None:
    if options.spacing is None:
        return None
    sizes = np.atleast_1d(options.spacing).astype(float).tolist()
    needed = min(3 if options.volume else 2, axes)
    sizes *= needed if len(sizes) == 1 else 1
    if not needed <= len(sizes) <= axes or min(sizes) <= 0:
        raise ValueError(
            f"spacing must be one positive size, or one for each of the last {needed} axes of the "
            f"labels, not {options.spacing}."
        )
    return (1.0,) * (axes - len(sizes)) + tuple(sizes)
