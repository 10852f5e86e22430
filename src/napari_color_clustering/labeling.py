"""Mapping a model back onto pixels, and measuring the classes."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from .classifiers import Classifier, ColorClassifier
from .core.arrays import Array, Floats, as_points
from .core.blocks import BLOCK_ROWS, map_blocks, split
from .core.tally import Tally, tally
from .pixels import Pixels
from .ranges import UnitChange

# Each task returns a tally of all classes, so their number has to stay bounded.
_MOST_TASKS = 256
# Larger blocks take fewer calls and group like pixels more tightly, until they leave the cache.
_MOST_VALUES = 3 << 16


def label_dtype(classes: int) -> type[np.uint8 | np.uint16]:
    return np.uint8 if classes <= 255 else np.uint16


def label_and_measure(
    pixels: Pixels,
    classifier: Classifier,
    units: UnitChange,
    targets: Array,
    palette: Array,
    known: Array | None = None,
) -> tuple[Array, Tally]:
    """Give each pixel the label `targets[class]`, and tally the labels against `palette`.

    `known` is the class of each color of the pixels' index, if there is one. It is overwritten.
    """
    if not isinstance(classifier, ColorClassifier):
        labels = classifier.label_pixels(pixels, units, targets)
        return labels, measure(pixels, labels, palette)
    index = pixels.index
    if index is None:
        return label_colors(pixels.colors, None, pixels.valid, classifier, units, targets, palette)
    rows, counts = index.histogram.colors, index.histogram.counts
    labels, sums = label_colors(rows, counts, None, classifier, units, targets, palette, known)
    return index.paint(labels), sums


def label_colors(
    rows: Array,
    counts: Array | None,
    valid: Array | None,
    classifier: ColorClassifier,
    units: UnitChange,
    targets: Array,
    palette: Array,
    known: Array | None = None,
) -> tuple[Array, Tally]:
    """The same for rows of colors, which stand for `counts` pixels each or are `valid` pixels."""
    wide_targets = targets.astype(np.int64)
    labels = (
        np.zeros(len(rows), targets.dtype)
        if known is None
        else known.astype(targets.dtype, copy=False)
    )

    def decide(block: slice, chosen: Array | slice, colors: Floats) -> Array:
        if known is not None:
            classes = known[block]
        elif counts is not None:
            classes = classifier.classify(units.to_model(colors), units.model)
        else:
            classes = classifier.classify_pixels(units.to_model(colors), units.model, len(targets))
        found: Array = wide_targets.take(classes)
        labels[block][chosen] = found
        return found

    return labels, _sweep(rows, counts, valid, palette, decide, "Labeling")


def measure(pixels: Pixels, labels: Array, palette: Array) -> Tally:
    """Tally (N,) labels from 0 to K."""

    def look_up(block: slice, chosen: Array | slice, colors: Floats) -> Array:
        found = labels[block][chosen].astype(np.int64)
        if pixels.valid is not None and pixels.rows.dtype.kind == "f":
            # A brush can put a pixel that is not finite in a class. It gets the class's color.
            blank = ~np.isfinite(colors).all(axis=0)
            colors[:, blank] = palette[found[blank] - 1].T
        return found

    return _sweep(pixels.colors, None, None, palette, look_up, "Measuring")


def remeasure(pixels: Pixels, before: Array, sums: Tally, after: Array, palette: Array) -> Tally:
    """Tally the labels `after`, given the `sums` of those `before`. A brush stroke costs little."""
    differs = before != after
    if np.count_nonzero(differs) > len(after) // 8:
        return measure(pixels, after, palette)
    changed = np.flatnonzero(differs)
    part = Pixels(
        pixels.rows[changed], None if pixels.valid is None else pixels.valid[changed], pixels.layout
    )
    lost, gained = (measure(part, labels[changed], palette) for labels in (before, after))
    return sums.plus(Tally(*(-column for column in lost))).plus(gained)


def _sweep(
    rows: Array,
    counts: Array | None,
    valid: Array | None,
    palette: Array,
    labels_of: Callable[[slice, Array | slice, Floats], Array],
    stage: str,
) -> Tally:
    references = np.zeros((len(palette) + 1, palette.shape[1]))
    references[1:] = palette
    size = min(max(len(rows) // 8, BLOCK_ROWS), max(_MOST_VALUES // rows.shape[1], BLOCK_ROWS))
    ones = np.ones(size)

    def tally_block(block: slice) -> Tally:
        chosen = (
            slice(None) if valid is None or valid[block].all() else np.flatnonzero(valid[block])
        )
        colors = as_points(rows[block][chosen])
        weights = ones[: colors.shape[1]] if counts is None else counts[block].astype(np.float64)
        return tally(colors, weights, labels_of(block, chosen, colors), references)

    blocks = split(len(rows), size)
    tasks = [blocks[task] for task in split(len(blocks), -(-len(blocks) // _MOST_TASKS))]
    sums = map_blocks(lambda task: reduce(Tally.plus, map(tally_block, task)), tasks, stage)
    return Tally(*(column[1:] for column in reduce(Tally.plus, sums)))
