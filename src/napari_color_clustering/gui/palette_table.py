"""The Palette widget's table. Cells are made as they are shown, so its length costs little."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer, Signal
from qtpy.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QApplication, QTableView

from ..core.arrays import Array
from ..io.text import spreadsheet_cell

Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_ORDER = ("label", "name", "fraction", "pixels", "area", "volume")


class PaletteModel(QAbstractTableModel):
    renamed = Signal(int, str)
    visibility_set = Signal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.columns: dict[str, Array] = {"label": np.empty(0, int)}
        self._names = ["label"]
        self._unit = self._about = ""
        self._swatches: Sequence[str] = ()
        self._hidden: Collection[int] = ()
        self._targets: Sequence[int] = ()
        self._rows: Array = np.empty(0, int)
        self._sorting = ("label", False)

    def show_columns(
        self,
        columns: Mapping[str, Any],
        swatches: Sequence[str],
        hidden: Collection[int],
        targets: Sequence[int] = (),
    ) -> None:
        """`targets` are the labels that each class gives its pixels."""
        arrays = {
            name: np.array(values, object if isinstance(values, list) else None)
            for name, values in columns.items()
            if name not in ("unit", "estimated")
        }
        # A reset would close the editor and lose the focus in the middle of renaming.
        reshaped = list(arrays) != list(self.columns) or len(arrays["label"]) != len(self._rows)
        if reshaped:
            self.beginResetModel()
        self.columns, self._swatches, self._hidden, self._targets = (
            arrays,
            swatches,
            hidden,
            targets,
        )
        self._unit = f" ({columns['unit'][0]})" if "unit" in columns else ""
        self._about = "≈ " * ("estimated" in columns)
        places = [name for name in arrays if name == "slice" or name.startswith("axis_")]
        first = [*places, *(name for name in _ORDER if name in arrays)]
        self._names = [*first, *(name for name in arrays if name not in first)]
        self._order_rows()
        if reshaped:
            self.endResetModel()
        else:
            last = len(self._names) - 1
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, last)
            self.dataChanged.emit(self.index(0, 0), self.index(len(self._rows) - 1, last))

    def label_at(self, row: int) -> int:
        return int(self.columns["label"][self._rows[row]])

    def rows_of(self, labels: Collection[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.columns["label"][self._rows], list(labels))).tolist()

    def column_of(self, name: str) -> int:
        return self._names.index(name)

    def as_text(self, rows: Sequence[int]) -> str:
        """Tab-separated, in full precision, for a spreadsheet."""
        lines = [[self._title(name) for name in self._names]]
        lines += [[self._value(row, name) for name in self._names] for row in rows]
        text = io.StringIO()
        csv.writer(text, "excel-tab", lineterminator="\n").writerows(
            map(spreadsheet_cell, line) for line in lines
        )
        return text.getvalue()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._names)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        titled = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._title(self._names[section]) if titled else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        name, label = self._names[index.column()], self.label_at(index.row())
        value = self._value(index.row(), name)
        target = self._targets[label - 1]
        if role == Role.DisplayRole and name == "name" and target != label:
            return f"(merged into {target})" if target else f"{value} (discarded)"
        if role == Role.ForegroundRole and target != label:
            return QColor(Qt.GlobalColor.gray).darker(115)
        if role in (Role.DisplayRole, Role.EditRole):
            return _formatted(name, value)
        if role == Role.TextAlignmentRole and not isinstance(value, str) and name != "label":
            return int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if role == Role.DecorationRole and name == "label":
            return _swatch(self._swatches[label - 1])
        if role == Role.CheckStateRole and name == "label":
            return Qt.CheckState.Unchecked if label in self._hidden else Qt.CheckState.Checked
        return None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        extra = {"name": Qt.ItemFlag.ItemIsEditable, "label": Qt.ItemFlag.ItemIsUserCheckable}
        return super().flags(index) | extra.get(
            self._names[index.column()], Qt.ItemFlag.NoItemFlags
        )

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        label = self.label_at(index.row())
        if role == Role.CheckStateRole:
            self.visibility_set.emit(label, Qt.CheckState(value) == Qt.CheckState.Checked)
        elif value != self.data(index, Role.EditRole):
            self.renamed.emit(label, str(value))
        return True

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self._sorting = (
            self._names[column] if column >= 0 else "",
            order != Qt.SortOrder.AscendingOrder,
        )
        self._order_rows()
        self.endResetModel()

    def _order_rows(self) -> None:
        name, descending = self._sorting
        keys = self.columns.get(name, np.arange(len(self.columns["label"])))
        self._rows = np.argsort(keys, kind="stable")[:: -1 if descending else 1]

    def _value(self, row: int, name: str) -> Any:
        value = self.columns[name].item(self._rows[row])
        return 100 * value if name == "fraction" else value

    def _title(self, name: str) -> str:
        title = "%" if name == "fraction" else name.replace("_", " ")
        about = self._about * (name in ("fraction", "pixels", "area", "volume"))
        return about + title + self._unit * (name in ("area", "volume"))


def _swatch(color: str) -> QIcon:
    patch = QPixmap(16, 16)
    patch.fill(QColor(color))
    icon = QIcon(patch)
    icon.addPixmap(patch, QIcon.Mode.Selected)  # Qt would tint it in a selected row.
    return icon


def _formatted(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return f"{value:,}" if name == "pixels" else str(value)
    if np.isnan(value):
        return ""
    if name in ("fraction", "L*", "a*", "b*"):
        return f"{value:.2f}" if name == "fraction" else f"{value:z.1f}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


class PaletteView(QTableView):
    def __init__(self, model: PaletteModel) -> None:
        super().__init__()
        self.rows = model
        self.setModel(model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setResizeContentsPrecision(16)
        self.horizontalHeader().setHighlightSections(False)
        self.setSortingEnabled(True)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(140)
        self._fitting = QTimer(self, singleShot=True, interval=120)
        self._fitting.timeout.connect(self.resizeColumnsToContents)

    def fit_columns(self) -> None:
        """Measuring the cells takes longer than a run, so it waits for a pause."""
        self._fitting.start()

    def selected_rows(self) -> list[int]:
        spans = self.selectionModel().selection()
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def copy(self) -> None:
        """Copy the selected rows, or all if there is at most one."""
        rows = self.selected_rows()
        everything = range(self.rows.rowCount())
        QApplication.clipboard().setText(self.rows.as_text(rows if len(rows) > 1 else everything))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
        # napari would take a key that is left over: Delete removes the layer.
        event.accept()
