"""Small pieces that the widgets are made of."""

from collections.abc import Callable
from typing import Any
from weakref import WeakMethod

from magicgui.widgets import ComboBox, Container, Label, PushButton
from qtpy.compat import isalive
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu, QSizePolicy


def text_label(name: str = "") -> Label:
    """A label that wraps, and never takes a layer's or a class's name for HTML."""
    label = Label(name=name, label="")
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.native.setWordWrap(True)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.native.setSizePolicy(policy)
    return label


def button(text: str, action: Callable[[], object], tooltip: str = "") -> PushButton:
    widget = PushButton(text=text, name=text.rstrip("…").lower().replace(" ", "_"), tooltip=tooltip)
    widget.changed.connect(lambda: action())
    return widget


def group(*widgets: Any, layout: str = "vertical", labels: bool = False) -> Container[Any]:
    container: Container[Any] = Container(layout=layout, labels=labels)
    container.extend(widgets)  # Unlike the constructor, this lines up the labels.
    container.margins = (0, 0, 0, 0)
    return container


def menu_button(text: str, actions: dict[str, Any]) -> PushButton:
    widget = PushButton(text=text)
    menu = QMenu(widget.native)
    for title, action in actions.items():
        menu.addAction(title).triggered.connect(lambda _=False, action=action: action())
    widget.native.setMenu(menu)
    return widget


def relist(chooser: ComboBox) -> None:
    """Refresh a choice of layers. magicgui goes by name, and would lose one that was renamed."""
    chosen = chooser.value
    with chooser.changed.blocked():
        chooser.reset_choices()
        if any(choice is chosen for choice in chooser.choices):
            chooser.value = chosen
    if chooser.value is not chosen:
        chooser.changed.emit(chooser.value)


def listen(signal: Any, method: Any) -> Callable[[], object]:
    """Call a widget's method on a signal of something that outlives it, but only while it lives.

    Returns what ends that early.
    """
    weak = WeakMethod(method)

    def slot() -> None:
        if (bound := weak()) is not None and isalive(bound.__self__.native):
            bound()
        else:
            signal.disconnect(slot)

    signal.connect(slot)
    return lambda: signal.disconnect(slot)
