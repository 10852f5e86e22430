"""A function's parameters, read from its typed signature and numpy-style docstring.

Argument checks, forms, the command line, macros and the reference page all start here.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import docstring_parser
import numpy as np
from numpy.typing import ArrayLike

from .limits import MAX_CLASSES

Kind = Literal["bool", "int", "float", "text", "choice", "colors", "ints", "floats", "array"]


class Range(NamedTuple):
    """The values that a number may take, for `Annotated`."""

    low: float = -math.inf
    high: float = math.inf
    above: bool = False
    """Whether `low` itself is excluded."""

    def __str__(self) -> str:
        start = f"above {self.low:.10g}" if self.above else f"at least {self.low:.10g}"
        if self.high == math.inf:
            return start
        end = f"{self.high:.10g}"
        return f"{start} and at most {end}" if self.above else f"from {self.low:.10g} to {end}"

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.above and value == self.low)


ClassCount = Annotated[int, Range(1, MAX_CLASSES)]
Iterations = Annotated[int, Range(1, 100_000)]
Tolerance = Annotated[float, Range(0, 1)]
Seed = Annotated[int, Range(0, 2**31 - 1)]
Colors = Annotated[Sequence[str] | ArrayLike, "colors"]
"""Hex codes, or a (K, C) array in the image's units."""
WholeNumbers = Annotated[Sequence[int], "ints"]
Numbers = Annotated[Sequence[float] | float, "floats"]
Mask = Annotated[ArrayLike, "array"]

_PLAIN: dict[type, Kind] = {bool: "bool", int: "int", float: "float", str: "text"}
_LISTS = {"colors": "hex codes or rows of numbers", "ints": "whole numbers", "floats": "numbers"}


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    help: str
    kinds: tuple[Kind, ...]
    """What it accepts. Forms and the command line offer the first."""
    optional: bool
    choices: tuple[str, ...]
    range: Range

    @property
    def kind(self) -> Kind:
        return self.kinds[0]

    @property
    def accepts(self) -> str:
        return " or ".join(self._describe(kind) for kind in self.kinds)

    def check(self, value: Any) -> Any:
        """Return the value in plain Python types, or say what is wrong with it."""
        if (value is None and self.optional) or self.kind == "array":
            return value
        for kind in self.kinds:
            if (plain := self._as(kind, value)) is not None:
                return plain
        raise ValueError(f"{self.name} must be {self.accepts}, not {value!r:.80}.")

    def _as(self, kind: Kind, value: Any) -> Any:
        if kind == "bool":
            return bool(value) if isinstance(value, bool | np.bool_) else None
        if kind in ("int", "float"):
            number = int if kind == "int" else float
            suits = isinstance(value, Integral if kind == "int" else Real)
            suits = suits and not isinstance(value, bool) and math.isfinite(value)
            return number(value) if suits and self.range.holds(value) else None
        if kind in ("text", "choice"):
            suits = isinstance(value, str) and (kind == "text" or value in self.choices)
            return str(value) if suits else None
        try:
            array = np.asarray(value)
        except ValueError:  # Rows of unequal length.
            return None
        if kind == "colors" and array.dtype.kind in "UO" and array.ndim == 1:
            return array.tolist() if all(isinstance(code, str) for code in array) else None
        suits = array.dtype.kind in ("iu" if kind == "ints" and array.size else "biuf")
        suits = suits and array.ndim <= (2 if kind == "colors" else 1)
        return np.atleast_1d(array).tolist() if suits and np.isfinite(array).all() else None

    def _describe(self, kind: Kind) -> str:
        if kind in ("int", "float"):
            limits = f" {self.range}" if self.range != Range() else ""
            return ("a whole number" if kind == "int" else "a number") + limits
        if kind == "choice":
            return "one of " + ", ".join(map(repr, self.choices))
        plain = {"bool": "True or False", "text": "text", "array": "an array"}
        return plain.get(kind) or f"a list of {_LISTS[kind]}"


def read_parameters(declaration: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters of a function or dataclass that have a default."""
    hints = get_type_hints(declaration, include_extras=True)
    docstring = docstring_parser.parse(
        inspect.getdoc(declaration) or "", docstring_parser.DocstringStyle.NUMPYDOC
    )
    helps = {
        entry.arg_name: " ".join((entry.description or "").split()) for entry in docstring.params
    }
    return {
        name: _parameter(name, entry.default, helps[name], hints[name])
        for name, entry in inspect.signature(declaration).parameters.items()
        if entry.default is not entry.empty
    }


def _parameter(name: str, default: Any, help: str, hint: Any) -> Parameter:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds: list[Kind] = []
    choices: tuple[str, ...] = ()
    limits = Range()
    for member in members:
        if get_origin(member) is Literal:
            kinds.append("choice")
            choices = get_args(member)
        elif get_origin(member) is Annotated:
            base, note = get_args(member)
            kinds.append(_PLAIN[base] if isinstance(note, Range) else note)
            limits = note if isinstance(note, Range) else limits
        elif member is not NoneType:
            kinds.append(_PLAIN[member])
    return Parameter(name, default, help, tuple(kinds), NoneType in members, choices, limits)
