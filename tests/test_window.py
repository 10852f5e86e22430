"""In a real napari window."""

import numpy as np
import pytest
from driving import run
from npe2 import PluginManifest

import napari_color_clustering as ncc
from napari_color_clustering.gui.session import PLUGIN
from napari_color_clustering.methods import METHODS

MANIFEST = PluginManifest.from_distribution(PLUGIN)
WIDGETS = [widget.display_name for widget in MANIFEST.contributions.widgets]


def test_the_manifest_lists_every_method():
    MANIFEST.validate_imports()
    segmenters = [item.command for item in MANIFEST.contributions.menus["napari/layers/segment"]]
    for method in METHODS.values():
        assert method.title in WIDGETS
        assert f"{PLUGIN}.{method.name}" in segmenters


@pytest.mark.parametrize("sample", ["stained_tissue", "coffee"])
def test_run_paints_the_canvas_with_the_palette(qtbot, window, sample):
    (image,) = window.open_sample(PLUGIN, sample)
    _, form = window.window.add_plugin_dock_widget(PLUGIN, "K-means")
    form.n_clusters.value = 3
    run(qtbot, form)
    palette = window.window.dock_widgets[f"Palette ({PLUGIN})"]
    expected = ncc.kmeans(image.data, 3)
    assert palette.rows.rowCount() == 3
    qtbot.wait(100)
    assert palette.native.height() > form.native.height()
    window.reset_view()
    canvas = window.screenshot(flash=False)[..., :3].reshape(-1, 3)
    shares = np.array([(canvas == color).all(axis=1).sum() for color in expected.palette])
    np.testing.assert_allclose(shares / shares.sum(), expected.table.fraction, atol=0.02)


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_every_widget_docks_paints_and_closes(qtbot, window, photo, theme):
    window.theme = theme
    window.add_image(photo)
    for name in WIDGETS:
        dock, widget = window.window.add_plugin_dock_widget(PLUGIN, name)
        if hasattr(widget, "run_button"):
            assert run(qtbot, widget).data.shape == photo.shape[:2]
        assert not dock.grab().isNull()
        window.window.remove_dock_widget(dock)
    window.layers.clear()
