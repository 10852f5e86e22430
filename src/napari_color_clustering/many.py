"""One model from many images."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from .core.arrays import read_only
from .core.progress import progress, report
from .image_data import ImageData, unwrap
from .io.folders import find_images
from .io.images import read_image
from .method import Clusterer, Method, warn_of
from .methods import METHODS
from .model import Model
from .options import SHARED, Options, check_options
from .pipeline import fit_model, open_image
from .pixels import Pixels
from .source import Image, Source, naming

_STAGE = "Reading images"


class _Image(NamedTuple):
    name: str
    load: Callable[[], tuple[Image, Options]]


def fit(
    images: Iterable[Any] | os.PathLike[str] | ImageData,
    method: str | Clusterer[...] = "kmeans",
    **arguments: Any,
) -> Model:
    """Fit one model on several images together, with only one or two in memory at a time.

    Parameters
    ----------
    images
        Arrays, `ImageData`, files or folders, in a list or from a generator. They may differ in
        size, and RGB images in dtype: the model has the dtype of the first. For a mask per image,
        pass `ImageData(array, {"mask": mask})`.
    method
        A method's name, or its function.
    **arguments
        That method's arguments.

    Examples
    --------
    >>> from skimage import data
    >>> model = fit([data.coffee(), data.chelsea()], "kmeans", n_clusters=5)
    >>> model.apply(data.chelsea()).n_clusters
    5
    """
    model, notes = fit_with_notes(images, _find_method(method), arguments)
    warn_of(notes)
    return model


def fit_with_notes(
    images: Any, method: Method, arguments: Mapping[str, Any]
) -> tuple[Model, tuple[str, ...]]:
    """What `fit` does, except that it leaves the notes to the caller."""
    own, _ = method.check(arguments)
    shared = {name: value for name, value in arguments.items() if name in SHARED}
    with ExitStack() as cleanup:
        listed = list(_list_images(images, shared, cleanup))
        if not listed:
            raise ValueError("There are no images to fit. Pass at least one.")
        passes = _Passes(listed)
        with progress(passes.report):
            source = Source(passes.read, passes.options, [image.name for image in listed])
            model, found = fit_model(method.name, method.fit, own, source)
    return model, found.notes


class _Passes:
    """Goes through the images as often as a fit asks, and reports each pass as one stage."""

    def __init__(self, images: list[_Image]) -> None:
        self._images = images
        self._caller = copy_context()
        self._position: int | None = None
        first, self.options = images[0].load()
        self._loaded = [first]

    def read(self) -> Iterator[Image]:
        try:
            for position, image in enumerate(self._images):
                self._position = position
                report(_STAGE, 0)
                yield self._loaded.pop() if self._loaded else self._load(image)
        finally:
            self._position = None

    def report(self, stage: str, done: float) -> None:
        if self._position is not None:
            stage, done = _STAGE, self._position / len(self._images)
        self._caller.run(report, stage, done)

    def _load(self, image: _Image) -> Image:
        pixels, options = image.load()
        for name in ("value_range", "standardize"):
            if getattr(options, name) != getattr(self.options, name):
                raise ValueError(
                    f"{image.name} comes with another {name} than the first image, and a model "
                    "has only one. Pass it to fit itself."
                )
        return pixels


def _find_method(method: Any) -> Method:
    found = METHODS.get(method) if isinstance(method, str) else getattr(method, "method", None)
    if not isinstance(found, Method):
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    return found


def _list_images(images: Any, shared: dict[str, Any], cleanup: ExitStack) -> Iterator[_Image]:
    # Iterating over one array would take its rows for images.
    if _is_path(images) or isinstance(images, ImageData) or hasattr(images, "shape"):
        images = [images]
    folder = None
    for number, image in enumerate(images, start=1):
        if _is_path(image):
            paths = find_images(image).images if Path(image).is_dir() else [image]
            yield from (_prepared(str(path), path, shared) for path in paths)
        elif isinstance(images, list | tuple):
            yield _prepared(f"Image {number}", image, shared)
        else:
            folder = folder or Path(cleanup.enter_context(TemporaryDirectory()))
            yield _set_aside(_prepared(f"Image {number}", image, shared), folder / f"{number}.npz")


def _is_path(image: Any) -> bool:
    return isinstance(image, str | os.PathLike)


def _prepared(name: str, image: Any, shared: dict[str, Any]) -> _Image:
    def load() -> tuple[Image, Options]:
        read = read_image(image) if _is_path(image) else image
        with naming(name):
            options = check_options(unwrap(read, shared)[1])
            return open_image(read, options), options

    return _Image(name, load)


def _set_aside(image: _Image, path: Path) -> _Image:
    """Keep a generator's array on disk: it comes only once, and a fit may make several passes."""
    report(_STAGE, 0)
    pixels, options = image.load()
    if not isinstance(pixels, Pixels):  # It is chunked, so it can be read again.
        return image
    np.savez(path, pixels.rows, *([] if pixels.valid is None else [pixels.valid]))
    layout, options = pixels.layout, replace(options, mask=None)

    def load() -> tuple[Image, Options]:
        with np.load(path) as stored:
            return Pixels(read_only(stored["arr_0"]), stored.get("arr_1"), layout), options

    return _Image(image.name, load)
