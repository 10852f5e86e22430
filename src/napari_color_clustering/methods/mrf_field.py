"""An image as the Markov random field sees it, and the memberships that a model gives it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.blocks import map_blocks
from ..core.mrf_gaussians import Scorer
from ..core.mrf_grid import CELL_SIDE, FULL_WEIGHT, Grid, Links, blocks_of, link, pool
from ..core.mrf_regions import Regions
from ..core.mrf_softmin import softmin
from ..layout import Layout

ROUNDS = 12
# The share of β in each sweep of the membership update.
SWEEPS = (0.5, 0.5, 0.7, 1.0, 1.0, 1.0, 1.0, 1.0)
# Pixels in a cell repeat each other's evidence, so borders between cells are dearer by this much.
REGION_FACTOR = 2.0
# No pixel speaks against a class by more than this, so that a few odd ones cannot decide a cell.
MOST_EVIDENCE = 8.0
BLUR = 2
# A cell hears from one cell more with each round, and a pixel from one pixel more with each sweep.
HALO = CELL_SIDE * (ROUNDS + 2 + math.ceil((len(SWEEPS) + BLUR) / CELL_SIDE))


class Prior(NamedTuple):
    smoothness: float
    fuzziness: float
    pixel_contrast: float
    cell_contrast: float


def grid_of(layout: Layout) -> Grid:
    axes = layout.neighbor_axes
    spacing = (layout.spacing or (1.0,) * axes)[-axes:]
    return Grid((math.prod(layout.shape[:-axes]), *layout.shape[-axes:]), spacing)


def cell_means(values: Array, valid: Array, cells: Array, count: int) -> tuple[Array, Array]:
    """The (M, count) means of the valid pixels in each cell, and their number."""
    sizes = pool(valid[None], valid, cells, count)[0]
    return pool(values, valid, cells, count) / np.maximum(sizes, 1), sizes


def regions_on(grid: Grid, cell_links: Links, prior: Prior, classes: int) -> Regions:
    return Regions(cell_links, grid.cell_weights * (prior.smoothness * REGION_FACTOR), classes)


def as_evidence(costs: Array, fuzziness: float) -> Array:
    """Turn (K, n) costs, in place, into how far each is above the least, in units of λ."""
    costs -= costs.min(axis=0)
    costs *= np.float32(1 / fuzziness)
    return costs


def find_memberships(
    grid: Grid, read_colors: Callable[[], Array], valid: Array, scorer: Scorer, prior: Prior
) -> Array:
    """(K, N) float32. The colors are asked for here, so that they can be let go of early."""
    colors, cells = read_colors(), grid.cell_numbers()
    links = link(grid, colors, valid, prior.pixel_contrast)
    means, sizes = cell_means(colors, valid, cells, grid.cells.size)
    cell_links = link(grid.cells, means, sizes > 0, prior.cell_contrast)
    evidence = _weigh(colors, links, scorer, prior.fuzziness)
    del colors, means
    totals = pool(np.minimum(evidence, MOST_EVIDENCE), valid, cells, grid.cells.size)
    start = regions_on(grid, cell_links, prior, len(totals)).beliefs(totals, ROUNDS)
    start /= math.prod(grid.cell_shape) * SOFT
    softmin(start)
    shares = start.take(cells, axis=1)
    del cells, start, totals
    return _sweep(shares, evidence, links, prior.smoothness)


SOFT = 0.25


def _weigh(colors: Array, links: Links, scorer: Scorer, fuzziness: float) -> Array:
    evidence = np.empty((scorer.shape[0], links.grid.size), np.float32)

    def work(block: slice) -> None:
        costs = softmin(scorer.costs(colors[:, block], links.average(colors, block)))
        evidence[:, block] = as_evidence(costs, fuzziness)

    map_blocks(work, blocks_of(links.grid.size, len(scorer.maps)), "Scoring pixels")
    return evidence


def _sweep(shares: Array, evidence: Array, links: Links, smoothness: float) -> Array:
    following = np.empty_like(shares)

    def work(block: slice) -> None:
        if share == 0:
            following[:, block] = links.average(shares, block)
            return
        costs = links.average(shares, block, by_strength=True)
        costs *= np.float32(-FULL_WEIGHT * smoothness * share)
        costs += np.minimum(evidence[:, block], PIXEL_CAP)
        softmin(costs)
        following[:, block] = costs

    for share in (0,) * BLUR + SWEEPS:
        map_blocks(work, blocks_of(links.grid.size, len(shares)), "Smoothing")
        shares, following = following, shares
    return shares


PIXEL_CAP = 100
