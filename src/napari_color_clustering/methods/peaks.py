"""Density peaks, after Wang, You and Yang: the colors of a pattern, and how many there are."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ..classifiers import ColorClassifier, require_shape
from ..core.arrays import Array, Floats, as_points
from ..core.blocks import BLOCK_ROWS
from ..core.histogram import Histogram
from ..core.nbs import srgb_to_nbs
from ..core.nearest import nearest
from ..core.progress import report
from ..formats import ColorFormat
from ..hexcodes import to_hex
from ..method import clusterer
from ..parameters import ClassCount, Range, WholeNumbers
from ..pipeline import Fit
from ..source import Source
from .decision_graph import (
    DecisionGraph,
    decision_graph,
    distinct_peaks,
    filled_up,
    until_first_twin,
    with_strays,
)
from .flat_colors import flat_colors

_MOST_BINS = 4096
_WITNESSES = 4096
# In a small image, `min_share` alone would let a pixel or two at a corner make a class.
_FEW_PIXELS = 5
# The paper's constant K, which gives the two axes of the decision graph like lengths.
_DENSITY_SCALE = 20


@dataclass(frozen=True, eq=False)
class NearestPeak(ColorClassifier):
    """The nearest center in NBS distance, and the decision graph that the centers came from."""

    kind = "nearest_peak"

    centers: Floats
    """(K, 3), as `srgb_to_nbs` gives them."""
    ranks: Floats
    """(K,): the merged color that each class came from."""
    colors: Floats
    """(M, 3): the merged colors in whole sRGB levels, in order of falling λ."""
    rho: Floats
    """(M,), in pixels."""
    delta: Floats
    pixels: float

    def check(self, classes: int, format: ColorFormat) -> None:
        format.require_color("Density peaks")
        count = np.size(self.rho)
        shapes = {"centers": (classes, 3), "ranks": (classes,), "colors": (count, 3)}
        for name, shape in (shapes | {"rho": (count,), "delta": (count,)}).items():
            require_shape(name, getattr(self, name), shape)
        if not np.isin(self.ranks, np.arange(count)).all():
            raise ValueError(f"ranks should be whole numbers below {count}")
        if not np.isin(self.colors, np.arange(256)).all():
            raise ValueError("colors should be whole numbers from 0 to 255")
        if not 0 < self.pixels < np.inf:
            raise ValueError("pixels should be a positive number")

    def classify(self, colors: Floats, format: ColorFormat) -> Array:
        return nearest(srgb_to_nbs(format.to_levels(colors)), self.centers)[0]

    def columns(self) -> dict[str, Any]:
        return {"rank": self.ranks.astype(np.int64)}

    def details(self) -> dict[str, Any]:
        return {
            "rho": self.rho.copy(),
            "delta": self.delta.copy(),
            "lambda": self.rho * self.delta,
            "density": self.rho * (_DENSITY_SCALE / self.pixels),
            "hex": to_hex(self.colors),
            "centers": sorted(map(int, self.ranks)),
        }


@clusterer("Density peaks", main=("n_clusters", "threshold", "min_share"))
def density_peaks(
    source: Source,
    /,
    n_clusters: ClassCount | None = None,
    *,
    threshold: Annotated[float, Range(0.5, 50)] = 3.0,
    min_share: Annotated[float, Range(0, 1)] = 0.0005,
    n_merged: Annotated[int, Range(2, 2048)] = 256,
    density: Literal["flat", "paper"] = "flat",
    rule: Literal["distinct", "paper"] = "distinct",
    centers: WholeNumbers | None = None,
    **shared: Any,
) -> Fit:
    """Find the distinct colors of an image without being told how many there are.

    Parameters
    ----------
    n_clusters
        Take this many colors from the top of the ranking. By default the method finds the count.
    threshold
        The NBS distance within which colors count as one. The eye sees 3 as a clear difference.
        Raise it for fewer classes, or for a noisy image.
    min_share
        The least density of a center, as a share of the image. Noise and blur make a color's
        density lower than the share that it covers. Raise this to ignore rare colors.
    n_merged
        The number of colors to merge the image down to. The centers are chosen from these.
    density
        "flat" discounts pixels that blend their neighbors, and counts near colors more than far
        ones. "paper" counts every pixel within the threshold alike.
    rule
        "distinct" takes every color that stands apart from the denser ones. "paper" goes down the
        ranking and stops at the first color within the threshold of one taken.
    centers
        Your own choice, in place of `n_clusters` and `rule`: ranks from 0, as in
        `result.details["centers"]`. They hold for one image, `threshold`, `n_merged` and `density`.

    References
    ----------
    P. Wang, Y. You and X. Yang, "Color image segmentation based on color quantization and density
    peak clustering", Computer Engineering and Applications 56(2), 2020.

    Examples
    --------
    >>> import numpy as np
    >>> flag = np.uint8([[0, 85, 164], [255, 255, 255], [239, 65, 53]]).repeat(20, axis=0)
    >>> density_peaks(np.tile(flag, (40, 1, 1))).model.hex
    ['#0055a4', '#ef4135', '#ffffff']
    """
    histogram, format = source.histogram(), source.format
    format.require_color("Density peaks")
    if centers is None and n_clusters and n_clusters > n_merged:
        raise ValueError(
            f"n_clusters is {n_clusters}, but the centers are chosen from n_merged={n_merged} "
            "colors. Raise n_merged, or use kmeans for a large palette."
        )
    pixels = _pixel_count(histogram)
    colors = flat_colors(source, pixels, density == "flat", max(_MOST_BINS, 8 * n_merged))
    graph = decision_graph(colors, n_merged, threshold, taper=density == "flat")
    if centers is not None:
        ranks = _checked_ranks(list(centers), len(graph.rho))
    elif rule == "paper":
        ranks = list(range(len(graph.rho))[:n_clusters]) if n_clusters else until_first_twin(graph)
    else:
        least = float(np.clip(_FEW_PIXELS / pixels, min_share, 3 * min_share))
        ranks = with_strays(graph, colors, distinct_peaks(graph, colors, least), least)
        ranks = filled_up(graph, ranks, n_clusters or len(ranks))
    asked = n_clusters if n_clusters and centers is None else len(ranks)
    return _settle(graph, np.array(sorted(ranks)), asked, histogram, format)


def _pixel_count(histogram: Histogram) -> int:
    return round(float(histogram.counts.sum()))


def _checked_ranks(ranks: list[int], count: int) -> list[int]:
    if not ranks:
        raise ValueError("centers is empty. Give at least one rank, or None to have them chosen.")
    if strays := [rank for rank in ranks if not 0 <= rank < count]:
        raise ValueError(
            f"centers has the rank {strays[0]}, but this image's merged colors have the ranks 0 to "
            f'{count - 1}. Take them from result.details["centers"] of the same image.'
        )
    return list(set(ranks))


def _settle(
    graph: DecisionGraph, ranks: Array, asked: int, histogram: Histogram, format: ColorFormat
) -> Fit:
    """Make the final model: no class empty, classes dark to light."""
    levels = np.rint(graph.levels)
    witnesses = as_points(histogram.colors[:: max(len(histogram) // _WITNESSES, 1)])
    palette = format.to_palette(_true_colors(levels[:, ranks], witnesses, format))
    pixels = float(_pixel_count(histogram))
    kept = format.dark_to_light(palette)
    while True:
        classifier = NearestPeak(
            srgb_to_nbs(format.to_levels(as_points(palette[kept]))).T.copy(),
            ranks[kept].astype(np.float64),
            levels.T.copy(),
            graph.rho * pixels,
            graph.delta,
            pixels,
        )
        if (used := _in_use(classifier, histogram, format)).all():
            break
        kept = kept[used]
    note = f"Only {len(kept)} of the {asked} colors asked for can be told apart in this image."
    return Fit(classifier, palette[kept], notes=(note,) if len(kept) < asked else ())


def _in_use(classifier: NearestPeak, histogram: Histogram, format: ColorFormat) -> Array:
    """Whether each class has a pixel. The first comb through the colors mostly settles it."""
    used = np.zeros(len(classifier.centers), bool)
    combs = len(histogram) // BLOCK_ROWS + 1
    for comb in range(combs):
        report("Checking classes", comb / combs)
        used[classifier.classify(as_points(histogram.colors[comb::combs]), format)] = True
        if used.all():
            break
    return used


def _true_colors(levels: Floats, witnesses: Floats, format: ColorFormat) -> Floats:
    """Colors in the image's units. A color of the image that rounds to one takes its place."""
    seen = format.to_levels(witnesses).clip(0, 255)
    closest, _ = nearest(levels, seen.T)
    same = (np.rint(seen[:, closest]) == levels).all(axis=0)
    return np.where(same, witnesses[:, closest], format.from_levels(levels))
