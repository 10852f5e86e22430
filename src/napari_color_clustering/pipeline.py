"""The path that every method takes: image, pixels, fit, model, labels, result."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .chunked.arrays import is_chunked
from .chunked.pyramid import Pyramid, open_pyramid
from .chunked.result import lazy_result, load, require_loadable
from .classes import Classes
from .classifiers import Classifier, ColorClassifier
from .core.arrays import Array
from .core.regions import absorb_specks
from .image_data import ImageData, unwrap
from .labeling import label_and_measure, label_dtype
from .layout import stacked_shape
from .model import Model, unedited
from .options import Options, check_options
from .pixels import Pixels, read_pixels
from .ranges import UnitChange, reconcile, with_room_for
from .result import Result, palette_for
from .source import Source

# The options that a model keeps, as defaults for `apply`.
REMEMBERED = ("channel_axis", "rgb", "volume", "min_size")


@dataclass(frozen=True, eq=False)
class Fit:
    """What a method finds, with its classes already in their final order."""

    classifier: Classifier
    palette: Array
    """(K, C) in the image's dtype, from `ColorFormat.to_palette`."""
    iterations: int = 0
    converged: bool = True
    notes: tuple[str, ...] = ()
    assignment: Array | None = None
    """The class of each color of the source's histogram, if the fit has worked that out anyway."""


def fit_model(
    name: str, fit: Callable[..., Fit], parameters: dict[str, Any], source: Source
) -> tuple[Model, Fit]:
    found = fit(source, **parameters)
    options = {option: getattr(source.options, option) for option in REMEMBERED}
    classes = Classes.unedited(len(found.palette))
    format = with_room_for(found.palette, source.format)
    model = Model(name, parameters, options, format, found.classifier, found.palette, classes)
    return model, found


def open_image(image: Any, options: Options) -> Pixels | Pyramid:
    """Check an array or `ImageData`. One that is chunked or multiscale is left unread."""
    array, coarser = (image.data, image.levels) if isinstance(image, ImageData) else (image, ())
    if (options.level or 0) > len(coarser):
        has = f"has the levels 0 to {len(coarser)}" if len(coarser) else "is not multiscale"
        raise ValueError(f"level is {options.level}, but the image {has}. Leave it out.")
    if len(coarser) or is_chunked(array):
        return open_pyramid(array, coarser, options)
    return read_pixels(array, options)


def fit_and_label(
    name: str, fit: Callable[..., Fit], parameters: dict[str, Any], image: Any, options: Options
) -> Result:
    opened = open_image(image, options)
    if isinstance(opened, Pyramid) and options.min_size > 1:
        require_loadable(opened.levels[0], "min_size")
    model, found = fit_model(name, fit, parameters, Source(lambda: iter([opened]), options))
    result = _label(model, opened, UnitChange(model.format, model.format), options, found)
    level = 0
    if isinstance(opened, Pyramid):
        by_color = isinstance(model.classifier, ColorClassifier)
        level = opened.color_level if by_color else opened.texture_level
    return replace(
        _with_corner(result, image),
        iterations=found.iterations,
        converged=found.converged,
        notes=found.notes,
        fit_level=level,
    )


def _with_corner(result: Result, image: Any) -> Result:
    """Note where a cropped ImageData came from."""
    if not isinstance(image, ImageData) or not any(image.corner):
        return result
    starts = [
        start for axis, start in enumerate(image.corner) if axis != result.layout.channel_axis
    ]
    return replace(result, corner=(*starts, *[0] * (result.labels.ndim - len(starts))))


def apply_model(model: Model, image: Any, arguments: Mapping[str, Any]) -> Result:
    if "standardize" in arguments:
        raise TypeError("standardize belongs to the fit: a model keeps the weights that it found.")
    if arguments.get("level") is not None:
        raise TypeError("level belongs to the fit: a model labels every level.")
    array, arguments = unwrap(image, arguments)
    given = {name: value for name, value in arguments.items() if value is not None}
    options = check_options(_defaults(model, _shape_of(array), given) | given)
    opened = open_image(image, options)
    units = _units(model, opened, options)
    return _with_corner(replace(_label(model, opened, units, options), notes=units.notes), image)


def _units(model: Model, image: Pixels | Pyramid, options: Options) -> UnitChange:
    found = image.own_format(options)
    given = options.value_range is not None
    judge = partial(reconcile, model=model.format, range_given=given, palette=model.palette)
    if isinstance(image, Pyramid) and str(found) == str(model.format):
        # A few chunks can confirm the usual, but they may be all background.
        with suppress(ValueError):
            if not (units := judge(found)).guessed:
                return units
        found = image.whole_format(options)
    return judge(found)


def _shape_of(image: Any) -> tuple[int, ...]:
    return stacked_shape(image) if isinstance(image, list | tuple) else tuple(np.shape(image))


def _defaults(model: Model, shape: tuple[int, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    """Read the image as the fitted one was read, as far as its shape allows."""
    defaults, format = dict(model.options), model.format
    lengths = (3, 4) if format.kind == "rgb" else (format.channels,)
    axes = [given.get("channel_axis", defaults["channel_axis"])]
    if (
        format.kind != "gray"
        and "channel_axis" not in given
        and (len(shape) > 2 or defaults["rgb"])
    ):
        axes.append(-1)
    suited = [
        axis
        for axis in axes
        if axis is not None and -len(shape) <= axis < len(shape) and shape[axis] in lengths
    ]
    if suited:
        defaults |= {"channel_axis": suited[0], "rgb": format.kind == "rgb"}
    elif format.kind == "rgb" or len(shape) < 3:
        # The usual rules then say what the image is, so that the refusal can name it.
        defaults |= {"channel_axis": None, "rgb": None}
    has_channels = bool(suited) or "channel_axis" in given
    defaults["volume"] = defaults["volume"] and len(shape) - has_channels >= 3
    return defaults


def _label(
    model: Model,
    image: Pixels | Pyramid,
    units: UnitChange,
    options: Options,
    fit: Fit | None = None,
) -> Result:
    known = fit.assignment if fit else None
    if options.min_size <= 1:
        if isinstance(image, Pyramid):
            return lazy_result(image, model, units, was_fitted=fit is not None)
        return _label_pixels(model, image, units, known)
    if isinstance(image, Pyramid):
        image, known = load(image.levels[0], "min_size"), None
    # Specks go before merges and discards, as they did in the result that was edited.
    result = _label_pixels(unedited(model), image, units, known)
    cleaned = absorb_specks(result.labels, options.min_size, image.layout.neighbor_axes)
    return result.with_labels(cleaned)._regrouped(model)


def _label_pixels(model: Model, image: Pixels, units: UnitChange, known: Array | None) -> Result:
    targets = np.array(model.classes.targets, label_dtype(model.n_clusters))
    palette = palette_for(model, units)
    labels, sums = label_and_measure(image, model.classifier, units, targets, palette, known)
    return Result.of(image, model, units, labels, sums)
