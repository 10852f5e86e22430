"""Fuzzy clustering with a mixture of Gaussians per class and a Markov random field."""

from functools import reduce
from typing import Annotated, Any

import numpy as np

from ..core.arrays import Array
from ..core.blocks import map_blocks, split
from ..core.mrf_gaussians import estimate
from ..core.tally import Tally, tally
from ..method import clusterer
from ..parameters import Iterations, Range, Tolerance
from ..pipeline import Fit
from ..pixels import Pixels
from ..ranges import UnitChange
from ..source import Source
from .mrf_classifier import (
    MOST_CLASSES,
    MOST_GAUSSIANS,
    Frame,
    MixtureField,
    require_room,
    valid_in,
)
from .mrf_field import grid_of
from .mrf_sample import choose_frame, draw_sample
from .mrf_search import search
from .mrf_tiles import sample_tiles


@clusterer("Gaussian-mixture MRF", main=("n_clusters", "smoothness"), soft=True)
def gmm_mrf(
    source: Source,
    /,
    n_clusters: Annotated[int, Range(1, MOST_CLASSES)] = 4,
    *,
    n_gaussians: Annotated[int, Range(1, MOST_GAUSSIANS)] = 2,
    smoothness: Annotated[float, Range(0, 100)] = 1.0,
    fuzziness: Annotated[float, Range(0.01, 100)] = 1.0,
    interaction: Annotated[float, Range(0, 1)] = 0.7,
    max_iter: Iterations = 30,
    tol: Tolerance = 0.001,
    **shared: Any,
) -> Fit:
    """Segment a noisy or textured image into smooth regions, by color and by grain.

    Parameters
    ----------
    n_clusters
        The number of classes.
    n_gaussians
        The Gaussians in each class: how many unlike colors it can hold.
    smoothness
        β, how strongly a pixel follows its neighbors' classes. Lower it to keep finer detail.
    fuzziness
        λ. Higher values give softer memberships, and leave more to the neighbors.
    interaction
        How much a class is known by its grain, that is, by how a pixel follows from its neighbors'
        colors. At 0 only a pixel's own color counts.
    max_iter
        The most passes that refine the best start.
    tol
        Stop when a pass changes the objective by this much a pixel, or less.

    References
    ----------
    "A fuzzy clustering approach for complex color image segmentation based on Gaussian model with
    interactions between color planes and mixture Gaussian model", doi:10.1007/s40815-017-0411-1.

    Examples
    --------
    >>> from skimage import data
    >>> result = gmm_mrf(data.immunohistochemistry(), n_clusters=3)
    >>> result.labels.shape, result.memberships().shape
    ((512, 512), (3, 512, 512))
    """
    require_room(grid_of(source.layout), n_clusters, 1)
    tiles = sample_tiles(source)
    valid = valid_in(tiles)
    if not valid.any():
        source.histogram()  # It explains that every pixel is left out.
    units = UnitChange(source.format, source.format)
    frame = choose_frame(tiles.colors, valid, units.model, n_clusters)
    colors = frame.colors(tiles.colors, valid, units)
    sample = draw_sample(grid_of(tiles.layout), colors, valid, frame.space, smoothness, fuzziness)
    del colors
    best = search(sample, n_clusters, n_gaussians, interaction, max_iter, tol)
    field = MixtureField(
        *frame, *estimate(best.moments, sample.floor), *sample.prior, best.interaction
    )
    used, palette = _mean_colors(field, frame, tiles, valid, units)
    order = units.model.dark_to_light(palette)
    notes = _fewer_classes_note(len(used), n_clusters)
    converged = best.change <= tol
    return Fit(field.with_classes(used[order]), palette[order], best.iterations, converged, notes)


def _mean_colors(
    field: MixtureField, frame: Frame, tiles: Pixels, valid: Array, units: UnitChange
) -> tuple[Array, Array]:
    """The classes that get pixels in the tiles, and their palette."""
    count = len(field.weights)
    labels = field.label_pixels(tiles, units, np.arange(1, count + 1, dtype=np.uint8))

    def work(block: slice) -> Tally:
        points = frame.clipped(tiles.colors[block], valid[block], units)
        return tally(points, np.ones(points.shape[1]), labels[block].astype(np.int64), references)

    # Offsets from a color of the class keep their precision on a large baseline.
    members = [(labels == label).argmax() for label in range(count + 1)]
    references = frame.clipped(tiles.colors[members], valid[members], units).T
    sums = reduce(Tally.plus, map_blocks(work, split(len(labels)), "Measuring"))
    used = np.flatnonzero(sums.counts[1:])
    return used, units.model.to_palette(sums.means(references)[used + 1].T)


def _fewer_classes_note(found: int, asked: int) -> tuple[str, ...]:
    if found == asked:
        return ()
    return (
        f"Only {found} of the {asked} classes asked for kept any pixels. "
        "If the image has more, lower smoothness.",
    )
