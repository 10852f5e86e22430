"""One descent of the objective: memberships and Gaussians in turn, and merges of classes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.blocks import map_blocks, split
from ..core.mrf_gaussians import Scorer, add_up, estimate, spread_costs
from ..core.mrf_grid import pool
from ..core.mrf_softmin import greatest, softmin
from ..core.progress import report
from .mrf_field import as_evidence, regions_on
from .mrf_sample import Sample

# Messages carry over from pass to pass, so each pass needs few rounds.
_ROUNDS = 1
# In units of β: what it costs a pixel to differ from its cell.
_PULL = 5.0
# Smaller memberships are left out of the sums. Otherwise the faint share that a rare class has in
# every pixel of the background would outweigh its own pixels.
_FAINT = 0.05
# A class with less evidence than this in all is a twin of another, or a few odd pixels.
_LEAST_LEAD = 10.0
# The most pairs of classes whose merge is worked out in full.
_MOST_PAIRS = 96


class Pass(NamedTuple):
    """What one update of the memberships finds."""

    moments: Floats
    """(K, G, 2D + 1, 2D + 1)"""
    labels: Array
    """(n,): the class of each pixel's cell."""
    borders: Floats
    """(K, K): the cost of the borders between classes."""
    energy: float
    """The objective, per pixel."""
    evidence: Array
    memberships: Array
    """(K, n)"""

    def firm_classes(self) -> int:
        """Those that hold pixels of their own, and explain them better than any other class."""
        count = 0
        for number, shares in enumerate(self.memberships):
            rivals = np.delete(self.evidence, number, axis=0).min(axis=0, initial=2 * _LEAST_LEAD)
            lead = (shares * (rivals - self.evidence[number])).sum()
            count += bool(lead > _LEAST_LEAD and np.square(shares).sum() > shares.sum() / 2)
        return count


