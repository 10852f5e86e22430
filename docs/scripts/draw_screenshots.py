"""Do the tutorial in a real window, on 200 crops of the stained tissue, and take its pictures."""

import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
import pandas as pd
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication
from sheet import IMAGES
from skimage import data

from napari_color_clustering.gui import dialogs
from napari_color_clustering.gui.session import PLUGIN

viewer = napari.Viewer()
viewer.window.resize(1440, 940)


def wait(widget=None):
    end = time.monotonic() + 0.4
    while time.monotonic() < end or (widget is not None and widget.status.runner.busy):
        QApplication.processEvents()
        time.sleep(0.005)
    assert widget is None or not widget.status.failed, widget.status.message.value


def dock(title):
    return viewer.window.add_plugin_dock_widget(PLUGIN, title)


def shoot(name, docks, heights):
    window = docks[0].parent()
    window.resizeDocks(docks[:1], [470], Qt.Orientation.Horizontal)
    window.resizeDocks(docks, heights, Qt.Orientation.Vertical)
    wait()
    viewer.reset_view()
    wait()
    picture = viewer.window.screenshot(canvas_only=False, flash=False)
    Image.fromarray(picture).convert("RGB").save(IMAGES / f"{name}.webp", quality=88)


tissue = data.immunohistochemistry()
viewer.add_image(tissue, name="slide 001", scale=(0.5, 0.5), units=("um", "um"))
form_dock, form = dock("K-means")
form.n_clusters.value, form.space.value = 7, "lab"
for _ in range(2):  # The first may include compiling.
    form.run()
    wait(form)
palette_dock, palette = dock("Palette")
shoot("napari", [form_dock, palette_dock], [280, 600])
palette.contrast.value = True
shoot("tutorial-classes", [form_dock, palette_dock], [280, 600])

table = palette.current.result.table
nuclei, glass = int(table.label[table["b*"].idxmin()]), 7
palette.select([1, 2, 3, 4])
palette.merge()
palette.rename(palette.current.layer.selected_label, "DAB")
palette.rename(nuclei, "hematoxylin")
palette.rename(11 - nuclei, "faint DAB")
palette.rename(glass, "glass")
palette.select([glass])
palette.discard()
viewer.window.remove_dock_widget(form_dock)

with tempfile.TemporaryDirectory() as folder, patch.object(dialogs, "ask_folder") as ask:
    for number, (y, x) in enumerate(np.random.default_rng(0).integers(256, size=(200, 2))):
        Image.fromarray(tissue[y : y + 256, x : x + 256]).save(f"{folder}/{number:03}.png")
    ask.side_effect = [Path(folder), Path(folder, "results")]
    apply_dock, apply = dock("Apply model")
    apply.run_on_folder()
    wait(apply)
    summary = pd.read_csv(Path(folder, "results/summary.csv"))
    assert (summary.groupby("file").area.sum() > 0).sum() == 200
    apply.status.tell(apply.status.message.value.replace(folder + "/", ""))
    shoot("tutorial-folder", [palette_dock, apply_dock], [620, 260])

for each in (palette_dock, apply_dock):
    viewer.window.remove_dock_widget(each)
viewer.theme = "light"
shoot("recorder", [dock("Macro recorder")[0]], [880])
viewer.close()
