"""What the file behind an image layer can add: true colors, a pixel size, and sister channels."""

from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image

from ..io.images import napari_misreads, read_header
from .session import Session


class LayerFile(NamedTuple):
    path: str
    shape: tuple[int, ...]
    options: dict[str, Any]
    misread: bool
    """Whether the layer holds the whole file, but not the colors that a person sees."""

    @property
    def sizes(self) -> dict[str, Any]:
        return {name: self.options[name] for name in ("spacing", "unit") if name in self.options}


def full_data(layer: Image) -> Any:
    # A multiscale layer's data would turn into its coarsest level.
    return layer.data[0] if layer.multiscale else layer.data


def file_of(session: Session, layer: Image) -> LayerFile | None:
    """None unless the layer's pixels are those that napari's own reader took from a file."""
    while (parent := layer.source.parent and layer.source.parent()) is not None:
        if not isinstance(layer.data, np.ndarray) or not np.array_equal(layer.data, parent.data):
            return None
        layer = parent  # It is a duplicate.
    path = layer.source.path
    if (
        not path
        or layer.source.reader_plugin not in ("napari", "builtins")
        or layer in session.altered
    ):
        return None
    try:
        shape, options = read_header(path)
    except (OSError, ValueError):
        return None
    base = getattr(layer.data, "base", None)
    is_part = (
        len(sisters(session, layer)) > 1 or getattr(base, "nbytes", 0) > full_data(layer).nbytes
    )
    return LayerFile(path, shape, options, not is_part and napari_misreads(path))


def sisters(session: Session, layer: Image) -> list[Image]:
    """The layers that were split from one array with this one, in the order of their channels."""

    def origin(other: Image) -> Any:
        data = full_data(other)
        if isinstance(data, np.ndarray):
            return None if data.base is None else (id(data.base), data.shape)
        return other.source.path and (other.source.path, data.shape)

    def address(other: Image) -> int:
        return int(other.data.ctypes.data) if isinstance(other.data, np.ndarray) else 0

    images = [
        other for other in session.viewer.layers if isinstance(other, Image) and not other.rgb
    ]
    own = origin(layer)
    return sorted((other for other in images if own and origin(other) == own), key=address) or [
        layer
    ]
