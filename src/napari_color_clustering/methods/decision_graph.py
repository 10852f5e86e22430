"""The decision graph of density peaks, and the rules that choose centers from it."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Floats
from ..core.closest_pairs import merge_closest
from ..core.density import means_at_summits, separations, sums_near
from ..core.nbs import lab_to_nbs, srgb_to_nbs
from ..core.nearest import nearest
from ..core.progress import report
from ..core.spaces import lab_to_srgb, srgb_to_lab
from .flat_colors import FlatColors

# Multiples of a color's contrast to add to it. One of them undoes what blur did to a thin line.
_SHARPENINGS = np.linspace(0, 3, 13)
# What a color that is no peak needs, in thresholds and in multiples of the least density. At an NBS
# distance of 6, the paper's table calls a difference strong.
_STRAY_DISTANCE = 2
_STRAY_SHARE = 10
_REMOTE_DISTANCE = 6
_STRAY_CONTRASTS = 1.5


@dataclass(frozen=True, eq=False)
class DecisionGraph:
    """The merged colors, in order of falling λ. The first is the densest."""

    levels: Floats
    """(3, M) sRGB."""
    points: Floats
    """(3, M), NBS distances apart."""
    rho: Floats
    """(M,): shares of the image."""
    delta: Floats
    threshold: float

    def distances(self, rank: int) -> Floats:
        found: Floats = np.linalg.norm(self.points - self.points[:, rank, None], axis=0)
        return found

    def candidates(self, min_share: float) -> Array:
        """The ranks of the colors that stand apart from all denser ones, and are not too rare."""
        apart = (self.delta > self.threshold) & (self.rho >= min_share)
        apart[0] = True
        return np.flatnonzero(apart)


def decision_graph(colors: FlatColors, count: int, threshold: float, taper: bool) -> DecisionGraph:
    lab = srgb_to_lab(colors.levels)
    merged, weights = merge_closest(lab, colors.weights, count)
    points = lab_to_nbs(merged)
    # Merged colors can be as far apart as the threshold, which is too coarse for a taper.
    others, masses = (lab_to_nbs(lab), colors.weights) if taper else (points, weights)
    rho = sums_near(points, others, masses[None], threshold, taper)[0] / weights.sum()
    by_density = np.lexsort((*merged[::-1], -weights, -rho))
    delta = separations(points[:, by_density])
    by_lambda = np.argsort(-rho[by_density] * delta, kind="stable")
    order = by_density[by_lambda]
    levels = lab_to_srgb(merged[:, order])
    return DecisionGraph(levels, points[:, order], rho[order], delta[by_lambda], threshold)


def until_first_twin(graph: DecisionGraph) -> list[int]:
    """The paper's rule: take colors by rank until one lies within the threshold of one taken."""
    twins = np.flatnonzero(separations(graph.points)[1:] <= graph.threshold)
    return list(range(twins[0] + 1 if len(twins) else len(graph.rho)))


def distinct_peaks(graph: DecisionGraph, colors: FlatColors, min_share: float) -> list[int]:
    """The candidates, less those that are another view of a denser one.

    Two are one color if they climb to the same summit of the density, or if both are thin and they
    meet when sharpened: blur tints a line with each of the colors that it crosses.
    """
    ranks = graph.candidates(min_share)
    ranks = ranks[np.argsort(-graph.rho[ranks], kind="stable")]
    summits = means_at_summits(
        graph.points[:, ranks],
        srgb_to_nbs(colors.levels),
        colors.weights,
        np.vstack([colors.levels, colors.contrasts]),
        graph.threshold,
    )
    found = ~np.isnan(summits[0])
    summit = FlatColors(
        np.where(found, summits[:3], graph.levels[:, ranks]),
        np.where(found, summits[3:], 0.0),
        graph.rho[ranks],
    )
    thin = summit.contrast_distances() > graph.threshold
    sharpened = summit.levels[..., None] + summit.contrasts[..., None] * _SHARPENINGS
    paths = srgb_to_nbs(sharpened.reshape(3, -1)).reshape(sharpened.shape)
    kept: list[int] = []
    for i in range(len(ranks)):
        report("Choosing centers", i / len(ranks))
        squares = (paths[:, kept] - paths[:, i, None]) ** 2
        # Lines of unlike colors move apart, and would meet only by being clipped to black or white.
        spans = np.linalg.norm(sharpened[:, kept] - sharpened[:, i, None], axis=0)
        nearing = (spans < spans[:, :1]) & thin[kept, None] & thin[i]
        squares = np.where(nearing, squares, squares[..., :1])
        # Each has its own sharpening, since JPEG blurs hue and chroma more than lightness.
        gaps = squares[0].min(axis=1) + squares[1:].sum(axis=0).min(axis=1)
        if (gaps > graph.threshold**2).all():
            kept.append(i)
    return sorted(ranks[kept].tolist())


def with_strays(
    graph: DecisionGraph, colors: FlatColors, ranks: list[int], min_share: float
) -> list[int]:
    """Add a center wherever a good part of the image is far from all of them.

    Fur, foliage or a stain of varying strength spreads its colors too thinly to make a peak. Noise
    and tinted lines are far too, but no farther than they are from the pixels around them.
    """
    ranks, radius = list(ranks), _STRAY_DISTANCE * graph.threshold
    points, shares = srgb_to_nbs(colors.levels), colors.weights / colors.weights.sum()
    needed = np.maximum(radius, _STRAY_CONTRASTS * colors.contrast_distances())
    while True:
        report("Choosing centers", len(ranks) / len(graph.rho))
        centers = graph.points[:, ranks].T
        squares = nearest(points, centers)[1]
        strays = squares > needed**2
        free = np.flatnonzero(nearest(graph.points, centers)[1] > radius**2)
        places = graph.points[:, free]
        masses = sums_near(places, points[:, strays], shares[None, strays], radius, taper=True)[0]
        if masses.max(initial=0) <= _STRAY_SHARE * min_share:
            # Stars or puncta are too few and too varied for that, but nothing else is so remote.
            remote = strays & (squares > (_REMOTE_DISTANCE * graph.threshold) ** 2)
            if shares[remote].sum() <= min_share or not len(free):
                return ranks
            masses = -nearest(places, np.average(points[:, remote], 1, shares[remote])[None])[1]
        ranks.append(int(free[masses.argmax()]))


def filled_up(graph: DecisionGraph, ranks: list[int], count: int) -> list[int]:
    """Exactly `count` ranks, if there are as many: the first of `ranks`, then dense, far colors."""
    chosen: list[int] = []
    gaps = np.full(len(graph.rho), np.inf)
    for place in range(min(count, len(gaps))):
        if place < len(ranks):
            chosen.append(ranks[place])
        else:
            merits = graph.rho * gaps**2
            merits[chosen] = -1.0
            chosen.append(int(merits.argmax()))
        gaps = np.minimum(gaps, graph.distances(chosen[-1]))
    return chosen
