"""A magicgui control for each kind of parameter."""

import html
import math
import re
from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, LineEdit, SpinBox

from ..parameters import Parameter

_LABELS = {
    "n_clusters": "classes",
    "max_iter": "most iterations",
    "tol": "tolerance",
    "init": "start",
    "rgb": "RGB",
    "m": "fuzziness m",
}
_LARGEST = 10**9
_HINTS = {"colors": "#aa3355, #ffffff", "floats": "automatic", "ints": "automatic"}


def make_control(parameter: Parameter) -> Any:
    """The control's `name` is the parameter's. Read it with `control_value`."""
    kind, limits = parameter.kind, parameter.range
    keywords: dict[str, Any] = {
        "name": parameter.name,
        "label": _LABELS.get(parameter.name, parameter.name.replace("_", " ")),
        # Qt wraps only the tooltips that it takes for rich text.
        "tooltip": f"<p><b>{parameter.name}</b>: {html.escape(parameter.help)}</p>",
    }
    if kind in ("choice", "bool") and (kind == "choice" or parameter.optional):
        choices: list[tuple[str, Any]] = [("automatic", None)] * parameter.optional
        choices += [(name, name) for name in parameter.choices] or [("yes", True), ("no", False)]
        return ComboBox(choices=choices, value=parameter.default, **keywords)
    if kind == "bool":
        return CheckBox(value=parameter.default, **keywords)
    if kind in ("int", "float") and not parameter.optional:
        low, high = max(limits.low, -_LARGEST), min(limits.high, _LARGEST)
        if kind == "int":
            box: Any = SpinBox(value=parameter.default, min=int(low), max=int(high), **keywords)
        else:
            magnitude = math.floor(math.log10(abs(parameter.default) or 1))
            decimals = max(2, 1 - magnitude)
            box = FloatSpinBox(step=10.0 ** (1 - decimals), **keywords)
            box.native.setDecimals(decimals)
            box.native.setRange(low + limits.above * 10.0**-decimals, high)
            box.value = parameter.default
        box.native.setKeyboardTracking(False)
        return box
    line = LineEdit(value="" if parameter.default is None else str(parameter.default), **keywords)
    line.native.setPlaceholderText(_HINTS.get(kind, "automatic"))
    return line


def control_value(parameter: Parameter, control: Any) -> Any:
    if not isinstance(control, LineEdit):
        return control.value
    text = str(control.value).strip()
    if not text or parameter.kind == "text":
        return text or None
    if parameter.kind == "colors":
        return _colors(parameter, text)
    numbers = _numbers(parameter, text, int if parameter.kind.startswith("int") else float)
    return numbers[0] if parameter.kind in ("int", "float") and len(numbers) == 1 else numbers


def _colors(parameter: Parameter, text: str) -> Any:
    words = _words(text.replace(";", ","))
    if all(word.startswith("#") or (len(word) == 6 and word.isalnum()) for word in words):
        return words
    return [_numbers(parameter, color, float) for color in text.split(";") if color.strip()]


def _numbers(parameter: Parameter, text: str, number: Callable[[str], Any]) -> list[Any]:
    try:
        return [number(word) for word in _words(text)]
    except ValueError:
        wanted = "hex codes, or numbers with ; between colors" if parameter.kind == "colors" else ""
        wanted = wanted or ("whole numbers" if number is int else "numbers")
        raise ValueError(f"{parameter.name} takes {wanted}, not {text!r}.") from None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,()\[\]]+", text)
