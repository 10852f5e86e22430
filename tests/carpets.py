"""Generated carpet patterns: a few yarn colors, seen through blur, noise and JPEG."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.color import rgb2lab
from skimage.segmentation import find_boundaries


def yarns(count, rng):
    """Random colors, at least 28 apart in CIELAB."""
    colors = np.empty((0, 3))
    while len(colors) < count:
        trial = np.vstack([colors, rng.integers(20, 236, 3)])
        lab = rgb2lab(trial / 255)
        if (np.linalg.norm(lab[:-1] - lab[-1], axis=1) >= 28).all():
            colors = trial
    return colors


def carpet(count, seed, rare=None, blur=0.7, noise=4.0, quality=90, size=256):
    """An image, its true classes from 0, and their colors.

    With `rare`, the last color covers only 0.5% of the image: as a "spot", as "dots" five pixels
    across, or as "lines" two pixels wide. As "outlines", such lines border every patch.
    """
    rng = np.random.default_rng(seed)
    colors = yarns(count, rng)
    fields = rng.normal(size=(count - (rare is not None), size, size))
    truth = ndimage.gaussian_filter(fields, (0, 10, 10)).argmax(axis=0)
    if rare:
        truth[_rare_shape(rare, truth)] = count - 1
    image = ndimage.gaussian_filter(colors[truth], (blur, blur, 0))
    image = np.rint(image + rng.normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)
    if quality:
        file = io.BytesIO()
        Image.fromarray(image).save(file, "JPEG", quality=quality)
        image = np.array(Image.open(file))
    return image, truth, colors


def _rare_shape(kind, patches):
    if kind == "outlines":
        return find_boundaries(patches)
    size = len(patches)
    y, x = np.mgrid[:size, :size]
    area = 0.005 * size**2
    if kind == "spot":
        return np.hypot(y - size // 3, x - size // 2) ** 2 < area / np.pi
    if kind == "dots":
        return np.hypot(y % (size // 4) - 21, x % (size // 4) - 30) < 2.5
    level = (abs(y - size // 4 - 0.5) < 1) & (abs(x - size // 2) < area / 8)
    upright = (abs(x - size // 3 - 0.5) < 1) & (abs(y - 2 * size // 3) < area / 8)
    return level | upright


def accuracy(labels, truth):
    """The share of pixels that are right, under the best one-to-one matching of classes."""
    overlap = np.zeros((int(labels.max()) + 1, int(truth.max()) + 1))
    np.add.at(overlap, (labels.ravel(), truth.ravel()), 1)
    return overlap[linear_sum_assignment(-overlap)].sum() / truth.size
