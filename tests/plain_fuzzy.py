"""The three fuzzy methods' equations in slow, plain numpy, on (N, C) rows of pixels."""

import numpy as np
from scipy.spatial.distance import cdist

from napari_color_clustering.core.balls import REFERENCES


def memberships(gaps, m):
    """(K, N), by the textbook's double sum. A point with a gap of 0 or less has one class."""
    inside = gaps.min(axis=0) <= 0
    safe = np.where(inside, 1.0, gaps)
    with np.errstate(over="ignore"):
        shares = 1 / ((safe[:, None] / safe[None]) ** (1 / (m - 1))).sum(axis=1)
    return np.where(inside, np.eye(len(gaps))[:, gaps.argmin(axis=0)], shares)


def cmeans_step(pixels, centers, m):
    """The next centers, and the objective of the given ones."""
    gaps = cdist(centers, pixels, "sqeuclidean")
    pulls = memberships(gaps, m) ** m
    return pulls @ pixels / pulls.sum(axis=1, keepdims=True), (pulls * gaps).sum()


def to_hsl(pixels):
    red, green, blue = np.transpose(pixels) / 255
    high, low = np.max([red, green, blue], axis=0), np.min([red, green, blue], axis=0)
    hue = np.arctan2((blue - green) / 2**0.5, (2 * red - blue - green) / 6**0.5)
    saturation = 2 * (high - low) / (1 + abs(high - 0.5) + abs(low - 0.5))
    return np.transpose([hue, saturation.clip(0, 1), high / (1 + high - low)])


def hsl_gaps(colors, centers, distance="hsl"):
    (h1, s1, l1), (h2, s2, l2) = centers.T[:, :, None], colors.T[:, None]
    hue = np.sin((h1 - h2) / 2) ** 2
    if distance == "euclidean":
        return 4 * s1 * s2 * hue + (l1 - l2) ** 2 + (s1 - s2) ** 2
    return np.sqrt(s1 * s2) * hue + np.sqrt((1 - s1) * (1 - s2)) * (l1 - l2) ** 2 + (s1 - s2) ** 2


def hsl_step(colors, centers, m, distance):
    pulls = memberships(hsl_gaps(colors, centers, distance), m) ** m
    hue, saturation, luminosity = colors.T
    if distance == "euclidean":
        cylinder = np.array([saturation * np.cos(hue), saturation * np.sin(hue), luminosity])
        x, y, z = cylinder @ pulls.T / pulls.sum(axis=1)
        return np.transpose([np.arctan2(y, x), np.hypot(x, y), z])
    chromatic, achromatic = pulls * np.sqrt(saturation), pulls * np.sqrt(1 - saturation)
    return np.transpose(
        [
            np.arctan2(chromatic @ np.sin(hue), chromatic @ np.cos(hue)),
            pulls @ saturation / pulls.sum(axis=1),
            achromatic @ luminosity / achromatic.sum(axis=1),
        ]
    )


def ball_gaps(lab, centers, radii):
    return cdist(centers, lab) - radii[:, None]


def reference_gaps(lab):
    return ball_gaps(lab, REFERENCES[:, :3], REFERENCES[:, 3])


def radii_of(centers):
    return REFERENCES[reference_gaps(centers).argmin(axis=0), 3]


def ball_step(lab, centers, update):
    radii = radii_of(centers)
    pulls = memberships(ball_gaps(lab, centers, radii), 2)
    if update == "median":
        pulls = pulls**2 / np.maximum(cdist(centers, lab), radii[:, None])
    return pulls @ lab / pulls.sum(axis=1, keepdims=True)


def ball_start(lab, count):
    shares = memberships(reference_gaps(lab), 2)
    wins = np.bincount(shares.argmax(axis=0), minlength=len(REFERENCES))
    return lab[shares.argmax(axis=1)[np.argsort(-wins)[:count]]]


def same_rows(found, expected, tolerance):
    """Whether two sets of centers match one to one, in any order."""
    distances = cdist(found, expected)
    paired = len(set(distances.argmin(axis=1))) == len(expected) == len(found)
    return paired and distances.min(axis=1).max() < tolerance
