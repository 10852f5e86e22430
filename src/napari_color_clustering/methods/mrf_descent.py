"""One descent of the objective: memberships and Gaussians in turn, and merges of classes."""

import math
from itertools import combinations

import numpy as np

from ..core.arrays import Array, Floats
from ..core.mrf_gaussians import Scorer, add_up, estimate, spread_costs
from ..core.mrf_grid import FULL_WEIGHT, pool
from ..core.mrf_softmin import greatest, softmin
from . import mrf_field as F
from .mrf_field import as_evidence, regions_on
from .mrf_sample import Sample

ROUNDS = 2
PULL = 1.0
_FAINT = 0.01
BORDER = 1.0


class Descent:
    def __init__(self, sample: Sample, labels: Array, gaussians: int, interaction: float) -> None:
        """Start from a class for each of the sample's pixels."""
        self.sample, self.interaction = sample, interaction
        self.moments = _first_moments(sample, labels, gaussians)
        self.regions = regions_on(sample.grid, sample.cell_links, sample.prior, self.classes)
        self.borders = np.zeros((self.classes,) * 2)
        self.energy, self.iterations = math.inf, 0
        self.weights = np.full(len(labels), sample.weight, np.float32)

    @property
    def classes(self) -> int:
        return len(self.moments)

    def step(self) -> None:
        sample, prior = self.sample, self.sample.prior
        scorer = Scorer(estimate(self.moments, sample.floor), self.interaction)
        shares = scorer.costs(sample.colors, sample.around)
        costs = softmin(shares)
        least = costs.min(axis=0).sum(dtype=np.float64) / prior.fuzziness
        as_evidence(costs, prior.fuzziness)
        totals = pool(
            np.minimum(costs, F.MOST_EVIDENCE), self.weights, sample.cells, sample.grid.cells.size
        )
        labels = greatest(-self.regions.beliefs(totals, ROUNDS))
        self.borders = self.regions.borders(labels)
        strangers = labels.take(sample.cells) != np.arange(self.classes, dtype=np.uint8)[:, None]
        costs += strangers * np.float32(PULL * FULL_WEIGHT * prior.smoothness)
        rest = softmin(costs).sum(dtype=np.float64)
        self.energy = float(least + rest + self.borders.sum() / 2 / sample.weight) / len(
            sample.cells
        )
        costs *= costs > _FAINT
        shares *= costs[:, None]
        self.moments = add_up(sample.colors, sample.around, shares)
        self.iterations += 1
        self._keep(np.flatnonzero(self.moments[..., -1, -1].sum(axis=1) > 0.5))

    def merge(self, count: int) -> None:
        """Join the `count` pairs of classes that the objective misses least."""
        sample = self.sample
        first, second = np.triu_indices(self.classes, 1)
        joined = np.concatenate([self.moments[first], self.moments[second]], axis=1)
        while joined.shape[1] > self.moments.shape[1]:
            joined = self._one_fewer(joined)
        alone = self._class_costs(self.moments)
        losses = (self._class_costs(joined) - alone[first] - alone[second]) / sample.prior.fuzziness
        losses -= BORDER * self.borders[first, second] / sample.weight
        touched, gone = set(), []
        for pair in np.argsort(losses, kind="stable"):
            a, b = first[pair], second[pair]
            if len(gone) < count and not touched & {a, b}:
                touched |= {a, b}
                gone.append(b)
                self.moments[a] = joined[pair]
                messages = self.regions.messages
                np.minimum(messages[:, :, a], messages[:, :, b], out=messages[:, :, a])
        self._keep(np.delete(np.arange(self.classes), gone))

    def _one_fewer(self, mixtures: Floats) -> Floats:
        """In each mixture, join the two Gaussians that are most alike."""
        first, second = np.triu_indices(mixtures.shape[1], 1)
        alone, pairs = self._costs(mixtures), mixtures[:, first] + mixtures[:, second]
        best = (self._costs(pairs) - alone[:, first] - alone[:, second]).argmin(axis=1)
        each = np.arange(len(mixtures))
        mixtures[each, first[best]] = pairs[each, best]
        mixtures[each, second[best]] = mixtures[:, -1]
        return mixtures[:, :-1]

    def _costs(self, moments: Floats) -> Floats:
        return spread_costs(moments, self.sample.floor, self.interaction)

    def _class_costs(self, moments: Floats) -> Floats:
        counts = moments[..., -1, -1].sum(axis=1)
        return self._costs(moments).sum(axis=1) + counts * np.log(counts)

    def _keep(self, classes: Array) -> None:
        if 0 < len(classes) < self.classes:
            self.moments, self.borders = (
                self.moments[classes],
                self.borders[np.ix_(classes, classes)],
            )
            self.regions.keep(classes)


def _first_moments(sample: Sample, labels: Array, gaussians: int) -> Floats:
    """Slice each class into its Gaussians along the axis on which its colors vary most."""
    moments = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        colors, around = sample.colors.take(members, 1), sample.around.take(members, 1)
        whole = estimate(
            add_up(colors, around, np.ones((1, len(members)), np.float32)), sample.floor
        )
        axis = np.linalg.eigh(whole.covariances[0])[1][:, -1]
        order = np.einsum("d,dn->n", axis, colors).argsort(kind="stable")
        shares = np.zeros((gaussians, len(members)), np.float32)
        shares[np.arange(len(members)) * gaussians // len(members), order] = 1
        moments.append(add_up(colors, around, shares))
    return np.array(moments)
