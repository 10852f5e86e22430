"""K-means, which Wen and Celebi call hard c-means."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from ..core.annealing import anneal
from ..core.arrays import Floats
from ..core.breathing import breathe
from ..core.lloyd import STRIDE, lloyd
from ..formats import Space
from ..method import clusterer
from ..parameters import ClassCount, Colors, Iterations, Seed, Tolerance
from ..pipeline import Fit
from ..source import Source
from .centers import (
    Start,
    coarse_colors,
    fit_own_colors,
    replace_nearest,
    settle,
    starting_centers,
    weighted_colors,
)

_FAST_ROUNDS, _BEST_ROUNDS, _BEST_SHAKES = 2, 24, 72


@clusterer("K-means", main=("n_clusters", "space", "mode"))
def kmeans(
    source: Source,
    /,
    n_clusters: ClassCount = 8,
    *,
    space: Space = "rgb",
    mode: Literal["fast", "exact", "best"] = "fast",
    init: Start | Colors = "wu",
    pinned: Colors | None = None,
    max_iter: Iterations = 100,
    tol: Tolerance = 0.001,
    seed: Seed = 0,
    **shared: Any,
) -> Fit:
    """Find the colors that leave the least squared error, and give each pixel the nearest.

    Parameters
    ----------
    n_clusters
        The number of classes.
    space
        Where distance is measured. "rgb" is the image's own channels, whatever they are. "lab"
        (CIELAB) and "oklab" follow what the eye sees, and need a color image.
    mode
        "fast" fits on binned colors. "exact" is Lloyd's algorithm on every pixel. "best" takes
        several times as long as "fast", for a lower error.
    init
        The start: a preclusterer, "kmeans++", or `n_clusters` colors.
    pinned
        Colors that the palette must keep, as hex codes or in the image's units. They count toward
        `n_clusters`.
    max_iter
        The most passes of Lloyd's algorithm in one descent.
    tol
        Stop when a pass lowers the error by this share or less.
    seed
        For "kmeans++", and for the moves that "fast" and "best" try.

    References
    ----------
    Q. Wen and M. E. Celebi, "Hard versus fuzzy c-means clustering for color quantization".

    Examples
    --------
    >>> from skimage import data
    >>> result = kmeans(data.coffee(), n_clusters=5, space="lab")
    >>> result.labels.shape, result.palette.shape
    ((400, 600), (5, 3))
    """
    exact = mode == "exact"
    histogram, format = source.histogram(n_clusters, exact=exact), source.format
    pins = format.read_colors(pinned, "pinned") if pinned else None
    if len(histogram) <= n_clusters and pins is None:
        return fit_own_colors(histogram, format, space, n_clusters)
    points, weights = weighted_colors(histogram, format, space, n_clusters, mode)
    centers = starting_centers(
        histogram, format, space, points, weights, n_clusters, init, seed, exact
    )
    fixed = 0
    if pins is not None:
        centers, fixed = _with_pins(centers, format.to_space(pins, space)), pins.shape[1]
    descend = partial(lloyd, max_iter=max_iter, stride=1 if exact else STRIDE, pinned=fixed)
    clusters = descend(points, weights, centers, tol=tol if exact else 5 * tol)
    # Each step costs more with more classes, and gains more, so there are fewer of them.
    effort = min(32 / n_clusters, 1) ** (1 / 3)
    if not exact:
        rounds = max(round(effort * (_BEST_ROUNDS if mode == "best" else _FAST_ROUNDS)), 1)
        clusters = breathe(points, weights, clusters, rounds, seed, max_iter, 2 * tol, fixed)
    passes = clusters.iterations
    if mode == "best":
        points, weights = coarse_colors(histogram, format, space, n_clusters, detail=3)
        clusters = descend(points, weights, clusters.centers, tol=2 * tol)
        clusters = anneal(points, weights, clusters, round(effort * _BEST_SHAKES), seed, fixed)
        passes += clusters.iterations
        points, weights = coarse_colors(histogram, format, space, n_clusters, detail=32)
        clusters = descend(points, weights, clusters.centers, tol=tol / 4)
        passes += clusters.iterations
    fit = settle(histogram, format, space, clusters.centers, rounded=not exact, pinned=pins)
    return replace(fit, iterations=passes, converged=clusters.converged)


def _with_pins(centers: Floats, pins: Floats) -> Floats:
    """Put the (D, P) pins first, each in place of the center that is nearest to it."""
    if pins.shape[1] > len(centers):
        raise ValueError(
            f"There are {pins.shape[1]} pinned colors, but n_clusters is {len(centers)}. "
            "It counts them too, so raise it."
        )
    return replace_nearest(centers, pins.T)
