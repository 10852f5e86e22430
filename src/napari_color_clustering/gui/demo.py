"""`python -m napari_color_clustering.gui.demo` opens napari on a sample, with a form docked."""

import napari

from .session import PLUGIN


def open_demo() -> napari.Viewer:
    viewer = napari.Viewer()
    viewer.open_sample(PLUGIN, "stained_tissue")
    viewer.window.add_plugin_dock_widget(PLUGIN, "K-means")
    return viewer


if __name__ == "__main__":
    viewer = open_demo()
    napari.run()
