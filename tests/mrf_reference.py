"""The Gaussian-mixture MRF's labeling of one plane or volume, slowly, in plain float64 numpy.

Arrays keep their axes of space, with channels or classes last.
"""

from itertools import product

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal


def neighborhood(spacing):
    moves = [move for move in product((-1, 0, 1), repeat=len(spacing)) if any(move)]
    nearness = np.array([1 / np.sum(np.multiply(move, spacing) ** 2) for move in moves])
    return dict(zip(moves, 8 * nearness / nearness.sum(), strict=True))


def neighbor(values, move):
    """What is `move` away from each pixel, or 0 beyond the border."""
    padded = np.pad(values, [(1, 1)] * len(move) + [(0, 0)] * (values.ndim - len(move)))
    return padded[tuple(slice(1 + m, 1 + m + n) for m, n in zip(move, values.shape, strict=False))]


def ties(colors, valid, contrast):
    found = {}
    for move in neighborhood(np.ones(valid.ndim)):
        gap = ((colors - neighbor(colors, move)) ** 2).sum(axis=-1)
        strength = np.rint(50 + 205 / (1 + gap / contrast**2)) / 255
        found[move] = (strength * (valid & neighbor(valid, move)))[..., None]
    return found


def neighbor_mean(values, links, weights, by_strength=False):
    total = sum(weights[move] * (tie > 0) for move, tie in links.items())
    sums = sum(
        weights[move] * (tie if by_strength else tie > 0) * neighbor(values, move)
        for move, tie in links.items()
    )
    return np.where(total > 0, sums / np.maximum(total, 1e-30), values)


def class_costs(field, colors, around):
    costs = np.empty((*colors.shape[:-1], *field.weights.shape))
    for at in np.ndindex(field.weights.shape):
        alone = -multivariate_normal(field.means[at], field.covariances[at]).logpdf(colors)
        misses = colors - around @ field.interactions[at].T
        linked = -multivariate_normal(field.intercepts[at], field.residuals[at]).logpdf(misses)
        blend = (1 - field.interaction) * alone + field.interaction * np.minimum(linked, alone + 3)
        costs[..., *at] = blend - np.log(field.weights[at])
    return -logsumexp(-costs, axis=-1)


def cell_sums(values, sides):
    for axis, side in enumerate(sides):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values


def pass_messages(costs, penalties, rounds):
    heard = {move: np.zeros_like(costs) for move in penalties}
    for _ in range(rounds):
        beliefs, before = costs + sum(heard.values()), dict(heard)
        for move, penalty in penalties.items():
            offer = neighbor(beliefs / 2 - before[tuple(-m for m in move)], move)
            heard[move] = np.minimum(offer - offer.min(axis=-1, keepdims=True), penalty)
    return costs + sum(heard.values())


def cell_memberships(field, colors, evidence, valid, spacing, sides):
    inside = valid[..., None] * 1.0
    sizes = cell_sums(inside, sides)
    means = cell_sums(colors * inside, sides) / np.maximum(sizes, 1)
    links = ties(means, sizes[..., 0] > 0, field.cell_contrast)
    fine, coarse = neighborhood(spacing), neighborhood(np.multiply(spacing, sides))
    axis = np.argmin(spacing)
    across = [sum(w for move, w in weights.items() if move[axis] > 0) for weights in (fine, coarse)]
    scale = field.smoothness * field.redundancy * np.prod(sides) / 4 * across[0] / across[1]
    penalties = {move: scale * coarse[move] * tie for move, tie in links.items()}
    beliefs = pass_messages(cell_sums(evidence * inside, sides), penalties, 12)
    shares = softmax(-beliefs * 4 / np.prod(sides), axis=-1)
    rivals = neighbor_mean(shares, links, coarse) * (shares < 0.5)
    total, chief = rivals.sum(axis=-1, keepdims=True), rivals.max(axis=-1, keepdims=True)
    rim = (field.redundancy > 1) & (total > 0.45) & (total - chief > 0.12)
    return np.where(rim, rivals / np.maximum(total, 1e-9), shares)


def memberships(field, values, valid, spacing, sides):
    """`values` are in the model's color space, and `sides` are those of a cell."""
    colors = np.where(valid[..., None], values - field.origin, 0) @ field.basis.T
    links, weights = ties(colors, valid, field.pixel_contrast), neighborhood(spacing)
    costs = class_costs(field, colors, neighbor_mean(colors, links, weights))
    evidence = (costs - costs.min(axis=-1, keepdims=True)) / field.fuzziness
    calm = neighbor_mean(np.ones((*valid.shape, 1)), links, weights, by_strength=True)
    capped = np.minimum(evidence, 12 * calm**3)
    cells = np.ix_(*(np.arange(n) // side for n, side in zip(valid.shape, sides, strict=True)))
    shares = cell_memberships(field, colors, capped, valid, spacing, sides)[cells]
    for _ in range(2):
        shares = neighbor_mean(shares, links, weights)
    price = 6 + 250 * field.redundancy * (1 - shares.max(axis=-1, keepdims=True))
    evidence += price * field.smoothness * np.maximum(1 - shares / 0.05, 0)
    for part in (0.5, 0.5, 0.5, 0.7, 1, 1):
        agreement = 8 * neighbor_mean(shares, links, weights, by_strength=True)
        shares = softmax(part * field.smoothness * agreement - evidence, axis=-1)
    return np.moveaxis(shares * valid[..., None], -1, 0)


def appendix_estimates(colors, sums, weights):
    """μ, α and Σ by the paper's (24), (29) and (26), from (n, C) colors and neighbor sums."""
    share, size = weights / weights.sum(), colors.shape[1]
    alpha = np.zeros((size, size))
    for _ in range(200):
        mean = np.linalg.solve(np.eye(size) - 8 * alpha, share @ (colors - sums @ alpha.T))
        own, others = colors - mean, sums - 8 * mean
        alpha = (own.T * share) @ others @ np.linalg.inv((others.T * share) @ others)
    misses = own - others @ alpha.T
    return mean, alpha, (misses.T * share) @ misses
