"""The loop of all three fuzzy methods: memberships, then centers, a tile at a time."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .blocks import map_blocks, split
from .geometry import Geometry, tiles
from .jit import summing_kernel
from .memberships import pulls_and_costs
from .progress import report

_TILES_PER_TASK = 8
# Each task returns sums for all centers, so only this many are held at once.
_TASKS_AT_ONCE = 32


class Descent(NamedTuple):
    centers: Floats
    """(K, D), after the last update."""
    objective: float
    """Before that update."""
    iterations: int
    converged: bool


class FuzzyProblem:
    """Weighted points, a geometry and an exponent m."""

    def __init__(self, geometry: Geometry, points: Floats, weights: Floats, m: float) -> None:
        self.geometry, self.points, self.weights, self.m = geometry, points, weights, m
        self.features = geometry.features(points)
        self._terms = geometry.terms(self.features) * weights

    def gaps(self, centers: Floats) -> Floats:
        """(K, N) all at once, so only for few points or few centers."""
        whole = slice(0, len(self.weights))
        return self.geometry.gaps(self.features, whole, self.geometry.prototypes(centers))

    def descend(self, centers: Floats, max_iter: int, tol: float, stride: float = 1.0) -> Descent:
        """Update until (J_prev - J) / J <= tol, or if J need not fall, until centers move <= tol.

        A `stride` between 1 and 2 carries each center past its update, which saves passes.
        """
        previous, iteration = np.inf, 0
        while True:
            updated, objective = self.step(centers, iteration / max_iter)
            iteration += 1
            moves = updated - centers
            if self.geometry.monotone:
                converged = previous - objective <= tol * objective
            else:
                converged = float((moves * moves).sum()) <= len(centers) * tol**2
            if converged or iteration >= max_iter:
                return Descent(updated, objective, iteration, converged)
            centers, previous = centers + stride * moves, objective

    def step(self, centers: Floats, done: float = 0.0) -> tuple[Floats, float]:
        """The updated centers, and the objective at the given ones."""
        prototypes = self.geometry.prototypes(centers)
        shape = len(centers), len(self._terms)

        def work(task: list[slice]) -> tuple[Floats, float]:
            report("Fitting", done)  # Heard only from the calling thread, which works too.
            sums, objective = np.zeros(shape), 0.0
            for tile in task:
                gaps = self.geometry.gaps(self.features, tile, prototypes)
                pulls, costs = pulls_and_costs(gaps, self.m)
                self.geometry.reweigh(pulls, gaps, prototypes)
                objective += _add(pulls, costs, self._terms, self.weights, tile.start, sums)
            return sums, objective

        pieces = tiles(len(self.weights), len(centers))
        tasks = [pieces[task] for task in split(len(pieces), _TILES_PER_TASK)]
        sums, objective = np.zeros(shape), 0.0
        for wave in split(len(tasks), _TASKS_AT_ONCE):
            for part, cost in map_blocks(work, tasks[wave]):
                sums += part
                objective += cost
        return self.geometry.update(sums, centers), objective


@summing_kernel
def _add(
    pulls: Floats, costs: Floats, terms: Floats, weights: Floats, start: int, sums: Floats
) -> float:
    first = np.uint64(start)
    for k in range(len(pulls)):
        for term in range(len(terms)):
            total = 0.0
            for i in range(len(costs)):
                total += pulls[k, i] * terms[term, first + np.uint64(i)]
            sums[k, term] += total
    objective = 0.0
    for i in range(len(costs)):
        objective += costs[i] * weights[first + np.uint64(i)]
    return objective
