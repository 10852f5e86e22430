"""Fit kmeans on a zarr of tiled photographs and label it to disk, beside only reading and writing.

The yardstick reads the image twice and writes the same labels, with the same codec and threads.
Each side runs in a process of its own, which gives its peak memory.
"""

import math
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr
from timing import image_parser, image_paths, print_table, read_rgb

import napari_color_clustering as ncc
from napari_color_clustering.chunked.arrays import regions
from napari_color_clustering.core.blocks import thread_count
from napari_color_clustering.io.zarr_labels import CODEC


def on_threads(work, items):
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def generate(folder, paths, side, chunk):
    """Each chunk is another window of a photograph, which is repeated if it is too small."""
    photographs = [
        np.pad(photograph, [(0, chunk), (0, chunk), (0, 0)], "symmetric")
        for photograph in map(read_rgb, paths)
    ]
    image = zarr.create_array(
        folder / "image.zarr", shape=(side, side, 3), chunks=(chunk, chunk, 3), dtype=np.uint8
    )

    def fill(region):
        random = np.random.default_rng([part.start for part in region])
        photograph = photographs[random.integers(len(photographs))]
        top, left = random.integers(np.subtract(photograph.shape[:2], chunk))
        height, width = (part.stop - part.start for part in region)
        image[region] = photograph[top : top + height, left : left + width]

    on_threads(fill, regions((side, side), (chunk, chunk)))


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def cluster(folder, classes):
    image = zarr.open_array(folder / "image.zarr", mode="r")
    corner = zarr.array(image[:2048, :2048], chunks=image.chunks)
    ncc.export_labels(ncc.kmeans(corner, classes), folder / "warm.ome.zarr")
    start = time.perf_counter()
    result = ncc.kmeans(image, classes)
    fitted = time.perf_counter()
    ncc.export_labels(result, folder / "labels.ome.zarr")
    assert result.counts.sum() == math.prod(image.shape[:2])
    return fitted - start, time.perf_counter() - fitted, peak_bytes()


def read_and_write(folder):
    image = zarr.open_array(folder / "image.zarr", mode="r")
    labels = zarr.open_array(folder / "labels.ome.zarr/0", mode="r")
    copy = zarr.create_array(
        folder / "copy.zarr",
        shape=labels.shape,
        chunks=labels.chunks,
        dtype=labels.dtype,
        compressors=CODEC,
    )
    tiles = list(regions(labels.shape, labels.chunks))
    start = time.perf_counter()
    on_threads(lambda tile: image[tile].size, tiles)
    first = time.perf_counter() - start
    second = 0.0
    # Fetching the labels to write is not part of the yardstick.
    for begin in range(0, len(tiles), 128):
        batch = tiles[begin : begin + 128]
        pairs = list(zip(batch, on_threads(labels.__getitem__, batch), strict=True))
        start = time.perf_counter()
        on_threads(lambda pair: (image[pair[0]].size, copy.__setitem__(*pair)), pairs)
        second += time.perf_counter() - start
    return first, second, None


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = image_parser(__doc__)
    parser.add_argument("--gigapixels", type=float, default=2.0)
    parser.add_argument("--chunk", type=int, default=1024, help="the side of a stored chunk")
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--scratch", type=Path, help="where the data goes until it is deleted")
    arguments = parser.parse_args()
    side = math.ceil(math.sqrt(arguments.gigapixels * 1e9))
    with TemporaryDirectory(dir=arguments.scratch) as scratch:
        folder = Path(scratch)
        alone(generate, folder, image_paths(arguments.images), side, arguments.chunk)
        ours, plain = alone(cluster, folder, arguments.classes), alone(read_and_write, folder)
    print(f"{side:,} × {side:,} RGB, K = {arguments.classes}, {thread_count()} threads\n")
    rows = [
        [
            name,
            *(f"{seconds:.1f}" for seconds in (first, second, first + second)),
            f"{(first + second) / sum(plain[:2]):.2f}",
            f"{peak / 1e9:.2f}" if peak else "",
        ]
        for name, (first, second, peak) in {"kmeans": ours, "read and write": plain}.items()
    ]
    print_table(["", "first pass, s", "second pass, s", "both, s", "ratio", "peak GB"], rows)


if __name__ == "__main__":
    main()