class Descent:
    """The sample's pixels have no neighbors in it, so the class of their cell is their prior."""

    def __init__(self, sample: Sample, moments: Floats, interaction: float) -> None:
        self.sample, self.moments, self.interaction = sample, moments, interaction
        self.regions = regions_on(sample.grid, sample.cell_links, sample.prior, self.classes)
        self.borders = np.zeros((self.classes,) * 2)
        self.energy, self.change, self.iterations = math.inf, math.inf, 0

    @property
    def classes(self) -> int:
        return len(self.moments)

    def advance(self, passes: int) -> None:
        for _ in range(passes):
            found = self.assess(self.interaction)
            self.change, self.energy = abs(found.energy - self.energy), found.energy
            self.moments, self.borders = found.moments, found.borders
            self.iterations += 1
            self._keep(np.flatnonzero(_sizes(self.moments) > _FAINT))

    def assess(self, interaction: float) -> Pass:
        """Update the memberships, and leave the Gaussians as they are."""
        sample, prior, size = self.sample, self.sample.prior, len(self.sample.cells)
        scorer = Scorer(estimate(self.moments, sample.floor), interaction)
        evidence, blocks = np.empty((self.classes, size), np.float32), scorer.blocks(size)
        memberships = np.empty_like(evidence)
        numbers = np.arange(self.classes, dtype=np.uint8)[:, None]

        def score(block: slice) -> tuple[Array, float]:
            shares = scorer.costs(sample.colors[:, block], sample.around[:, block])
            costs = softmin(shares)
            least = float(costs.min(axis=0).sum(dtype=np.float64)) / prior.fuzziness
            evidence[:, block] = as_evidence(costs, prior.fuzziness)
            return shares, least

        def gather(number: int) -> tuple[Floats, float]:
            block, (shares, least) = blocks[number], scores[number]
            pull = np.float32(_PULL * prior.smoothness)
            found = evidence[:, block] + (labels[block] != numbers) * pull
            energy = least + float(softmin(found).sum(dtype=np.float64))
            memberships[:, block] = found * (found >= min(_FAINT, 0.5 / self.classes))
            shares *= memberships[:, None, block]
            return add_up(sample.colors[:, block], sample.around[:, block], shares), energy

        scores = map_blocks(score, blocks, "Fitting")
        everyone, cells = np.ones(size, bool), sample.grid.cells.size
        totals = pool(evidence, everyone, sample.cells, cells, sample.caps) * sample.weight
        cell_labels = greatest(-self.regions.beliefs(totals, _ROUNDS))
        labels = cell_labels.take(sample.cells)
        borders = self.regions.borders(cell_labels) / sample.weight
        parts = zip(*map_blocks(gather, range(len(blocks)), "Fitting"), strict=True)
        moments, total = (np.sum(part, axis=0) for part in parts)
        energy = float(total + borders.sum() / 2) / size
        return Pass(moments, labels, borders, energy, evidence, memberships)

    def merge(self) -> None:
        """Join the two classes that the objective misses least."""
        first, second = self._likely_pairs()
        pairs = np.stack([first, second], axis=1)
        blocks = split(len(pairs), max(256 // self.moments.shape[1] ** 3, 1))
        joined = np.concatenate(map_blocks(partial(self._joined, pairs), blocks, "Fitting"))
        alone = self._class_costs(self.moments)
        losses = self._class_costs(joined) - alone[first] - alone[second]
        losses = losses / self.sample.prior.fuzziness - self.borders[first, second]
        best = np.argmin(losses)
        self.moments[first[best]] = joined[best]
        self.regions.join(first[best], second[best])
        self._keep(np.delete(np.arange(self.classes), second[best]))

    def _likely_pairs(self) -> tuple[Array, Array]:
        """With many classes, those pairs that would merge best if each were one Gaussian."""
        first, second = np.triu_indices(self.classes, 1)
        if len(first) <= _MOST_PAIRS:
            return first, second
        losses = self._pair_losses(self.moments.sum(axis=1)[None])[0] / self.sample.prior.fuzziness
        chosen = np.argsort(losses - self.borders[first, second], kind="stable")[:_MOST_PAIRS]
        return first[chosen], second[chosen]

    def _joined(self, pairs: Array, block: slice) -> Floats:
        """Pool the Gaussians of each pair, and join the most alike until half are left."""
        mixtures = np.concatenate(self.moments[pairs[block].T], axis=1)
        each = np.arange(len(mixtures))
        for count in range(mixtures.shape[1], self.moments.shape[1], -1):
            best = self._pair_losses(mixtures).argmin(axis=1)
            first, second = (side[best] for side in np.triu_indices(count, 1))
            mixtures[each, first] += mixtures[each, second]
            mixtures[each, second] = mixtures[:, -1]
            mixtures = mixtures[:, :-1]
        return mixtures

    def _pair_losses(self, mixtures: Floats) -> Floats:
        first, second = np.triu_indices(mixtures.shape[1], 1)
        alone, together = (
            self._costs(mixtures),
            self._costs(mixtures[:, first] + mixtures[:, second]),
        )
        return together - alone[:, first] - alone[:, second]

    def _costs(self, moments: Floats) -> Floats:
        return spread_costs(moments, self.sample.floor, self.interaction)

    def _class_costs(self, moments: Floats) -> Floats:
        counts = _sizes(moments)
        costs: Floats = self._costs(moments).sum(axis=1) + counts * np.log(counts)
        return costs

    def _keep(self, classes: Array) -> None:
        if 0 < len(classes) < self.classes:
            self.moments = self.moments[classes]
            self.borders = self.borders[np.ix_(classes, classes)]
            self.regions.keep(classes)


def _sizes(moments: Floats) -> Floats:
    sizes: Floats = moments[..., -1, -1].sum(axis=1)
    return sizes


def first_moments(sample: Sample, labels: Array, gaussians: int) -> Floats:
    """Slice each class into its Gaussians along the axis on which its colors vary most."""
    moments = []
    for label in np.unique(labels):
        report("Fitting", 0.0)
        members = np.flatnonzero(labels == label)
        colors, around = sample.colors.take(members, 1), sample.around.take(members, 1)
        whole = add_up(colors, around, np.ones((1, len(members)), np.float32))
        axis = np.linalg.eigh(estimate(whole, sample.floor).covariances[0])[1][:, -1]
        order = np.einsum("d,dn->n", axis, colors).argsort(kind="stable")
        shares = np.zeros((gaussians, len(members)), np.float32)
        shares[np.arange(len(members)) * gaussians // len(members), order] = 1
        moments.append(add_up(colors, around, shares))
    return np.array(moments)
