"""What the widgets of one viewer share."""

from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

from napari.layers import Image, Labels, Layer
from psygnal import Signal

from ..macro.recorder import Recorder
from ..macro.steps import Step, image_step
from .result_layer import ResultLayer, stored_result

PLUGIN = "napari-color-clustering"

_sessions: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()


def session_of(viewer: Any) -> "Session":
    # napari hands plugins a proxy, which would wrap every layer anew and break identity.
    viewer = getattr(viewer, "__wrapped__", viewer)
    if viewer not in _sessions:
        _sessions[viewer] = Session(viewer)
    return _sessions[viewer]


class Session:
    images_changed = Signal()
    layers_changed = Signal()
    result_changed = Signal()
    """Another result layer has become the current one."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = ref(viewer)
        self.recorder = Recorder()
        self.palette_was_open = False
        self.images: list[Image] = []
        """The image layers that were selected last. A new Labels layer takes the selection away."""
        self.current: ResultLayer | None = None
        self.results: dict[Labels, ResultLayer] = {}
        self.outputs: dict[Hashable, ResultLayer] = {}
        """The layer that each form last made of each image."""
        self.map_steps: dict[Layer, Step] = {}
        """How the layers that were made from results, such as repainted images, came about."""
        self.altered: WeakSet[Layer] = WeakSet()
        """Layers whose data is no longer what their file holds."""
        self._image_steps: dict[tuple[Layer, ...], Step] = {}
        viewer.layers.selection.events.changed.connect(self._follow_selection)
        viewer.layers.events.inserted.connect(self._adopt)
        viewer.layers.events.removed.connect(self._forget)
        for layer in viewer.layers:
            self._register(layer)
        self._follow_selection()

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def step_for(self, images: Sequence[Image], reread: bool) -> Step:
        """What a macro calls these layers' pixels."""
        key = tuple(images)
        if len(key) == 1 and key[0] in self.map_steps:
            return self.map_steps[key[0]]
        if key not in self._image_steps:
            names = ", ".join(repr(layer.name) for layer in images)
            kind = "the layer" if len(key) == 1 else "channels stacked from the layers"
            self._image_steps[key] = image_step(f"{kind} {names}", reread)
        return self._image_steps[key]

    def select(self, layers: Sequence[Layer], images: list[Image]) -> None:
        """Put back the selection and the images that the forms act on."""
        self.viewer.layers.selection = layers
        self.images = images
        self.images_changed.emit()

    def add_result(self, shown: ResultLayer) -> None:
        self.results[shown.layer] = shown
        self.viewer.add_layer(shown.layer)

    def offer_palette(self) -> None:
        """Dock the Palette with the first result. Someone who then closes it is not asked again."""
        if not self.palette_was_open and hasattr(self.viewer, "window"):
            self.viewer.window.add_plugin_dock_widget(PLUGIN, "Palette")

    def _register(self, layer: Layer) -> None:
        layer.events.name.connect(self._announce_layers)
        layer.events.data.connect(self._note_new_data)
        # A result layer that was opened from a file, or duplicated.
        if layer not in self.results and stored_result(layer) is not None:
            self.results[layer] = ResultLayer.adopt(layer, self.recorder)

    def _adopt(self, event: Any) -> None:
        self._register(event.value)
        self._follow_selection()
        self.layers_changed.emit()

    def _note_new_data(self, event: Any) -> None:
        self.altered.add(event.source)

    def _announce_layers(self) -> None:
        self.layers_changed.emit()
        self.images_changed.emit()

    def _forget(self, event: Any) -> None:
        layer = event.value
        if (shown := self.results.pop(layer, None)) is not None:
            shown.close()
        self.map_steps.pop(layer, None)
        self._image_steps = {
            key: step for key, step in self._image_steps.items() if layer not in key
        }
        self.outputs = {key: kept for key, kept in self.outputs.items() if kept is not shown}
        self._follow_selection()
        self.layers_changed.emit()

    def _follow_selection(self) -> None:
        layers = list(self.viewer.layers)
        selected = [layer for layer in layers if layer in self.viewer.layers.selection]
        images = (
            [layer for layer in selected if isinstance(layer, Image)]
            or [layer for layer in self.images if layer in layers]
            or [
                layer
                for layer in layers
                if isinstance(layer, Image) and layer not in self.map_steps
            ][-1:]
        )
        if images != self.images:
            self.images = images
            self.images_changed.emit()
        shown = [self.results[layer] for layer in selected if layer in self.results]
        still_there = self.current is not None and self.current.layer in self.results
        current = shown[-1] if shown else self.current if still_there else None
        self.make_current(current or next(reversed(self.results.values()), None))

    def make_current(self, current: ResultLayer | None) -> None:
        if current is not self.current:
            self.current = current
            self.result_changed.emit()
