"""How well a segmentation agrees with a known answer."""

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from skimage.measure import label


def overlaps(first, second):
    first, second = first.ravel().astype(np.int64), second.ravel().astype(np.int64)
    shape = first.max() + 1, second.max() + 1
    return np.bincount(first * shape[1] + second, minlength=np.prod(shape)).reshape(shape)


def accuracy(labels, truth):
    """The share of pixels that are right under the best one-to-one matching of classes."""
    table = overlaps(labels, truth)
    return table[linear_sum_assignment(table, maximize=True)].sum() / labels.size


def read_segmentations(path):
    return [entry["Segmentation"][0, 0] for entry in loadmat(path)["groundTruth"][0]]


def covering(labels, truths):
    """Each true region's best overlap with a connected region, weighted by area and averaged."""
    regions = label(labels, background=-1, connectivity=1)
    scores = []
    for truth in truths:
        table = overlaps(truth, regions)
        areas = table.sum(axis=1)
        unions = np.maximum(areas[:, None] + table.sum(axis=0) - table, 1)
        scores.append(areas @ (table / unions).max(axis=1) / truth.size)
    return np.mean(scores)
