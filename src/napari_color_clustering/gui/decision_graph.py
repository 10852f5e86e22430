"""The two plots of density peaks."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from .plots import Dots, ScatterPlot

# Past this rank, λ is too flat to choose from.
_RANKS_SHOWN = 32


class DecisionGraph(QWidget):
    toggled = Signal(list)
    """The ranks of the centers, after a click has added or removed one."""

    def __init__(self) -> None:
        super().__init__()
        self.decision, self.ranking = ScatterPlot(), ScatterPlot()
        self._centers: set[int] = set()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(QLabel("Click a point to add or remove a center."))
        for plot in (self.decision, self.ranking):
            layout.addWidget(plot, 1)
            plot.clicked.connect(self._toggle)
        self.hide()

    def show_details(self, details: dict[str, Any]) -> None:
        self._centers = set(details["centers"])
        marked, colors = dict.fromkeys(self._centers, ""), details["hex"]
        # On linear axes, all but the first few points would lie on top of each other.
        dots = partial(Dots, marked=marked, logarithmic=(True, True))
        self.decision.show_dots(
            dots(details["density"], details["delta"], colors, "log ρ", "log δ")
        )
        shown = min(max(_RANKS_SHOWN, max(self._centers) + 8), len(colors))
        ranks, scores = np.arange(shown, dtype=float), details["lambda"][:shown]
        self.ranking.show_dots(
            dots(ranks, scores, colors[:shown], "rank", "log λ", logarithmic=(False, True))
        )
        self.show()

    def _toggle(self, rank: int) -> None:
        if self._centers != {rank}:
            self._centers ^= {rank}
            self.toggled.emit(sorted(self._centers))
