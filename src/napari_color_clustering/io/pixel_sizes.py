"""The size of a pixel, as TIFF files state it."""

import math
from typing import Any

from ..layout import Layout

SOFTWARE = "napari-color-clustering"

_MICROMETERS = {"nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400.0}
_SPELLINGS = {
    **dict.fromkeys(("um", "μm", "\\u00B5m", "micron", "microns", "micrometer"), "µm"),
    **{"nanometer": "nm", "millimeter": "mm", "centimeter": "cm", "meter": "m", "in": "inch"},
}
_TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}
# What programs write when they know nothing, in pixels per inch.
_PLACEHOLDERS = (1, 72, 96)


def read_pixel_size(tiff: Any, axes: str) -> dict[str, Any]:
    """The options `spacing`, `unit` and `volume`, as far as known, for labels with these axes."""
    page = tiff.series[0].keyframe
    if page.software.startswith(SOFTWARE) and tiff.shaped_metadata:
        own = tiff.shaped_metadata[0]
        return {name: own[name] for name in ("spacing", "unit", "volume") if own.get(name)}
    sizes, unit = _from_ome(tiff) or _from_imagej(tiff, page) or _from_tags(page) or ({}, "")
    return size_options({axis: (size, unit) for axis, size in sizes.items()}, axes)


def size_options(stated: dict[str, tuple[float, str]], axes: str) -> dict[str, Any]:
    """The same, from the size and unit that a file states for each of X, Y and Z."""
    unit = stated["X"][1] if "X" in stated else ""
    sizes = {axis: size * _ratio(own, unit) for axis, (size, own) in stated.items()}
    known = {axis: size for axis, size in sizes.items() if 0 < size < math.inf}
    for last in ("ZYX", "YX"):
        if axes.endswith(last) and known.keys() >= set(last):
            spacing = tuple(known[axis] for axis in last)
            volume = {"volume": True} if last == "ZYX" else {}
            return {"spacing": spacing, "unit": _SPELLINGS.get(unit, unit) or None, **volume}
    return {}


def spelled_out(unit: str) -> str:
    """A unit as OME-Zarr names it."""
    short = _SPELLINGS.get(unit, unit)
    return next((name for name in _SPELLINGS if _is_long_for(name, short)), short)


def _is_long_for(name: str, short: str) -> bool:
    return name.endswith("meter") and _SPELLINGS[name] == short


def pixel_size_arguments(layout: Layout) -> dict[str, Any]:
    """For `tifffile.imwrite`: the exact size in the description, and tags for other programs."""
    metadata = {"spacing": layout.spacing, "unit": layout.unit, "volume": layout.volume}
    arguments: dict[str, Any] = {"metadata": metadata}
    if layout.spacing and len(layout.spacing) > 1:
        unit = layout.unit or ""
        length = _MICROMETERS.get(_SPELLINGS.get(unit, unit))
        across = [(1e4 / length if length else 1) / size for size in layout.spacing[:-3:-1]]
        if all(
            2**-31 < count < 2**31 for count in across
        ):  # A tag holds a ratio of 32-bit numbers.
            arguments |= {
                "resolution": across,
                "resolutionunit": "CENTIMETER" if length else "NONE",
            }
    return arguments


def _from_ome(tiff: Any) -> tuple[dict[str, float], str] | None:
    from xml.etree import ElementTree

    if tiff.series[0].kind != "ome":
        return None
    pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
    if pixels is None or "PhysicalSizeX" not in pixels.attrib:
        return None
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    return {
        axis: float(pixels.get(f"PhysicalSize{axis}", 0))
        * _ratio(pixels.get(f"PhysicalSize{axis}Unit", "µm"), unit)
        for axis in "ZYX"
    }, unit


def _from_imagej(tiff: Any, page: Any) -> tuple[dict[str, float], str] | None:
    stated = tiff.imagej_metadata or {}
    unit = str(stated.get("unit", "pixel"))
    if unit in ("pixel", "pixels", ""):
        return None
    sizes = _tag_sizes(page) | {"Z": abs(float(stated.get("spacing", 0)))}
    return {
        axis: size * _ratio(stated.get(f"{axis.lower()}unit", unit), unit)
        for axis, size in sizes.items()
    }, unit


def _from_tags(page: Any) -> tuple[dict[str, float], str] | None:
    sizes, unit = _tag_sizes(page), _TAG_UNITS.get(page.resolutionunit)
    if unit is None or "X" not in sizes or (sizes["X"] == 1 and unit == "cm"):
        return None
    if round(_ratio("inch", unit) / sizes["X"], 1) in _PLACEHOLDERS:
        return None
    return {axis: size * _MICROMETERS[unit] for axis, size in sizes.items()}, "µm"


def _tag_sizes(page: Any) -> dict[str, float]:
    ratios = {axis: page.tags.valueof(f"{axis}Resolution") for axis in "YX"}
    return {
        axis: ratio[1] / ratio[0]
        for axis, ratio in ratios.items()
        if isinstance(ratio, tuple) and all(ratio)
    }


def _ratio(unit: str, other: str) -> float:
    """How many of `other` make one `unit`, or NaN."""
    first, second = (
        _MICROMETERS.get(_SPELLINGS.get(name, name), math.nan) for name in (unit, other)
    )
    return 1.0 if unit == other else first / second
