"""What the fit works on: the cells of the tiles, and a few pixels from each."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, as_points
from ..core.mrf_grid import Grid, Links, link, typical_contrast
from ..formats import ColorFormat, Space
from .mrf_classifier import MOST_AXES, Frame
from .mrf_field import Prior, cell_means

PIXELS = 1 << 14
_PROBE = 1 << 15
_TAIL = 0.0005
_FEWEST_AXES = 8
LAB_FLOOR = 1.0
CONTRAST = 1.5
CELL_CONTRAST = 1.5


@dataclass(frozen=True, eq=False)
class Sample:
    grid: Grid
    cell_links: Links
    cell_colors: Array
    """(D, cells)"""
    cell_sizes: Array
    colors: Array
    """(D, n)"""
    around: Array
    """(D, n): the mean of each pixel's neighbors."""
    cells: Array
    """(n,)"""
    weight: float
    """The pixels that each one stands for."""
    prior: Prior
    floor: float


def choose_frame(
    rows: Array, valid: Array, format: ColorFormat, classes: int
) -> tuple[Frame, float]:
    """A frame in which the colors span about 1, and the least spread that a Gaussian has in it."""
    places = np.flatnonzero(valid)
    points = as_points(rows[places[_spread_out(len(places), _PROBE)]])
    space: Space = "lab" if format.has_color and format.gains is None else "rgb"
    if space == "lab":
        limits = np.array([format.require_color("CIELAB")] * 3).T.copy()
        return Frame(space, limits, np.array([50.0, 0, 0]), np.eye(3) / 100), LAB_FLOOR / 100
    ordered, tail = np.sort(points, axis=1), math.ceil(points.shape[1] * _TAIL) * (len(places) > 64)
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    if (flat := low == high).any():  # What is lit in very few pixels is then all that there is.
        lit = rows[places][:, flat]
        low[flat], high[flat] = lit.min(axis=0), lit.max(axis=0)
    limits = np.array([low - (high - low) / 2, high + (high - low) / 2])
    ends = format.to_space(np.array([low, high]).T, space)
    span = float(np.ptp(ends, axis=1).max()) or 1.0
    basis = np.eye(len(points))
    axes = min(max(classes, _FEWEST_AXES), MOST_AXES)
    if axes < len(points):
        scaled = format.to_space(points.clip(*limits[..., None]), space) / span
        scaled -= scaled.mean(axis=1, keepdims=True)
        basis = np.linalg.eigh(np.einsum("an,bn->ab", scaled, scaled))[1].T[::-1][:axes]
    return Frame(space, limits, ends.mean(axis=1), basis / span), 0.002


def draw_sample(
    grid: Grid, colors: Array, valid: Array, floor: float, smoothness: float, fuzziness: float
) -> Sample:
    cells = grid.cell_numbers()
    means, sizes = cell_means(colors, valid, cells, grid.cells.size)
    prior = Prior(
        smoothness,
        fuzziness,
        CONTRAST * max(typical_contrast(grid, colors, valid), floor),
        CELL_CONTRAST * max(typical_contrast(grid.cells, means, sizes > 0), floor),
    )
    places = np.flatnonzero(valid)
    places = places[np.argsort(cells[places], kind="stable")]
    chosen = places[_spread_out(len(places), max(PIXELS, np.count_nonzero(sizes)))]
    around = link(grid, colors, valid, prior.pixel_contrast).average(colors, slice(0, grid.size))
    return Sample(
        grid,
        link(grid.cells, means, sizes > 0, prior.cell_contrast),
        means,
        sizes,
        colors.take(chosen, axis=1),
        around.take(chosen, axis=1),
        cells[chosen],
        len(places) / len(chosen),
        prior,
        floor,
    )


def _spread_out(length: int, most: int) -> Array:
    """One position from each of `most` even runs. A fixed stride would fall in with stripes."""
    if length <= most:
        return np.arange(length)
    bounds = np.arange(most + 1) * length // most
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
