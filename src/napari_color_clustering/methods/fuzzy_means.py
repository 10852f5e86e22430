"""Fuzzy c-means."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..classifiers import NearestCenter
from ..core.arrays import Array, Floats
from ..core.fuzzy_descent import Descent, FuzzyProblem
from ..core.fuzzy_search import Search
from ..core.geometry import Geometry
from ..core.memberships import memberships
from ..core.nearest import nearest
from ..formats import ColorFormat, Space
from ..method import clusterer
from ..parameters import ClassCount, Colors, Iterations, Seed, Tolerance
from ..pipeline import Fit
from ..source import Source
from .centers import Start, fit_own_colors, settle, starting_centers, weighted_colors
from .soft_centers import Fuzziness, Mode, require_fuzziness

_SEARCH = Search(
    jumps=12, rough_tol=0.001, stride=1.8, places=2, toward_outliers=False, soften=True
)
_COLLAPSED = 0.001


@dataclass(frozen=True, eq=False)
class FuzzyCenters(NearestCenter):
    kind = "fuzzy_centers"
    soft = True

    m: float

    def check(self, classes: int, format: ColorFormat) -> None:
        super().check(classes, format)
        require_fuzziness(self.m)

    def memberships(self, colors: Floats, format: ColorFormat) -> Array:
        points = np.ascontiguousarray(format.to_space(colors, self.space))
        labels = nearest(points, self.centers)[0]
        return memberships(Geometry(), points, self.centers, float(self.m), labels)

    def details(self) -> dict[str, Any]:
        return {"centers": self.centers.copy()}


@clusterer("Fuzzy c-means", main=("n_clusters", "m", "space"), soft=True)
def fuzzy_cmeans(
    source: Source,
    /,
    n_clusters: ClassCount = 8,
    *,
    m: Fuzziness = 2.0,
    space: Space = "rgb",
    mode: Mode = "fast",
    init: Start | Colors = "wu",
    max_iter: Iterations = 300,
    tol: Tolerance = 0.00001,
    seed: Seed = 0,
    **shared: Any,
) -> Fit:
    """Give every pixel a share in every class, larger for the nearer centers.

    A pixel's label is the class in which its membership is highest.

    Parameters
    ----------
    n_clusters
        The number of classes.
    m
        How soft the classes are. Near 1 they are those of `kmeans`.
    space
        Where distance is measured. "rgb" is the image's own channels, whatever they are. "lab"
        (CIELAB) and "oklab" follow what the eye sees, and need a color image.
    mode
        "fast" fits on binned colors, and tries moving centers elsewhere. "exact" is the textbook
        algorithm on every pixel.
    init
        The start: a preclusterer, "kmeans++", or `n_clusters` colors.
    max_iter
        The most passes in one descent.
    tol
        Stop when a pass lowers the objective by this share or less.
    seed
        For "kmeans++", and for the moves that "fast" tries.

    References
    ----------
    Q. Wen and M. E. Celebi, "Hard versus fuzzy c-means clustering for color quantization".

    Examples
    --------
    >>> from skimage import data
    >>> result = fuzzy_cmeans(data.coffee(), n_clusters=4)
    >>> result.memberships().shape
    (4, 400, 600)
    """
    exact = mode == "exact"
    histogram, format = source.histogram(n_clusters, exact=exact), source.format
    if len(histogram) <= n_clusters:
        return _softened(fit_own_colors(histogram, format, space, n_clusters), m)
    points, weights = weighted_colors(histogram, format, space, n_clusters, mode)
    centers = starting_centers(
        histogram, format, space, points, weights, n_clusters, init, seed, exact
    )
    # Sums on top of a large offset would lose the differences between colors.
    origin = points[:, len(weights) // 2]
    problem = FuzzyProblem(Geometry(), points - origin[:, None], weights, m)
    if exact:
        found = problem.descend(centers - origin, max_iter, tol)
    else:
        found = _SEARCH.run(problem, [centers - origin], max_iter, tol, seed)
    fit = settle(histogram, format, space, found.centers + origin, rounded=False)
    notes = fit.notes + _collapse_note(problem, found)
    fit = replace(fit, iterations=found.iterations, converged=found.converged, notes=notes)
    return _softened(fit, m)


def _collapse_note(problem: FuzzyProblem, found: Descent) -> tuple[str, ...]:
    """With many channels or a high m, the objective is least with every center on the mean."""
    points, weights, count = problem.points, problem.weights, len(found.centers)
    mean = (points * weights).sum(axis=1) / weights.sum()
    collapsed = count ** (1 - problem.m) * (problem.gaps(mean[None]) * weights).sum()
    if count == 1 or abs(found.objective - collapsed) >= _COLLAPSED * collapsed:
        return ()
    return (
        f"At m={problem.m:g} all centers fell on the image's mean, so the classes say little. "
        "Try an m nearer to 1, or a start with distinct colors.",
    )


def _softened(fit: Fit, m: float) -> Fit:
    hard = cast("NearestCenter", fit.classifier)
    return replace(fit, classifier=FuzzyCenters(hard.centers, hard.space, m))
