"""The Potts model on cells, by min-sum message passing.

The membership update moves a border a pixel at a time and never removes a whole patch. Messages
weigh a patch's evidence against the length of its border, so they give that update its start.
"""

import numpy as np

from .arrays import Array, Floats
from .blocks import map_blocks
from .jit import kernel
from .mrf_grid import FULL_LINK, RUN, Links, blocks_of

# The share of its belief that a cell passes on. At 1, evidence that has gone round a loop is
# counted again and again.
_TRUST = 0.5


class Regions:
    """Keeps its messages, so that it can go on from them when the costs change a little."""

    def __init__(self, links: Links, weights: Floats, classes: int) -> None:
        self.steps = links.grid.steps
        self.penalties = links.strengths * (weights[:, None] / FULL_LINK).astype(np.float32)
        # Per link, to its far cell and back to its near one.
        self.messages = np.zeros((len(self.steps), 2, classes, links.grid.size), np.float32)

    def beliefs(self, costs: Array, rounds: int) -> Array:
        """(K, cells): each class's cost, with what cells up to `rounds` away have to say."""
        beliefs = np.empty_like(costs)
        blocks = blocks_of(costs.shape[1], len(costs))

        def collect(block: slice) -> None:
            _collect(costs, self.messages, self.steps, block.start, block.stop, beliefs)

        def send(block: slice) -> None:
            offers = np.empty((2, len(costs) + 1, RUN), np.float32)
            _send(
                beliefs, self.penalties, self.steps, block.start, block.stop, offers, self.messages
            )

        for work in [collect, send] * rounds + [collect]:
            map_blocks(work, blocks, "Finding regions")
        return beliefs

    def borders(self, labels: Array) -> Floats:
        """(K, K), symmetric: the cost of the border between each two classes of cells."""
        lengths = np.zeros((self.messages.shape[2],) * 2)
        _add_borders(labels, self.penalties, self.steps, lengths)
        return lengths + lengths.T

    def join(self, kept: int, other: int) -> None:
        """Let what spoke for `other` speak for `kept`."""
        self.messages[:, :, kept] = self.messages[:, :, [kept, other]].min(axis=2)

    def keep(self, classes: Array) -> None:
        self.messages = self.messages.take(classes, axis=2)


@kernel
def _collect(
    costs: Array, messages: Array, steps: Array, start: int, stop: int, out: Array
) -> None:
    for k in range(len(costs)):
        for i in range(np.uint64(start), np.uint64(stop)):
            out[k, i] = costs[k, i]
        for edge in range(len(steps)):
            for i in range(np.uint64(start), np.uint64(stop)):
                out[k, i] += messages[edge, 0, k, i] + messages[edge, 1, k, i]


@kernel
def _send(
    beliefs: Array,
    penalties: Array,
    steps: Array,
    start: int,
    stop: int,
    offers: Array,
    messages: Array,
) -> None:
    """A message is stored at the cell that receives it.

    Each loop writes to one row only: with more, the compiler gives up proving that they are apart.
    """
    trust, classes = np.float32(_TRUST), len(beliefs)
    for first in range(start, stop, RUN):
        for edge in range(len(steps)):
            count = min(RUN, stop - first, beliefs.shape[1] - steps[edge] - first)
            near = np.uint64(first)
            for way in range(2):
                sender = np.uint64(first + way * steps[edge])
                for i in range(count):
                    offers[way, classes, i] = np.inf
                for k in range(classes):
                    for i in range(count):
                        at = sender + np.uint64(i)
                        offers[way, k, i] = trust * beliefs[k, at] - messages[edge, 1 - way, k, at]
                    for i in range(count):
                        offers[way, classes, i] = min(offers[way, classes, i], offers[way, k, i])
            for way in range(2):
                receiver = np.uint64(first + (1 - way) * steps[edge])
                for k in range(classes):
                    for i in range(count):
                        messages[edge, way, k, receiver + np.uint64(i)] = min(
                            offers[way, k, i] - offers[way, classes, i],
                            penalties[edge, near + np.uint64(i)],
                        )


@kernel
def _add_borders(labels: Array, penalties: Array, steps: Array, lengths: Floats) -> None:
    for edge in range(len(steps)):
        for i in range(np.uint64(max(len(labels) - steps[edge], 0))):
            other = labels[i + np.uint64(steps[edge])]
            if labels[i] != other:
                lengths[labels[i], other] += penalties[edge, i]
