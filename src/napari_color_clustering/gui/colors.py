"""How a result's classes look as a Labels layer."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import DirectLabelColormap
from skimage.color import hsv2rgb

from ..core.arrays import Array
from ..hexcodes import from_hex
from ..result import Result
from ..tables import class_columns

# For labels that were painted in and belong to no class.
_FOREIGN = (0.5, 0.5, 0.5, 1.0)


def shown_colors(result: Result, contrast: bool) -> Array:
    """(K, 3) uint8: the classes' own colors, or ones that stand out from them and each other."""
    if not contrast:
        return from_hex(result.model.hex)
    number = np.arange(result.n_clusters)
    # Steps of the golden ratio keep any run of hues well apart.
    shades = [(0.55 + number * 0.618034) % 1, 1 - 0.25 * (number // 8 % 3), 1 - 0.2 * (number % 2)]
    colors: Array = np.rint(255 * hsv2rgb(np.transpose(shades))).astype(np.uint8)
    return colors


def label_colormap(colors: Array, hidden: Collection[int] = ()) -> DirectLabelColormap:
    """Row i of the uint8 `colors` is for label i + 1."""
    table = np.zeros((len(colors) + 1, 4), np.float32)
    table[1:, :3], table[1:, 3] = colors / 255, 1
    table[list(hidden), 3] = 0
    by_label: dict[int | None, Any] = dict(enumerate(table))
    return DirectLabelColormap(color_dict=by_label | {None: _FOREIGN})


@cache
def prepare_colormaps(dtype: np.dtype) -> None:
    """Compile the numba dictionary that napari colors labels with, which stalls it for a second."""
    from numba import from_dtype, typed

    typed.Dict.empty(from_dtype(dtype), from_dtype(dtype))[dtype.type(0)] = dtype.type(0)


def label_features(columns: dict[str, Any], background: dict[str, Any]) -> pd.DataFrame:
    """A table as napari wants it: it selects by row, so row 0 is the background."""
    features = {"index": np.arange(len(columns["label"]) + 1)}
    for name, values in columns.items():
        if len(values) and isinstance(values[0], str):
            features[name] = np.array([background.get(name, ""), *values], object)
        else:
            blank = np.nan if np.asarray(values).dtype.kind == "f" else 0
            features[name] = np.append(background.get(name, blank), values)
    return pd.DataFrame(features)


def result_features(result: Result) -> pd.DataFrame:
    return label_features(class_columns(result), {"name": "left out", "pixels": result.left_out})


def labels_data(result: Result) -> Any:
    if len(result.levels) > 1:
        return list(result.levels)
    return result.labels.copy()  # A layer paints into the array that it is given.


def result_keywords(result: Result) -> dict[str, Any]:
    """What a Labels layer needs to show a result, but for its place. Any thread can make it."""
    prepare_colormaps(result.labels.dtype)
    return {
        "data": labels_data(result),
        "multiscale": len(result.levels) > 1,
        "colormap": label_colormap(shown_colors(result, contrast=False)),
        "features": result_features(result),
        "metadata": {"result": result},
        "opacity": 1.0,
    }
