"""The fuzzy color model: each class is a ball in CIELAB."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..classifiers import require_shape
from ..core.arrays import Array, Floats
from ..core.balls import (
    BALL_EXPONENT,
    REFERENCE_COLORS,
    REFERENCES,
    BallGeometry,
    MeanBallGeometry,
)
from ..core.fuzzy_descent import Descent, FuzzyProblem
from ..core.fuzzy_search import Search
from ..core.geometry import Geometry, tiles
from ..core.memberships import memberships
from ..core.nearest import nearest
from ..formats import ColorFormat
from ..limits import require_memory
from ..method import clusterer
from ..parameters import ClassCount, Colors, Iterations, Seed, Tolerance
from ..pipeline import Fit
from ..source import Source
from .centers import replace_nearest, starting_centers, weighted_colors
from .soft_centers import GeometryClassifier, Mode, finish

BallStart = Literal["references", "wu", "wan", "median_cut", "octree", "kmeans++"]

_BALLS = BallGeometry()
# The share of the mean ΔE that it is worth to part all balls, if all of them overlap.
_OVERLAP_COST = 0.2
# Two radii differ by at most this share of the distance between the centers.
_STEEPEST = 0.9


class _BallSearch(Search):
    """Ranks by mean ΔE: the objective itself favors crowding balls onto the commonest colors."""

    def score(self, problem: FuzzyProblem, descent: Descent) -> float:
        error = (np.sqrt(nearest(problem.points, descent.centers)[1]) * problem.weights).sum()
        overlapping = self.crowded(descent.centers).mean()
        return float(error * (1 + _OVERLAP_COST * overlapping))

    def crowded(self, centers: Floats) -> Array:
        balls = _BALLS.prototypes(centers)
        clearances = _BALLS.gaps(centers.T.copy(), slice(0, len(balls)), balls) - balls[:, 3]
        np.fill_diagonal(clearances, 0)
        overlaps: Array = clearances.min(axis=0) < 0
        return overlaps


_SEARCH = _BallSearch(jumps=6, rough_tol=0.15, stride=1.8)


@dataclass(frozen=True, eq=False)
class FuzzyBalls(GeometryClassifier):
    kind = "fuzzy_balls"

    centers: Floats
    """(K, 3), in CIELAB."""
    radii: Floats

    def check(self, classes: int, format: ColorFormat) -> None:
        format.require_color("A fuzzy color model")
        require_shape("centers", self.centers, (classes, 3))
        require_shape("radii", self.radii, (classes,))
        if (self.radii < 0).any():
            raise ValueError("radii should not be negative")

    @property
    def rule(self) -> tuple[Geometry, Floats, float]:
        return _BALLS, _as_balls(self.centers, self.radii), BALL_EXPONENT

    @staticmethod
    def to_points(colors: Floats, format: ColorFormat) -> Floats:
        return format.to_space(colors, "lab")

    @staticmethod
    def to_colors(points: Floats, format: ColorFormat) -> Floats:
        return format.from_space(points, "lab")

    def columns(self) -> dict[str, Any]:
        names = list(REFERENCE_COLORS)
        references = [names[row] for row in _BALLS.nearest_references(self.centers)]
        return {"radius": self.radii.copy(), "reference": references}

    def details(self) -> dict[str, Any]:
        return {"centers": self.centers.copy(), "radii": self.radii.copy()}


def ball_memberships(
    colors: ArrayLike, centers: ArrayLike, radii: ArrayLike | None = None
) -> Array:
    """The memberships of CIELAB colors in fuzzy colors, which are balls.

    A color in a ball belongs to it alone; in several, to the one that it is deepest in. Any other
    is shared in inverse proportion to its distances from their surfaces.

    Parameters
    ----------
    colors
        (..., 3): L*, a* and b*.
    centers
        (K, 3): the centers of the balls, in CIELAB.
    radii
        One for each ball, or one for all. By default, those of the nearest reference colors.

    Returns
    -------
    memberships
        (K, ...) float32. They sum to 1, or to 0 for a color that is not finite.

    Examples
    --------
    >>> centers = [[50, 22, 0], [50, -32, 0], [50, 0, -12]]
    >>> [round(float(share), 2) for share in ball_memberships([50, 0, 0], centers, 2)]
    [0.27, 0.18, 0.55]
    """
    colors, middles = np.asarray(colors), np.array(centers, np.float64, ndmin=2)
    if colors.shape[-1:] != (3,):
        raise ValueError(f"colors must have L*, a* and b* last, but its shape is {colors.shape}.")
    if middles.shape[1:] != (3,) or not middles.size or not np.isfinite(middles).all():
        raise ValueError("centers must have one or more rows of finite L*, a* and b*.")
    sizes = _BALLS.prototypes(middles)[:, 3] if radii is None else np.asarray(radii, np.float64)
    if sizes.shape not in ((), (len(middles),)) or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError(f"radii must be one number or {len(middles)}, finite and not negative.")
    count = colors.size // 3
    what = f"Memberships of {count:,} colors in {len(middles)} balls"
    require_memory((4 * len(middles) + 24) * count, what, "Pass fewer colors at a time.")
    points = np.array(colors.reshape(-1, 3).T, np.float64, order="C")
    blank = ~np.isfinite(points).all(axis=0)
    points[:, blank] = 0
    shares = memberships(_BALLS, points, _as_balls(middles, sizes), BALL_EXPONENT)
    shares[:, blank] = 0
    return shares.reshape(len(middles), *colors.shape[:-1])


@clusterer("Fuzzy color", main=("n_clusters",), soft=True)
def fuzzy_color(
    source: Source,
    /,
    n_clusters: ClassCount = 6,
    *,
    update: Literal["median", "mean"] = "median",
    mode: Mode = "fast",
    init: BallStart | Colors = "references",
    max_iter: Iterations = 300,
    tol: Tolerance = 0.02,
    seed: Seed = 0,
    **shared: Any,
) -> Fit:
    """Model each class as a ball of colors that look the same, and share out the colors between.

    It needs a color image. A pixel's label is the class in which its membership is highest.

    Parameters
    ----------
    n_clusters
        The number of classes.
    update
        "median" moves the centers down the paper's objective. "mean" is the update that the paper
        prints, which draws all centers of a photograph to one point.
    mode
        "fast" fits on binned colors, and tries moving centers elsewhere, overlapping ones first.
        "exact" is one descent on every pixel.
    init
        The start: the image's best matches for the 13 reference colors, a preclusterer,
        "kmeans++", or `n_clusters` colors.
    max_iter
        The most passes in one descent.
    tol
        Stop when a pass moves the centers this far or less, in ΔE.
    seed
        For "kmeans++", and for the moves that "fast" tries.

    References
    ----------
    "Fuzzy Color Model and Clustering Algorithm for Color Clustering Problem".

    Examples
    --------
    >>> from skimage import data
    >>> result = fuzzy_color(data.coffee(), n_clusters=4)
    >>> result.table["reference"][0]
    'black'
    """
    exact = mode == "exact"
    histogram, format = source.histogram(n_clusters, exact=exact), source.format
    format.require_color("fuzzy_color")
    if len(histogram) <= n_clusters:
        return finish(histogram, format, FuzzyBalls, _with_radii, None, n_clusters)
    points, weights = weighted_colors(histogram, format, "lab", n_clusters, mode)
    start = "wu" if init == "references" else init
    centers = starting_centers(
        histogram, format, "lab", points, weights, n_clusters, start, seed, exact
    )
    starts = [centers]
    if init == "references":
        starts.insert(0, replace_nearest(centers, _reference_start(points, weights, n_clusters)))
    geometry = _BALLS if update == "median" else MeanBallGeometry()
    problem = FuzzyProblem(geometry, points, weights, BALL_EXPONENT)
    if exact or update == "mean":
        found = problem.descend(starts[0], max_iter, tol)
    else:
        found = _SEARCH.run(problem, starts, max_iter, tol, seed)
    fit = finish(histogram, format, FuzzyBalls, _with_radii, found.centers, n_clusters)
    return replace(fit, iterations=found.iterations, converged=found.converged)


def _reference_start(points: Floats, weights: Floats, count: int) -> Floats:
    """The best match of each reference color, most popular first. There may be too few."""
    wins = np.bincount(_BALLS.closest(points, REFERENCES)[0], weights, len(REFERENCES))
    best, highest = np.zeros(len(REFERENCES), np.int64), np.zeros(len(REFERENCES))
    for tile in tiles(len(weights), len(REFERENCES)):
        shares = memberships(_BALLS, points[:, tile].copy(), REFERENCES, BALL_EXPONENT)
        tops = shares.max(axis=1)
        best = np.where(tops > highest, tile.start + shares.argmax(axis=1), best)
        highest = np.maximum(highest, tops)
    ranking = np.argsort(-wins, kind="stable")[: np.count_nonzero(wins)]
    return points[:, list(dict.fromkeys(best[ranking]))[:count]].T


def _as_balls(centers: Floats, radii: Floats) -> Floats:
    balls = np.empty((len(centers), 4))
    balls[:, :3], balls[:, 3] = centers, radii
    return balls


def _with_radii(centers: Floats) -> FuzzyBalls:
    """Give each center its reference's radius, or less where its ball would swallow another."""
    radii = _BALLS.prototypes(centers)[:, 3]
    scaled = centers * _STEEPEST
    # The gap to a ball of negative radius is the distance plus that radius.
    return FuzzyBalls(centers, _BALLS.closest(scaled.T.copy(), _as_balls(scaled, -radii))[1])
