"""Docked widgets that scroll, so that several never push the window off the screen."""

from typing import Any

from magicgui.widgets import Container
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QVBoxLayout, QWidget

_LEAST_SIZE = (340, 130)
_TITLE_HEIGHT = 36


class Scroller(QScrollArea):
    """Takes over a container's content. Add further Qt widgets to `body`."""

    def __init__(self, container: Container[Any]) -> None:
        super().__init__()
        content = QWidget()
        content.setLayout(container.native.layout())
        self.body = content.layout()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumSize(*_LEAST_SIZE)
        outer = QVBoxLayout(container.native)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.addWidget(self)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._share_height)

    def showEvent(self, event: QEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self.ask_for_room()

    def ask_for_room(self) -> None:
        """Qt would leave a dock that can scroll with the least height that it can have."""
        self._soon.start()

    def _share_height(self) -> None:
        if isinstance(window := self.window(), QMainWindow):
            heights = {
                dock: scroller.widget().sizeHint().height() + _TITLE_HEIGHT
                for dock in window.findChildren(QDockWidget)
                if dock.isVisible() and (scroller := dock.findChild(Scroller)) is not None
            }
            window.resizeDocks(list(heights), list(heights.values()), Qt.Orientation.Vertical)
