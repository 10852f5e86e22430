"""From recorded steps to a Python script."""

import hashlib
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..atomic import PathLike, replacing
from .recorder import Recorder, lineage
from .steps import Attachment, Expression, Step

Fitting = Literal["auto", "apply", "refit"]

_WIDTH = 88
_INDENT = "    "
_DOCSTRING = '''"""A macro recorded with napari-color-clustering.

Import it and call `process`, drop it on napari to run it on the active layer, or run
    python THIS_FILE INPUT... --out DIR
"""
'''
_APPLIED = "The recorded model is applied, not refitted, so that class numbers keep their meaning."
_REFITTED = "This fits anew on each image, where the class numbers below may mean other colors."
_LAGS = (
    "A layer shows something that this script does not make: a preview, a change made while "
    "recording was paused, or strokes on a map. Press Run to record a preview."
)
_SKIPPED = "An edit is left out here: it was deleted, or made while recording was paused."


@dataclass(frozen=True)
class Script:
    text: str
    attachments: dict[str, Attachment]
    """By file name."""
    cautions: list[str]


def write_script(recorder: Recorder, fitting: Fitting = "auto", stem: str = "macro") -> Script:
    """The script, as it would be saved under the name `stem`.py."""
    return _Writer(recorder, fitting, stem).script()


def save_script(recorder: Recorder, path: PathLike, fitting: Fitting = "auto") -> None:
    """Write the script, and beside it the files that it reads."""
    recorder.reading.emit()
    target = Path(path)
    script = write_script(recorder, fitting, target.stem)
    for name, attachment in script.attachments.items():
        attachment.write(target.with_name(name))
    with replacing(target) as draft:
        draft.write_text(script.text, "utf-8")


def fingerprint(script: Path) -> str:
    """Text that changes with a saved script, or with a file beside it that it names."""
    text = script.read_text("utf-8")
    named = [
        path for path in sorted(script.parent.iterdir()) if f"HERE / {_literal(path.name)}" in text
    ]
    return text + "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in named)


