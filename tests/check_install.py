"""The main job, for `run.py installs` to run in a new environment, outside the checkout."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import qtpy
from qtpy.QtWidgets import QApplication

import napari_color_clustering as ncc
from napari_color_clustering.gui.demo import open_demo
from napari_color_clustering.gui.session import PLUGIN
from napari_color_clustering.methods import METHODS

problems = []
sys.excepthook = lambda *problem: (problems.append(problem), sys.__excepthook__(*problem))

assert Path(ncc.__file__).is_relative_to(sys.prefix), ncc.__file__
assert sys.argv[1] == qtpy.API_NAME, qtpy.API_NAME
for program, *arguments in (["npe2", "validate", PLUGIN, "--imports"], ["color-cluster", "--help"]):
    command = [Path(sys.executable).with_name(program), *arguments]
    assert "Invalid" not in subprocess.check_output(command, text=True)

viewer = open_demo()
form = viewer.window.add_plugin_dock_widget(PLUGIN, METHODS["kmeans"].title)[1]
form.run_button.native.click()
while form.status.runner.busy:
    QApplication.processEvents()
    time.sleep(0.01)
expected = ncc.kmeans(viewer.layers[0].data)
np.testing.assert_array_equal(viewer.layers[-1].data, expected.labels)

palette, recorder = (
    viewer.window.add_plugin_dock_widget(PLUGIN, title)[1]
    for title in ("Palette", "Macro recorder")
)
palette.select([1, 2])
palette.merge()
viewer.window.screenshot(canvas_only=False, flash=False)
assert len(np.unique(viewer.layers[-1].data)) == expected.n_clusters - 1
assert ".merge(" in recorder.script.toPlainText()
viewer.close()
assert not problems
print(f"The main job works on {qtpy.API_NAME}, from {Path(ncc.__file__).parent}")
