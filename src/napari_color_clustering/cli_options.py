"""Command-line options, derived from the parameters of the methods."""

import inspect
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import typer

from .hexcodes import from_hex, to_hex
from .io.images import read_image
from .io.palettes import read_palette
from .methods import METHODS
from .options import SHARED
from .parameters import Kind, Parameter, Range

_METAVARS = {
    "int": "INTEGER",
    "float": "NUMBER",
    "text": "TEXT",
    "colors": "COLORS",
    "ints": "N,N,...",
    "floats": "X[,X...]",
    "array": "FILE",
}
_HINTS = {
    "colors": "COLORS are hex codes with commas between, a palette file, or rows: [[9,80],[70,5]].",
    "array": "Give an image file.",
}


def with_options(
    command: Callable[..., None], parameters: Iterable[Parameter]
) -> Callable[..., None]:
    """Put an option for each parameter in place of the command's `**given`."""
    *fixed, _ = inspect.signature(command).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [entry.replace(kind=keyword) for entry in fixed]
    derived = [
        inspect.Parameter(entry.name, keyword, default=None, annotation=_annotation(entry))
        for entry in parameters
    ]
    required = [entry for entry in own if entry.default is entry.empty]
    optional = [entry for entry in own if entry.default is not entry.empty]
    signature = inspect.Signature([*required, *derived, *optional])
    vars(command)["__signature__"] = signature
    command.__annotations__ = {
        name: entry.annotation for name, entry in signature.parameters.items()
    }
    return command


def read_arguments(given: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Check the options that were given. The others are left to the files and the defaults."""
    arguments = {}
    for name, text in given.items():
        if text is not None:
            try:
                arguments[name] = _value(parameters[name], text)
            except (ValueError, OSError) as error:
                raise typer.BadParameter(str(error), param_hint=flag(name)) from error
    if "unit" in arguments and "spacing" not in arguments:
        raise typer.BadParameter("It is the unit of --spacing: give both.", param_hint="--unit")
    if "channel_axis" in arguments:  # As for an array, whatever the file says about color.
        arguments.setdefault("rgb", False)
    return arguments


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _annotation(parameter: Parameter) -> Any:
    name, default = flag(parameter.name), parameter.default
    hints = [_HINTS[kind] for kind in parameter.kinds if kind in _HINTS]
    if parameter.range != Range():
        hints.append(f"{str(parameter.range).capitalize()}.")
    if default is not None and default is not False:
        shown = ",".join(map(str, default)) if isinstance(default, list | tuple) else default
        hints.append(f"[default: {'on' if default is True else shown}]")
    help = " ".join([re.sub(r"`(\w+)`", lambda word: _mention(word[1]), parameter.help), *hints])
    if parameter.kind == "bool":
        switch = f"{name}/--no-{name[2:]}"
        return Annotated[bool | None, typer.Option(switch, help=help, show_default=False)]
    metavar = "|".join(
        _METAVARS.get(kind) or "|".join(parameter.choices) for kind in parameter.kinds
    )
    return Annotated[str | None, typer.Option(name, help=help, metavar=metavar, show_default=False)]


def _mention(name: str) -> str:
    is_option = name in SHARED or any(name in method.parameters for method in METHODS.values())
    return flag(name) if is_option else name


def _value(parameter: Parameter, text: str | bool) -> Any:
    if isinstance(text, bool):
        return text
    if parameter.kind == "array":
        return _read_mask(text)
    if parameter.optional and parameter.kind != "text" and text.lower() == "none":
        return None
    if "colors" in parameter.kinds and text not in parameter.choices and _is_file(text):
        return list(read_palette(text).colors)
    for kind in parameter.kinds:
        with suppress(ValueError):
            return parameter.check(_parse(kind, text))
    if parameter.kind == "colors":
        raise ValueError(f"{text!r} is neither a palette file nor colors. {_HINTS['colors']}")
    return parameter.check(text)  # It raises, and says what the parameter takes.


def _parse(kind: Kind, text: str) -> Any:
    words = text.replace(",", " ").split()
    if kind == "colors":
        return json.loads(text) if text.startswith("[") else to_hex(from_hex(words))
    if kind in ("ints", "floats"):
        return [int(word) if kind == "ints" else float(word) for word in words]
    return int(text) if kind == "int" else float(text) if kind == "float" else text


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113  Path.is_file raises for long text.


def _read_mask(path: str) -> Any:
    """In a color file, a pixel is inside unless it is black or transparent."""
    image = read_image(path)
    data, axis = image.data, image.options.get("channel_axis")
    if image.options.get("rgb"):
        colors = np.moveaxis(data, -1 if axis is None else axis, -1)
        return colors[..., :3].any(axis=-1) & colors[..., 3:].all(axis=-1)
    return data.squeeze(axis) if axis is not None and data.shape[axis] == 1 else data
