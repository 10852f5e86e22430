"""An image's colors and its classes, as dots."""

import numpy as np

from ..core.arrays import as_points
from ..hexcodes import to_hex
from ..result import Result
from .plots import Dots

_SAMPLE = 1500


def color_dots(result: Result) -> tuple[Dots, list[int]]:
    """The plot, along the two axes that spread most, and the label of each dot."""
    present, format = np.flatnonzero(result.counts), result.format
    colors, labels = as_points(result.fitted_palette[present]), present + 1
    rows, own = result.sample_colors(_SAMPLE)
    colors, labels = np.hstack([as_points(rows), colors]), np.append(own, labels)
    points, titles = colors, format.channel_names
    if format.has_color:
        points, titles = format.to_lab(colors), ["L*", "a*", "b*"]
    elif format.channels == 1:
        points, titles = np.vstack([colors, labels]), ["value", "label"]
    x, y = np.sort(np.argsort(-points.std(axis=1))[:2]) if len(labels) else (0, 1)
    first = len(labels) - len(present)
    marked = {first + number: str(row + 1) for number, row in enumerate(present)}
    shown = to_hex(format.to_display(colors))
    return Dots(points[x], points[y], shown, titles[x], titles[y], True, marked), labels.tolist()
