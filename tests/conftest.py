import os
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from skimage import data

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

HAS_DISPLAY = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
if not HAS_DISPLAY:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def photo():
    image = np.ascontiguousarray(data.astronaut()[::4, 40:440:4])
    image.flags.writeable = False
    return image


@pytest.fixture
def plugins():
    """napari finds plugins only when it opens a window."""
    from npe2 import PluginManager

    manager = PluginManager.instance()
    for name in ("napari", "napari-color-clustering"):
        if name not in manager:
            manager.register(name)


@pytest.fixture
def viewer(qtbot, plugins):
    """napari's model of a viewer, which needs no display."""
    from napari.components import ViewerModel

    from napari_color_clustering.gui.jobs import stop_all_jobs

    model = ViewerModel()
    yield model
    stop_all_jobs()
    model.layers.clear()


@pytest.fixture
def window(qtbot, plugins):
    """A real napari window."""
    if not HAS_DISPLAY:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("A real window needs a display.")
    from napari import Viewer

    from napari_color_clustering.gui.jobs import stop_all_jobs

    opened = Viewer()
    yield opened
    stop_all_jobs()
    opened.close()
