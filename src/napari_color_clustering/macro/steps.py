"""What a user did, as calls of the public functions that feed on each other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ..model import Model
from ..options import FOR_APPLY
from ..result import Result
from .handwork import Strokes, save_mask

Role = Literal["image", "result", "edit", "map", "export"]


@dataclass(frozen=True, eq=False)
class Expression:
    """Our own code, with a `{}` for each value. Users' text is only ever a value."""

    template: str
    values: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Attachment:
    """A file that is saved beside the script. As a value, it stands for its path."""

    name: str
    write: Callable[[Path], object]


@dataclass(frozen=True, eq=False)
class Step:
    """One call. As a value, it stands for what the call returns."""

    role: Role
    name: str
    """What the outcome is called, in file and layer names."""
    summary: str
    function: Expression = Expression("")
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    caution: str = ""
    """How a replay can differ from what the user saw."""
    instead: "Step | None" = None
    """For a fit: the step that applies the recorded model in its place."""
    numbered: bool = False
    """Whether it refers to classes by number, which another fit would change."""

    def inputs(self) -> list["Step"]:
        return list(_steps_in((self.function, *self.arguments, *self.keywords.values())))


def _steps_in(values: tuple[Any, ...]) -> Iterator[Step]:
    for value in values:
        if isinstance(value, Step):
            yield value
        elif isinstance(value, Expression):
            yield from _steps_in(value.values)


def image_step(description: str, reread: bool) -> Step:
    """The `image` that the macro is given."""
    caution = "napari had misread the file, so it was read again. Pass ncc.read_image(path)."
    return Step("image", "image", description, caution=caution if reread else "")


def channels_step(image: Step, channels: tuple[int, ...], of: int) -> Step:
    function = Expression("ncc.pick_channels")
    return Step("map", "image-channels", "", function, (image, channels), {"of": of})


def default_size_step(image: Step, sizes: Mapping[str, Any]) -> Step:
    return Step("map", "image-scaled", "", Expression("ncc.default_pixel_size"), (image,), sizes)


def size_step(result: Step, sizes: Mapping[str, Any]) -> Step:
    function, keywords = Expression("ncc.with_pixel_size"), {"spacing": None, **sizes}
    return Step("edit", result.name, "Set the pixel size", function, (result,), keywords)


def cropped(image: Step, region: tuple[slice, ...]) -> Expression:
    parts = [":" if part.start is None else f"{part.start:d}:{part.stop:d}" for part in region]
    return Expression(f"{{}}[{', '.join(parts)}]", (image,))


def fit_step(image: Any, model: Model, options: Mapping[str, Any], summary: str) -> Step:
    """Run the method that made `model`, with its parameters and these shared options."""
    own = {name: value for name, value in model.parameters.items() if value is not None}
    step = apply_step(image, model, options, summary)
    return replace(
        step,
        function=Expression(f"ncc.{model.method}"),
        keywords={**own, **options},
        instead=step,
        numbered="centers" in own,
    )


def apply_step(image: Any, model: Model, options: Mapping[str, Any], summary: str) -> Step:
    function = Expression("ncc.load_model({}).apply", (Attachment("model.json", model.save),))
    keywords = {name: value for name, value in options.items() if name in FOR_APPLY}
    drawn = isinstance(options.get("mask"), DrawnMask)
    caution = "The mask was drawn by hand. It is saved beside this script, and used on every image."
    name = model.method if model.method.isidentifier() else "model"
    return Step("result", name, summary, function, (image,), keywords, caution if drawn else "")


def opened_step(result: Result, name: str) -> Step:
    """Stand in for a result that no recorded run made."""
    step = apply_step(image_step(f"the result {name!r}", False), result.model, {}, f"Open {name}")
    caution = (
        "This result was opened or duplicated, not computed. Its model is applied to `image`, "
        "without any mask or brush strokes that the result had."
    )
    return replace(step, caution=caution)


class DrawnMask(Expression):
    """A mask that no parameters describe."""


def drawn_mask(mask: Any) -> DrawnMask:
    file = Attachment("mask.npz", partial(save_mask, mask))
    return DrawnMask("ncc.load_mask({})", (file,))


def class_mask(result: Step, label: int) -> Expression:
    """The pixels of one class of an earlier result, or of all its classes if `label` is 0."""
    return (
        Expression("{}.labels == {}", (result, label))
        if label
        else Expression("{}.labels", (result,))
    )


def edit_step(result: Step, action: str, arguments: tuple[Any, ...], summary: str) -> Step:
    """Call the Result method `action`."""
    function = Expression(f"{{}}.{action}", (result,))
    return Step("edit", result.name, summary, function, arguments, numbered=True)


def strokes_step(result: Step, strokes: Strokes, foreign: bool) -> Step:
    arguments = (result, Attachment("strokes.npz", strokes.save))
    caution = (
        "Brush strokes, saved beside this script. They are replayed only on the labels that they "
        "were painted on; on any others they are skipped, with a warning."
    ) + " Strokes of a label that is no class are replayed as 0." * foreign
    function = Expression("ncc.replay_strokes")
    return Step("edit", result.name, "Paint by hand", function, arguments, caution=caution)


def map_step(result: Step, action: str) -> Step:
    """Call a Result method that makes an image, such as `quantized`."""
    function = Expression(f"{{}}.{action}", (result,))
    return Step("map", f"{result.name}-{action}", f"Add {action}", function)


def export_step(result: Step, function: str, file: Path, keywords: Mapping[str, Any]) -> Step:
    path = Expression("ncc.output_path({})", (str(file),))
    summary = f"Export {file.name}"
    if function == "save_model":
        return Step("export", file.name, summary, Expression("{}.model.save", (result,)), (path,))
    return Step(
        "export", file.name, summary, Expression(f"ncc.{function}"), (result, path), keywords
    )
