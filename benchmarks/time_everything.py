"""Time what a user can do, through every interface. The parts in napari need a display."""

import argparse
from pathlib import Path

from everything import functions, processes, window
from everything.inputs import SIDES, Inputs
from timing import read_rgb

from napari_color_clustering.methods import METHODS

PARTS = {
    part.__name__: part
    for part in (
        processes.start_up,
        functions.methods,
        functions.operations,
        functions.wide_data,
        processes.commands,
        window.forms,
        window.workbench,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", type=Path, help="of about 10 megapixels")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIDES, default=list(SIDES), help="megapixels")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    inputs = Inputs(read_rgb(arguments.photograph))
    for part in arguments.parts:
        PARTS[part](inputs, arguments.sizes, arguments.methods)
