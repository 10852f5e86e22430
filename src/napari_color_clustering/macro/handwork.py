"""What no parameters describe, as files beside a macro: brush strokes and drawn masks."""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..atomic import PathLike
from ..core.arrays import Array
from ..limits import require_memory
from ..method import warn_of
from ..result import Result
from .outlines import Outlines


class Strokes(NamedTuple):
    """The pixels that a brush has changed."""

    checksum: int
    """Of the labels that were painted on."""
    positions: Array
    labels: Array

    @classmethod
    def between(cls, before: Array, after: Array) -> "Strokes":
        positions = np.flatnonzero(before != after)
        return cls(_checksum(before), positions, after.reshape(-1)[positions])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self._asdict())


def replay_strokes(result: Result, path: PathLike) -> Result:
    """Paint a macro's brush strokes again, or warn if they were made on other labels.

    Parameters
    ----------
    result
        The result to paint on.
    path
        The file that the macro recorder saved beside the script.
    """
    with np.load(path) as stored:
        strokes = Strokes(**stored)
    if strokes.checksum != _checksum(result.labels):
        warn_of(
            [f"The strokes in {Path(path).name} were painted on other labels, and are skipped."]
        )
        return result
    labels = result.labels.copy()
    labels.reshape(-1)[strokes.positions] = strokes.labels
    return result.with_labels(labels)


def save_mask(mask: Any, path: Path) -> None:
    if isinstance(mask, Outlines):
        np.savez_compressed(path, *mask.polygons, shape=mask.shape)
    else:
        require_memory(
            2 * mask.size, "Saving the mask", "Draw it as shapes, or on a coarser layer."
        )
        np.savez_compressed(path, mask=mask)


def load_mask(path: PathLike) -> Any:
    """Read a mask that was drawn in napari.

    Parameters
    ----------
    path
        The file that the macro recorder saved beside the script.
    """
    with np.load(path) as stored:
        if "mask" in stored:
            return stored["mask"]
        polygons = [stored[name] for name in stored if name != "shape"]
        return Outlines(tuple(stored["shape"].tolist()), polygons).mask()


def _checksum(labels: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data, zlib.crc32(repr(labels.shape).encode()))
