"""Finding the images among the files and folders that a user names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..atomic import PathLike
from .exports import is_exported_labels
from .images import IMAGE_SUFFIXES, format_of
from .zarrs import is_zarr

TIFF_ENDING, ZARR_ENDING = "-labels.tif", "-labels.ome.zarr"


class Found(NamedTuple):
    images: list[Path]
    """With any path that does not exist, so that reading it says so."""
    ignored: list[Path]


def find_images(inputs: PathLike | Iterable[PathLike]) -> Found:
    """Each image once: files in the order given, a folder's own files in the order of their names.

    Label files of an earlier batch are ignored unless they are all that was named, since a shell's
    `*.tif` takes them in too.
    """
    places = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [*map(Path, inputs)]
    files: dict[str, Path] = {}
    for place in places:
        listed = sorted(place.iterdir()) if place.is_dir() and not is_zarr(place) else [place]
        for path in listed:
            # macOS leaves a hidden "._name.png" beside each file on a shared disk.
            if path is place or not path.name.startswith("."):
                files.setdefault(os.path.realpath(path), path)
    named = set(places)
    images = [path for path in files.values() if _is_image(path, path in named)]
    fresh = [
        path
        for path in images
        if not (path.name.endswith((TIFF_ENDING, ZARR_ENDING)) and is_exported_labels(path))
    ]
    images = fresh or [path for path in images if path in named]
    if not images:
        where = ", ".join(map(str, places[:3])) or "an empty list"
        raise ValueError(
            f"There are no PNG, JPEG, TIFF, BMP, WebP or OME-Zarr images in {where}. "
            "Folders inside a folder are not searched, so name those too."
        )
    taken = set(images)
    return Found(images, [path for path in files.values() if path not in taken])


def _is_image(path: Path, is_named: bool) -> bool:
    if is_zarr(path):
        return True
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return not path.is_dir()
    try:
        return is_named and format_of(path) is not None
    except OSError:
        return True
