"""An image as the Markov random field sees it, and the memberships that a model gives it."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.blocks import map_blocks
from ..core.mrf_gaussians import Scorer
from ..core.mrf_grid import CELL_SIDE, FULL_WEIGHT, Grid, Links, blocks_of, link, pool
from ..core.mrf_regions import Regions
from ..core.mrf_softmin import softmin, to_shares
from ..layout import Layout

ROUNDS = 12
# No pixel speaks against a class of cells by more than this, so a few odd ones cannot decide.
MOST_EVIDENCE = 12.0
# A cell is part of a rim if other classes hold this much of its neighbors, and this much of them
# is not in the chief of those classes.
RIM_RIVALS, RIM_SECOND_RIVAL = 0.45, 0.12
# Plain averages that round off the corners of cells.
BLURS = 2
# In units of β: what it costs a pixel to join a class that has no cell near it. It costs more as
# the pixel nears a border, where blends of two classes would otherwise make a rim of a third.
STRANGER_PRICE = 6.0
RIM_PRICE = 250.0
# The share of a pixel's surroundings from which a class counts as near.
NEAR_SHARE = 0.05
# The share of β in each sweep. Borders move more freely while it is low.
SWEEPS = (0.5, 0.5, 0.5, 0.7, 1.0, 1.0)
# A cell hears from one cell more with each round, and a pixel from one pixel more with each sweep.
HALO = CELL_SIDE * (ROUNDS + 3 + math.ceil((BLURS + len(SWEEPS)) / CELL_SIDE))


class Prior(NamedTuple):
    smoothness: float
    fuzziness: float
    pixel_contrast: float
    cell_contrast: float
    """The color differences at which a link between pixels, or cells, is half weakened."""
    redundancy: float
    """Pixels that are alike repeat each other's evidence: borders of cells cost this much more."""


def grid_of(layout: Layout) -> Grid:
    axes = layout.neighbor_axes
    spacing = (layout.spacing or (1.0,) * axes)[-axes:]
    return Grid((math.prod(layout.shape[:-axes]), *layout.shape[-axes:]), spacing)


def cell_means(values: Array, valid: Array, cells: Array, count: int) -> tuple[Array, Array]:
    """The (M, count) means of the valid pixels in each cell, and whether it has any."""
    sizes = pool(np.ones((1, len(cells)), np.float32), valid, cells, count)[0]
    return pool(values, valid, cells, count) / np.maximum(sizes, 1), sizes > 0


def regions_on(grid: Grid, cell_links: Links, prior: Prior, classes: int) -> Regions:
    return Regions(cell_links, grid.cell_weights * (prior.smoothness * prior.redundancy), classes)


def as_evidence(costs: Array, fuzziness: float) -> Array:
    """Turn (K, n) costs, in place, into how far each is above the least, in units of λ."""
    costs -= costs.min(axis=0)
    costs *= np.float32(1 / fuzziness)
    return costs


def evidence_caps(links: Links) -> Array:
    """(N,): how much each pixel may speak against a class for its cell. One on an edge is likely a
    blend, and gets little say."""
    caps, ones = np.empty(links.grid.size, np.float32), np.ones((1, links.grid.size), np.float32)

    def work(block: slice) -> None:
        calm = links.average(ones, block, by_strength=True)[0]
        caps[block] = MOST_EVIDENCE * calm * calm * calm

    map_blocks(work, blocks_of(len(caps), 2), "Finding edges")
    return caps


def find_memberships(
    grid: Grid, read_colors: Callable[[], Array], valid: Array, scorer: Scorer, prior: Prior
) -> Array:
    """(K, N) float32. The colors are asked for here, so that they can be let go of early."""
    colors, cells = read_colors(), grid.cell_numbers()
    links = link(grid, colors, valid, prior.pixel_contrast)
    cell_links = link(
        grid.cells, *cell_means(colors, valid, cells, grid.cells.size), prior.cell_contrast
    )
    evidence = _weigh(colors, links, scorer, prior.fuzziness)
    del colors
    totals = pool(evidence, valid, cells, grid.cells.size, evidence_caps(links))
    beliefs = regions_on(grid, cell_links, prior, len(totals)).beliefs(totals, ROUNDS)
    beliefs *= CELL_SIDE / math.prod(grid.cell_shape)
    to_shares(beliefs)
    if prior.redundancy > 1:  # Edges are blurred only where neighbors share their noise.
        beliefs = _without_rims(beliefs, cell_links)
    shares = _to_pixels(beliefs, cells)
    del cells, cell_links, beliefs, totals
    return _sweep(shares, evidence, links, prior)


def _weigh(colors: Array, links: Links, scorer: Scorer, fuzziness: float) -> Array:
    evidence = np.empty((scorer.shape[0], links.grid.size), np.float32)

    def work(block: slice) -> None:
        costs = softmin(scorer.costs(colors[:, block], links.average(colors, block)))
        evidence[:, block] = as_evidence(costs, fuzziness)

    map_blocks(work, scorer.blocks(links.grid.size), "Scoring pixels")
    return evidence


def _without_rims(shares: Array, links: Links) -> Array:
    """Give a strip of cells that runs between two other classes to those two."""
    mended = np.empty_like(shares)

    def work(block: slice) -> None:
        rivals = links.average(shares, block) * (shares[:, block] < 0.5)
        total = rivals.sum(axis=0)
        rim = (total > RIM_RIVALS) & (total - rivals.max(axis=0) > RIM_SECOND_RIVAL)
        mended[:, block] = np.where(rim, rivals / np.maximum(total, RIM_RIVALS), shares[:, block])

    map_blocks(work, blocks_of(links.grid.size, len(shares)), "Finding regions")
    return mended


def _to_pixels(cell_shares: Array, cells: Array) -> Array:
    shares = np.empty((len(cell_shares), len(cells)), np.float32)

    def work(block: slice) -> None:
        shares[:, block] = cell_shares.take(cells[block], axis=1)

    map_blocks(work, blocks_of(len(cells), len(shares)), "Smoothing")
    return shares


def _sweep(shares: Array, evidence: Array, links: Links, prior: Prior) -> Array:
    smoothness, redundancy = prior.smoothness, prior.redundancy
    following = np.empty_like(shares)

    def blur(block: slice) -> None:
        following[:, block] = links.average(shares, block)

    def charge_strangers(block: slice) -> None:
        strangeness = np.maximum(1 - shares[:, block] / NEAR_SHARE, 0)
        price = STRANGER_PRICE + RIM_PRICE * redundancy * (1 - shares[:, block].max(axis=0))
        evidence[:, block] += strangeness * (price * smoothness)

    def update(beta: float, block: slice) -> None:
        costs = links.average(shares, block, by_strength=True)
        costs *= -FULL_WEIGHT * beta
        costs += evidence[:, block]
        to_shares(costs)
        following[:, block] = costs

    blocks = blocks_of(links.grid.size, len(shares))
    for _ in range(BLURS):
        map_blocks(blur, blocks, "Smoothing")
        shares, following = following, shares
    map_blocks(charge_strangers, blocks, "Smoothing")
    for share in SWEEPS:
        map_blocks(partial(update, share * smoothness), blocks, "Smoothing")
        shares, following = following, shares
    return shares
