"""A result split into connected objects."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .core.arrays import Array
from .core.blocks import split
from .core.regions import connected_objects
from .layout import Layout
from .limits import require_memory
from .model import Model
from .tables import size_columns

if TYPE_CHECKING:
    import pandas as pd

    from .result import Result

# A forest and the numbers, of four bytes a pixel each, and the labels with a margin.
_BYTES_PER_PIXEL = 10


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """The connected regions of a result's classes.

    Attributes
    ----------
    labels
        A number from 1 for each object, in the order of their first pixels, and 0 where a pixel is
        left out. The dtype is the smallest unsigned one that holds them.
    classes
        The class of each object. Entry i belongs to object i + 1.
    """

    labels: Array
    classes: Array
    model: Model
    layout: Layout

    def __len__(self) -> int:
        return len(self.classes)

    def __repr__(self) -> str:
        return f"<Objects: {len(self)}, shape {self.labels.shape}>"

    @cached_property
    def counts(self) -> Array:
        """The pixels in each object."""
        flat, counts = self.labels.reshape(-1), np.zeros(len(self) + 1, np.int64)
        # bincount widens its input to eight bytes a pixel.
        for block in split(len(flat), max(len(counts), 1 << 18)):
            counts += np.bincount(flat[block], minlength=len(counts))
        return counts[1:]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row per object: label, class, class_name, hex, pixels, fraction, and area or volume."""
        import pandas as pd

        rows = self.classes.astype(np.int64) - 1
        columns = {
            "label": np.arange(1, len(self) + 1),
            "class": rows + 1,
            "class_name": pd.array(self.model.names, "str").take(rows),
            "hex": pd.array(self.model.hex, "str").take(rows),
        }
        return pd.DataFrame(columns | size_columns(self.counts, self.layout, self.layout.volume))


def split_objects(result: "Result") -> Objects:
    """Give each connected region of a class its own number. Corners count as touching."""
    axes = result.layout.neighbor_axes
    size = result.labels.size
    require_memory(size * _BYTES_PER_PIXEL, f"The objects of {size:,} pixels", "Crop the image.")
    labels, classes = connected_objects(result.computed().labels, axes)
    return Objects(labels, classes, result.model, result.layout)
