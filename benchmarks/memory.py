"""The memory that kmeans takes beyond the image and its labels, at 10 and 100 megapixels."""

import tracemalloc

import numpy as np
from timing import image_parser, image_paths, print_table, read_rgb, timed

import napari_color_clustering as ncc


def main():
    photographs = [
        read_rgb(path) for path in image_paths(image_parser(__doc__).parse_args().images)
    ]
    pool = np.concatenate([photograph.reshape(-1, 3) for photograph in photographs])
    ncc.kmeans(photographs[0], 256)
    rows = []
    for megapixels in (10, 100):
        shape = (megapixels * 100, 10_000, 3)
        noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        for name, image in (("photographs", np.resize(pool, shape)), ("noise", noise)):
            for count in (8, 256):
                seconds, _ = timed(lambda: ncc.kmeans(image, count))  # noqa: B023
                # Kernels allocate nothing themselves, so numpy's arrays are all there is.
                tracemalloc.start()
                labels = ncc.kmeans(image, count).labels
                extra = tracemalloc.get_traced_memory()[1] - labels.nbytes
                tracemalloc.stop()
                rows.append([megapixels, name, count, f"{seconds * 1e3:.0f}", f"{extra / 1e6:.0f}"])
    print_table(["megapixels", "content", "K", "ms", "MB beyond the labels"], rows)


if __name__ == "__main__":
    main()
