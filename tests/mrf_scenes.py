"""Generated scenes with known regions, for the Gaussian-mixture MRF."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

COLORS = np.array([[70, 90, 150], [170, 90, 80], [90, 160, 110], [200, 190, 120]])


def regions(shape=(96, 96), classes=3, size=10, seed=0):
    generator = np.random.default_rng(seed)
    fields = [
        gaussian_filter(generator.normal(size=shape), size, mode="wrap") for _ in range(classes)
    ]
    return np.argmax(fields, axis=0)


def with_noise(values, spread, seed=1):
    return values + np.random.default_rng(seed).normal(0, spread, np.shape(values))


def as_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def noisy(truth):
    return as_bytes(with_noise(COLORS[truth], 40))


def two_tone(truth):
    """Two regions of one mean color, each a speckle of two others."""
    pairs = np.array([[[200, 60, 60], [60, 200, 200]], [[60, 60, 200], [200, 200, 60]]])
    return as_bytes(with_noise(pairs[truth, regions(truth.shape, 2, 1, seed=2)], 6))


def grain(truth):
    """Two regions of one mean and one spread, in one of which neighbors are alike."""
    fine = with_noise(np.zeros((*truth.shape, 3)), 1)
    coarse = gaussian_filter(fine, (1.2, 1.2, 0))
    return as_bytes(128 + 22 * np.where(truth[..., None], fine, coarse / coarse.std()))


def accuracy(labels, truth):
    """Under the best one-to-one matching of classes."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return table[linear_sum_assignment(-table)].sum() / truth.size
