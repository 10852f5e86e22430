"""A result's tables."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .core.arrays import Array, as_points
from .core.blocks import split
from .layout import Layout

if TYPE_CHECKING:
    import pandas as pd

    from .result import Result


def class_columns(result: "Result") -> dict[str, Any]:
    """The columns of `Result.table`, for callers that need no DataFrame."""
    columns = _identity(result) | size_columns(result.counts, result.layout, result.layout.volume)
    means = result.sums.means(result.fitted_palette.astype(np.float64))
    means[result.counts == 0] = np.nan
    names = result.format.channel_names
    columns |= {f"mean_{name}": values for name, values in zip(names, means.T, strict=True)}
    if result.format.has_color:
        lab = result.format.to_lab(as_points(result.fitted_palette))
        columns |= dict(zip(("L*", "a*", "b*"), lab, strict=True))
    return columns | result.model.classifier.columns() | _estimate_mark(result)


def class_table(result: "Result") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(class_columns(result))


def slice_table(result: "Result") -> "pd.DataFrame":
    import pandas as pd

    outer, classes = result.labels.shape[:-2], result.n_clusters
    counts = result.plane_counts().reshape(-1, classes)
    columns: dict[str, Any] = {"slice": np.arange(len(counts)).repeat(classes)}
    if len(outer) > 1:
        positions = np.unravel_index(columns["slice"], outer)
        columns |= {f"axis_{axis}": values for axis, values in enumerate(positions)}
    columns |= {name: np.tile(values, len(counts)) for name, values in _identity(result).items()}
    return pd.DataFrame(columns | size_columns(counts, result.layout, volume=False))


def count_planes(labels: Array, classes: int) -> Array:
    """(*labels.shape[:-2], K): the pixels of each class in each plane."""
    outer = labels.shape[:-2]
    planes = labels.reshape(math.prod(outer), -1)
    counts = np.zeros((len(planes), classes + 1), np.int64)
    for plane, row in zip(planes, counts, strict=True):
        for block in split(len(plane), 1 << 18):
            row += np.bincount(plane[block], minlength=classes + 1)
    return counts[:, 1:].reshape(*outer, classes)


def _estimate_mark(result: "Result") -> dict[str, Any]:
    return {"estimated": np.ones(result.n_clusters, bool)} if result.estimated else {}


def _identity(result: "Result") -> dict[str, Any]:
    model = result.model
    return {"label": np.arange(1, model.n_clusters + 1), "name": model.names, "hex": model.hex}


def size_columns(counts: Array, layout: Layout, volume: bool) -> dict[str, Any]:
    fractions = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    columns: dict[str, Any] = {"pixels": counts.ravel(), "fraction": fractions.ravel()}
    if layout.spacing:
        name, axes, power = ("volume", 3, "³") if volume else ("area", 2, "²")
        columns[name] = counts.ravel() * math.prod(layout.spacing[-axes:])
        if layout.unit:
            columns["unit"] = [layout.unit + power] * counts.size
    return columns
