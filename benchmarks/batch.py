"""A batch of `kmeans` beside only decoding its images and writing its outputs, on the same cores.

The images are copied in turn until there are `--count` of them.
"""

import itertools
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tifffile
from timing import image_parser, image_paths, print_table

import napari_color_clustering as ncc
from napari_color_clustering.batch import run_batch
from napari_color_clustering.core.blocks import CORES
from napari_color_clustering.io.exports import export_labels, export_table
from napari_color_clustering.io.images import read_image
from napari_color_clustering.io.text import rows_of, write_csv
from napari_color_clustering.tables import class_columns


def only_files(results, rows, out, cores):
    """The floor: the same decoder and writers, with results that are already known."""

    def work(path):
        with ncc.threads(1):
            read_image(path)
            export_labels(results[path], out / f"{path.stem}-labels.tif")
            export_table(results[path], out / f"{path.stem}-palette.csv")

    out.mkdir()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(work, results))
    write_csv(out / "summary.csv", rows)


def main():
    parser = image_parser(__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--n-clusters", type=int, default=5)
    parser.add_argument("--threads", type=int, default=CORES)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    def process(image):
        return ncc.kmeans(image, options.n_clusters)

    known = {path: process(read_image(path)) for path in image_paths(options.images)}
    with tempfile.TemporaryDirectory() as name, ncc.threads(options.threads):
        folder = Path(name)
        results = {
            shutil.copy(path, folder / f"{number:04}{path.suffix}"): known[path]
            for number, path in zip(range(options.count), itertools.cycle(known))
        }
        rows = [row for result in results.values() for row in rows_of(class_columns(result))]
        runs = {
            "floor": lambda out: only_files(results, rows, out, options.threads),
            "batch": lambda out: run_batch(process, list(results), out, settings="kmeans"),
        }
        times = {run: [] for run in runs}
        for repeat, run in itertools.product(range(options.repeats), runs):
            wall, cpu = time.perf_counter(), time.process_time()
            runs[run](folder / f"{run}{repeat}")
            times[run].append((time.perf_counter() - wall, time.process_time() - cpu))
        equal = sum(
            np.array_equal(tifffile.imread(folder / f"batch0/{path.stem}-labels.tif"), one.labels)
            for path, one in results.items()
        )
    floor, batch = ([*map(statistics.median, zip(*times[run], strict=True))] for run in runs)
    print_table(
        ["Clock", "Decode and write (s)", "Batch (s)", "Ratio", "Labels equal to the function's"],
        [
            [clock, f"{low:.2f}", f"{high:.2f}", f"{high / low:.2f}", f"{equal} of {len(results)}"]
            for clock, low, high in zip(("wall", "processor"), floor, batch, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
