"""Fuzzy c-means with Patrascu's distance in hue, saturation and luminosity."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from ..classifiers import require_shape
from ..core import hsl
from ..core.arrays import Floats
from ..core.boxes import Rule, split_boxes
from ..core.fuzzy_descent import FuzzyProblem
from ..core.fuzzy_search import Search
from ..core.geometry import Geometry
from ..formats import ColorFormat
from ..method import clusterer
from ..parameters import ClassCount, Colors, Iterations, Seed, Tolerance
from ..pipeline import Fit
from ..source import Source
from .centers import starting_centers, weighted_colors
from .soft_centers import (
    Fuzziness,
    GeometryClassifier,
    Mode,
    finish,
    require_fuzziness,
)

Distance = Literal["hsl", "euclidean"]


class _Baseline(Geometry):
    monotone = False  # So that `tol` means the same for both distances.


_GEOMETRIES = {"hsl": hsl.HslGeometry(), "euclidean": _Baseline()}
# Near gray, hue turns quickly, so bins have to be finer than for the other methods.
_DETAIL = 2
_SEARCH = Search(jumps=4, rough_tol=0.003, stride=1.6)


@dataclass(frozen=True, eq=False)
class HslCenters(GeometryClassifier):
    kind = "hsl_centers"

    centers: Floats
    """(K, 3): S cos H, S sin H and L."""
    m: float
    distance: Distance

    def check(self, classes: int, format: ColorFormat) -> None:
        format.require_color("An HSL model")
        require_shape("centers", self.centers, (classes, 3))
        if np.abs(self.centers).max() > 1 + 1e-9:
            raise ValueError("centers should lie between -1 and 1")
        require_fuzziness(self.m)
        if self.distance not in _GEOMETRIES:
            raise ValueError(f"there is no distance {self.distance!r}")

    @property
    def rule(self) -> tuple[Geometry, Floats, float]:
        geometry = _GEOMETRIES[self.distance]
        return geometry, geometry.prototypes(self.centers), float(self.m)

    @staticmethod
    def to_points(colors: Floats, format: ColorFormat) -> Floats:
        return hsl.srgb_to_cylinder(format.to_levels(colors))

    @staticmethod
    def to_colors(points: Floats, format: ColorFormat) -> Floats:
        return format.from_levels(hsl.cylinder_to_srgb(points))

    def columns(self) -> dict[str, Any]:
        x, y, luminosity = self.centers.T
        saturation = np.hypot(x, y)
        hue = np.where(saturation > 0, np.degrees(np.arctan2(y, x)), np.nan)
        return {"hue": hue, "saturation": saturation, "luminosity": luminosity.copy()}


@clusterer("HSL c-means", main=("n_clusters", "m", "distance"), soft=True)
def hsl_cmeans(
    source: Source,
    /,
    n_clusters: ClassCount = 6,
    *,
    m: Fuzziness = 1.25,
    distance: Distance = "hsl",
    mode: Mode = "fast",
    init: Colors | None = None,
    max_iter: Iterations = 300,
    tol: Tolerance = 0.0002,
    seed: Seed = 0,
    **shared: Any,
) -> Fit:
    """Group vivid colors by hue, whatever their shading, and grays by how light they are.

    It needs a color image. A pixel's label is the class in which its membership is highest.

    Parameters
    ----------
    n_clusters
        The number of classes.
    m
        How soft the classes are. The paper calls it ω, and keeps it below 1.5.
    distance
        "hsl" counts luminosity less as saturation grows. "euclidean" is the paper's baseline, the
        straight line in the HSL cylinder.
    mode
        "fast" fits on binned colors, and tries moving centers elsewhere. "exact" is the paper's
        algorithm on every pixel.
    init
        `n_clusters` colors to start from. By default the start comes from the image.
    max_iter
        The most passes in one descent.
    tol
        Stop when a pass moves the centers this far or less. From black to white is 1.
    seed
        For the moves that "fast" tries.

    References
    ----------
    V. Patrascu, "New HSL Distance Based Colour Clustering Algorithm".

    Examples
    --------
    >>> from skimage import data
    >>> result = hsl_cmeans(data.coffee(), n_clusters=3)
    >>> result.table[["hue", "saturation", "luminosity"]].shape
    (3, 3)
    """
    histogram, format = source.histogram(n_clusters, exact=mode == "exact"), source.format
    format.require_color("hsl_cmeans")
    build = partial(HslCenters, m=m, distance=distance)
    if len(histogram) <= n_clusters:
        return finish(histogram, format, HslCenters, build, None, n_clusters)
    colors, weights = weighted_colors(histogram, format, "rgb", n_clusters, mode, _DETAIL)
    points = HslCenters.to_points(colors, format)
    if init is None:
        centers = _split(points, weights, n_clusters, distance)
    else:
        given = starting_centers(
            histogram, format, "rgb", colors, weights, n_clusters, init, 0, True
        )
        centers = HslCenters.to_points(given.T, format).T
    problem = FuzzyProblem(_GEOMETRIES[distance], points, weights, m)
    if mode == "exact":
        found = problem.descend(centers, max_iter, tol)
    else:
        found = _SEARCH.run(problem, [centers], max_iter, tol, seed)
    fit = finish(histogram, format, HslCenters, build, found.centers, n_clusters)
    return replace(fit, iterations=found.iterations, converged=found.converged)


def _split(points: Floats, weights: Floats, count: int, distance: Distance) -> Floats:
    if distance == "euclidean":
        centers = split_boxes(points, weights, count, Rule.GREEDY)
    else:
        centers = hsl.unflatten(split_boxes(hsl.flatten(points), weights, count, Rule.GREEDY).T).T
    return np.resize(centers, (count, 3))
