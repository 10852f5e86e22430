"""Running a macro's `process` on the active layer."""

from collections.abc import Callable, Mapping
from typing import Any

from napari.layers import Image

from ..macro import steps
from ..objects import Objects
from ..result import Result
from .colors import result_keywords
from .inputs import LayerInput
from .map_layers import Map, map_layer, objects_map
from .placement import shifted
from .result_layer import ResultLayer, State
from .session import Session, session_of

Macro = Callable[[Any], Any]


def run_in_viewer(viewer: Any, process: Macro) -> None:
    """What a script does when it is dropped on napari."""
    session = session_of(viewer)
    source = LayerInput(session, session.images, {})
    add_outputs(session, source, process(source.load()))


def add_outputs(session: Session, source: LayerInput, outputs: Any) -> None:
    """Add a layer for each thing that a macro has returned."""
    named = outputs if isinstance(outputs, Mapping) else {"macro": outputs}
    placement = source.placement
    for title, made in named.items():
        name = f"{source.name} {title}"
        if isinstance(made, Result):
            # The maps that follow a result are made of it, and lie where it does.
            placement = shifted(source.placement, made.corner)
            made = made.quick()
            state = State(made, steps.opened_step(made, name))
            session.add_result(
                ResultLayer.create(state, name, result_keywords(made), placement, session.recorder)
            )
        else:
            axes = len(placement["scale"])
            shown = objects_map(made) if isinstance(made, Objects) else _array_map(made, axes)
            session.viewer.add_layer(map_layer(shown, name, placement))
    session.select(list(session.viewer.layers.selection), list(source.layers))


def _array_map(array: Any, axes: int) -> Map:
    if array.ndim <= axes:
        return Map(Image, array, {"rgb": False})
    rgb = array.shape[-1] in (3, 4)
    return Map(Image, array, {"rgb": rgb}, None if rgb else "class")
