"""The npe2 reader and writer of whole results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.notifications import show_error

from ..io.results import RESULT_SUFFIX, load_placement, load_result, save_result
from ..result import Result
from .colors import result_keywords
from .placement import (
    PLACEMENT,
    labels_keywords,
    labels_placement,
    layout_placement,
    without_repeat,
)

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return read_result if isinstance(path, str) and path.lower().endswith(RESULT_SUFFIX) else None


def read_result(path: str) -> list[LayerData]:
    result, stored = load_result(path), load_placement(path)
    placement = stored if "scale" in stored else layout_placement(result.layout)
    keywords = labels_keywords(result_keywords(result), placement)
    name = str(stored.get("name", Path(path).stem))
    return [(keywords.pop("data"), {"name": name, **keywords}, "labels")]


def write_result(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    try:
        _write(path, data, attributes)
    except (ValueError, OSError, MemoryError) as error:
        show_error(
            f"{path} was not saved. {error}"
        )  # napari would only say that nothing was written.
        raise
    return [path]


def _write(path: str, data: Any, attributes: dict[str, Any]) -> None:
    name, metadata = attributes["name"], attributes["metadata"]
    if not isinstance(result := metadata.get("result"), Result):
        raise ValueError(f"The layer {name!r} is not a color clustering result. Save it as TIFF.")
    blank = np.zeros((1,) * len(attributes["scale"]), np.uint8)
    layer = Labels(blank, metadata=metadata, **{key: attributes[key] for key in PLACEMENT})
    if not result.is_lazy:
        result = result.with_labels(without_repeat(data, metadata))
    save_result(result, path, stored_placement(name, labels_placement(layer)))


def stored_placement(name: str, placement: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, **placement}
