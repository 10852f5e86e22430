"""What every form does: read the active image, work off the GUI thread, and show the result."""

import time
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from magicgui.widgets import CheckBox, ComboBox, Container, SpinBox
from napari.layers import Labels, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QScrollArea
from superqt import QCollapsible

from ..macro.steps import Step
from ..options import SHARED
from ..parameters import Parameter
from ..result import Result
from .colors import result_keywords
from .controls import control_value, make_control
from .inputs import LayerInput, can_be_channels
from .map_layers import MAPS, Map, drop_map, make_map, show_map
from .masks import MaskChoice
from .result_layer import ResultLayer, State
from .scrolling import Scroller
from .session import session_of
from .status import Status
from .widgets import button, group, listen, relist, text_label

# The layers say these, or a layer is chosen for them.
_FROM_LAYERS = ("mask", "spacing", "unit")
_FOLD_HEIGHT = 230


class Work(NamedTuple):
    """A form's job, with its settings frozen."""

    label: Callable[[list[LayerInput]], Iterable[tuple[Result, Step]]]
    """Runs on a worker thread, and gives each image's result and how to replay it."""
    title: str


class Outcome(NamedTuple):
    source: LayerInput
    state: State
    looks: dict[str, Any]
    maps: dict[str, Map]


class ImageForm(Container[Any]):
    """Subclasses give the controls and `work`. Each control is an attribute, by its name."""

    def __init__(
        self,
        viewer: Any,
        main: list[Any],
        parameters: dict[str, Parameter],
        unfolded: Iterable[str],
        maps: Iterable[str],
    ) -> None:
        super().__init__(labels=False)
        self.session = session_of(viewer)
        self.parameters = {
            name: entry for name, entry in parameters.items() if name not in _FROM_LAYERS
        }
        self.controls = {name: make_control(entry) for name, entry in self.parameters.items()}
        self.target = text_label("target")
        self.several = ComboBox(
            name="several",
            label="layers are",
            choices=[("channels of one image", "channels"), ("images with one model", "images")],
            tooltip="Several layers are selected. They can be one image, or share one model.",
        )
        self.mask = ComboBox(
            name="mask",
            choices=self._mask_choices,
            tooltip="Cluster only inside the shapes or the labels of this layer.",
        )
        self.mask_label = SpinBox(
            name="mask_label", max=2**31 - 1, tooltip="The one label of the mask layer to work in."
        )
        self.mask_label.native.setSpecialValueText("all")
        self.current_slice = CheckBox(
            name="current_slice",
            label="current slice only",
            tooltip="By default, a stack gets one palette for all its slices.",
        )
        self.preview = CheckBox(
            name="preview", label="live preview", tooltip="Run again whenever a setting changes."
        )
        self.map_boxes = {
            action: CheckBox(name=action, label=f"add {MAPS[action][0]}", tooltip=MAPS[action][1])
            for action in maps
        }
        self.run_button = button("Run", self.run)
        self.status = Status()
        shown = [self.controls[name] for name in unfolded]
        folded = [control for control in self.controls.values() if control not in shown]
        choosers = [self.several, *main, *shown, self.mask, self.mask_label, self.current_slice]
        self.more = group(*folded, *self.map_boxes.values(), labels=True)
        self.extend([self.target, group(*choosers, labels=True), self.more])
        self.run_row = group(self.preview, self.run_button, layout="horizontal")
        self.extend([self.run_row, self.status])
        self._fold(self.more)

        settings = [*choosers, *folded, *self.map_boxes.values(), self.preview]
        for control in settings:
            control.changed.connect(self._settings_changed)
        listen(self.session.images_changed, self._show_target)
        listen(self.session.layers_changed, self.list_layers)
        self._targets: list[Hashable] = []
        self._show_target()
        self.scroller = Scroller(self)
        self.fold.toggled.connect(self.scroller.ask_for_room)

    def __getattr__(self, name: str) -> Any:
        controls = vars(self).get("controls", {}) | vars(self).get("map_boxes", {})
        return controls[name] if name in controls else super().__getattr__(name)

    def work(self, own: dict[str, Any], options: dict[str, Any]) -> Work:
        """`own` has the form's own parameters, and `options` the shared ones that are set."""
        raise NotImplementedError

    def result_shown(self, layer: ResultLayer, source: LayerInput) -> None:
        """Called when a result has been put on show."""

    def run(self, preview: bool = False) -> None:
        """Start a run. A preview updates the layer, but a macro does not record it."""
        with self.status.catching():
            self.status.runner.cancel()
            own, options = self.values()
            sources = self._sources(options)
            work = self.work(own, options)
            wanted = [action for action, box in self.map_boxes.items() if box.value]
            started = time.perf_counter()

            def compute() -> list[Outcome]:
                labeled = zip(sources, work.label(sources), strict=True)
                return [_outcome(source, *made, wanted) for source, made in labeled]

            def finish(outcomes: list[Outcome]) -> None:
                self._finish(outcomes, work.title, preview, time.perf_counter() - started)

            self.status.runner.start(compute, finish)
            if preview:
                self.status.runner.finish_if_quick()

    def values(self) -> tuple[dict[str, Any], dict[str, Any]]:
        values = {
            name: control_value(entry, self.controls[name])
            for name, entry in self.parameters.items()
        }
        own = {name: value for name, value in values.items() if name not in SHARED}
        return own, {
            name: SHARED[name].check(value)
            for name, value in values.items()
            if name in SHARED and value != self.parameters[name].default
        }

    def _sources(self, options: dict[str, Any]) -> list[LayerInput]:
        images = self.session.images
        apart = len(images) > 1 and self.several.value == "images"
        mask = (
            None if self.mask.value is None else MaskChoice(self.mask.value, self.mask_label.value)
        )
        return [
            LayerInput(self.session, layers, options, mask, self.current_slice.value)
            for layers in ([[layer] for layer in images] if apart else [images])
        ]

    def _finish(self, outcomes: list[Outcome], title: str, preview: bool, seconds: float) -> None:
        viewer = self.session.viewer
        for source, state, looks, maps in outcomes:
            if viewer is None or any(layer not in viewer.layers for layer in source.layers):
                self.status.tell(
                    f"The layer {source.name!r} was removed, so its result is dropped."
                )
                return
            shown = self._place(source, state, looks, title)
            shown.announce(record=not preview)
            for action in shown.maps.keys() - maps.keys():
                drop_map(self.session, shown, action, record=not preview)
            for action, made in maps.items():
                show_map(self.session, shown, state, action, made, record=not preview)
                shown.maps[action].from_form = True
            self.result_shown(shown, source)
        self.status.tell(_summary(state.result, source, seconds, preview))

    def _place(
        self, source: LayerInput, state: State, looks: dict[str, Any], title: str
    ) -> ResultLayer:
        starts = tuple(part.start for part in source.region)
        key: Hashable = (type(self), tuple(layer.unique_id for layer in source.layers), starts)
        shown = self.session.outputs.get(key)
        if (
            shown is not None
            and shown.layer is not self.mask.value
            and shown.can_show(state.result, source.placement)
        ):
            shown.replace(state, looks, source.placement)
            if not shown.layer.visible:
                shown.layer.visible = True
            self.session.make_current(shown)
        else:
            name = f"{source.name} {title}"
            shown = ResultLayer.create(state, name, looks, source.placement, self.session.recorder)
            self.session.outputs[key] = shown
            self.session.add_result(shown)
            self.session.offer_palette()
        return shown

    def _fold(self, container: Container[Any]) -> None:
        layout = self.native.layout()
        position = layout.indexOf(container.native)
        self.fold = QCollapsible("More")
        self.fold.setDuration(0)
        self.fold.layout().setContentsMargins(0, 0, 0, 0)
        scroller = QScrollArea()
        scroller.setWidgetResizable(True)
        scroller.setFixedHeight(_FOLD_HEIGHT)
        scroller.setWidget(container.native)
        self.fold.addWidget(scroller)
        layout.insertWidget(position, self.fold)
        layout.setAlignment(Qt.AlignmentFlag.AlignTop)

    def list_layers(self) -> None:
        relist(self.mask)

    def _mask_choices(self, _: object = None) -> list[tuple[str, Any]]:
        layers = [] if self.session.viewer is None else self.session.viewer.layers
        masks = [(layer.name, layer) for layer in layers if isinstance(layer, Labels | Shapes)]
        return [("none", None), *masks]

    def _settings_changed(self) -> None:
        self.mask_label.visible = isinstance(self.mask.value, Labels)
        if self.preview.value:
            self.run(preview=True)

    def _show_target(self) -> None:
        images = self.session.images
        names = ", ".join(layer.name for layer in images)
        self.target.value = f"Image: {names}" if images else "Open or select an image layer."
        self.several.visible = len(images) > 1
        self.current_slice.visible = any(layer.ndim > 2 for layer in images)
        self.mask_label.visible = isinstance(self.mask.value, Labels)
        if (targets := [layer.unique_id for layer in images]) != self._targets:
            self._targets = targets
            with self.several.changed.blocked():
                self.several.value = "channels" if can_be_channels(images) else "images"


def _outcome(source: LayerInput, result: Result, step: Step, wanted: list[str]) -> Outcome:
    result = result.quick()
    maps = {action: make_map(result, action) for action in wanted}
    return Outcome(source, State(result, step), result_keywords(result), maps)


def _summary(result: Result, source: LayerInput, seconds: float, preview: bool) -> str:
    classes = "1 class" if result.n_clusters == 1 else f"{result.n_clusters} classes"
    facts = [
        f"{'Preview: ' * preview}{classes} in {seconds:.2f} s",
        f"MSE {'about ' * result.estimated}{result.mse:.4g}",
    ]
    if result.iterations:
        facts.append(f"{result.iterations} passes" + ", not converged" * (not result.converged))
    if result.value_range:
        facts.append("range {:g} to {:g}".format(*result.value_range))
    if result.left_out:
        facts.append(f"{'about ' * result.estimated}{result.left_out:,} pixels left out")
    if len(result.levels) > 1 and result.fit_level is not None:
        facts.append(f"fitted on level {result.fit_level}")
    reread = ["napari misreads this file, so it was read again."] * source.reread
    return " ".join(["; ".join(facts) + ".", *result.notes, *reread])
