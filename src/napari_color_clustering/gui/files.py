"""The npe2 reader and writer of whole results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.layers import Labels

from ..io.results import RESULT_SUFFIX, load_placement, load_result, save_result
from ..result import Result
from .colors import result_keywords
from .placement import PLACEMENT, layer_keywords, layout_placement, placement_of

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return read_result if isinstance(path, str) and path.lower().endswith(RESULT_SUFFIX) else None


def read_result(path: str) -> list[LayerData]:
    result, stored = load_result(path), load_placement(path)
    placement = {name: stored[name] for name in PLACEMENT if name in stored}
    if "scale" not in placement:
        placement |= layout_placement(result.layout)
    name = str(stored.get("name", Path(path).stem))
    keywords = {"name": name, **result_keywords(result), **layer_keywords(placement)}
    return [(keywords.pop("data"), keywords, "labels")]


def write_result(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    result = attributes["metadata"].get("result")
    if not isinstance(result, Result):
        raise ValueError(
            f"The layer {attributes['name']!r} is not a color clustering result. Save it as TIFF."
        )
    layer = Labels(data, **{name: attributes[name] for name in PLACEMENT})
    placement = stored_placement(attributes["name"], placement_of(layer))
    save_result(result.with_labels(data), path, placement)
    return [path]


def stored_placement(name: str, placement: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, **placement}
