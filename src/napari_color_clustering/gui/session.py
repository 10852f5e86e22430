"""What the widgets of one viewer share."""

from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary, ref

from napari.layers import Image, Labels, Layer
from psygnal import Signal

from ..macro import steps
from ..macro.recorder import Recorder
from ..macro.steps import Step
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
        self._steps: WeakValueDictionary[Hashable, Step] = WeakValueDictionary()
        viewer.layers.selection.events.changed.connect(self._follow_selection)
        viewer.layers.events.inserted.connect(self._adopt)
        viewer.layers.events.removed.connect(self._forget)
        for layer in viewer.layers:
            self._register(layer)
        self._follow_selection()

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def step_for(
        self,
        images: Sequence[Image],
        reread: bool,
        channels: tuple[tuple[int, ...], int] | None,
        sizes: dict[str, Any],
    ) -> Step:
        """What a macro calls these layers' pixels. The same request gives the same step."""
        first = images[0]
        if len(images) == 1 and first in self.map_steps:
            step = self.map_steps[first]
        else:
            names = ", ".join(repr(layer.name) for layer in images)
            kind = "the layer" if len(images) == 1 else "the channels"
            whole = tuple(layer.unique_id for layer in images)
            key = (first.source.path,) if channels and first.source.path else whole
            step = self._steps.setdefault(key, steps.image_step(f"{kind} {names}", reread))
        if channels:
            step = self._steps.setdefault((step, channels), steps.channels_step(step, *channels))
        if sizes:
            step = self._steps.setdefault((step, repr(sizes)), steps.default_size_step(step, sizes))
        return step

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
        for other in self.results.values():
            for action in [action for action, kept in other.maps.items() if kept.layer is layer]:
                self.recorder.forget(other.maps.pop(action).track)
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
