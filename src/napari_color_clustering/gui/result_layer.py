"""A Labels layer that shows a result, and keeps the two in step."""

from typing import Any, NamedTuple, Self

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..macro import steps
from ..macro.handwork import Strokes
from ..macro.recorder import Recorder
from ..macro.steps import Step
from ..result import Result
from .colors import label_colormap, result_features, shown_colors
from .placement import layer_keywords, place

_RECOUNT_DELAY_MILLISECONDS = 60


class State(NamedTuple):
    result: Result
    step: Step
    """How a macro gets to it."""


def stored_result(layer: Layer) -> Result | None:
    result = layer.metadata.get("result")
    suits = isinstance(layer, Labels) and isinstance(result, Result)
    return result if suits and tuple(layer.level_shapes[0]) == result.labels.shape else None


class ResultLayer:
    """`layer.metadata["result"]` always holds the result as the user sees it."""

    changed = Signal()

    def __init__(self, layer: Labels, state: State, recorder: Recorder) -> None:
        self.layer = layer
        self._recorder = recorder
        # Each edit adds a state. Strokes lie on top of the last one, as the difference from it.
        self._states = [state]
        self._undone: list[tuple[str, tuple[Any, ...], str]] = []
        self._edits: list[tuple[str, tuple[Any, ...], str]] = []
        self._painted: State | None = None
        self._strokes: list[State | None] = []
        self.recorded: list[Step] = []
        """The steps that a rerun replaces."""
        self.maps: dict[str, Layer] = {}
        self.contrast = False
        self.hidden: frozenset[int] = frozenset()
        self.foreign_pixels = 0
        """Pixels that were painted with a label that is no class."""
        self._features, self._colormap = layer.features.copy(), layer.colormap
        self._coloring = self._wanted_coloring()
        self._timer = QTimer(singleShot=True, interval=_RECOUNT_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self.follow_brush)
        recorder.reading.connect(self.follow_brush)
        # Undo and redo of a stroke emit only `set_data`.
        for event in self._brush_events():
            event.connect(self._recount_soon)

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
        return cls(Labels(name=name, **looks, **layer_keywords(placement)), state, recorder)

    @classmethod
    def adopt(cls, layer: Labels, recorder: Recorder) -> Self:
        result = layer.metadata["result"]
        shown = cls(layer, State(result, steps.opened_step(result, layer.name)), recorder)
        shown._recount_soon()
        return shown

    @property
    def result(self) -> Result:
        return (self._painted or self._states[-1]).result

    def settled(self) -> State:
        """The state with every stroke so far, for an action to build on."""
        self.follow_brush()
        return self._painted or self._states[-1]

    @property
    def can_undo(self) -> bool:
        return bool(self._edits)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def is_untouched(self) -> bool:
        """Whether replacing it would lose nothing that the user has done."""
        self.follow_brush()
        return (
            not (self._edits or self._painted or self.foreign_pixels)
            and self.layer.colormap is self._colormap
            and self.layer.features.equals(self._features)
        )

    def replace(self, state: State, looks: dict[str, Any], placement: dict[str, Any]) -> None:
        """Show another run's result."""
        self._recorder.show_preview(None, self._states[0].step, [])
        self.recorded.append(self._states[0].step)  # It is, if it was a preview that was built on.
        self.recorded = [step for step in self.recorded if step in self._recorder.steps]
        self._states, self._undone, self.hidden = [state], [], frozenset()
        self.layer.data = looks["data"]
        place(self.layer, placement)
        self._show(looks)

    def edit(self, action: str, arguments: tuple[Any, ...], summary: str) -> None:
        """Call an editing method of Result, so that it can be undone and is recorded."""
        self._apply(action, arguments, summary)
        self._undone.clear()

    def undo(self) -> None:
        """Take back the last edit. Strokes stay."""
        now = self.settled()
        undone, painted = self._states.pop(), self._painted
        self._undone.append(self._edits.pop())
        self._recorder.withdraw([undone.step, *([painted.step] if painted else [])])
        self._painted = self._strokes.pop()
        kept = now.result.labels != undone.result.labels
        self._set_labels(now.result, np.where(kept, now.result.labels, self.result.labels))
        self.follow_brush()
        self._show()

    def redo(self) -> None:
        self._apply(*self._undone.pop())

    def set_look(self, contrast: bool, hidden: frozenset[int]) -> None:
        self.contrast, self.hidden = contrast, hidden
        self._show()

    def follow_brush(self) -> None:
        """Count the pixels again if the layer's are no longer the result's."""
        self._timer.stop()
        data, result = self.layer.data, self.result
        if not isinstance(data, np.ndarray) or data.shape != result.labels.shape:
            return
        if not self.foreign_pixels and np.array_equal(data, result.labels):
            return
        foreign = (data > result.n_clusters) | (data < 0)
        count = int(np.count_nonzero(foreign))
        labels = np.where(foreign, 0, data) if count else data
        if count == self.foreign_pixels and np.array_equal(labels, result.labels):
            return
        self.foreign_pixels = count
        base, earlier = self._states[-1], [self._painted.step] if self._painted else []
        strokes = Strokes.between(base.result.labels, labels)
        if len(strokes.positions):
            step = steps.strokes_step(base.step, strokes)
            self._painted = State(base.result.with_labels(labels), step)
            self._recorder.add(step, replacing=earlier)
        else:
            self._painted = None
            self._recorder.withdraw(earlier)
        self._show()

    def close(self) -> None:
        self._timer.stop()
        self._timer.timeout.disconnect()
        self._recorder.reading.disconnect(self.follow_brush)
        self._recorder.show_preview(None, self._states[0].step, [])
        for event in self._brush_events():
            event.disconnect(self._recount_soon)

    def _brush_events(self) -> list[Any]:
        return [self.layer.events.paint, self.layer.events.set_data, self.layer.events.data]

    def _recount_soon(self) -> None:
        self._timer.start()

    def _apply(self, action: str, arguments: tuple[Any, ...], summary: str) -> None:
        now = self.settled()
        result = getattr(now.result, action)(*arguments)
        step = steps.edit_step(now.step, action, arguments, summary)
        self._states.append(State(result, step))
        self._edits.append((action, arguments, summary))
        self._strokes.append(self._painted)
        self._painted = None
        self._recorder.add(step)
        if result.labels is not now.result.labels:
            self._set_labels(now.result, result.labels)
        self._show()

    def _set_labels(self, shown: Result, labels: Any) -> None:
        # Setting the data clears napari's own undo history, so it is done only for a change.
        if not np.array_equal(labels, shown.labels):
            data = self.layer.data
            keep = data != shown.labels if self.foreign_pixels else None
            self.layer.data = labels.copy() if keep is None else np.where(keep, data, labels)

    def _show(self, looks: dict[str, Any] | None = None) -> None:
        self.layer.metadata["result"] = self.result
        self.layer.features = looks["features"] if looks else result_features(self.result)
        self._features = self.layer.features.copy()
        # A new colormap makes napari redraw everything.
        if (coloring := self._wanted_coloring()) != self._coloring:
            colors = shown_colors(self.result, self.contrast)
            self.layer.colormap = (
                looks["colormap"]
                if looks and not self.contrast
                else label_colormap(colors, self.hidden)
            )
            self._coloring, self._colormap = coloring, self.layer.colormap
        self.changed.emit()

    def _wanted_coloring(self) -> object:
        return self.result.model.hex, self.contrast, self.hidden
