"""Starts and endings that the center-based methods share."""

from typing import Literal, cast

import numpy as np

from ..classifiers import NearestCenter
from ..core.arrays import Array, Floats, as_points
from ..core.blocks import map_blocks, split
from ..core.boxes import Rule, split_boxes
from ..core.histogram import Histogram
from ..core.nearest import nearest
from ..core.octree import prune_octree
from ..core.seeding import kmeans_plus_plus
from ..core.thinning import thin
from ..formats import ColorFormat, Space
from ..labeling import label_dtype
from ..parameters import Colors
from ..pipeline import Fit

Preclusterer = Literal["wu", "wan", "median_cut", "octree"]
Start = Literal["wu", "wan", "median_cut", "octree", "kmeans++"]

_RULES = {"wu": Rule.WU, "wan": Rule.WAN, "median_cut": Rule.MEDIAN_CUT}
# The paper's 32×32×32 histogram: cells 8 levels wide, which drops 3 bits of each of 3 channels.
_CELL, _CELL_HEIGHT = 8, 9


def coarse_colors(
    histogram: Histogram, format: ColorFormat, space: Space, count: int, detail: int = 1
) -> tuple[Floats, Floats]:
    """Points and weights of `detail` times the bins that it takes to fit `count` classes."""
    # Bins in many dimensions are too wide to stand for their colors.
    if format.channels > 3:
        return _every_color(histogram, format, space)
    wanted = detail * (768 + 16 * count)
    bins = histogram.bins(6 * wanted, least=count)
    return thin(format.to_space(bins.colors, space), bins.weights, wanted)


def weighted_colors(
    histogram: Histogram, format: ColorFormat, space: Space, count: int, mode: str, detail: int = 1
) -> tuple[Floats, Floats]:
    """The points in `space` that a fit works on, and their weights."""
    if mode == "exact":
        return _every_color(histogram, format, space)
    return coarse_colors(histogram, format, space, count, detail)


def _every_color(histogram: Histogram, format: ColorFormat, space: Space) -> tuple[Floats, Floats]:
    return format.to_space(as_points(histogram.colors), space), histogram.counts.astype(np.float64)


def precluster_colors(
    histogram: Histogram, format: ColorFormat, count: int, method: Preclusterer
) -> Floats:
    """(C, K) colors in the image's units, by one of the paper's four preclusterers."""
    if method == "octree":
        return prune_octree(histogram, count).colors
    if format.is_8_bit_rgb and format.gains is None and histogram.nodes[_CELL_HEIGHT] >= count:
        cells = histogram.bins_at(_CELL_HEIGHT)
        return split_boxes(cells.colors, cells.weights, count, _RULES[method], _CELL).T.copy()
    points, weights = coarse_colors(histogram, format, "rgb", count, detail=4)
    return format.from_space(split_boxes(points, weights, count, _RULES[method]).T.copy(), "rgb")


def starting_centers(
    histogram: Histogram,
    format: ColorFormat,
    space: Space,
    points: Floats,
    weights: Floats,
    count: int,
    init: Start | Colors,
    seed: int,
    exact: bool,
) -> Floats:
    """(K, D) centers in `space`, for a fit on `points`. Unless `exact`, Wu's start is bettered."""
    if not isinstance(init, str):
        colors = format.read_colors(init, "init")
        if colors.shape[1] != count:
            raise ValueError(
                f"init has {colors.shape[1]} colors, but n_clusters is {count}. Make them agree."
            )
        return format.to_space(colors, space).T.copy()
    if init == "kmeans++":
        centers = kmeans_plus_plus(points, weights, count, seed)
    elif init == "wu" and not exact:
        centers = split_boxes(points, weights, count, Rule.GREEDY)
    else:
        colors = precluster_colors(histogram, format, count, cast("Preclusterer", init))
        centers = format.to_space(np.rint(colors) if format.is_8_bit_rgb else colors, space).T
    # Clipping can make distinct colors one point, so there may be too few.
    return np.resize(centers, (count, centers.shape[1]))


def replace_nearest(centers: Floats, chosen: Floats) -> Floats:
    """Put the (P, D) `chosen` centers first, each in place of the one that is nearest to it."""
    for center in chosen:
        centers = np.delete(centers, nearest(center[:, None], centers)[0], axis=0)
    return np.concatenate([chosen, centers])


def fewer_colors_note(found: int, asked: int) -> tuple[str, ...]:
    if found >= asked:
        return ()
    colors = "1 color" if found == 1 else f"{found} colors"
    return (f"The image has only {colors}, fewer than the {asked} asked for: each is a class.",)


def settle(
    histogram: Histogram,
    format: ColorFormat,
    space: Space,
    centers: Floats,
    *,
    rounded: bool = True,
    pinned: Floats | None = None,
) -> Fit:
    """Make the final model: centers rounded on 8-bit RGB, no class empty, classes dark to light.

    The first centers are the (C, P) `pinned` colors, which stay even if no pixel is near them.
    """
    count = len(centers)
    colors = format.from_space(centers.T.copy(), space)
    centers = centers.copy()
    free = np.arange(count) >= (0 if pinned is None else pinned.shape[1])
    if pinned is not None:
        colors[:, ~free] = pinned
    while True:
        palette = format.to_palette(colors)
        if rounded and format.is_8_bit_rgb:
            centers = format.to_space(as_points(palette), space).T
        order = format.dark_to_light(palette)
        palette, centers, colors, free = (
            palette[order],
            centers[order],
            colors[:, order],
            free[order],
        )
        classifier = NearestCenter(np.ascontiguousarray(centers), space)
        assignment, used = _assign(histogram, format, classifier)
        empty = free & ~used
        if not empty.any():
            return Fit(classifier, palette, assignment=assignment)
        witnesses = as_points(histogram.colors[:: max(len(histogram) // (1024 + 16 * count), 1)])
        points = format.to_space(witnesses, space)
        distance = nearest(points, centers)[1]
        worst = np.argsort(-distance, kind="stable")[: empty.sum()]
        worst = worst[distance[worst] > 0]
        if not len(worst):  # The colors that are left differ only beyond white or black.
            kept = NearestCenter(centers[~empty], space)
            return Fit(kept, palette[~empty], notes=fewer_colors_note(len(kept.centers), count))
        moved = np.flatnonzero(empty)[: len(worst)]
        colors[:, moved], centers[moved] = witnesses[:, worst], points[:, worst].T


def fit_own_colors(histogram: Histogram, format: ColorFormat, space: Space, count: int) -> Fit:
    """Give back exactly an image of `count` colors or fewer."""
    palette = histogram.colors[format.dark_to_light(histogram.colors)]
    centers = format.to_space(as_points(palette), space).T.copy()
    # Of colors that clipping makes one point, only the first would get pixels.
    used = np.unique(nearest(centers.T.copy(), centers)[0])
    notes = fewer_colors_note(len(used), count)
    return Fit(NearestCenter(centers[used], space), palette[used], notes=notes)


def _assign(
    histogram: Histogram, format: ColorFormat, classifier: NearestCenter
) -> tuple[Array, Array]:
    """The class of each color, and whether each class has any."""
    assignment = np.empty(len(histogram), label_dtype(len(classifier.centers)))
    used = np.zeros(len(classifier.centers), bool)

    def work(block: slice) -> None:
        assignment[block] = index = classifier.classify(as_points(histogram.colors[block]), format)
        used[index] = True

    map_blocks(work, split(len(histogram)), "Assigning colors")
    return assignment, used
