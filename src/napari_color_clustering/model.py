"""A fitted model: what turns any image of the same kind into the same classes."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .atomic import PathLike, replacing
from .classes import Classes
from .classifiers import Classifier
from .core.arrays import Array, as_points
from .formats import ColorFormat
from .hexcodes import to_hex

if TYPE_CHECKING:
    from .result import Result

FILE_KIND = "napari-color-clustering model"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model. It never changes: each edit returns a new one.

    Attributes
    ----------
    method
        The name of the function that fitted it.
    parameters
        That function's own arguments.
    options
        The shared arguments that `apply` uses again, such as `channel_axis`.
    format
        The kind, dtype and range of the data that it was fitted on.
    classifier
        The method's centers, and whatever else decides a pixel's class.
    palette
        (K, C): the fitted colors, in that dtype. Row i belongs to label i + 1.
    classes
        The edits: names, shown colors, merges and discards.
    """

    method: str
    parameters: dict[str, Any]
    options: dict[str, Any]
    format: ColorFormat
    classifier: Classifier
    palette: Array
    classes: Classes

    def __repr__(self) -> str:
        return (
            f"<Model: {self.method}, {self.n_clusters} classes, {self.format.dtype} {self.format}>"
        )

    @property
    def n_clusters(self) -> int:
        """The number of classes, with those that were merged away or discarded."""
        return len(self.palette)

    @property
    def names(self) -> list[str]:
        """The name of each class."""
        return self.classes.shown_names()

    @property
    def hex(self) -> list[str]:
        """The color in which each class is shown, as "#rrggbb"."""
        fitted = to_hex(self.format.to_display(as_points(self.palette)))
        return [chosen or own for chosen, own in zip(self.classes.colors, fitted, strict=True)]

    def apply(self, image: Any, **options: Any) -> "Result":
        """Label another image with the same class numbers, without refitting.

        Parameters
        ----------
        image
            An image with the same kind of channels. RGB may have another dtype.
        **options
            The options that all methods share, except `standardize`. Those that describe the axes
            and the clean-up default to what the fit used.
        """
        from .pipeline import apply_model  # A result holds a model, so it is defined later.

        return apply_model(self, image, options)

    def merge(self, labels: Iterable[int], into: int | None = None) -> Self:
        """Join classes. The others keep their numbers, and their rows, with no pixels.

        Parameters
        ----------
        labels
            The classes to join.
        into
            The class that takes their pixels and keeps its name and color; by default the first.
        """
        labels = list(labels)
        if len({*labels, into} - {None}) < 2:
            raise ValueError(f"Merging needs at least two classes, not {labels}.")
        target = self.classes.check(labels[0] if into is None else into)
        return replace(self, classes=self.classes.sent_to(labels, target))

    def discard(self, labels: Iterable[int] | int) -> Self:
        """Leave out the pixels of one class or several: they get label 0."""
        chosen = labels if isinstance(labels, Iterable) else [labels]
        return replace(self, classes=self.classes.sent_to(chosen, 0))

    def rename(self, label: int, name: str) -> Self:
        """Name a class."""
        return replace(self, classes=self.classes.renamed(label, name))

    def recolor(self, label: int, color: str | None) -> Self:
        """Show a class in another color, given as a hex code, or in its own again with None."""
        return replace(self, classes=self.classes.recolored(label, color))

    def to_dict(self) -> dict[str, Any]:
        """The content of a model file."""
        classifier = {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in vars(self.classifier).items()
        }
        return {
            "file": FILE_KIND,
            "version": FORMAT_VERSION,
            "method": self.method,
            "parameters": self.parameters,
            "options": self.options,
            "format": asdict(self.format),
            "classifier": {"kind": self.classifier.kind, **classifier},
            "palette": self.palette.tolist(),
            "classes": asdict(self.classes),
        }

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which `load_model` reads."""
        with replacing(path) as draft:
            draft.write_text(json.dumps(self.to_dict(), indent=1, allow_nan=False), "utf-8")


def unedited(model: Model) -> Model:
    """The model as it was fitted."""
    return replace(model, classes=Classes.unedited(model.n_clusters))
