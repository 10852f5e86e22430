"""The four preclusterers of Wen and Celebi's study."""

from typing import Any

from ..method import clusterer
from ..parameters import ClassCount
from ..pipeline import Fit
from ..source import Source
from .centers import Preclusterer, fit_own_colors, precluster_colors, settle


@clusterer("Preclustering", main=("n_clusters", "method"))
def precluster(
    source: Source, /, n_clusters: ClassCount = 8, *, method: Preclusterer = "wu", **shared: Any
) -> Fit:
    """Find a palette in one pass, by cutting up the color histogram.

    It is the quickest method, and its error is somewhat above that of `kmeans`. Every pixel gets
    the nearest color of the palette.

    Parameters
    ----------
    n_clusters
        The number of classes.
    method
        "wu" cuts where the least error is left, and is the most accurate. "wan" looks at one axis
        only. "median_cut" gives classes of similar size. "octree" merges rare colors first.

    References
    ----------
    Q. Wen and M. E. Celebi, "Hard versus fuzzy c-means clustering for color quantization".

    Examples
    --------
    >>> from skimage import data
    >>> precluster(data.coffee(), n_clusters=16, method="octree").palette.shape
    (16, 3)
    """
    histogram, format = source.histogram(n_clusters), source.format
    if len(histogram) <= n_clusters:
        return fit_own_colors(histogram, format, "rgb", n_clusters)
    colors = precluster_colors(histogram, format, n_clusters, method)
    return settle(histogram, format, "rgb", format.to_space(colors, "rgb").T)
