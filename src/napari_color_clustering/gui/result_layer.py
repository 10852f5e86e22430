"""A Labels layer that shows a result, and keeps the two in step."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..macro import steps
from ..macro.handwork import Strokes
from ..macro.recorder import Recorder, Track
from ..macro.steps import Step
from ..macro.views import with_pixel_size
from ..result import Result
from .colors import label_colormap, labels_data, result_features, shown_colors
from .jobs import Job, Runner
from .placement import (
    labels_keywords,
    labels_placement,
    pixel_sizes,
    place,
    with_repeat,
    without_repeat,
)

_RECOUNT_DELAY_MILLISECONDS = 60


class Edit(NamedTuple):
    """A call of an editing method of Result."""

    action: str
    arguments: tuple[Any, ...]
    summary: str


class State(NamedTuple):
    result: Result
    step: Step
    """How a macro gets to it."""
    cause: Edit | Literal["run", "strokes", "size"] = "run"


class MapLayer:
    """A layer that was made from a result."""

    def __init__(self, layer: Layer, recorder: Recorder) -> None:
        self.layer, self.track, self.from_form = layer, Track(), False
        self._recorder, self._name, self._painted = recorder, layer.name, False
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._note_stroke)

    def is_untouched(self) -> bool:
        return not self._painted and self.layer.name == self._name

    def _note_stroke(self) -> None:
        self._painted = True
        self._recorder.follow(self.track, [], record=False)


def stored_result(layer: Layer) -> Result | None:
    result = layer.metadata.get("result")
    if not (isinstance(layer, Labels) and isinstance(result, Result)):
        return None
    return result if _full_labels(layer).shape == result.labels.shape else None


def _full_labels(layer: Labels) -> Any:
    return without_repeat(layer.data[0] if layer.multiscale else layer.data, layer.metadata)


class ResultLayer:
    """`layer.metadata["result"]` always holds the result as the user sees it."""

    changed = Signal()
    measuring_changed = Signal()

    def __init__(self, layer: Labels, state: State, recorder: Recorder) -> None:
        self.layer = layer
        self.maps: dict[str, MapLayer] = {}
        self.contrast = False
        self.hidden: frozenset[int] = frozenset()
        self.foreign_pixels = 0
        """Pixels that were painted with a label that is no class."""
        self.measuring = ""
        """While the counts are estimates, how the exact ones are coming along."""
        self._recorder, self._track = recorder, Track()
        self._states = [state]
        self._undone: list[Edit] = []
        # The pixel size that the last state is measured with; None if it is to be set again.
        self._sizes: dict[str, Any] | None = None
        self._features, self._colormap = layer.features.copy(), layer.colormap
        self._coloring = self._wanted_coloring()
        self._timer = QTimer(singleShot=True, interval=_RECOUNT_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self.follow_layer)
        self._measurer = Runner(None, self._measuring_failed, self._measuring_went_on)
        recorder.reading.connect(self.follow_layer)
        for event in self._followed_events():
            event.connect(self._follow_soon)
        layer.mouse_drag_callbacks.append(_pick)
        self._begin()

    @classmethod
    def create(
        cls,
        state: State,
        name: str,
        looks: dict[str, Any],
        placement: dict[str, Any],
        recorder: Recorder,
    ) -> Self:
        """`looks` are from `result_keywords`."""
        return cls(Labels(name=name, **labels_keywords(looks, placement)), state, recorder)

    @classmethod
    def adopt(cls, layer: Labels, recorder: Recorder) -> Self:
        result = layer.metadata["result"]
        shown = cls(layer, State(result, steps.opened_step(result, layer.name)), recorder)
        shown._follow_soon()
        return shown

    @property
    def result(self) -> Result:
        return self._states[-1].result

    @property
    def placement(self) -> dict[str, Any]:
        return labels_placement(self.layer)

    @property
    def can_undo(self) -> bool:
        return any(isinstance(state.cause, Edit) for state in self._states)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def settled(self) -> State:
        """The state with every stroke so far, for an action to build on."""
        self.follow_layer()
        return self._states[-1]

    def can_show(self, result: Result, placement: dict[str, Any]) -> bool:
        """Whether another run fits this layer, and would replace nothing that the user has done."""
        self.follow_layer()
        name, own = self._as_made
        return (
            (result.labels.ndim, result.is_lazy) == (self.result.labels.ndim, self.result.is_lazy)
            and placement.get("repeat") == own.get("repeat")
            and self.placement in (own, placement)
            and self.layer.name == name
            and all(state.cause in ("run", "size") for state in self._states)
            and not self.foreign_pixels
            and self.layer.colormap is self._colormap
            and self.layer.features.equals(self._features)
        )

    def replace(self, state: State, looks: dict[str, Any], placement: dict[str, Any]) -> None:
        """Show another run's result."""
        self._states, self._undone, self.hidden = [state], [], frozenset()
        self.layer.data = with_repeat(looks["data"], placement)
        place(self.layer, placement)
        self._begin()
        self._show(looks)

    def announce(self, record: bool) -> None:
        """Tell the recorder of a new run, once the layer is in the viewer and has its name."""
        self._as_made = self.layer.name, self.placement
        self._recorder.follow(self._track, [state.step for state in self._states], record)

    def edit(self, action: str, arguments: tuple[Any, ...], summary: str) -> None:
        """Call an editing method of Result, so that it can be undone and is recorded."""
        self._apply(Edit(action, arguments, summary))
        self._undone.clear()

    def undo(self) -> None:
        """Take back the last edit. Strokes stay."""
        now = self.settled().result
        undone = self._states.pop()
        while not isinstance(undone.cause, Edit):
            undone = self._states.pop()
        self._undone.append(undone.cause)
        self._set_labels(now, painted_on=undone.result)
        self._sizes = None if self._sizes != self._first_sizes else self._sizes
        self.follow_layer()
        self._record_and_show()

    def redo(self) -> None:
        self._apply(self._undone.pop())

    def set_look(self, contrast: bool, hidden: frozenset[int]) -> None:
        self.contrast, self.hidden = contrast, hidden
        self._show()

    def follow_layer(self) -> None:
        """Take up what the user has done to the layer itself: strokes, and another scale."""
        self._timer.stop()
        if self._follow_brush() | self._follow_scale():
            self._record_and_show()

    def close(self) -> None:
        self._timer.stop()
        self._timer.timeout.disconnect()
        self._measurer.cancel()
        self._recorder.reading.disconnect(self.follow_layer)
        self._recorder.forget(self._track)
        self.layer.mouse_drag_callbacks.remove(_pick)
        for event in self._followed_events():
            event.disconnect(self._follow_soon)

    def _begin(self) -> None:
        self._as_made = self.layer.name, self.placement
        self._first_sizes = self._layer_sizes()
        self._sizes = self._first_sizes
        self._measurer.cancel()
        if self.result.is_lazy:
            self.layer.editable = False
        if self.result.estimated:
            self._measurer.start(self.result.measured, self._take_measurements)

    def _followed_events(self) -> list[Any]:
        # Undo and redo of a stroke emit only `set_data`.
        names = ("paint", "set_data", "data", "scale", "units", "affine")
        return [getattr(self.layer.events, name) for name in names]

    def _follow_soon(self) -> None:
        self._timer.start()

    def _follow_brush(self) -> bool:
        data, result = _full_labels(self.layer), self.result
        if result.is_lazy or data.shape != result.labels.shape:
            return False
        if not self.foreign_pixels and np.array_equal(data, result.labels):
            return False
        foreign = (data > result.n_clusters) | (data < 0)
        count = int(np.count_nonzero(foreign))
        labels = np.where(foreign, 0, data) if count else data
        if count == self.foreign_pixels and np.array_equal(labels, result.labels):
            return False
        self.foreign_pixels = count
        base = self._before("strokes")
        strokes = Strokes.between(base.result.labels, labels)
        if len(strokes.positions) or count:
            step = steps.strokes_step(base.step, strokes, foreign=bool(count))
            self._states.append(State(base.result.with_labels(labels), step, "strokes"))
        return True

    def _follow_scale(self) -> bool:
        if (sizes := self._layer_sizes()) == self._sizes:
            return False
        self._sizes, base = sizes, self._before("size")
        result = with_pixel_size(base.result, sizes.get("spacing"), sizes.get("unit"))
        self._states.append(State(result, steps.size_step(base.step, sizes), "size"))
        return True

    def _layer_sizes(self) -> dict[str, Any]:
        return pixel_sizes(self.placement, self.result.layout.neighbor_axes)

    def _before(self, cause: str) -> State:
        """Changes of one kind that follow each other make a single step."""
        if self._states[-1].cause == cause:
            self._states.pop()
        return self._states[-1]

    def _apply(self, edit: Edit) -> None:
        now = self.settled()
        result = getattr(now.result, edit.action)(*edit.arguments)
        self._states.append(State(result, steps.edit_step(now.step, *edit), edit))
        self._set_labels(now.result, painted_on=now.result)
        self._record_and_show()

    def _set_labels(self, shown: Result, painted_on: Result) -> None:
        """Go from `shown` to the current labels, keeping the strokes made on `painted_on`."""
        # Setting the data clears napari's own undo history, so it is done only for a change.
        if self.result.model.classes.targets == shown.model.classes.targets:
            return
        data = labels_data(self.result)
        if not self.result.is_lazy:
            now = _full_labels(self.layer)
            data = data.astype(now.dtype, copy=False)
            np.copyto(data, now, where=now != painted_on.labels)
        self.layer.data = with_repeat(data, self.layer.metadata)
        self.layer.editable = not self.result.is_lazy

    def _take_measurements(self, measured: Result) -> None:
        self._states = [
            state._replace(result=state.result.with_measurements(measured))
            for state in self._states
        ]
        self._show()

    def _measuring_went_on(self, job: Job | None) -> None:
        self._tell_measuring("" if job is None else f"measuring, {job.done:.0%}")

    def _measuring_failed(self, error: BaseException) -> None:
        self._tell_measuring(f"measuring failed: {error}")

    def _tell_measuring(self, text: str) -> None:
        if text != self.measuring:
            self.measuring = text
            self.measuring_changed.emit()

    def _record_and_show(self) -> None:
        self._show()
        self._recorder.follow(self._track, [state.step for state in self._states])

    def _show(self, looks: dict[str, Any] | None = None) -> None:
        self.layer.metadata["result"] = self.result
        self.layer.features = looks["features"] if looks else result_features(self.result)
        self._features = self.layer.features.copy()
        # A new colormap makes napari redraw everything.
        if (coloring := self._wanted_coloring()) != self._coloring:
            if looks and not self.contrast:
                self.layer.colormap = looks["colormap"]
            else:
                colors = shown_colors(self.result, self.contrast)
                self.layer.colormap = label_colormap(colors, self.hidden)
            self._coloring, self._colormap = coloring, self.layer.colormap
        self.changed.emit()

    def _wanted_coloring(self) -> object:
        return self.result.model.hex, self.contrast, self.hidden


def _pick(layer: Labels, event: Any) -> Any:
    """Let a click select a label on a layer that cannot be edited, where napari has no picker."""
    if layer.editable:
        return
    pressed = np.array(event.pos)
    yield
    while event.type == "mouse_move":
        yield
    if np.abs(np.array(event.pos) - pressed).max() <= 2:
        found = layer.get_value(
            event.position,
            view_direction=event.view_direction,
            dims_displayed=event.dims_displayed,
            world=True,
        )
        if label := (found[1] if isinstance(found, tuple) else found):
            layer.selected_label = int(label)
