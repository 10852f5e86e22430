"""What takes a new process: importing, the first result, macros and the command."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from timing import print_table

COMMAND = Path(sys.executable).with_name("color-cluster")
FIRST_RESULT = """
import sys, time
start = time.perf_counter()
import napari_color_clustering as ncc
imported = time.perf_counter()
import numpy as np
getattr(ncc, sys.argv[1])(np.load(sys.argv[2]))
print(imported - start, time.perf_counter() - start)
"""
MACRO = "import napari_color_clustering as ncc\nncc.run_macro(lambda image: ncc.{}(image))\n"


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return f"{time.perf_counter() - start:.2f}"


def start_up(inputs, sizes, names):
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            np.save(image := Path(folder, "image.npy"), inputs.make("0.4"))
            command = [sys.executable, "-c", FIRST_RESULT, name, image]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            cold, warm = (subprocess.check_output(command, env=environment).split() for _ in "12")
        rows.append([name, *(f"{float(value):.2f}" for value in (*warm, cold[1]))])
    print_table(["s", "import", "first result, cached", "first result ever"], rows)
    print_table(["", "s"], [["color-cluster --help", seconds(COMMAND, "--help")]])


def commands(inputs, sizes, names):
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        image, macro = Path(folder, "image.tif"), Path(folder, "macro.py")
        tail = [image, "--out", Path(folder, "out"), "--overwrite"]
        for size in ("64²", *sizes):  # The first only warms up.
            tifffile.imwrite(image, inputs.make(size), photometric="rgb")
            cells = []
            for name in names:
                macro.write_text(MACRO.format(name))
                cells.append(
                    f"{seconds(COMMAND, name, *tail)} / {seconds(sys.executable, macro, *tail)}"
                )
            columns.append(cells)
    header = ["s, command / macro", *(f"{size} MP" for size in sizes)]
    print_table(header, zip(names, *columns[1:], strict=True))
