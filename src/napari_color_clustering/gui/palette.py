"""The Palette widget: the classes of the current result layer, and the edits to them."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, Container
from qtpy.QtCore import QItemSelection, QItemSelectionModel, QModelIndex
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog

from ..hexcodes import to_hex
from ..tables import class_columns
from .color_plot import color_dots
from .colors import shown_colors
from .exports import EXPORTS, export
from .jobs import Runner
from .map_layers import MAPS, make_map, show_map
from .palette_table import PaletteModel, PaletteView
from .plots import ProportionBar, ScatterPlot
from .result_layer import ResultLayer
from .scrolling import Scroller
from .session import session_of
from .status import Status
from .widgets import button, group, listen, menu_button, text_label


class PaletteWidget(Container[Any]):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(labels=False)
        self.session = session_of(napari_viewer)
        self.session.palette_was_open = True
        self.current: ResultLayer | None = None
        self.title = text_label("title")
        self.status = Status()
        self._slicer = Runner(self.native, self.status.show_error)
        self.rows = PaletteModel()
        self.table = PaletteView(self.rows)
        self.bar, self.plot = ProportionBar(), ScatterPlot()
        self._dot_labels: list[int] = []
        self._selected: list[int] = []
        self._restoring = False
        self._disconnects: list[Callable[[], object]] = []

        self.contrast = CheckBox(
            text="contrast", tooltip="Show contrasting colors in place of the true ones."
        )
        self.alone = CheckBox(text="alone", tooltip="Show only the selected classes.")
        self.per_slice = CheckBox(text="per slice", tooltip="A row for each slice and class.")
        self.undo_button = button("Undo", lambda: self._step_history("undo"))
        self.redo_button = button("Redo", lambda: self._step_history("redo"))
        edits = [
            button("Merge", self.merge, "Join the selected classes into the largest of them."),
            button("Discard", self.discard, "Leave the selected classes out: they get label 0."),
            button("Recolor…", self._ask_color, "Show the selected class in another color."),
        ]
        layers = {MAPS[action][0].capitalize(): partial(self.add_maps, action) for action in MAPS}
        files = {title: partial(self.export, title) for title in EXPORTS}
        outputs = [
            button("Copy", self.table.copy, "Copy the selected rows, or all, for a spreadsheet."),
            menu_button("Add layer", layers),
            menu_button("Save", files),
        ]
        looks = [self.contrast, self.alone, self.per_slice]
        rows = (looks, [*edits, self.undo_button, self.redo_button], outputs)
        self.actions = group(*(group(*row, layout="horizontal") for row in rows))
        self.extend([self.title, self.actions, self.status])
        layout = self.native.layout()
        for position, (widget, stretch) in enumerate([(self.bar, 0), (self.table, 3)], start=1):
            layout.insertWidget(position, widget, stretch)
        layout.insertWidget(4, self.plot, 2)

        self.contrast.changed.connect(self._set_contrast)
        self.alone.changed.connect(self._show_alone)
        self.per_slice.changed.connect(self._refresh)
        self.rows.renamed.connect(self.rename)
        self.rows.visibility_set.connect(self.set_visible)
        self.rows.modelReset.connect(self._restore_selection)
        self.table.selectionModel().selectionChanged.connect(self._rows_selected)
        self.table.doubleClicked.connect(self._cell_opened)
        self.bar.clicked.connect(lambda row: self.select([row + 1]))
        self.plot.clicked.connect(lambda dot: self.select([self._dot_labels[dot]]))
        listen(self.session.result_changed, self._follow)
        listen(self.session.layers_changed, self._show_title)
        self._follow()
        self.scroller = Scroller(self)

    def select(self, labels: Collection[int]) -> None:
        """Select the rows of these classes, as a click would."""
        self._selected = list(map(int, labels))
        self._restore_selection()
        self._classes_selected()

    def merge(self) -> None:
        if self.current and self._require(
            2, "Select two or more classes to merge: Ctrl-click adds one."
        ):
            counts = self.current.result.counts
            into = max(self._selected, key=lambda label: counts[label - 1])
            self._edit(
                "merge", (self._selected, into), f"Merge {_listed(self._selected)} into {into}"
            )
            self.select([into])

    def discard(self) -> None:
        if self._require(1, "Select the classes to discard."):
            self._edit("discard", (self._selected,), f"Discard {_listed(self._selected)}")

    def rename(self, label: int, name: str) -> None:
        self._edit("rename", (label, name), f"Rename {label} to {name}")

    def recolor(self, label: int, color: str) -> None:
        self._edit("recolor", (label, color), f"Recolor {label} as {color}")

    def set_visible(self, label: int, visible: bool) -> None:
        if shown := self.current:
            shown.set_look(
                shown.contrast, shown.hidden - {label} if visible else shown.hidden | {label}
            )

    def add_maps(self, *actions: str) -> None:
        if (shown := self.current) and actions:
            state = shown.settled()

            def finish(maps: list[Any]) -> None:
                if shown.layer in self.session.results:
                    for action, made in zip(actions, maps, strict=True):
                        show_map(self.session, shown, state, action, made, record=True)

            self.status.runner.start(
                lambda: [make_map(state.result, name) for name in actions], finish
            )

    def _update_maps(self) -> None:
        if self.current:
            self.add_maps(
                *(name for name, kept in self.current.maps.items() if kept.is_untouched())
            )

    def export(self, title: str) -> None:
        if self.current:
            with self.status.catching():
                export(self.session, self.current, EXPORTS[title], self.status)

    def _require(self, count: int, hint: str) -> bool:
        if len(self._selected) < count:
            self.status.tell(hint)
        return len(self._selected) >= count

    def _edit(self, action: str, arguments: tuple[Any, ...], summary: str) -> None:
        if self.current:
            with self.status.catching():
                self.current.edit(action, arguments, summary)
                self.status.tell("")
                self._update_maps()

    def _step_history(self, direction: str) -> None:
        with self.status.catching():
            getattr(self.current, direction)()
            self._update_maps()

    def _ask_color(self) -> None:
        if self.current and self._require(1, "Select the class to recolor."):
            label = self._selected[0]
            color = QColorDialog.getColor(
                QColor(self.current.result.model.hex[label - 1]), self.native
            )
            if color.isValid():
                self.recolor(label, color.name())

    def _cell_opened(self, index: QModelIndex) -> None:
        if index.column() == self.rows.column_of("hex"):
            self._ask_color()

    def _set_contrast(self) -> None:
        if self.current and self.current.contrast != self.contrast.value:
            self.current.set_look(self.contrast.value, self.current.hidden)

    def _show_alone(self) -> None:
        if shown := self.current:
            others = set(range(1, shown.result.n_clusters + 1)) - set(self._selected)
            shown.set_look(
                shown.contrast, frozenset(others if self.alone.value and self._selected else ())
            )

    def _rows_selected(self) -> None:
        if not self._restoring:
            self._selected = sorted({self.rows.label_at(row) for row in self.table.selected_rows()})
            self._classes_selected()

    def _classes_selected(self) -> None:
        if self.current and self._selected:
            if self.current.layer.selected_label not in self._selected:
                self.current.layer.selected_label = self._selected[0]
            if self.alone.value:
                self._show_alone()

    def _label_picked(self) -> None:
        if self.current:
            label = int(self.current.layer.selected_label)
            if label not in self._selected:
                self.select([label] if 1 <= label <= self.current.result.n_clusters else [])
                for row in self.rows.rows_of([label])[:1]:
                    self.table.scrollTo(self.rows.index(row, 0))

    def _restore_selection(self) -> None:
        selection, last = QItemSelection(), self.rows.columnCount() - 1
        rows = np.array(self.rows.rows_of(self._selected), int)
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            selection.select(self.rows.index(run[0], 0), self.rows.index(run[-1], last))
        self._restoring = True
        self.table.selectionModel().select(
            selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
        )
        self._restoring = False

    def _follow(self) -> None:
        while self._disconnects:
            self._disconnects.pop()()
        self.current, self._selected = self.session.current, []
        if self.current:
            self._disconnects = [
                listen(self.current.changed, self._refresh),
                listen(self.current.measuring_changed, self._show_title),
                listen(self.current.layer.events.selected_label, self._label_picked),
            ]
            self.contrast.value = self.current.contrast
        with self.alone.changed.blocked():
            self.alone.value = False
        self.status.tell("")
        self._refresh()

    def _refresh(self) -> None:
        shown = self.current
        self._slicer.cancel()
        self.actions.enabled = shown is not None
        self._show_title()
        if shown is None:
            self.rows.show_columns({"label": np.empty(0, int)}, (), ())
            self.bar.show_shares(np.empty(0), ())
            self.plot.show_dots(None)
            return
        result = shown.result
        self._selected = [label for label in self._selected if label <= result.n_clusters]
        self.per_slice.visible = result.labels.ndim > 2
        self.undo_button.enabled, self.redo_button.enabled = shown.can_undo, shown.can_redo
        columns, swatches = class_columns(result), to_hex(shown_colors(result, shown.contrast))
        self.bar.show_shares(columns["fraction"], swatches)
        self._show_rows(columns)
        if self.per_slice.value and result.labels.ndim > 2:
            if result.is_lazy:  # It has to read the image.
                self._slicer.start(result.slice_table, self._show_rows)
            else:
                self._show_rows(result.slice_table())
        dots, self._dot_labels = color_dots(result)
        self.plot.show_dots(dots)

    def _show_rows(self, table: Any) -> None:
        if shown := self.current:
            columns = {name: table[name] for name in table}
            swatches = to_hex(shown_colors(shown.result, shown.contrast))
            self.rows.show_columns(
                columns, swatches, shown.hidden, shown.result.model.classes.targets
            )
            self.table.fit_columns()
            self._restore_selection()

    def _show_title(self) -> None:
        if (shown := self.current) is None:
            self.title.value = "Run a method, or select a result layer."
            return
        facts = [shown.layer.name]
        if shown.result.estimated:
            facts.append(f"the counts are estimates ({shown.measuring or 'measuring'})")
        if left_out := shown.result.left_out - shown.foreign_pixels:
            facts.append(f"{left_out:,} pixels left out")
        if shown.foreign_pixels:
            facts.append(f"{shown.foreign_pixels:,} pixels painted with a label that is no class")
        self.title.value = "; ".join(facts)


def _listed(labels: list[int]) -> str:
    return ", ".join(map(str, labels))
