"""Density peaks in plain numpy, slow and straight from the equations."""

import numpy as np
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab


def lab(colors):
    return rgb2lab(np.asarray(colors) / 255)


def hvc(colors):
    lightness, a, b = colors.T
    m1, m2 = 11.6 * a / 500, -0.4 * 11.6 * b / 200
    angle = np.arctan2(m2, m1)
    s1, s2 = (8.88 + 0.966 * np.cos(angle)) * m1, (8.025 + 2.558 * np.sin(angle)) * m2
    return np.arctan2(s2, s1), lightness / 10, np.hypot(s1, s2)


def nbs(first, second):
    """The distances between two lists of CIELAB colors."""
    (h1, v1, c1), (h2, v2, c2) = (part[:, None] for part in hvc(first)), hvc(second)
    return 1.2 * np.sqrt(2 * c1 * c2 * (1 - np.cos(h1 - h2)) + (c1 - c2) ** 2 + 16 * (v1 - v2) ** 2)


def merged(colors, weights, count):
    colors, weights = np.array(colors, float), np.array(weights, float)
    while len(colors) > count:
        distances = cdist(colors, colors)
        np.fill_diagonal(distances, np.inf)
        i, j = np.unravel_index(distances.argmin(), distances.shape)
        colors[i] = np.average(colors[[i, j]], axis=0, weights=weights[[i, j]])
        weights[i] += weights[j]
        colors, weights = np.delete(colors, j, axis=0), np.delete(weights, j)
    return colors, weights


def pixel_weights(image, valid):
    """From 0 to 255, for an image or a volume: less, the deeper a pixel lies between two others."""
    steps = [(0, 2), (2, 0), (2, 2), (2, -2)]
    if valid.ndim == 3:
        steps = [(0, *step) for step in steps] + [(2, 0, 0)]
    usable = set(np.ndindex(valid.shape)) - set(zip(*np.nonzero(~valid), strict=True))
    weights = np.zeros(valid.shape, int)
    for place in usable:
        depth = 0
        for step in steps:
            sides = tuple(np.subtract(place, step)), tuple(np.add(place, step))
            if usable.issuperset(sides):
                low, high = np.sort([image[side].astype(int) for side in sides], axis=0)
                depth = max(depth, np.minimum(image[place] - low, high - image[place]).sum())
        weights[place] = round(255 / (1 + (depth / 5) ** 2) ** 2)
    return weights


def decision_graph(image, count, threshold, flat):
    """The merged colors in CIELAB, ρ and δ, in order of falling λ."""
    shape = image.shape[:-1]
    each = pixel_weights(image, np.ones(shape, bool)) if flat else np.ones(shape)
    colors, which = np.unique(image[each > 0], axis=0, return_inverse=True)
    colors, weights = lab(colors), np.bincount(which, each[each > 0])
    nodes, masses = merged(colors, weights, count)
    distances = nbs(nodes, nodes)
    if flat:
        rho = (1 - (nbs(nodes, colors) / threshold) ** 2).clip(0) ** 2 @ weights
    else:
        rho = (distances < threshold) @ masses
    delta = distances.max(axis=1)
    order = sorted(range(len(nodes)), key=lambda i: (-rho[i], -masses[i], *nodes[i]))
    for place in range(1, len(order)):
        delta[order[place]] = distances[order[place], order[:place]].min()
    order = sorted(order, key=lambda i: -rho[i] * delta[i])
    return nodes[order], rho[order] * each.size / each.sum(), delta[order]


def papers_count(nodes, threshold):
    count = 1
    while count < len(nodes) and nbs(nodes[[count]], nodes[:count]).min() > threshold:
        count += 1
    return count
