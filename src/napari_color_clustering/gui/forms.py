"""A form for each method, built from its signature. The manifest names them `forms:<method>`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..macro import steps
from ..many import fit_with_notes
from ..method import Method
from ..methods import METHODS
from ..options import FOR_APPLY, SHARED
from ..result import Result
from .base_form import ImageForm, Work
from .colors import result_keywords
from .decision_graph import DecisionGraph
from .inputs import LayerInput
from .jobs import Runner
from .result_layer import ResultLayer

_COMPILING = "Getting ready. The first time ever, this compiles for a few seconds."


class MethodForm(ImageForm):
    method: Method

    def __init__(self, napari_viewer: Any) -> None:
        method = self.method
        maps = ["quantized", *(["memberships", "uncertainty"] * method.soft), "objects"]
        super().__init__(napari_viewer, [], method.parameters | SHARED, method.main, maps)
        self.tooltip = method.summary
        self.warm_up = Runner(self.native, self.status.show_error)
        self.status.tell(_COMPILING)
        self.warm_up.start(partial(_warm_up, method.name), self._ready)

    def work(self, own: dict[str, Any], options: dict[str, Any]) -> Work:
        method = self.method
        method.check(own | options)
        settings = ", ".join(f"{name}={own[name]}" for name in method.main if own[name] is not None)

        def label(sources: list[LayerInput]) -> Iterator[tuple[Result, steps.Step]]:
            if len(sources) == 1:
                (source,) = sources
                result = method.run(source.load(), **own, **options)
                summary = f"{method.title} on {source.name} ({settings})"
                yield (
                    result,
                    steps.fit_step(source.expression, result.model, source.recorded, summary),
                )
                return
            images = [source.load() for source in sources]
            model, notes = fit_with_notes(images, method, own | options)
            again = {name: value for name, value in options.items() if name in FOR_APPLY}
            for source, image in zip(sources, images, strict=True):
                summary = f"{method.title} of {len(sources)} images ({settings}), on {source.name}"
                result = replace(model.apply(image, **again), notes=notes)
                yield result, steps.apply_step(source.expression, model, source.recorded, summary)

        return Work(label, method.title)

    def _ready(self, _: object) -> None:
        if self.status.message.value == _COMPILING:
            self.status.tell("")


class PeaksForm(MethodForm):
    """Adds the decision graph, where a click adds or removes a center."""

    def __init__(self, napari_viewer: Any) -> None:
        self._graph_of: object = None
        self._asked_for: object = None
        self._clicked = False
        super().__init__(napari_viewer)
        self.graph = DecisionGraph()
        self.graph.toggled.connect(self._choose_centers)
        self.scroller.body.addWidget(self.graph)

    def run(self, preview: bool = False) -> None:
        # Ranks that were clicked mean nothing in another graph, or once another count is asked for.
        with self.status.catching():
            self._asked_for = self._graph_settings()
            if self._clicked and self._asked_for != self._graph_of:
                self._set_centers("")
                self._clicked = False
        super().run(preview)

    def result_shown(self, layer: ResultLayer, source: LayerInput) -> None:
        self._graph_of = self._asked_for
        if self.graph.isHidden():
            self.scroller.ask_for_room()
        self.graph.show_details(layer.result.details)

    def _choose_centers(self, ranks: list[int]) -> None:
        with self.status.catching():
            if self._graph_settings() != self._graph_of:
                raise ValueError(
                    "This graph is of another image or other settings. Press Run first."
                )
            self._set_centers(", ".join(map(str, ranks)))
            self._clicked = True
            self.run()

    def _set_centers(self, text: str) -> None:
        with self.controls["centers"].changed.blocked():
            self.controls["centers"].value = text

    def _graph_settings(self) -> object:
        own, options = self.values()
        del own["centers"]
        options.pop("min_size", None)
        images = [layer.unique_id for layer in self.session.images]
        plane = self.session.viewer.dims.point if self.current_slice.value else None
        return own, options, images, self.mask.value, self.mask_label.value, plane


@cache
def _warm_up(name: str) -> None:
    """Compile, or load, what a first run on a photograph needs."""
    picture = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    result_keywords(METHODS[name].run(picture))


@cache
def __getattr__(name: str) -> type[MethodForm]:
    if name not in METHODS:
        raise AttributeError(name)
    base = PeaksForm if "centers" in METHODS[name].parameters else MethodForm
    return type(name, (base,), {"method": METHODS[name], "__module__": __name__})
