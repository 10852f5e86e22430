"""Layers made from a result: the repainted image, memberships, uncertainty and objects."""

from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels, Layer

from ..macro import steps
from ..objects import Objects
from ..result import Result
from .colors import label_features
from .placement import layer_keywords, place, with_axis, with_repeat
from .result_layer import MapLayer, ResultLayer, State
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
    if len(result.levels) > 1 and action != "objects":
        raise ValueError(
            f"The {MAPS[action][0]} layer would have no coarser levels, so napari would compute "
            f"all of it at once. Crop the image, or save result.{action}() from a script."
        )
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
    placement = _placed(made, placement)
    data = with_repeat(made.data, placement)
    return made.layer_type(data, name=name, **made.keywords, **layer_keywords(placement))


def show_map(
    session: Session, shown: ResultLayer, origin: State, action: str, made: Map, record: bool
) -> None:
    """Add a map of a result layer, or update the one that it has."""
    kept, step = shown.maps.get(action), steps.map_step(origin.step, action)
    if kept is not None and kept.is_untouched():
        placement = _placed(made, shown.placement)
        kept.layer.data = with_repeat(made.data, placement)
        if "features" in made.keywords:
            kept.layer.features = made.keywords["features"]
        place(kept.layer, placement)
    else:
        layer = map_layer(made, f"{shown.layer.name} {MAPS[action][0]}", shown.placement)
        # Selecting a new Image layer would make it what the forms act on.
        selected, images = list(session.viewer.layers.selection), session.images
        session.viewer.add_layer(layer)
        session.select(selected, images)
        kept = shown.maps[action] = MapLayer(layer, session.recorder)
    # A repainted image's channels may have been moved for napari, and a macro's are not.
    layout = origin.result.layout
    as_shown = (None, len(layout.shape) if layout.kind == "rgb" else 0)
    if action != "quantized" or layout.channel_axis in as_shown:
        session.map_steps[kept.layer] = step
    session.recorder.follow(kept.track, [step], record)


def drop_map(session: Session, shown: ResultLayer, action: str, record: bool) -> None:
    """Remove a map of an earlier run, unless the user asked for it by itself or has touched it."""
    kept = shown.maps.pop(action)
    if kept.from_form and kept.is_untouched():
        session.recorder.follow(kept.track, [], record)
        session.viewer.layers.remove(kept.layer)


def _placed(made: Map, placement: dict[str, Any]) -> dict[str, Any]:
    return with_axis(placement, 0, made.leading_axis) if made.leading_axis else placement
