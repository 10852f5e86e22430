"""A model that is not fitted: its colors are given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, get_args, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..classes import Classes
from ..classifiers import NearestCenter
from ..formats import ColorFormat, Space
from ..limits import MAX_CLASSES
from ..model import Model
from ..options import Options
from ..pipeline import REMEMBERED

_FORMAT = ColorFormat("rgb", 3, "uint8", (0.0, 255.0), (0.0,) * 3, (255.0,) * 3)


@runtime_checkable
class NamedColors(Protocol):
    """What `read_palette` returns."""

    @property
    def colors(self) -> Sequence[str]: ...

    @property
    def names(self) -> Sequence[str | None]: ...


def palette_model(
    colors: NamedColors | Sequence[str] | ArrayLike,
    names: Sequence[str | None] | None = None,
    space: Space = "lab",
) -> Model:
    """Make a model that gives each pixel of an RGB image the nearest of the given colors.

    Parameters
    ----------
    colors
        A `Palette`, hex codes, or (K, 3) whole numbers from 0 to 255. The first is class 1. Of
        equal colors, the first takes the pixels.
    names
        A name for each color. By default, those of the `Palette`.
    space
        Where distance is measured. "lab" (CIELAB) and "oklab" follow what the eye sees.

    Examples
    --------
    >>> from skimage import data
    >>> model = palette_model(["#ffffff", "#802010"], names=["cream", "rust"])
    >>> model.apply(data.coffee()).table["name"].tolist()
    ['cream', 'rust']
    """
    if space not in get_args(Space):
        raise ValueError(f"space must be one of {get_args(Space)}, not {space!r}.")
    given: Any = colors
    if isinstance(colors, NamedColors):
        given, names = colors.colors, colors.names if names is None else names
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        raise TypeError(
            f"colors must be a list of colors, not {given!r}. For a file, pass read_palette(path)."
        )
    points = _FORMAT.read_colors(list(given), "colors")
    count = points.shape[1]
    if count > MAX_CLASSES:
        raise ValueError(f"There are {count:,} colors, and the limit is {MAX_CLASSES:,}.")
    fractions = np.asarray(given).dtype.kind == "f" and points.max() == 1
    if fractions or not (points == np.rint(points).clip(0, 255)).all():
        raise ValueError(
            "colors must be whole numbers from 0 to 255. Multiply fractions by 255 and round them."
        )
    classes = Classes.unedited(count)
    if names is not None:
        if isinstance(names, str) or not all(isinstance(name, str | None) for name in names):
            raise TypeError(f"names must be a list of texts, not {names!r:.80}.")
        if len(names) != count:
            raise ValueError(f"There are {count} colors but {len(names)} names. Give one for each.")
        classes = replace(classes, names=tuple(str(name) if name else None for name in names))
    classifier = NearestCenter(_FORMAT.to_space(points, space).T.copy(), space)
    options = {name: getattr(Options(), name) for name in REMEMBERED}
    palette = _FORMAT.to_palette(points)
    return Model("palette_model", {"space": space}, options, _FORMAT, classifier, palette, classes)
