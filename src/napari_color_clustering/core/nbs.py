"""Miyahara and Yoshida's hue, value and chroma, laid out so that NBS distance is Euclidean."""

import numpy as np

from .arrays import Floats
from .jit import kernel
from .spaces import srgb_to_lab


def lab_to_nbs(lab: Floats) -> Floats:
    """(3, N) points 1.2·(4V, C·cos H, C·sin H) from CIELAB."""
    points = np.array(lab, np.float64, order="C")
    _convert(points[0], points[1], points[2])
    return points


def srgb_to_nbs(levels: Floats) -> Floats:
    return lab_to_nbs(srgb_to_lab(levels))


@kernel
def _convert(lightness: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        m1, m2 = 11.6 / 500 * a[i], -0.4 * 11.6 / 200 * b[i]
        inverse = 1 / np.sqrt(m1 * m1 + m2 * m2 + 1e-30)  # Gray has no hue.
        lightness[i] *= 1.2 * 4 / 10
        a[i] = 1.2 * (8.88 + 0.966 * m1 * inverse) * m1
        b[i] = 1.2 * (8.025 + 2.558 * m2 * inverse) * m2