class _Writer:
    def __init__(self, recorder: Recorder, fitting: Fitting, stem: str) -> None:
        self._recorder, self._fitting, self._stem = recorder, fitting, stem
        self._steps = lineage(recorder.steps)
        self._variables: dict[Step, str] = {}
        self._written: set[Step] = set()
        self._attachments: dict[str, Attachment] = {}
        self._cautions: list[str] = []
        self._names: Counter[str] = Counter()

    def script(self) -> Script:
        outputs = self._outputs()
        last_user = {used: step for step in self._steps for used in step.inputs()}
        numbered = set(lineage(source for step in self._steps for source in self._numbered(step)))
        body: list[str] = []
        for step in self._steps:
            if step.role == "image":
                body += self._image(step)
            elif step in self._recorder.skipped:
                self._variables[step] = self._variables[step.inputs()[0]]
                body += self._caution(_SKIPPED)
            else:
                body += self._call(step, step in numbered, last_user, outputs)
            self._written.add(step)
        body += self._caution(_LAGS if self._recorder.lags else "")
        named = {self._unique(step.name, "-"): self._variables[step] for step in outputs}
        if len(outputs) == 1:
            body.append(f"return {self._variables[outputs[0]]}")
        else:
            body += _wrapped("return {", [f"{_literal(k)}: {v}" for k, v in named.items()], "}")
        head = [_DOCSTRING]
        head += ["from pathlib import Path\n"] * bool(self._attachments)
        head += ["import napari_color_clustering as ncc\n"]
        head += ["HERE = Path(__file__).parent\n"] * bool(self._attachments)
        function = "def process(image):\n" + textwrap.indent("\n".join(body), _INDENT)
        guard = 'if __name__ == "__main__":\n    ncc.run_macro(process)\n'
        text = "\n".join(head) + f"\n\n{function}\n\n\n{guard}"
        return Script(text, self._attachments, self._cautions)

    def _outputs(self) -> list[Step]:
        """The last state of each result, and every map."""
        recorded = [step for step in self._recorder.steps if step.role != "export"]
        superseded: set[Step] = set()
        for step in recorded:
            while step.role == "edit" and (step := step.inputs()[0]) not in superseded:
                superseded.add(step)
        return [step for step in recorded if step not in superseded]

    def _numbered(self, step: Step) -> Iterator[Step]:
        """The steps whose class numbers this one relies on."""
        if step.numbered and step not in self._recorder.skipped:
            yield step
        mask = step.keywords.get("mask")
        if isinstance(mask, Expression) and len(mask.values) == 2:
            yield mask.values[0]

    def _image(self, step: Step) -> list[str]:
        others = any(known.role == "image" for known in self._variables)
        self._variables[step] = "image"
        if others:
            lines = self._caution(
                f"The next step ran on another image, {step.summary}. Here all run on `image`."
            )
        else:
            lines = _comment(f"Recorded on {step.summary}.")
        return lines + self._caution(step.caution)

    def _call(
        self, step: Step, numbered: bool, last_user: dict[Step, Step], outputs: list[Step]
    ) -> list[str]:
        call, lines = step, self._caution(step.caution)
        if step.instead and (self._fitting == "apply" or (self._fitting == "auto" and numbered)):
            call = step.instead
            lines += self._caution(_APPLIED)
        elif step.instead and numbered:
            lines += self._caution(_REFITTED)
        arguments = [self._value(value) for value in call.arguments]
        arguments += [f"{name}={self._value(value)}" for name, value in call.keywords.items()]
        opening = self._value(call.function) + "("
        if step.role != "export":
            self._variables[step] = self._variable(step, last_user, outputs)
            opening = f"{self._variables[step]} = {opening}"
        return lines + _wrapped(opening, arguments, ")")

    def _variable(self, step: Step, last_user: dict[Step, Step], outputs: list[Step]) -> str:
        if step.role == "map":
            return self._unique(step.name.rpartition("-")[2], "_")
        if step.role == "edit":
            name = self._variables[step.inputs()[0]]
            holders = [known for known, variable in self._variables.items() if variable == name]
            done = {step, *self._written}
            # An edit takes over its result's name, unless the earlier state is still needed.
            if all(last_user.get(known) in done and known not in outputs for known in holders):
                return name
        return self._unique("result", "_")

    def _unique(self, name: str, joint: str) -> str:
        self._names[joint + name] += 1
        count = self._names[joint + name]
        return name if count == 1 else f"{name}{joint}{count}"

    def _value(self, value: Any) -> str:
        if isinstance(value, Step):
            return self._variables[value]
        if isinstance(value, Expression):
            return value.template.format(*map(self._value, value.values))
        if isinstance(value, Attachment):
            kind, suffix = value.name.split(".")
            name = f"{self._stem}-{self._unique(kind, '-')}.{suffix}"
            self._attachments[name] = value
            return f"HERE / {_literal(name)}"
        return _literal(value)

    def _caution(self, text: str) -> list[str]:
        if text and text not in self._cautions:
            self._cautions.append(text)
        return _comment(f"NOTE: {text}") if text else []


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"A macro cannot hold {value!r}.")
    text = repr(value)
    plain = isinstance(value, str) and not {"'", '"'} & set(value)
    return f'"{text[1:-1]}"' if plain else text


def _comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return [f"# {line}" for line in textwrap.wrap(printable, _WIDTH - len(_INDENT) - 2)]


def _wrapped(opening: str, items: list[str], closing: str) -> list[str]:
    """Lay out a call as ruff's formatter does."""
    room, joined = _WIDTH - len(_INDENT), ", ".join(items)
    if len(opening + joined + closing) <= room:
        return [opening + joined + closing]
    if closing == ")" and len(_INDENT + joined) <= room:
        return [opening, _INDENT + joined, closing]
    return [opening, *(f"{_INDENT}{item}," for item in items), closing]
