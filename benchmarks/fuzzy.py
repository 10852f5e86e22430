"""The three fuzzy clusterers beside their peers: time and quality of the whole call."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from skfuzzy import cmeans
from skimage.color import rgb2lab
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
from napari_color_clustering import fuzzy_cmeans, fuzzy_color, hsl_cmeans

EXPONENTS = (2.0, 1.7)
TIMED_ITERATIONS = 20
# Larger images are only timed against libimagequant: the other peers would take many minutes.
SMALL = 1_000_000


def objective(pixels, centers, m):
    """Fuzzy c-means' J per pixel, with the best memberships for these centers."""
    squared = np.maximum(cdist(pixels, centers, "sqeuclidean"), 1e-30)
    return float(((squared ** (-1 / (m - 1))).sum(axis=1) ** (1 - m)).mean())


def scikit_fuzzy(pixels, count, m):
    """The seconds of 20 iterations on all pixels, and the objective once it has converged.

    The slow first hundreds of iterations, from its random start, run on a 23rd of the pixels.
    """
    centers = cmeans(pixels[::23].T, count, m, error=0.005, maxiter=1000, seed=0)[0]
    shares = np.maximum(cdist(centers, pixels, "sqeuclidean"), 1e-30) ** (-1 / (m - 1))
    shares /= shares.sum(axis=0)
    seconds = []
    while True:
        start = time.perf_counter()
        centers, shares, _, _, history, *_ = cmeans(
            pixels.T, count, m, error=0, maxiter=TIMED_ITERATIONS, init=shares
        )
        seconds.append(time.perf_counter() - start)
        if history[-2] - history[-1] <= 1e-5 * history[-1]:
            return min(seconds), objective(pixels, centers, m)


def mean_delta_e(lab, result):
    return float(np.linalg.norm(lab - rgb2lab(result.quantized()), axis=-1).mean())


def scikit_learn_delta_e(lab, count):
    return float(KMeans(count, random_state=0).fit_transform(lab.reshape(-1, 3)).min(axis=1).mean())


def measure(image, count, peer):
    """Each figure as ours and the peer's. `peer(name, call)` may recall an earlier outcome."""
    figures = {}
    quantizer = timed(libimagequant(image, count))[0]
    for method in (hsl_cmeans, fuzzy_color):
        seconds, result = timed(partial(method, image, count))
        figures[f"{method.__name__}, ms", "libimagequant"] = 1e3 * seconds, 1e3 * quantizer
    if image[..., 0].size > SMALL:
        return {(f"{name}, large images", peer): pair for (name, peer), pair in figures.items()}
    lab = rgb2lab(image)
    ours, name = mean_delta_e(lab, result), "fuzzy_color, mean ΔE"
    figures[name, "kmeans in CIELAB"] = (
        ours,
        mean_delta_e(lab, ncc.kmeans(image, count, space="lab")),
    )
    theirs = peer("scikit-learn", partial(scikit_learn_delta_e, lab, count))
    figures[name, "scikit-learn's KMeans in CIELAB"] = ours, theirs
    pixels = image.reshape(-1, 3).astype(float)
    for m in EXPONENTS:
        their_seconds, theirs = peer(f"scikit-fuzzy {m}", partial(scikit_fuzzy, pixels, count, m))
        seconds, result = timed(partial(fuzzy_cmeans, image, count, m=m))
        name = f"fuzzy_cmeans, m = {m:g}"
        figures[f"{name}, ms", "scikit-fuzzy, 20 iterations"] = 1e3 * seconds, 1e3 * their_seconds
        ours = objective(pixels, result.details["centers"], m)
        figures[f"{name}, objective", "scikit-fuzzy, converged"] = ours, theirs
    return figures


def summary(name, peer, pairs):
    ours, theirs = np.transpose(pairs)
    if ", ms" in name:
        mean, worst = geometric_mean(theirs / ours), min(theirs / ours)
        ratios = f"{mean:.1f}× as fast", f"{worst:.1f}×"
    else:
        ratios = f"{geometric_mean(ours / theirs):.4f}", f"{max(ours / theirs):.4f}"
    return name, f"{geometric_mean(ours):.2f}", peer, f"{geometric_mean(theirs):.2f}", *ratios


def main():
    parser = image_parser(__doc__)
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--peers", type=Path, help="a JSON file that keeps the slow peers' figures")
    arguments = parser.parse_args()
    count, store = arguments.classes, arguments.peers
    known = json.loads(store.read_text()) if store and store.exists() else {}

    def peer(path, name, call):
        key = f"{path.name}, {count} classes, {name}"
        if key not in known:
            known[key] = call()
            if store:
                store.write_text(json.dumps(known, indent=1))
        return known[key]

    paths = image_paths(arguments.images)
    for method in (fuzzy_cmeans, hsl_cmeans, fuzzy_color):
        method(read_rgb(paths[0]), count)
    rows = {}
    for path in paths:
        for key, pair in measure(read_rgb(path), count, partial(peer, path)).items():
            rows.setdefault(key, []).append(pair)
    header = ["Figure", "Ours", "Peer", "Peer's", "Mean ratio", "Worst image"]
    print_table(header, [summary(*key, pairs) for key, pairs in rows.items()])


if __name__ == "__main__":
    main()
