"""The start decides the result, so several are tried, and the objective chooses."""

import numpy as np

from ..core.arrays import Array
from ..core.boxes import Rule, split_boxes
from ..core.lloyd import lloyd
from ..core.mrf_grid import pool
from ..core.nearest import nearest
from .mrf_descent import Descent
from .mrf_sample import Sample

STARTS = ((2, 1.0, 1), (2, 1.0, 2), (0, 0, 1))
FIRST, BETWEEN, LAST = 4, 2, 3


def search(
    sample: Sample, classes: int, gaussians: int, interaction: float, max_iter: int, tol: float
) -> tuple[Descent, bool]:
    descents = []
    for blur, rough, over in STARTS:
        features = _window_statistics(sample, blur, rough) if rough else sample.colors
        count = classes if over == 1 else classes + min(max(int(classes * (over - 1)), 3), 8)
        labels = _cluster(features, count)
        descent = Descent(
            sample, labels.take(sample.cells) if rough else labels, gaussians, interaction
        )
        for _ in range(FIRST):
            descent.step()
        while descent.classes > classes:
            descent.merge(1)
            for _ in range(BETWEEN):
                descent.step()
        for _ in range(LAST):
            descent.step()
        descents.append(descent)
    best = min(descents, key=lambda descent: (-descent.classes, descent.energy))
    for _ in range(max_iter):
        before = best.energy
        best.step()
        if abs(before - best.energy) <= tol:
            return best, True
    return best, False


def _window_statistics(sample: Sample, blur: int, rough: float) -> Array:
    """(2D, cells): the mean color around each cell, and how far pixels stray from neighbors."""
    count, ones = sample.grid.cells.size, np.ones(len(sample.cells), np.float32)
    strays = np.abs(sample.colors - sample.around)
    sums = pool(np.concatenate([strays, ones[None]]), ones, sample.cells, count)
    values = np.concatenate([sample.cell_colors, sums])
    for _ in range(blur):
        values = (values + 2 * sample.cell_links.average(values, slice(0, count))) / 3
    values = (
        values[:-1]
        / np.r_[
            np.ones((len(strays), count)), np.tile(np.maximum(values[-1], 1e-6), (len(strays), 1))
        ]
    )
    d = len(strays)
    r = np.log(values[d:] + sample.floor)
    if rough > 0:
        values[d:] = r * 0.1 * rough
    else:
        values[d:] *= -rough
    return values


def _cluster(features: Array, count: int) -> Array:
    points = features.astype(np.float64)
    few = np.ascontiguousarray(points[:, :: points.shape[1] // 4096 | 1])
    weights = np.ones(few.shape[1])
    centers = lloyd(few, weights, split_boxes(few, weights, count, Rule.GREEDY), 10, 0.01).centers
    return nearest(points, centers)[0]
