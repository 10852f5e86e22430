"""What a user has made of a model's classes: names, colors, merges and discards."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

from .hexcodes import from_hex, to_hex


@dataclass(frozen=True)
class Classes:
    """Entry i belongs to label i + 1. No edit renumbers."""

    targets: tuple[int, ...]
    """The label that each fitted class gives its pixels: its own, another's, or 0."""
    names: tuple[str | None, ...]
    colors: tuple[str | None, ...]
    """Hex codes that replace the fitted colors on show."""

    @classmethod
    def unedited(cls, count: int) -> Self:
        return cls(tuple(range(1, count + 1)), (None,) * count, (None,) * count)

    def __len__(self) -> int:
        return len(self.targets)

    def shown_names(self) -> list[str]:
        return [name or f"class {label}" for label, name in enumerate(self.names, start=1)]

    def sent_to(self, labels: Iterable[int], target: int) -> Self:
        """Give the pixels of `labels`, and of all merged into them, the label `target`."""
        moved = {self.check(label) for label in labels}
        if target and (now := self.targets[self.check(target) - 1]) != target:
            fate = f"merged into class {now}" if now else "discarded"
            raise ValueError(f"Class {target} was {fate}, so nothing can be merged into it.")
        return replace(self, targets=tuple(target if now in moved else now for now in self.targets))

    def renamed(self, label: int, name: str) -> Self:
        if not isinstance(name, str):
            raise TypeError(f"A class name must be text, not {name!r}.")
        return replace(self, names=self._with(self.names, label, name or None))

    def recolored(self, label: int, color: str | None) -> Self:
        code = None if color is None else to_hex(from_hex([str(color)]))[0]
        return replace(self, colors=self._with(self.colors, label, code))

    def check(self, label: object) -> int:
        if not isinstance(label, Integral) or not 1 <= int(label) <= len(self):
            raise ValueError(f"There is no class {label!r}: labels run from 1 to {len(self)}.")
        return int(label)

    def _with(
        self, values: tuple[str | None, ...], label: int, value: str | None
    ) -> tuple[str | None, ...]:
        position = self.check(label) - 1
        return (*values[:position], value, *values[position + 1 :])
