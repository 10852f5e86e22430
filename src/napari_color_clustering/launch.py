"""What a macro's guard calls."""

import sys
from collections.abc import Callable
from typing import Any


def run_macro(process: Callable[[Any], Any]) -> None:
    """Run a macro: on the active layer inside napari, and otherwise as a command on files.

    Parameters
    ----------
    process
        Takes an image, and returns a result or a dict of named results and maps.
    """
    # A script that napari runs finds it loaded. Nothing else should pay for importing it.
    napari = sys.modules.get("napari.viewer")
    if napari is not None and (viewer := napari.current_viewer()) is not None:
        from .gui.macro_run import run_in_viewer

        run_in_viewer(viewer, process)
    else:
        from .cli import macro_main

        macro_main(process)
