"""The form that applies a model, or a palette, without fitting."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, FileEdit

from ..image_data import ImageData
from ..io.models import load_model
from ..io.palettes import read_palette
from ..macro import steps
from ..macro.views import default_pixel_size
from ..methods.given_palette import palette_model
from ..model import Model
from ..options import FOR_APPLY
from ..pipeline import REMEMBERED
from ..result import Result
from .base_form import ImageForm, Work
from .folder_run import run_on_folder
from .inputs import LayerInput
from .session import session_of
from .widgets import button, relist


class ApplyForm(ImageForm):
    def __init__(self, napari_viewer: Any) -> None:
        self.session = session_of(napari_viewer)
        self.origin = ComboBox(
            name="origin",
            label="model of",
            choices=self._origins,
            tooltip="A result layer, with its merges, names and colors, or a file.",
        )
        self.file = FileEdit(
            name="file",
            filter="*.json *.gpl *.csv *.txt *.hex",
            tooltip="A saved model (.json), or a palette: GIMP .gpl, CSV or a list of hex codes.",
        )
        # Left on "automatic", these are as the model was fitted.
        options = {
            name: replace(entry, optional=True, default=None) if name in REMEMBERED else entry
            for name, entry in FOR_APPLY.items()
        }
        maps = ["quantized", "memberships", "uncertainty", "objects"]
        super().__init__(napari_viewer, [self.origin, self.file], options, (), maps)
        self.tooltip = "Label an image with the classes of a model, without refitting."
        self.folder_button = button(
            "Run on a folder…", self.run_on_folder, "Write labels and tables for every image in it."
        )
        self.run_row.append(self.folder_button)
        self.origin.changed.connect(self._show_file)
        self._show_file()

    def work(self, own: dict[str, Any], options: dict[str, Any]) -> Work:
        model, name = self._model()

        def label(sources: list[LayerInput]) -> Iterator[tuple[Result, steps.Step]]:
            for source in sources:
                result = model.apply(source.load(), **options)
                summary = f"Apply {name} to {source.name}"
                yield result, steps.apply_step(source.expression, model, source.recorded, summary)

        return Work(label, "classes")

    def run_on_folder(self) -> None:
        with self.status.catching():
            if self.mask.value is not None:
                raise ValueError("A mask layer belongs to one image. Set the mask to none first.")
            model, options = self._model()[0], self.values()[1]
            layer = self.origin.value
            layout = layer and self.session.results[layer].settled().result.layout
            spacing = layout and layout.spacing and layout.spacing[-layout.neighbor_axes :]

            def process(image: ImageData) -> Result:
                sized = default_pixel_size(image, spacing, layout.unit) if spacing else image
                return model.apply(sized, **options)

            settings = repr((model.to_dict(), options, spacing and (spacing, layout.unit)))
            run_on_folder(self.status, process, settings)

    def _model(self) -> tuple[Model, str]:
        if (layer := self.origin.value) is not None:
            return self.session.results[layer].result.model, f"the model of {layer.name}"
        path = Path(self.file.line_edit.value)
        if not path.name:
            raise ValueError("There is no model. Choose a file, or run a method first.")
        is_model = path.suffix.lower() == ".json"
        return load_model(path) if is_model else palette_model(read_palette(path)), path.name

    def list_layers(self) -> None:
        super().list_layers()
        relist(self.origin)

    def _origins(self, _: object = None) -> list[tuple[str, Any]]:
        return [*((layer.name, layer) for layer in self.session.results), ("a file", None)]

    def _show_file(self) -> None:
        self.file.visible = self.origin.value is None
