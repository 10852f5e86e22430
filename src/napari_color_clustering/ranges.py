"""Finding the scale of an image's values, and carrying a model from one scale to another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .core.arrays import Array, Floats, as_points
from .core.distinct import weighted_positions
from .formats import ColorFormat
from .layout import Layout
from .options import Options

WeightedColors = Callable[[], tuple[Array, Array]]

_PROBE = 1 << 14
_TRIMMED_SHARE = 0.001
# Each white, and how far past it a filter may have pushed the bulk of float data.
_WHITES = ((1.0, 2.0), (255.0, 1.3), (4095.0, 1.3), (65535.0, 1.3))
_UNDERSHOOT = 0.3
# How many times brighter or dimmer than a model's data an image may be. Exposures differ widely,
# but 0-1 and 0-255 are 255 apart; across dtypes, 8 and 12 bits are only 16 apart.
_SAME_DTYPE_RATIO = 64
_OTHER_DTYPE_RATIO = 8


def find_format(
    layout: Layout, dtype: np.dtype, options: Options, colors: WeightedColors
) -> ColorFormat:
    """Describe an image. `colors` is called only if the answer depends on the data."""
    given = _given_range(options)
    if dtype == np.uint8 and layout.kind == "rgb" and not options.standardize:
        return ColorFormat("rgb", 3, "uint8", given or (0.0, 255.0), (0.0,) * 3, (255.0,) * 3)
    rows, counts = colors()
    probe = np.sort(_probe(rows, counts), axis=1)
    # Blank background says nothing about the scale, and may be nearly all of an image.
    lit = np.asarray(rows.any(axis=1))
    bright = np.sort(_probe(rows[lit], counts[lit]), axis=1) if 0 < lit.sum() < len(lit) else probe
    lows, highs = probe[:, _trimmed(probe)], bright[:, -1 - _trimmed(bright)]
    gains = None
    if options.standardize:
        spreads = probe.clip(lows[:, None], highs[:, None]).std(axis=1)
        # A channel that is lit in very few pixels has no bulk to measure.
        spreads = np.where(spreads > 0, spreads, np.ptp(as_points(rows), axis=1))
        gains = tuple((1 / np.where(spreads > 0, spreads, 1.0)).tolist())
    known = {"uint8": (0.0, 255.0), "bool": (0.0, 1.0)}.get(dtype.name)
    if known is None and layout.kind == "rgb":
        known = _usual_range(dtype, float(lows.min()), float(highs.max()))
    ends = tuple(lows.tolist()), tuple(highs.tolist())
    return ColorFormat(layout.kind, layout.channels, dtype.name, given or known, *ends, gains)


def _given_range(options: Options) -> tuple[float, float] | None:
    if options.value_range is None:
        return None
    ends = np.atleast_1d(options.value_range).astype(float).tolist()
    ends = [0.0, *ends] if len(ends) == 1 else ends
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError(
            f"value_range must be white, or (black, white) with black lower, not {tuple(ends)}."
        )
    return ends[0], ends[1]


def _probe(rows: Array, counts: Array) -> Floats:
    return as_points(rows[weighted_positions(counts, _PROBE)])


def _trimmed(probe: Floats) -> int:
    return int(np.ceil(probe.shape[1] * _TRIMMED_SHARE)) if probe.shape[1] > 8 else 0


def _usual_range(dtype: np.dtype, low: float, high: float) -> tuple[float, float] | None:
    floats = dtype.kind == "f"
    for white, overshoot in _WHITES if floats else _WHITES[1:]:
        if high <= white * (overshoot if floats else 1):
            # Floats that reach 5 are far past 1, and yet would be black against 255.
            lost = floats and white == 255 and high < white / 16
            return None if lost or low < -_UNDERSHOOT * white else (0.0, white)
    return None


@dataclass(frozen=True)
class UnitChange:
    """From the units of an image to those of a model that was fitted on other data."""

    image: ColorFormat
    model: ColorFormat
    guessed: bool = False
    """Whether the image's white was judged from its values, where another is more usual."""

    @property
    def notes(self) -> tuple[str, ...]:
        if not (self.guessed and self.image.value_range and _reach(self.image)):
            return ()
        white = self.image.value_range[1]
        return (f"White was taken to be {white:g}. If the image is only dark, pass value_range.",)

    @property
    def rescales(self) -> bool:
        return self.image.has_color and self.image.value_range != self.model.value_range

    def to_model(self, colors: Floats) -> Floats:
        if not self.rescales:
            return colors
        colors = self.model.from_levels(self.image.to_levels(colors))
        if self.image.dtype.startswith("float") and not self.model.dtype.startswith("float"):
            # 100 / 255 is not exact in floats, and whole colors tie for the nearest center often.
            whole = np.rint(colors)
            noise = np.abs(whole) * (2 * float(np.finfo(self.image.dtype).eps))
            colors = np.where(np.abs(colors - whole) <= noise, whole, colors)
        return colors

    def to_image(self, colors: Floats) -> Floats:
        return self.image.from_levels(self.model.to_levels(colors)) if self.rescales else colors


