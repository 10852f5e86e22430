"""Looking past the nearest minimum of a fuzzy objective: more starts, and centers that jump."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats
from .fuzzy_descent import Descent, FuzzyProblem
from .geometry import find_least
from .jit import kernel

# With more centers, one jump gains next to nothing and costs a whole descent.
_MOST_CENTERS = 64
_MOST_POINTS = 4096
# A gain of this share makes another arrangement, in which every center is worth trying again.
_FRESH_GAIN = 0.005


@dataclass(frozen=True)
class Search:
    """Rough descents from each start and after each jump, then a full one from the best."""

    jumps: int
    rough_tol: float
    stride: float
    places: int = 12
    """How many to draw for a jump. The choice goes by hard classes, so a soft fit draws few."""
    toward_outliers: bool = True
    """Whether centers jump to poorly served points, or simply to where the weight is."""
    soften: bool = False
    """Whether to start also from the minimum at a higher m, where there are fewer minima."""

    def score(self, problem: FuzzyProblem, descent: Descent) -> float:
        """Lower is better."""
        return descent.objective

    def crowded(self, centers: Floats) -> Array:
        """(K,) bool: the centers that should be the first to jump."""
        return np.zeros(len(centers), bool)

    def run(
        self, problem: FuzzyProblem, starts: Sequence[Floats], max_iter: int, tol: float, seed: int
    ) -> Descent:
        """Its `iterations` are those of the last descent."""
        centers = starts[0]
        if 1 < len(centers) <= _MOST_CENTERS:
            generator = np.random.default_rng(seed)
            small = _sampled(problem, generator)
            centers = self._explore(small, starts, max_iter, max(tol, self.rough_tol), generator)
        return problem.descend(centers, max_iter, tol, self.stride)

    def _explore(
        self,
        problem: FuzzyProblem,
        starts: Sequence[Floats],
        max_iter: int,
        tol: float,
        generator: np.random.Generator,
    ) -> Floats:
        def attempt(centers: Floats) -> tuple[float, Floats]:
            descent = problem.descend(centers, max_iter, tol, self.stride)
            return self.score(problem, descent), descent.centers

        if self.soften:
            softer = FuzzyProblem(problem.geometry, problem.points, problem.weights, problem.m + 2)
            starts = [*starts, softer.descend(starts[0], max_iter, tol, self.stride).centers]
        lowest, best = min(map(attempt, starts), key=lambda outcome: outcome[0])
        tries = np.zeros(len(best))
        for _ in range(self.jumps):
            turns = tries - 1.5 * self.crowded(best)
            jumper, place = self._choose_jump(problem, best, turns == turns.min(), generator)
            moved = best.copy()
            moved[jumper] = place
            score, moved = attempt(moved)
            if score < (1 - _FRESH_GAIN) * lowest:
                tries[:] = 0
            tries[jumper] += 1
            if score < lowest:
                lowest, best = score, moved
        return best

    def _choose_jump(
        self, problem: FuzzyProblem, centers: Floats, free: Array, generator: np.random.Generator
    ) -> tuple[int, Floats]:
        """Of the `free` centers and a few drawn places, the pair that leaves the least gaps."""
        weights, gaps = problem.weights, problem.gaps(centers)
        index, (least, second) = np.empty(len(weights), np.int64), np.empty((2, len(weights)))
        find_least(gaps, index, least)
        gaps[index, np.arange(len(weights))] = np.inf
        gaps.min(axis=0, out=second)
        odds = weights * np.maximum(least, 0) if self.toward_outliers else weights
        places = problem.points[:, _draw(odds, self.places, generator)].T
        costs = np.zeros((self.places, len(centers)))
        _price_jumps(problem.gaps(places), index, least, second, weights, costs)
        place, jumper = divmod(int(np.where(free, costs, np.inf).argmin()), len(centers))
        return jumper, places[place]


def _sampled(problem: FuzzyProblem, generator: np.random.Generator) -> FuzzyProblem:
    if len(problem.weights) <= _MOST_POINTS:
        return problem
    rows, counts = np.unique(_draw(problem.weights, _MOST_POINTS, generator), return_counts=True)
    return FuzzyProblem(problem.geometry, problem.points[:, rows], counts.astype(float), problem.m)


def _draw(odds: Floats, count: int, generator: np.random.Generator) -> Array:
    """One row from each of `count` equal shares of the odds."""
    running = odds.cumsum()
    marks = (np.arange(count) + generator.random(count)) * (running[-1] / count)
    rows: Array = np.searchsorted(running[:-1], marks)
    return rows


@kernel
def _price_jumps(
    offers: Floats, index: Array, least: Floats, second: Floats, weights: Floats, costs: Floats
) -> None:
    for place in range(len(offers)):
        common = 0.0
        for i in range(len(index)):
            kept = min(offers[place, i], least[i])
            common += weights[i] * kept
            lost = min(offers[place, i], second[i]) - kept
            costs[place, np.uint64(index[i])] += weights[i] * lost
        for k in range(costs.shape[1]):
            costs[place, k] += common
