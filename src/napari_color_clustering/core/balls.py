"""Fuzzy colors: balls in CIELAB, each a row of L*, a*, b* and radius."""

import math

import numpy as np

from .arrays import Array, Floats
from .geometry import Geometry
from .jit import kernel

# Munsell chips at chroma 8 (value 5; 6 for 5YR, 7 for 5GY, 8 for 5Y) from the renotation data, and
# three neutrals. At each radius, CIEDE2000 averages 2.3 over all directions.
REFERENCE_COLORS = {
    "5R": (51.0, 33.4, 17.4, 3.2),
    "5YR": (61.0, 20.9, 41.3, 3.5),
    "5Y": (80.5, -4.4, 57.2, 4.1),
    "5GY": (70.9, -25.0, 50.5, 4.1),
    "5G": (51.0, -42.1, 13.1, 3.5),
    "5BG": (51.0, -38.3, -6.9, 3.3),
    "5B": (51.0, -21.5, -26.4, 3.4),
    "5PB": (51.0, 2.6, -31.9, 3.0),
    "5P": (51.0, 24.9, -24.4, 3.2),
    "5RP": (51.0, 34.3, -3.4, 3.4),
    "white": (100.0, 0.0, 0.0, 2.3),
    "gray": (50.0, 0.0, 0.0, 2.0),
    "black": (0.0, 0.0, 0.0, 2.3),
}
REFERENCES = np.array(list(REFERENCE_COLORS.values()))
BALL_EXPONENT = 2.0
"""The m at which fuzzy c-means' rule is the paper's, 1 / Σ (δ_i / δ_j), and its objective Σ μ²δ."""


class BallGeometry(Geometry):
    """A gap is the distance to a ball's surface, negative inside. The update is Weiszfeld's."""

    monotone = False

    def prototypes(self, centers: Floats) -> Floats:
        balls = REFERENCES[self.nearest_references(centers)]
        balls[:, :3] = centers
        return balls

    def nearest_references(self, centers: Floats) -> Array:
        return self.closest(centers.T.copy(), REFERENCES)[0]

    def fill_gaps(self, features: Floats, start: int, prototypes: Floats, gaps: Floats) -> None:
        _gaps(features, start, prototypes, gaps)

    def reweigh(self, pulls: Floats, gaps: Floats, prototypes: Floats) -> None:
        _divide_by_distance(pulls, gaps, prototypes)


class MeanBallGeometry(BallGeometry):
    """With the paper's update (18): the mean, weighted by the memberships themselves."""

    def reweigh(self, pulls: Floats, gaps: Floats, prototypes: Floats) -> None:
        np.sqrt(pulls, out=pulls)


@kernel
def _gaps(points: Floats, start: int, balls: Floats, gaps: Floats) -> None:
    for k in range(len(balls)):
        x, y, z, radius = balls[k, 0], balls[k, 1], balls[k, 2], balls[k, 3]
        for i in range(gaps.shape[1]):
            at = np.uint64(start) + np.uint64(i)
            lightness, a, b = points[0, at] - x, points[1, at] - y, points[2, at] - z
            gaps[k, i] = math.sqrt(lightness * lightness + a * a + b * b) - radius


@kernel
def _divide_by_distance(pulls: Floats, gaps: Floats, balls: Floats) -> None:
    for k in range(len(balls)):
        radius = balls[k, 3]
        for i in range(gaps.shape[1]):
            pulls[k, i] /= max(gaps[k, i], 0.0) + radius
