"""What an image's numbers mean as colors."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .core import spaces
from .core.arrays import Array, Floats, as_points
from .hexcodes import from_hex
from .layout import ColorKind, describe_channels

Space = Literal["rgb", "lab", "oklab"]

_FORWARD = {"lab": spaces.srgb_to_lab, "oklab": spaces.srgb_to_oklab}
_BACKWARD = {"lab": spaces.lab_to_srgb, "oklab": spaces.oklab_to_srgb}
# The tints that napari gives to the channels of an image that it splits.
_TWO_TINTS = ("#ff00ff", "#00ff00")
_MORE_TINTS = ("#00ffff", "#ffff00", "#ff00ff", "#ff0000", "#00ff00", "#0000ff")


@dataclass(frozen=True)
class ColorFormat:
    """Colors are (C, N) float64 points in the image's units; palettes are (K, C) rows."""

    kind: ColorKind
    channels: int
    dtype: str
    value_range: tuple[float, float] | None
    """Black and white, where they are known."""
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    """Per channel, the ends of the bulk of the data: a hot pixel does not move them."""
    gains: tuple[float, ...] | None = None
    """What standardizing multiplies each channel by."""

    def __str__(self) -> str:
        return describe_channels(self.kind, self.channels)

    @property
    def is_8_bit_rgb(self) -> bool:
        return self.kind == "rgb" and self.dtype == "uint8"

    @property
    def has_color(self) -> bool:
        """Whether colors can be converted to other spaces."""
        return self.kind == "rgb" and self.value_range is not None

    @property
    def channel_names(self) -> list[str]:
        names = {"gray": ["gray"], "rgb": ["red", "green", "blue"]}
        return names.get(self.kind) or [f"channel_{number}" for number in range(self.channels)]

    def require_color(self, user: str) -> tuple[float, float]:
        """Return black and white, or explain why `user`, which converts colors, cannot run."""
        if self.kind != "rgb":
            raise ValueError(
                f"{user} needs a color image, and this one is {self}. "
                "If its channels are red, green and blue, pass rgb=True."
            )
        if self.value_range is None:
            raise ValueError(
                f"{user} needs to know what white is, and values from {min(self.lows):.4g} to "
                f"{max(self.highs):.4g} fit none of 0-1, 0-255, 0-4095 and 0-65535. "
                "Pass value_range=(black, white)."
            )
        if self.gains is not None:
            raise ValueError(f"{user} works on true colors, so it cannot go with standardize=True.")
        return self.value_range

    def to_levels(self, colors: Floats) -> Floats:
        """sRGB from 0 to 255, unrounded and unclipped."""
        black, white = self.value_range or self._shown_range
        return colors if (black, white) == (0, 255) else (colors - black) * 255 / (white - black)

    def from_levels(self, levels: Floats) -> Floats:
        black, white = self.value_range or self._shown_range
        return levels if (black, white) == (0, 255) else levels * (white - black) / 255 + black

    def to_space(self, colors: Floats, space: Space) -> Floats:
        """Points between which distance is Euclidean. "rgb" is the image's own channels."""
        if space == "rgb":
            return colors if self.gains is None else colors * np.array(self.gains)[:, None]
        self.require_color(f"space={space!r}")
        return _FORWARD[space](self.to_levels(colors))

    def from_space(self, points: Floats, space: Space) -> Floats:
        if space == "rgb":
            return points if self.gains is None else points / np.array(self.gains)[:, None]
        return self.from_levels(_BACKWARD[space](points))

    def to_palette(self, colors: Floats) -> Array:
        """Round and clip colors to rows of the image's dtype."""
        dtype = np.dtype(self.dtype)
        if dtype.kind == "f":
            return np.array(colors.T, dtype, order="C")
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        top = high if float(high) == high else np.nextafter(float(high), 0)
        return np.array(np.rint(colors.T).clip(low, top), dtype, order="C")

    def read_colors(self, colors: Any, name: str) -> Floats:
        """Take a user's hex codes, or rows in the image's units."""
        if len(colors) and isinstance(colors[0], str):
            if self.kind != "rgb":
                raise ValueError(f"{name} has hex codes, but the image is {self}. Give numbers.")
            return self.from_levels(as_points(from_hex(colors)))
        rows = np.array(colors, np.float64)
        if rows.ndim == 1:
            rows = rows[:, None] if self.channels == 1 else rows[None]
        if rows.ndim != 2 or rows.shape[1] != self.channels or not len(rows):
            raise ValueError(
                f"{name} must have a row of {self.channels} numbers per color, since the image is "
                f"{self}, but its shape is {rows.shape}."
            )
        return as_points(rows)

    def to_lab(self, colors: Floats) -> Floats:
        """CIELAB of the colors as they are shown."""
        return spaces.srgb_to_lab(self._shown_levels(colors))

    def dark_to_light(self, palette: Array) -> Array:
        """The order in which a palette's classes are numbered."""
        colors = as_points(palette)
        lightness = self.to_lab(colors)[0] if self.has_color else colors.sum(axis=0)
        return np.lexsort((*colors[::-1], lightness))

    def to_display(self, colors: Floats) -> Array:
        """(K, 3) uint8 rows to show on a screen."""
        shown: Array = np.rint(self._shown_levels(colors).T).clip(0, 255).astype(np.uint8)
        return shown

    @property
    def _shown_range(self) -> tuple[float, float]:
        low, high = min(self.lows), max(self.highs)
        return (low, high) if high > low else (min(low, 0.0), max(high, 0.0) or 1.0)

    def _shown_levels(self, colors: Floats) -> Floats:
        if self.kind != "channels":
            return np.broadcast_to(self.to_levels(colors), (3, colors.shape[1]))
        lows, highs = np.array(self.lows)[:, None], np.array(self.highs)[:, None]
        shares = ((colors - lows) / np.where(highs > lows, highs - lows, 1.0)).clip(0, 1)
        tints = from_hex(_TWO_TINTS if self.channels == 2 else _MORE_TINTS)
        mix = np.resize(tints, (self.channels, 3)).T.astype(np.float64)
        shown: Floats = mix @ shares * (255 / mix.sum(axis=1).max())
        return shown
