"""Patrascu's HSL system, his distance and his center update.

A point is (S cos H, S sin H, L): hue has no seam there, and the paper's baseline is Euclidean.
"""

import math

import numpy as np

from .arrays import Floats
from .geometry import Geometry
from .jit import kernel

_ROOT_3 = math.sqrt(3)
# From (cos H, sin H) to the offsets of red, green and blue from their mean, up to a factor.
_HUE_TO_RGB = np.array([[2.0, 0.0], [-1.0, -_ROOT_3], [-1.0, _ROOT_3]])


def srgb_to_cylinder(levels: Floats) -> Floats:
    """Points of (3, N) levels, which are clipped to 0-255."""
    points = np.empty(levels.shape)
    _to_cylinder(np.ascontiguousarray(levels), points)
    return points


def cylinder_to_srgb(points: Floats) -> Floats:
    """A point outside the sRGB gamut keeps its hue and saturation."""
    saturation = np.hypot(points[0], points[1]).clip(0, 1)
    # With C = M - m and t = |2L - 1|, S is 2C / (1 + max(C, t (1 + C))). The gamut ends at m = 0.
    widest = saturation * np.maximum(1 / (2 - saturation), 2 / (2 + saturation))
    luminosity = points[2].clip(widest / (1 + widest), 1 / (1 + widest))
    tilt = np.abs(2 * luminosity - 1)
    chroma = saturation * np.maximum(1 / (2 - saturation), (1 + tilt) / (2 - saturation * tilt))
    high = luminosity * (1 + chroma)
    high, low = high.clip(0, 1), (high - chroma).clip(0, 1)
    offsets = _HUE_TO_RGB @ points[:2]
    offsets -= offsets.min(axis=0)
    reach = offsets.max(axis=0)
    levels: Floats = 255 * (low + (high - low) * offsets / np.where(reach > 0, reach, 1))
    return levels


class HslGeometry(Geometry):
    """Features are cos H, sin H, √S, √(1 - S), S and L, so that no trigonometry is left."""

    monotone = False

    def features(self, points: Floats) -> Floats:
        features = np.empty((6, points.shape[1]))
        _features(np.ascontiguousarray(points), features)
        return features

    def prototypes(self, centers: Floats) -> Floats:
        return self.features(centers.T).T.copy()

    def fill_gaps(self, features: Floats, start: int, prototypes: Floats, gaps: Floats) -> None:
        _gaps(features, start, prototypes, gaps)

    def terms(self, features: Floats) -> Floats:
        cos, sin, chromatic, achromatic, saturation, luminosity = features
        hue = chromatic * cos, chromatic * sin
        return np.array([np.ones_like(cos), *hue, saturation, achromatic, achromatic * luminosity])

    def update(self, sums: Floats, centers: Floats) -> Floats:
        updated = centers.copy()
        _update(sums, updated)
        return updated


def flatten(points: Floats) -> Floats:
    """(4, N) points between which Euclidean distance is close to the paper's, to find a start."""
    cos, sin, chromatic, achromatic, saturation, luminosity = HslGeometry().features(points)
    hue = chromatic * cos / 2, chromatic * sin / 2
    return np.array([*hue, saturation, achromatic * (luminosity - 0.5)])


def unflatten(flat: Floats) -> Floats:
    hue, saturation = np.arctan2(flat[1], flat[0]), flat[2]
    luminosity = 0.5 + flat[3] / np.sqrt(np.maximum(1 - saturation, 1e-12))
    return np.array([saturation * np.cos(hue), saturation * np.sin(hue), luminosity])


@kernel
def _to_cylinder(levels: Floats, points: Floats) -> None:
    # A loop per output: with more arrays in one, the compiler gives up on vectorizing.
    for i in range(levels.shape[1]):
        _, _, high, low = _opponents(levels[0, i], levels[1, i], levels[2, i])
        points[2, i] = high / (255 + high - low)
    x, y = points[0], points[1]
    for i in range(levels.shape[1]):
        along, across, high, low = _opponents(levels[0, i], levels[1, i], levels[2, i])
        divisor = (255 + abs(high - 127.5) + abs(low - 127.5)) * math.sqrt(along**2 + across**2)
        scale = 2 * (high - low) / max(divisor, 1e-300)
        x[i], y[i] = scale * along, scale * across


@kernel
def _opponents(red: float, green: float, blue: float) -> tuple[float, float, float, float]:
    """A vector in the direction of the hue, and the highest and lowest level."""
    red, green, blue = (
        min(max(red, 0.0), 255.0),
        min(max(green, 0.0), 255.0),
        min(max(blue, 0.0), 255.0),
    )
    high, low = max(red, max(green, blue)), min(red, min(green, blue))
    return (red - blue) + (red - green), _ROOT_3 * (blue - green), high, low


@kernel
def _features(points: Floats, features: Floats) -> None:
    size = points.shape[1]
    for i in range(size):
        features[4, i] = min(math.sqrt(points[0, i] ** 2 + points[1, i] ** 2), 1.0)
    for axis in range(2):
        source, target, saturation = points[axis], features[axis], features[4]
        for i in range(size):
            target[i] = source[i] / max(saturation[i], 1e-150)
    for i in range(size):
        features[2, i] = math.sqrt(features[4, i])
    for i in range(size):
        features[3, i] = math.sqrt(1 - features[4, i])
    for i in range(size):
        features[5, i] = points[2, i]


@kernel
def _gaps(features: Floats, start: int, prototypes: Floats, gaps: Floats) -> None:
    for k in range(len(prototypes)):
        cos, sin, chromatic = prototypes[k, 0], prototypes[k, 1], prototypes[k, 2] / 4
        achromatic, saturation, luminosity = prototypes[k, 3], prototypes[k, 4], prototypes[k, 5]
        for i in range(gaps.shape[1]):
            at = np.uint64(start) + np.uint64(i)
            # The chord between two hues is twice the sine of half their difference.
            chord = (features[0, at] - cos) ** 2 + (features[1, at] - sin) ** 2
            gaps[k, i] = (
                chromatic * features[2, at] * chord
                + achromatic * features[3, at] * (features[5, at] - luminosity) ** 2
                + (features[4, at] - saturation) ** 2
            )


@kernel
def _update(sums: Floats, centers: Floats) -> None:
    for k in range(len(sums)):
        mass, x, y = sums[k, 0], sums[k, 1], sums[k, 2]
        if mass > 0:
            # Grays have no hue, and opposite hues cancel: any hue is then as good as another.
            hue = math.atan2(y, x)
            centers[k, 0] = sums[k, 3] / mass * math.cos(hue)
            centers[k, 1] = sums[k, 3] / mass * math.sin(hue)
            # Every fully saturated color has the luminosity ½.
            centers[k, 2] = sums[k, 5] / sums[k, 4] if sums[k, 4] > 0 else 0.5
