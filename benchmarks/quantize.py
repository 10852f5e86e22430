"""kmeans and precluster beside their peers: warm, array in, labels and palette out."""

import cv2
import faiss
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from timing import (
    geometric_mean,
    image_parser,
    image_paths,
    libimagequant,
    print_table,
    read_rgb,
    timed,
)

import napari_color_clustering as ncc


def ours(method, **arguments):
    def prepare(image, count):
        def call():
            result = method(image, count, **arguments)
            # Labels count from 1, so the palette gets a row in front.
            return result.labels, np.vstack([result.palette[:1], result.palette])

        return call

    return prepare


def scikit_learn(image, count):
    def call():
        fit = KMeans(count, n_init=1, random_state=0).fit(image.reshape(-1, 3).astype(np.float32))
        return fit.labels_, fit.cluster_centers_

    return call


def with_faiss(image, count):
    def call():
        rows = image.reshape(-1, 3).astype(np.float32)
        fit = faiss.Kmeans(3, count)
        fit.train(rows)
        return fit.index.search(rows, 1)[1], fit.centroids

    return call


def opencv(image, count):
    def call():
        stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 10, 1.0)
        rows = image.reshape(-1, 3).astype(np.float32)
        return cv2.kmeans(rows, count, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1:]

    return call


def pillow(image, count):
    def call():
        indexed = Image.fromarray(image).quantize(count, Image.Quantize.FASTOCTREE, dither=0)
        return np.asarray(indexed), np.reshape(indexed.getpalette(), (-1, 3))

    return call


CONTENDERS = {
    "kmeans": ours(ncc.kmeans),
    "kmeans-best": ours(ncc.kmeans, mode="best"),
    "kmeans-exact": ours(ncc.kmeans, mode="exact"),
    "precluster": ours(ncc.precluster),
    "libimagequant": libimagequant,
    "scikit-learn": scikit_learn,
    "faiss": with_faiss,
    "OpenCV": opencv,
    "Pillow": pillow,
}


def squared_error(image, labels, palette):
    repainted = np.rint(palette).clip(0, 255).astype(np.int16)[labels.ravel()]
    return 3 * np.square(repainted - image.reshape(-1, 3), dtype=np.int32).mean()


def main():
    parser = image_parser(__doc__)
    parser.add_argument("--counts", nargs="+", type=int, default=[8, 32, 256])
    optional = sorted(set(CONTENDERS) - {"libimagequant"})
    parser.add_argument("--without", nargs="+", default=[], choices=optional)
    arguments = parser.parse_args()
    images = [read_rgb(path) for path in image_paths(arguments.images)]
    names = [name for name in CONTENDERS if name not in arguments.without]
    seconds, errors = (np.empty((len(names), len(arguments.counts), len(images))) for _ in "se")
    for column, count in enumerate(arguments.counts):
        for number, image in enumerate(images):
            for row, name in enumerate(names):
                if number == 0:
                    CONTENDERS[name](image[::4, ::4].copy(), count)()
                seconds[row, column, number], outcome = timed(CONTENDERS[name](image, count), 0.15)
                errors[row, column, number] = squared_error(image, *outcome)
    yardstick = "scikit-learn" if "scikit-learn" in names else "libimagequant"
    speeds = seconds[names.index("libimagequant")] / seconds
    errors /= errors[names.index(yardstick)].copy()
    counts = " / ".join(map(str, arguments.counts))
    print_table(
        ["", f"ms, K = {counts}", "speed ÷ libimagequant", f"MSE ÷ {yardstick}", "MSE by K"],
        [
            [
                name,
                " / ".join(f"{1e3 * geometric_mean(times):,.1f}" for times in seconds[row]),
                f"{geometric_mean(speeds[row].ravel()):.3g}",
                f"{geometric_mean(errors[row].ravel()):.4f}",
                " / ".join(f"{geometric_mean(ratios):.3f}" for ratios in errors[row]),
            ]
            for row, name in enumerate(names)
        ],
    )


if __name__ == "__main__":
    main()
