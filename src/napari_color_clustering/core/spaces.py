"""Conversions between sRGB and the perceptual spaces, on (3, N) points.

sRGB is given in levels, 0 to 255, and need not be whole. Levels outside that range are clipped.
"""

from functools import cache

import numpy as np

from .arrays import Floats
from .jit import kernel

# Linear sRGB to CIE XYZ, each row scaled so that white (D65) gives 1.
_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_XYZ /= _XYZ.sum(axis=1, keepdims=True)
_LAB = np.array([[0.0, 116.0, 0.0], [500.0, -500.0, 0.0], [0.0, 200.0, -200.0]])
_LAB_KNEE = 6 / 29
# Ottosson's matrices: linear sRGB to cone responses, and their cube roots to Oklab.
_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_STEPS_PER_LEVEL = 16


def srgb_to_lab(levels: Floats) -> Floats:
    """CIELAB under D65."""
    lab = _convert(levels, _XYZ, _LAB_KNEE, _LAB)
    lab[0] -= 16.0
    return lab


def lab_to_srgb(lab: Floats) -> Floats:
    roots = np.linalg.solve(_LAB, lab + np.array([[16.0], [0.0], [0.0]]))
    xyz = np.where(roots > _LAB_KNEE, roots**3, 3 * _LAB_KNEE**2 * (roots - 4 / 29))
    return _encode(np.linalg.solve(_XYZ, xyz))


def srgb_to_oklab(levels: Floats) -> Floats:
    return _convert(levels, _CONES, 0.0, _OKLAB)


def oklab_to_srgb(oklab: Floats) -> Floats:
    return _encode(np.linalg.solve(_CONES, np.linalg.solve(_OKLAB, oklab) ** 3))


def _encode(light: Floats) -> Floats:
    light = light.clip(0.0, 1.0)
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


@cache
def _light_table() -> Floats:
    values = np.arange(255 * _STEPS_PER_LEVEL + 2) / (255 * _STEPS_PER_LEVEL)
    return np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)


def _convert(levels: Floats, inner: Floats, knee: float, outer: Floats) -> Floats:
    """Both spaces are a matrix, a cube root and another matrix."""
    points = np.array(levels, dtype=np.float64, order="C")
    _linearize(points.reshape(-1), _light_table())
    _mix(points[0], points[1], points[2], inner)
    _cube_roots(points.reshape(-1), knee)
    _mix(points[0], points[1], points[2], outer)
    return points


@kernel
def _linearize(values: Floats, table: Floats) -> None:
    for i in range(len(values)):
        position = min(max(values[i], 0.0), 255.0) * _STEPS_PER_LEVEL
        step = np.uint32(np.int32(position))
        below = table[step]
        values[i] = below + (position - step) * (table[np.uint64(step) + np.uint64(1)] - below)


@kernel
def _mix(first: Floats, second: Floats, third: Floats, matrix: Floats) -> None:
    a, b, c = matrix[0, 0], matrix[0, 1], matrix[0, 2]
    d, e, f = matrix[1, 0], matrix[1, 1], matrix[1, 2]
    g, h, k = matrix[2, 0], matrix[2, 1], matrix[2, 2]
    for i in range(len(first)):
        x, y, z = first[i], second[i], third[i]
        first[i] = a * x + b * y + c * z
        second[i] = d * x + e * y + f * z
        third[i] = g * x + h * y + k * z


@kernel
def _cube_roots(values: Floats, knee: float) -> None:
    """Cube roots, with CIELAB's straight line below `knee`. libm's would not vectorize."""
    slope, intercept = (1 / (3 * knee**2), 4 / 29) if knee else (0.0, 0.0)
    least = max(knee**3, 1e-30)
    for i in range(len(values)):
        value = values[i]
        # A third of the exponent is a first guess, and each of Halley's steps triples its digits.
        bits = np.float32(np.float32(value).view(np.int32))
        root = np.float64(
            np.int32(bits * np.float32(1 / 3) + np.float32(709921077)).view(np.float32)
        )
        for _ in range(2):
            cube = root * root * root
            root *= (cube + 2 * value) / (2 * cube + value)
        values[i] = root if value > least else slope * value + intercept
