"""The start decides the result, so several are tried, and the best goes on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.blocks import map_blocks
from ..core.lloyd import lloyd
from ..core.mrf_gaussians import add_up, estimate
from ..core.nearest import nearest
from ..core.seeding import kmeans_plus_plus
from .mrf_descent import Descent, first_moments
from .mrf_field import cell_means
from .mrf_sample import Sample


class Start(NamedTuple):
    """K-means on the colors and the roughness in a window."""

    blurs: int | None
    """How far the window reaches beyond a cell, or None for single pixels."""
    roughness: float
    """What the log of the roughness counts for, beside colors that span 1."""
    surplus: bool = False
    """Whether to begin with too many classes, and merge."""
    plain: bool = False
    """Whether to keep to one Gaussian a class and no interaction. Under heavy noise the richer
    model can explain the image with a single class."""


RICH_STARTS = (
    Start(2, 0.3, surplus=True),
    Start(0, 0.03, surplus=True),
    Start(3, 0.1, surplus=True),
    Start(1, 0.03),
)
PLAIN_STARTS = (Start(0, 0.0, plain=True), Start(None, 0.0, plain=True))
# The passes that every start gets: at first, after each merge, and at the end.
_FIRST, _BETWEEN, _LAST = 3, 1, 2
# The objective hardly minds a class whose Gaussians each have a region to themselves, but a person
# does. So a start is also charged for how much the look of its classes varies from place to place.
_UNEVENNESS_CHARGE = 0.3
_LEAST_UNEVENNESS = 0.02
# In white noise the richer model must do better by this much a pixel. It can gain as much merely
# by fitting the cells that lie across a border or a thin line.
_RICH_CHARGE = 0.5
_WINDOWS_CLUSTERED = 4096
# Only the calling thread hears a cancel, so starts run side by side only while each is brief.
_MOST_SIDE_BY_SIDE = 36


@dataclass(eq=False)
class Candidate:
    descent: Descent
    plain: bool
    rank: tuple[int, float]
    """The classes that it lacks, then its objective with the charges."""
    refined: bool = False


def search(
    sample: Sample, classes: int, gaussians: int, interaction: float, max_iter: int, tol: float
) -> Descent:
    looks = _blurred(sample, sample.cell_colors, 4)

    def rank(descent: Descent, plain: bool) -> tuple[int, float]:
        found = descent.assess(interaction)
        charge = _UNEVENNESS_CHARGE * _unevenness(looks, found.labels)
        if not plain and not _has_grain(descent):
            charge += _RICH_CHARGE * sample.whiteness**2
        return classes - found.firm_classes(), found.energy + charge / sample.prior.fuzziness

    def attempt(start: Start) -> Candidate:
        descent = _descend(sample, start, classes, gaussians, interaction)
        return Candidate(descent, start.plain, rank(descent, start.plain))

    def attempts(starts: tuple[Start, ...]) -> list[Candidate]:
        size = classes * max(gaussians * len(sample.colors), len(sample.grid.steps))
        side_by_side = size <= _MOST_SIDE_BY_SIDE
        return map_blocks(attempt, starts) if side_by_side else list(map(attempt, starts))

    def refine_best(candidates: list[Candidate]) -> Candidate:
        # A class can fade while the leader is refined, and another then takes the lead.
        while not (best := min(candidates, key=lambda candidate: candidate.rank)).refined:
            for _ in range(max_iter):
                best.descent.advance(1)
                if best.descent.change <= tol:
                    break
            lacking, score = rank(best.descent, best.plain)
            best.rank, best.refined = (lacking, min(score, best.rank[1])), True
        return best

    candidates = attempts(RICH_STARTS)
    if sample.whiteness > 0 or refine_best(candidates).rank[0] > 0:
        candidates += attempts(PLAIN_STARTS)
    return refine_best(candidates).descent


def _descend(
    sample: Sample, start: Start, classes: int, gaussians: int, interaction: float
) -> Descent:
    labels = _first_labels(sample, start, classes + start.surplus * min(max(classes - 1, 3), 6))
    if start.plain:  # Equal Gaussians stay equal.
        moments = first_moments(sample, labels, 1).repeat(gaussians, axis=1) / gaussians
        descent = Descent(sample, moments, 0.0)
    else:
        descent = Descent(sample, first_moments(sample, labels, gaussians), interaction)
    descent.advance(_FIRST)
    while descent.classes > classes:
        descent.merge()
        descent.advance(_BETWEEN)
    descent.advance(_LAST)
    return descent


def _first_labels(sample: Sample, start: Start, count: int) -> Array:
    features, stride = sample.colors, 1
    if start.blurs is not None:
        strays, everyone = np.abs(sample.colors - sample.around), np.ones(len(sample.cells), bool)
        strays, drawn = cell_means(strays, everyone, sample.cells, sample.grid.cells.size)
        sums = _blurred(sample, np.vstack([strays, drawn]), start.blurs)
        roughness = start.roughness * np.log(sums[:-1] / sums[-1] + sample.floor)
        features = np.vstack([_blurred(sample, sample.cell_colors, start.blurs), roughness])
        stride = len(sample.cells) // _WINDOWS_CLUSTERED | 1
    points = features.astype(np.float64)
    few = np.ascontiguousarray(points[:, ::stride])
    weights = np.ones(few.shape[1])
    centers = lloyd(few, weights, kmeans_plus_plus(few, weights, count, 0), 10, 0.01).centers
    return nearest(points, centers)[0]


def _blurred(sample: Sample, values: Array, times: int) -> Array:
    """(M, n): the values of cells, blurred, at the sample's pixels."""
    for _ in range(times):
        values = (values + 2 * sample.cell_links.average(values, slice(0, values.shape[1]))) / 3
    return values.take(sample.cells, axis=1)


def _has_grain(descent: Descent) -> bool:
    """Whether neighbors predict some pixels far better than any Gaussian does without them.

    In white noise they cannot: the noise is the limit of both.
    """
    fitted = estimate(descent.moments, descent.sample.floor)
    sizes = descent.moments[..., -1, -1]
    large = sizes >= min(0.02 * sizes.sum(), sizes.max())
    alone, linked = (c[large].trace(0, 1, 2).min() for c in (fitted.covariances, fitted.residuals))
    return bool(linked < alone / 2)


def _unevenness(looks: Array, labels: Array) -> float:
    """The cost per pixel of the window colors, with one Gaussian for each class."""
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    fitted = estimate(add_up(looks, looks, members), _LEAST_UNEVENNESS)
    return float(fitted.weights @ np.linalg.slogdet(fitted.covariances)[1] / 2)
