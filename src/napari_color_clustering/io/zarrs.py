"""Reading OME-Zarr, versions 0.1 to 0.5, and plain zarr arrays."""

import math
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..chunked.arrays import as_tiles
from ..core.arrays import Array
from ..image_data import ImageData
from .pixel_sizes import size_options
from .samples import reading, spelled

_MARKS = ("zarr.json", ".zgroup", ".zarray")
_RGB = ["FF0000", "00FF00", "0000FF"]
# Blank chunks need no file, so only an array of many bytes with next to none is suspect.
_ALWAYS_PLAUSIBLE, _LEAST_STORED_SHARE = 1 << 32, 1 / 2000


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / mark) for mark in _MARKS)  # noqa: PTH113  It never raises.


def files_in(folder: Path) -> Iterator[Path]:
    return (Path(root, name) for root, _, names in os.walk(folder) for name in names)


class OnDisk:
    """A zarr array that a worker can read or write only if it sees the same folder.

    zarr itself would take a missing folder for a blank image, or make it anew.
    """

    def __init__(self, folder: Path, mode: str) -> None:
        import zarr

        self._folder = folder.resolve()
        self.array = zarr.open_array(self._folder, mode=mode)
        self.shape, self.dtype, self.chunks = self.array.shape, self.array.dtype, self.array.chunks

    def __getitem__(self, region: Any) -> Array:
        self._require_folder()
        with reading(self._folder, "zarr"):
            return np.asarray(self.array.oindex[region])

    def __setitem__(self, region: Any, values: Array) -> None:
        self._require_folder()
        self.array[region] = values

    def _require_folder(self) -> None:
        if not is_zarr(self._folder):
            raise FileNotFoundError(
                f"{self._folder} is gone. On a cluster, every worker must see it at this path."
            )


def read_zarr(path: Path) -> ImageData:
    """The levels as dask arrays. No pixel is read."""
    import zarr

    with reading(path, "OME-Zarr"):
        node = zarr.open(path, mode="r")
        if isinstance(node, zarr.Array):
            is_color = node.ndim > 2 and node.shape[-1] in (3, 4)
            return ImageData(as_tiles(_open_level(path), -1 if is_color else None))
        stated = ome_metadata(node)
        if not stated.get("multiscales"):
            inside = sorted(set(node) - {"OME"})
            if "bioformats2raw.layout" in stated and inside == ["0"]:
                return read_zarr(path / "0")
            example = f", such as {path / inside[0]}" if inside else ""
            raise ValueError(f"it is a group, not one image. Name an image inside it{example}")
        scales = stated["multiscales"][0]
        levels = [_open_level(_inside(path, entry["path"])) for entry in scales["datasets"]]
        options = _options(scales, stated.get("omero", {}), levels[0].shape)
        data, *coarser = (as_tiles(level, options.get("channel_axis")) for level in levels)
        return ImageData(data, options, levels=tuple(coarser))


def ome_metadata(group: Any) -> Any:
    """Version 0.5 has it under a key of its own."""
    return group.attrs.get("ome", group.attrs)


def _inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"its level {name!r} lies outside it")
    return folder / name


def _open_level(folder: Path) -> OnDisk:
    level = OnDisk(folder, "r")
    size, file_shape = math.prod(level.shape), level.array.shards or level.chunks
    if size * level.dtype.itemsize > _ALWAYS_PLAUSIBLE:
        least = math.ceil(_LEAST_STORED_SHARE * size / math.prod(file_shape))
        chunks = (file for file in files_in(folder) if file.name not in (*_MARKS, ".zattrs"))
        if (stored := len(list(islice(chunks, least)))) < least:
            raise ValueError(
                f"it declares {spelled(level.shape)} values in only "
                f"{stored:,} files. If it is not damaged, open it with zarr and pass the array"
            )
    return level


def _options(scales: Any, omero: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    # Before version 0.4, an axis is only its name; before 0.3, there are always these five.
    axes = [{"name": a} if isinstance(a, str) else a for a in scales.get("axes", "tczyx")]
    if len(axes) != len(shape):
        raise ValueError(f"it names {len(axes)} axes for an array of shape {shape}")
    usual = {"t": "time", "c": "channel", **dict.fromkeys("zyx", "space")}
    kinds = [axis.get("type", usual.get(axis["name"])) for axis in axes]
    options: dict[str, Any] = {"rgb": False}
    if "channel" in kinds:
        tints = [str(channel.get("color")).upper() for channel in omero.get("channels", [])]
        # Three stains may be shown in the same tints, but have names of their own.
        names = [str(channel.get("label", "")).lower() for channel in omero.get("channels", [])]
        unnamed = all(
            name in ("", color, color[0]) or name.startswith("channel")
            for name, color in zip(names, ("red", "green", "blue"), strict=False)
        )
        axis = kinds.index("channel")
        options = {"channel_axis": axis, "rgb": tints == _RGB and unnamed and shape[axis] == 3}
    sizes = np.ones(len(axes))
    for holder in (scales["datasets"][0], scales):
        for step in holder.get("coordinateTransformations", []):
            sizes *= step.get("scale", 1.0)
    space = [at for at, kind in enumerate(kinds) if kind == "space"][-3:]
    space = space[1:] if len(space) == 3 and shape[space[0]] == 1 else space
    stated = {
        letter: (float(sizes[at]), axes[at].get("unit", ""))
        for letter, at in zip("XYZ", reversed(space), strict=False)
        if "unit" in axes[at] or (sizes[space] != 1).any()
    }
    return options | size_options(stated, "ZYX"[3 - len(space) :])
