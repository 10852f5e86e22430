"""Layers made from a result: the repainted image, memberships, uncertainty and objects."""

from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels, Layer

from ..macro import steps
from ..objects import Objects
from ..result import Result
from .colors import label_features
from .placement import layer_keywords, place, placement_of, with_leading_axis
from .result_layer import ResultLayer
from .session import Session

# Each is a method of Result.
MAPS = {
    "quantized": ("repainted", "The image, with each pixel in its class's color."),
    "memberships": ("memberships", "How much each pixel belongs to each class, as a stack."),
    "uncertainty": ("uncertainty", "1 minus each pixel's highest membership."),
    "objects": ("objects", "The connected regions, as labels that remember their class."),
}


class Map(NamedTuple):
    """All that a layer needs. Making it is the slow part, which any thread can do."""

    layer_type: type[Layer]
    data: Any
    keywords: dict[str, Any]
    leading_axis: str | None = None


def make_map(result: Result, action: str) -> Map:
    made = getattr(result, action)()
    if isinstance(made, Objects):
        return objects_map(made)
    if action != "quantized":
        look = {"colormap": "magma", "contrast_limits": (0, 1), "rgb": False}
        return Map(Image, made, look, "class" if action == "memberships" else None)
    axis, kind = result.layout.channel_axis, result.layout.kind
    if kind == "rgb" and axis is not None:
        limits = {"contrast_limits": result.value_range} if result.value_range else {}
        return Map(Image, np.moveaxis(made, axis, -1), {"rgb": True, **limits})
    data = made if axis is None else np.moveaxis(made, axis, 0)
    return Map(Image, data, {"rgb": False}, None if axis is None else "channel")


def objects_map(objects: Objects) -> Map:
    columns = {str(name): values.to_numpy() for name, values in objects.table.items()}
    return Map(Labels, objects.labels, {"features": label_features(columns, {})})


def map_layer(made: Map, name: str, placement: dict[str, Any]) -> Layer:
    return made.layer_type(
        made.data, name=name, **made.keywords, **layer_keywords(_placed(made, placement))
    )


def show_map(
    session: Session, shown: ResultLayer, origin: steps.Step, action: str, made: Map, record: bool
) -> None:
    """Add a map of a result layer, or update the one that it has."""
    layer, placement = shown.maps.get(action), placement_of(shown.layer)
    earlier = [session.map_steps[layer]] if layer in session.map_steps else []
    step = steps.map_step(origin, action)
    if layer is not None and earlier and not is_painted(layer):
        layer.data = made.data
        if "features" in made.keywords:
            layer.features = made.keywords["features"]
        place(layer, _placed(made, placement))
        session.map_steps[layer] = step
    else:
        earlier = []
        layer = map_layer(made, f"{shown.layer.name} {MAPS[action][0]}", placement)
        if isinstance(layer, Labels):
            layer.events.paint.connect(lambda event: event.source.metadata.update(painted=True))
        shown.maps[action], session.map_steps[layer] = layer, step
        # Selecting a new Image layer would make it what the forms act on.
        selected, images = list(session.viewer.layers.selection), session.images
        session.viewer.add_layer(layer)
        session.select(selected, images)
    if record:
        session.recorder.add(step, replacing=earlier)
        shown.recorded.append(step)


def is_painted(layer: Layer) -> bool:
    return bool(layer.metadata.get("painted"))


def _placed(made: Map, placement: dict[str, Any]) -> dict[str, Any]:
    return with_leading_axis(placement, made.leading_axis) if made.leading_axis else placement
