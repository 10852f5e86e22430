"""What the fit works on: the cells of the tiles, and a few pixels from each."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Floats, as_points
from ..core.blocks import map_blocks
from ..core.mrf_grid import Grid, Links, blocks_of, link, squared_gaps
from ..formats import ColorFormat, Space
from .mrf_classifier import MOST_AXES, Frame
from .mrf_field import Prior, cell_means, evidence_caps

# The fewest pixels drawn. Gray ones are cheaper and tell less, so more of them are.
_PIXELS = 1 << 14
# The share of values at each end that does not count toward the range.
_TAIL = 0.0005
_FEWEST_AXES = 8
# Colors that fill less of their range than this are measurements more than they are a picture.
_LEAST_FILL = 1 / 32
# The bounds of the least spread, as shares of the range. Compressed photographs have so little
# noise in a* and b* that it would otherwise decide everything.
_FLOORS = {"lab": (0.004, 0.01), "rgb": (0.0001, 0.01)}
# An edge is a difference of this many times the usual one.
_EDGE = 1.5
# How much more pixels differ at twice the distance: from 1 to 2 pixels, in white noise and in
# anything blurred; and from 4 to 8, in a fine grain and in photographs.
_NEAR_GROWTHS, _FAR_GROWTHS = (1.1, 1.3), (1.1, 1.17)
# In white noise it is below 1: a cell that lies across a border wastes evidence, and small regions
# would be lost.
_NOISE_REDUNDANCY, _GRAIN_REDUNDANCY, _PHOTOGRAPH_REDUNDANCY = 0.3, 1.5, 4.0
# A drawn pixel stands for at most this many times the redundancy. Beyond that, its noise would
# outweigh the prior, and the classes would fit that noise.
_MOST_WEIGHT = 4


@dataclass(frozen=True, eq=False)
class Sample:
    grid: Grid
    cell_links: Links
    cell_colors: Array
    """(D, cells)"""
    colors: Array
    """(D, n), cell after cell."""
    around: Array
    """(D, n): the mean of each pixel's neighbors."""
    cells: Array
    caps: Array
    """(n,)"""
    weight: float
    """The pixels that each one stands for."""
    prior: Prior
    floor: float
    """The least spread that a Gaussian may have."""
    whiteness: float
    """1 if the noise of each pixel is its own, and 0 if it is shared, as in a photograph."""


def choose_frame(rows: Array, valid: Array, format: ColorFormat, classes: int) -> Frame:
    """A frame in which the bulk of the colors spans 1."""
    places = np.flatnonzero(valid)
    points = as_points(rows[places[_spread_out(len(places), _PIXELS)]])
    low, high = _bulk(points)
    for channel in np.flatnonzero(low == high):  # What little is lit is then all that there is.
        values = rows[places, channel]
        low[channel], high[channel] = values.min(), values.max()
    limits = np.array([low - (high - low) / 2, high + (high - low) / 2])
    space: Space = "rgb"
    if format.has_color and format.gains is None:
        black, white = format.require_color("CIELAB")
        if (high - low).max() > _LEAST_FILL * (white - black):
            space = "lab"
            limits = np.array([np.minimum(limits[0], black), np.maximum(limits[1], white)])
    points = format.to_space(np.c_[points.clip(*limits[..., None]), low, high], space)
    ends = np.c_[*_bulk(points), points[:, -2:]]
    origin, span = np.median(points, axis=1), float(np.ptp(ends, axis=1).max()) or 1.0
    basis = np.eye(len(points))
    axes = min(max(classes, _FEWEST_AXES), MOST_AXES)
    if axes < len(points):
        offsets = (points - points.mean(axis=1, keepdims=True)) / span
        basis = np.linalg.eigh(np.einsum("an,bn->ab", offsets, offsets))[1].T[::-1][:axes]
    return Frame(space, limits, origin, basis / span)


def draw_sample(
    grid: Grid, colors: Array, valid: Array, space: Space, smoothness: float, fuzziness: float
) -> Sample:
    cells = grid.cell_numbers()
    means, occupied = cell_means(colors, valid, cells, grid.cells.size)
    places = np.flatnonzero(valid)
    places = places[np.argsort(cells[places], kind="stable")]
    wanted = max(_PIXELS, _PIXELS * 3 // len(colors), int(occupied.sum()))
    chosen = places[_spread_out(len(places), wanted)]
    near, *far = (squared_gaps(grid, colors, valid, lag) for lag in (1, 2, 4, 8))
    fine, coarse = (
        _EDGE * max(math.sqrt(gaps.mean()), _FLOORS[space][0])
        for gaps in (near, squared_gaps(grid.cells, means, occupied, 1))
    )
    whiteness, redundancy = _shared_noise([near, *far])
    prior = Prior(smoothness, fuzziness, fine, coarse, redundancy)
    links = link(grid, colors, valid, prior.pixel_contrast)
    blocks = blocks_of(grid.size, len(colors))
    around = np.hstack(map_blocks(lambda block: links.average(colors, block), blocks, "Sampling"))
    colors, around = colors.take(chosen, axis=1), around.take(chosen, axis=1)
    return Sample(
        grid,
        link(grid.cells, means, occupied, prior.cell_contrast),
        means,
        colors,
        around,
        cells[chosen],
        evidence_caps(links)[chosen],
        min(len(places) / len(chosen), max(_MOST_WEIGHT * prior.redundancy, 1)),
        prior,
        _least_spread(colors, around, space),
        whiteness,
    )


def _bulk(points: Floats) -> tuple[Floats, Floats]:
    ordered, count = np.sort(points, axis=1), points.shape[1]
    tail = math.ceil(count * _TAIL) if count > 64 else 0
    return ordered[:, tail], ordered[:, -1 - tail]


def _least_spread(colors: Array, around: Array, space: Space) -> float:
    """Flat and saturated areas have no spread of their own."""
    noise = np.median(np.linalg.norm(colors - around, axis=0))
    floor = float(np.clip(noise, *_FLOORS[space]))
    # On counts of a few photons, each Gaussian would otherwise shrink onto one whole number.
    gaps = np.diff(np.sort(colors))
    quantum = float(gaps[gaps > 0].min()) if gaps.any() and colors.shape[1] > 64 else 0.0
    return max(floor, min(0.4 * quantum, 2 * float(noise)))


def _shared_noise(gaps: list[Array]) -> tuple[float, float]:
    """Whiteness and redundancy, from the squared gaps of pixels 1, 2, 4 and 8 apart."""
    # Logs, unlike squares, are hardly moved by the few pairs that lie across an edge.
    small = 0.01 * float(gaps[0].mean()) + 1e-12
    near, _, far = np.exp(np.diff([np.log(squares + small).mean() for squares in gaps]) / 2)
    whiteness = float(np.interp(near, _NEAR_GROWTHS, (1, 0)))
    shared = np.interp(far, _FAR_GROWTHS, (_GRAIN_REDUNDANCY, _PHOTOGRAPH_REDUNDANCY))
    return whiteness, float(whiteness * _NOISE_REDUNDANCY + (1 - whiteness) * shared)


def _spread_out(length: int, most: int) -> Array:
    """One position from each of `most` even runs. A fixed stride would fall in with stripes."""
    if length <= most:
        return np.arange(length)
    bounds = np.arange(most + 1) * length // most
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