def reconcile(
    found: ColorFormat, model: ColorFormat, range_given: bool, palette: Array | None = None
) -> UnitChange:
    """Decide how a model reads an image whose own format is `found`, or refuse it.

    Without a `palette`, `model` is only the format of another image, which says less.
    """
    if (found.kind, found.channels) != (model.kind, model.channels):
        raise ValueError(
            f"The model is for {model}, but the image is {found}. "
            "Check channel_axis and rgb, or fit a model on this kind of image."
        )
    if model.has_color and (range_given or found.dtype != model.dtype):
        found.require_color(f"Applying a model of {model.dtype} colors to {found.dtype}")
        return UnitChange(found, model, guessed=not range_given and not _has_full_range(found))
    if not range_given and _plainly_differs(found, model, palette):
        raise ValueError(
            f"The model was fitted on {model.dtype} values up to {_reach(model):.4g}, but this "
            f"{found.dtype} image reaches {_reach(found):.4g}: it seems to be on another scale. "
            + (
                "Say what its white is with value_range."
                if model.has_color
                else "Rescale it, or pass its value_range to confirm that the units are the same."
            )
        )
    return UnitChange(replace(model, dtype=found.dtype), model)


def with_room_for(palette: Array, format: ColorFormat) -> ColorFormat:
    """Widen the range on show if several classes lie past the bulk, as sparse cells do."""
    if format.value_range is not None or len(palette) < 2:
        return format
    second, first = np.sort(palette.astype(np.float64), axis=0)[-2:]
    # A class far above even the second is a hot pixel's, and would leave all the others black.
    highs = np.where(second > format.highs, np.minimum(first, 4 * np.abs(second)), format.highs)
    return replace(format, highs=tuple(highs.tolist()))


def _has_full_range(format: ColorFormat) -> bool:
    """Whether white is what the dtype usually has, and so no guess."""
    dtype = np.dtype(format.dtype)
    usual = np.iinfo(dtype).max if dtype.kind in "iu" else 1
    return format.value_range == (0, usual) and (dtype == np.uint8 or _reach(format) > 0)


def _reach(format: ColorFormat) -> float:
    return max(map(abs, format.lows + format.highs))


def _plainly_differs(found: ColorFormat, model: ColorFormat, palette: Array | None) -> bool:
    own, fitted, same_dtype = _reach(found), _reach(model), found.dtype == model.dtype
    if own == 0 or found.dtype == model.dtype == "uint8":
        return False
    if model.has_color and model.value_range:
        # Past white, or so dark that it would fill a smaller range: 12 bits against 16, say.
        white = model.value_range[1]
        return (own * 16 <= white and own * 4 < fitted) or own > 2 * max(white, fitted)
    most = _SAME_DTYPE_RATIO if same_dtype else _OTHER_DTYPE_RATIO
    floats = found.dtype.startswith("float")
    # A field with few cells has a far dimmer bulk than a full one, on the very same scale.
    one_is_normalized = (
        floats and min(own, fitted) <= 2 and max(own, fitted) > most * min(own, fitted) > 0
    )
    if palette is None and same_dtype:
        return one_is_normalized
    levels = (
        [fitted] if palette is None else np.abs(palette.astype(np.float64)).max(axis=1).tolist()
    )
    if own > most * max(fitted, *levels) > 0:
        return True
    below_all = own < min(levels) or one_is_normalized
    return own * most < fitted and (not same_dtype or (floats and below_all))
