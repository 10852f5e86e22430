"""Small plots, painted in the text color of whichever theme napari has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from ..core.arrays import Floats
from ..hexcodes import from_hex

_CLICK_REACH = 12
_MOST_CAPTIONS = 24


@dataclass(frozen=True)
class Dots:
    x: Floats
    y: Floats
    colors: Sequence[str]
    x_title: str
    y_title: str
    cloud: bool = False
    """Whether the dots are so many that they are drawn as specks."""
    marked: dict[int, str] = field(default_factory=dict)
    """The dots that get a ring, and their captions."""
    logarithmic: tuple[bool, bool] = (False, False)


class ScatterPlot(QWidget):
    clicked = Signal(int)
    """The number of the dot under the pointer."""

    def __init__(self) -> None:
        super().__init__()
        self.dots: Dots | None = None
        self.setMinimumSize(120, 130)

    def show_dots(self, dots: Dots | None) -> None:
        self.dots = dots if dots is not None and len(dots.x) else None
        self.update()

    def positions(self) -> Floats:
        """(N, 2): where each dot is in the widget."""
        assert self.dots is not None
        inner = self._frame().adjusted(9, 9, -9, -9)
        x, y = map(_shares, (self.dots.x, self.dots.y), self.dots.logarithmic)
        return np.transpose([inner.left() + x * inner.width(), inner.bottom() - y * inner.height()])

    def paintEvent(self, event: QPaintEvent) -> None:
        if (dots := self.dots) is None:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        ink = self.palette().windowText().color()
        self._paint_axes(painter, dots, ink)
        positions = self.positions()
        if dots.cloud:
            self._paint_cloud(painter, positions, dots.colors)
        else:
            # Dots in the background's own color would vanish without an outline.
            painter.setPen(QPen(_faded(ink, 110), 0.6))
            for position, color in zip(positions.tolist(), dots.colors, strict=True):
                painter.setBrush(QColor(color))
                painter.drawEllipse(QPointF(*position), 3, 3)
        points = {number: QPointF(*positions[number].tolist()) for number in dots.marked}
        few = len(dots.marked) <= _MOST_CAPTIONS
        for number, caption in dots.marked.items():
            fill, radius = QColor(dots.colors[number]), (8.0 if caption else 6.0) if few else 2.5
            painter.setPen(QPen(ink, 1.5 if few else 0.7))
            painter.setBrush(fill)
            painter.drawEllipse(points[number], radius, radius)
            if few:
                painter.setPen(QColor("black" if fill.lightness() > 120 else "white"))
                box = QRectF(points[number] - QPointF(12, 12), points[number] + QPointF(12, 12))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, caption)
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.dots is not None:
            gaps = np.hypot(*(self.positions() - (event.pos().x(), event.pos().y())).T)
            if gaps.min() <= _CLICK_REACH:
                self.clicked.emit(int(gaps.argmin()))

    def _paint_cloud(self, painter: QPainter, positions: Floats, colors: Sequence[str]) -> None:
        height, width = self.height(), self.width()
        canvas, specks = np.zeros((height, width, 4), np.uint8), np.full((len(colors), 4), 255)
        specks[:, :3] = from_hex(colors)
        x, y = np.rint(positions).astype(int).T
        for down, right in product((-1, 0, 1), repeat=2):
            canvas[(y + down).clip(0, height - 1), (x + right).clip(0, width - 1)] = specks
        painter.drawImage(0, 0, QImage(canvas.data, width, height, QImage.Format.Format_RGBA8888))

    def _frame(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(line + 2, 2, -10, -line - 2)

    def _paint_axes(self, painter: QPainter, dots: Dots, ink: QColor) -> None:
        frame, line = self._frame(), self.fontMetrics().height()
        painter.fillRect(frame, QColor(128, 128, 128, 40))
        painter.setPen(_faded(ink, 200))

        def paint_axis(strip: QRectF, values: Floats, title: str) -> None:
            painter.drawText(strip, Qt.AlignmentFlag.AlignLeft, _short(values.min()))
            painter.drawText(strip, Qt.AlignmentFlag.AlignHCenter, title)
            painter.drawText(strip, Qt.AlignmentFlag.AlignRight, _short(values.max()))

        paint_axis(
            QRectF(frame.left(), frame.bottom() + 1, frame.width(), line), dots.x, dots.x_title
        )
        painter.save()
        painter.rotate(-90)
        paint_axis(QRectF(-frame.bottom(), 0, frame.height(), line), dots.y, dots.y_title)
        painter.restore()


class ProportionBar(QWidget):
    """The palette, each color as wide as its share."""

    clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._edges: Floats = np.zeros(1)
        self._colors: Sequence[str] = ()
        self.setFixedHeight(22)

    def show_shares(self, shares: Floats, colors: Sequence[str]) -> None:
        self._edges, self._colors = np.append(0.0, shares.cumsum()), colors
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        edges = np.rint(self._edges * self.width()).astype(int).tolist()
        for left, right, color in zip(edges, edges[1:], self._colors, strict=False):
            if right > left:
                painter.fillRect(left, 0, right - left, self.height(), QColor(color))
        if self._colors:
            painter.setPen(_faded(self.palette().windowText().color(), 110))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        number = int(np.searchsorted(self._edges, event.pos().x() / self.width(), "right")) - 1
        if 0 <= number < len(self._colors):
            self.clicked.emit(number)


def _shares(values: Floats, logarithmic: bool) -> Floats:
    if logarithmic and values.max() > 0:
        values = np.log(np.maximum(values, values[values > 0].min()))
    span = np.ptp(values)
    return (values - values.min()) / span if span else np.full(len(values), 0.5)


def _short(value: float) -> str:
    return f"{value:.0f}" if 10 <= abs(value) < 1e4 else f"{value:.2g}".replace("e+0", "e")


def _faded(color: QColor, alpha: int) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), alpha)
