"""Images made from a result: the repainted one, memberships and uncertainty."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .core.arrays import Array
from .core.blocks import map_blocks, split
from .limits import require_memory

if TYPE_CHECKING:
    from .result import Result

_BLOCK = 1 << 16


def look_up(table: Array, labels: Array) -> Array:
    """`table[labels]`, in blocks: numpy would first widen all the labels to 64 bits."""
    flat = labels.reshape(-1)
    values = np.empty((len(flat), *table.shape[1:]), table.dtype)

    def work(block: slice) -> None:
        table.take(flat[block], axis=0, out=values[block], mode="clip")

    map_blocks(work, split(len(flat), _BLOCK), "Painting")
    return values.reshape(labels.shape + table.shape[1:])


def repaint(result: "Result") -> Array:
    layout, palette = result.layout, result.palette
    table = np.zeros((len(palette) + 1, layout.channels + layout.alpha), palette.dtype)
    table[1:, : layout.channels] = palette
    painted = look_up(table, result.labels)
    if layout.alpha:
        opaque = result.format.from_levels(np.array(255.0))
        alpha = opaque if result.pixels is None else result.pixels.rows[:, 3].reshape(layout.shape)
        painted[..., 3] = np.where(result.labels > 0, alpha, 0)
    axis = layout.channel_axis
    return painted[..., 0] if axis is None else np.moveaxis(painted, -1, axis)


def memberships(result: "Result") -> Array:
    classes, labels = result.n_clusters, result.labels.reshape(-1)
    require_memory(
        4 * classes * len(labels),
        f"Memberships of {len(labels):,} pixels in {classes} classes",
        "Use uncertainty(), fewer classes or a part of the image.",
    )
    maps = np.empty((classes, len(labels)), np.float32)

    def store(block: slice, shares: Array) -> None:
        maps[:, block] = shares

    if result.model.classifier.soft:
        _soft_memberships(result, store)
    else:
        numbers = np.arange(1, classes + 1, dtype=labels.dtype)[:, None]
        blocks = split(len(labels), max(16 * _BLOCK // classes, 1))
        map_blocks(lambda block: store(block, labels[block] == numbers), blocks, "Memberships")
    return maps.reshape(classes, *result.labels.shape)


def uncertainty(result: "Result") -> Array:
    doubt = np.zeros(result.labels.size, np.float32)

    def store(block: slice, shares: Array) -> None:
        highest = shares.max(axis=0)
        doubt[block] = np.where(highest > 0, 1 - highest, 0)

    if result.model.classifier.soft:
        _soft_memberships(result, store)
    return doubt.reshape(result.labels.shape)


def _soft_memberships(result: "Result", store: Callable[[slice, Array], None]) -> None:
    labels, targets = result.labels.reshape(-1), result.model.classes.targets
    moved = [(row, target - 1) for row, target in enumerate(targets) if target != row + 1]
    pixels = result.image_pixels("Computing memberships")

    def take(block: slice, shares: Array) -> None:
        own = labels[block]
        for row, target in moved:
            if target >= 0:
                shares[target] += shares[row]
            shares[row] = 0
        if pixels.valid is not None:
            shares *= pixels.valid[block]
        if moved or pixels.valid is not None:
            # A pixel that was painted in from outside the model's classes belongs to its label.
            orphans = np.flatnonzero((shares.sum(axis=0) == 0) & (own > 0))
            shares[own[orphans] - 1, orphans] = 1
            shares /= np.maximum(shares.sum(axis=0), np.finfo(np.float32).tiny)
        store(block, shares if own.all() else shares * (own > 0))

    result.model.classifier.map_memberships(pixels, result.units, take)
