"""Writing labels as an OME-Zarr 0.5 label image."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..chunked.arrays import nearest_indices, regions, tile_sides
from ..chunked.result import LazyResult
from ..chunked.running import fold
from ..hexcodes import from_hex
from ..result import Result
from .pixel_sizes import SOFTWARE, spelled_out
from .zarrs import OnDisk, files_in, is_zarr, ome_metadata

# Levels that we choose shrink by this factor, until a plane fits on a screen.
_FACTOR, _SCREEN = 4, 2048
CODEC: Any = {"name": "zstd", "configuration": {"level": 1}}


def write_zarr_labels(result: Result, path: Path) -> None:
    """A lazy result is labeled, measured and written in one pass."""
    import zarr

    shapes, axes = _level_shapes(result), _axes(result)
    # napari takes the levels in the order of their names.
    names = [str(number).zfill(len(str(len(shapes) - 1))) for number in range(len(shapes))]
    with _replacing_folder(path) as draft:
        group = zarr.create_group(draft, attributes={"ome": _metadata(result, names, shapes, axes)})
        finer: Any = result.labels
        for name, shape in zip(names, shapes, strict=True):
            lazy = result if isinstance(result, LazyResult) and name == names[0] else None
            sides = lazy.tile_sides if lazy else tile_sides(shape, (1,) * len(shape), 2, 1)
            group.create_array(
                name,
                shape=shape,
                dtype=result.labels.dtype,
                chunks=sides,
                compressors=CODEC,
                dimension_names=[axis["name"] for axis in axes],
            )
            level = OnDisk(draft / name, "r+")
            if lazy:
                lazy.write_labels(level)
            elif isinstance(finer, OnDisk):
                jobs = [(partial(_thin, finer, level, at), ()) for at in regions(shape, sides)]
                fold([], jobs, lambda _: None, "Writing coarser levels")
            else:
                level[...] = finer
            finer = level
        for file in files_in(draft):
            if file.suffix == ".partial":  # Left by a worker that died in a write.
                file.unlink()


def is_zarr_labels(path: Path) -> bool:
    """Whether `write_zarr_labels` wrote this folder."""
    import zarr

    try:
        scales = ome_metadata(zarr.open_group(path, mode="r"))["multiscales"][0]
        return bool(scales["metadata"]["method"] == SOFTWARE)
    except Exception:  # Whatever is wrong with it is reported when it is read as an image.
        return False


def _thin(finer: OnDisk, level: OnDisk, region: tuple[slice, ...]) -> None:
    picks = []
    for part, length, source in zip(region, level.shape, finer.shape, strict=True):
        at = nearest_indices(source, length, part)
        even = len(steps := np.unique(np.diff(at))) == 1
        picks.append(slice(at[0], at[-1] + 1, int(steps[0])) if even else at)  # Far faster.
    level[region] = finer[tuple(picks)]


def _level_shapes(result: Result) -> list[tuple[int, ...]]:
    shapes = [level.shape for level in result.levels]
    while len(result.levels) == 1 and max(shapes[-1][-2:]) > _SCREEN:
        shapes.append((*shapes[-1][:-2], *(max(side // _FACTOR, 1) for side in shapes[-1][-2:])))
    return shapes


def _axes(result: Result) -> list[dict[str, str]]:
    layout = result.layout
    names = {2: "yx", 3: "zyx" if layout.volume else "tyx", 4: "tzyx"}.get(len(layout.shape))
    if names is None:
        raise ValueError(
            f"OME-Zarr holds labels of 2 to 4 axes, but these have shape {layout.shape}. "
            "Write a TIFF, or store result.labels with zarr."
        )
    unit = {"unit": spelled_out(layout.unit)} if layout.spacing and layout.unit else {}
    measured = names[-layout.neighbor_axes :]
    return [
        {"name": name, "type": "time" if name == "t" else "space"}
        | (unit if name in measured else {})
        for name in names
    ]


def _metadata(
    result: Result, names: list[str], shapes: list[tuple[int, ...]], axes: list[dict[str, str]]
) -> dict[str, Any]:
    model, spacing = result.model, np.array(result.layout.spacing or [1.0] * len(axes))
    datasets = []
    for name, shape in zip(names, shapes, strict=True):
        factors = np.divide(shapes[0], shape)
        start = np.add(result.corner or 0, (factors - 1) / 2)
        steps = [
            {"type": "scale", "scale": (spacing * factors).tolist()},
            {"type": "translation", "translation": (spacing * start).tolist()},
        ]
        datasets.append({"path": name, "coordinateTransformations": steps})
    scales = {"name": model.method, "type": "nearest", "metadata": {"method": SOFTWARE}}
    colors = enumerate(from_hex(model.hex).tolist(), start=1)
    return {
        "version": "0.5",
        "multiscales": [scales | {"axes": axes, "datasets": datasets}],
        "image-label": {
            "colors": [{"label-value": label, "rgba": [*rgb, 255]} for label, rgb in colors],
            "properties": [
                {"label-value": label, "name": name}
                for label, name in enumerate(model.names, start=1)
            ],
        },
    }


@contextmanager
def _replacing_folder(path: Path) -> Iterator[Path]:
    """Like `atomic.replacing`. A folder may hold anything, so only our own are replaced."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not (is_zarr(target) and is_zarr_labels(target)):
        raise FileExistsError(
            f"{path} exists, and does not hold exported labels. Choose another name, or delete it."
        )
    draft, old = (target.with_name(f".{uuid.uuid4().hex}.partial") for _ in range(2))
    try:
        yield draft
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for folder in (draft, old):
            shutil.rmtree(folder, ignore_errors=True)
