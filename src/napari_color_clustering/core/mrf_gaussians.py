"""Gaussians that predict a pixel from the mean of its neighbors: estimates and costs.

Colors and neighbor means are (D, n) float32. Moments are the weighted sums of z·zᵀ, where z is a
pixel's color, then its neighbor mean, then 1.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .jit import kernel, summing_kernel
from .mrf_grid import RUN, blocks_of

# Beside an edge the neighbors mislead. A pixel may then go by its color alone, at this price;
# otherwise the roughest class would take a rim along every edge.
EDGE_PRICE = 3.0
_LEAST_WEIGHT = 1e-6
_MOMENT_RUN = 128


class Gaussians(NamedTuple):
    """The leading axes are classes and their Gaussians."""

    weights: Floats
    means: Floats
    covariances: Floats
    interactions: Floats
    """The matrix that takes the neighbor mean's offset to the pixel's: 8α."""
    intercepts: Floats
    residuals: Floats
    """The covariance of what that prediction misses."""


def estimate(moments: Floats, floor: float) -> Gaussians:
    """The weighted regression of color on neighbor mean. No spread is below `floor`."""
    axes = moments.shape[-1] // 2
    counts = np.maximum(moments[..., -1, -1], 1e-12)
    centers = moments[..., -1, :-1] / counts[..., None]
    joint = moments[..., :-1, :-1] / counts[..., None, None]
    joint = joint - centers[..., None] * centers[..., None, :] + floor**2 * np.eye(2 * axes)
    own, cross = joint[..., :axes, :axes], joint[..., axes:, :axes]
    slopes = np.linalg.solve(joint[..., axes:, axes:], cross).mT.astype(np.float64)
    means = centers[..., :axes]
    intercepts = means - np.matvec(slopes, centers[..., axes:])
    weights = np.maximum(counts / counts.sum(axis=-1, keepdims=True), _LEAST_WEIGHT)
    return Gaussians(weights, means, own, slopes, intercepts, own - slopes @ cross)


def spread_costs(moments: Floats, floor: float, interaction: float) -> Floats:
    """What each Gaussian's pixels cost in all, up to a constant per pixel."""
    fitted = estimate(moments, floor)
    plain, linked = (np.linalg.slogdet(c)[1] for c in (fitted.covariances, fitted.residuals))
    counts = np.maximum(moments[..., -1, -1], 1e-12)
    costs: Floats = counts * (
        ((1 - interaction) * plain + interaction * linked) / 2 - np.log(counts)
    )
    return costs


class Scorer:
    """Gaussians in the form that the kernel reads."""

    def __init__(self, gaussians: Gaussians, interaction: float) -> None:
        self.interaction = float(interaction)
        self.shape = gaussians.weights.shape
        axes = gaussians.means.shape[-1]
        roots = np.linalg.cholesky(np.stack([gaussians.covariances, gaussians.residuals], axis=2))
        slopes = np.stack([np.zeros_like(gaussians.interactions), gaussians.interactions], axis=2)
        centers = np.stack([gaussians.means, gaussians.intercepts], axis=2)[..., None]
        misses = np.concatenate(
            [np.broadcast_to(np.eye(axes), slopes.shape), -slopes, -centers], -1
        )
        # Per Gaussian, without and with neighbors: the map from z to a miss whose square is a cost.
        maps = np.linalg.solve(roots, misses) / np.sqrt(2)
        self.maps = np.ascontiguousarray(maps.reshape(-1, *maps.shape[2:]), np.float32)
        bases = np.log(roots.diagonal(0, -2, -1)).sum(-1) - np.log(gaussians.weights)[..., None]
        self.bases = np.ascontiguousarray(bases.reshape(-1, 2), np.float32)

    def blocks(self, size: int) -> list[slice]:
        """Runs of pixels that each take a few milliseconds at most."""
        return blocks_of(size, len(self.maps) * max(self.maps.shape[2] ** 2 // 16, 1))

    def costs(self, colors: Array, around: Array) -> Array:
        """(K, G, n) float32: minus the log of each Gaussian's weight and density."""
        costs = np.empty((len(self.maps), colors.shape[1]), np.float32)
        scratch = np.empty((3, RUN), np.float32)
        colors, around = np.ascontiguousarray(colors), np.ascontiguousarray(around)
        _score(colors, around, self.maps, self.bases, self.interaction, scratch, costs)
        return costs.reshape(*self.shape, -1)


def add_up(colors: Array, around: Array, shares: Array) -> Floats:
    """The moments of pixels, for each row of (..., n) float32 weights."""
    size = 2 * len(colors) + 1
    moments = np.zeros((*shares.shape[:-1], size, size))
    scratch = np.ones((size + 1, _MOMENT_RUN))
    rows = shares.reshape(-1, shares.shape[-1])
    colors, around = np.ascontiguousarray(colors), np.ascontiguousarray(around)
    _add_up(colors, around, rows, scratch, moments.reshape(-1, size, size))
    return moments


@kernel
def _score(
    colors: Array,
    around: Array,
    maps: Array,
    bases: Array,
    interaction: float,
    scratch: Array,
    costs: Array,
) -> None:
    axes, size = colors.shape
    strength, price = np.float32(interaction), np.float32(EDGE_PRICE)
    for first in range(0, size, RUN):
        count, at = min(RUN, size - first), np.uint64(first)
        for g in range(len(maps)):
            for form in range(2):
                base = bases[g, form]
                for i in range(count):
                    scratch[form, i] = base
                for row in range(axes):
                    terms = maps[g, form, row]
                    shift = terms[2 * axes]
                    if axes == 3:
                        a, b, c, d, e, f = (
                            terms[0],
                            terms[1],
                            terms[2],
                            terms[3],
                            terms[4],
                            terms[5],
                        )
                        for i in range(count):
                            j = at + np.uint64(i)
                            miss = shift + a * colors[0, j] + b * colors[1, j] + c * colors[2, j]
                            miss = miss + d * around[0, j] + e * around[1, j] + f * around[2, j]
                            scratch[form, i] += miss * miss
                        continue
                    for i in range(count):
                        scratch[2, i] = shift
                    for axis in range(axes if form else row + 1):
                        a, b = terms[axis], terms[axes + axis]
                        for i in range(count):
                            j = at + np.uint64(i)
                            scratch[2, i] += a * colors[axis, j] + b * around[axis, j]
                    for i in range(count):
                        scratch[form, i] += scratch[2, i] * scratch[2, i]
            for i in range(count):
                change = min(scratch[1, i] - scratch[0, i], price)
                costs[g, at + np.uint64(i)] = scratch[0, i] + strength * change


@summing_kernel
def _add_up(colors: Array, around: Array, shares: Array, z: Floats, moments: Floats) -> None:
    axes, size = colors.shape
    weighted = 2 * axes + 1
    for first in range(0, size, _MOMENT_RUN):
        count, at = min(_MOMENT_RUN, size - first), np.uint64(first)
        for axis in range(axes):
            for i in range(count):
                z[axis, i] = colors[axis, at + np.uint64(i)]
                z[axes + axis, i] = around[axis, at + np.uint64(i)]
        for g in range(len(shares)):
            present = np.float32(0)
            for i in range(count):
                present += shares[g, at + np.uint64(i)]
            if present == 0:
                continue
            for a in range(weighted):
                for i in range(count):
                    z[weighted, i] = shares[g, at + np.uint64(i)] * z[a, i]
                for b in range(a + 1):
                    total = 0.0
                    for i in range(count):
                        total += z[weighted, i] * z[b, i]
                    moments[g, a, b] += total
                    moments[g, b, a] = moments[g, a, b]
