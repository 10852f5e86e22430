"""Reading the JSON that `Model.save` writes."""

import json
from pathlib import Path
from typing import Any, get_args

import numpy as np

from .. import methods  # noqa: F401  Each method registers its classifier.
from ..atomic import PathLike
from ..classes import Classes
from ..classifiers import Classifier, require_shape
from ..formats import ColorFormat
from ..hexcodes import from_hex
from ..layout import ColorKind
from ..limits import MAX_CHANNELS, MAX_CLASSES
from ..model import FILE_KIND, FORMAT_VERSION, Model
from ..options import check_options
from ..pipeline import REMEMBERED
from .versions import check_version, refusing_damage, require


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` wrote.

    Parameters
    ----------
    path
        The JSON file.
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a model file, or is damaged: {error}") from error
    return model_from_dict(content, str(path))


def model_from_dict(content: Any, origin: str) -> Model:
    """The inverse of `Model.to_dict`. Errors name `origin`."""
    check_version(content, FILE_KIND, FORMAT_VERSION, origin)
    with refusing_damage(origin):
        return _build(content)


def format_from_dict(content: dict[str, Any]) -> ColorFormat:
    """The inverse of `dataclasses.asdict`, checked."""
    format = ColorFormat(**_with_tuples(content))
    require(format.kind in get_args(ColorKind), f"there is no kind of image {format.kind!r}")
    require(np.dtype(format.dtype).kind in "buif", f"{format.dtype} is not a real dtype")
    allowed = {"gray": (1,), "rgb": (3,), "channels": range(2, MAX_CHANNELS + 1)}[format.kind]
    require(format.channels in allowed, f"it has {format.channels} channels")
    for name in ("lows", "highs", *(["gains"] if format.gains is not None else [])):
        require_shape(name, np.array(getattr(format, name), float), (format.channels,))
    if format.value_range is not None:
        require_shape("value_range", np.array(format.value_range, float), (2,))
        require(format.value_range[0] < format.value_range[1], "value_range does not rise")
    return format


def _build(content: dict[str, Any]) -> Model:
    format = format_from_dict(content["format"])
    count = len(content["palette"])
    require(1 <= count <= MAX_CLASSES, f"it has {count} classes")
    require_shape("palette", np.array(content["palette"], float), (count, format.channels))

    stored = dict(content["classifier"])
    kind = stored.pop("kind")
    require(kind in Classifier.kinds, f"there is no classifier {kind!r}")
    classifier = Classifier.kinds[kind](
        **{
            name: np.array(value, np.float64) if isinstance(value, list) else value
            for name, value in stored.items()
        }
    )
    classifier.check(count, format)

    classes = Classes(**_with_tuples(content["classes"]))
    lengths = {len(classes.targets), len(classes.names), len(classes.colors)}
    require(lengths == {count}, "its classes and its palette differ in length")
    for target in classes.targets:
        ends = target == 0 or classes.targets[classes.check(target) - 1] == target
        require(ends, f"class {target} both takes pixels and gives its own away")
    require(all(isinstance(name, str | None) for name in classes.names), "a name is not text")
    from_hex(code for code in classes.colors if code is not None)

    options = {name: content["options"][name] for name in REMEMBERED}
    check_options(options)
    palette = np.array(content["palette"], format.dtype)
    method, parameters = str(content["method"]), dict(content["parameters"])
    return Model(method, parameters, options, format, classifier, palette, classes)


def _with_tuples(content: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in content.items()
    }
