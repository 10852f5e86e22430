"""gmm_mrf beside the usual tools: accuracy on scenes, covering on BSDS, time, and growth."""

import argparse
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from mrf_scores import accuracy, covering, read_segmentations
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab
from skimage.segmentation import felzenszwalb
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from timing import geometric_mean, image_paths, print_table, read_rgb, timed

from napari_color_clustering import gmm_mrf

KINDS = ("noisy", "twotone", "grain", "mosaic")


def ours(image, count):
    return gmm_mrf(image, count).labels


def predicted(estimator, lab):
    return estimator.fit_predict(lab.reshape(-1, 3)).reshape(lab.shape[:2])


def mixture(image, count):
    return predicted(GaussianMixture(count, random_state=0), rgb2lab(image))


def blurred_kmeans(image, count):
    return predicted(KMeans(count, random_state=0), gaussian_filter(rgb2lab(image), (2, 2, 0)))


def graph_based(image, count):
    """It takes no class count. These settings did best of five on tuning photographs."""
    return felzenszwalb(image, scale=500, sigma=0.5, min_size=1500)


def score_and_time(method, cases, score):
    """`cases` are an image, its class count and its answer."""
    start = time.perf_counter()
    found = [method(image, count) for image, count, _ in cases]
    seconds = (time.perf_counter() - start) / len(cases)
    scores = [score(labels, answer) for labels, (_, _, answer) in zip(found, cases, strict=True)]
    return f"{np.mean(scores):.3f}", f"{min(scores):.3f}", f"{seconds:.3f}"


def scenes(folder, tuning):
    methods = {"gmm_mrf": ours, "GaussianMixture": mixture, "blur, then k-means": blurred_kmeans}
    rows = []
    for kind in KINDS:
        paths = sorted((folder / kind).glob("*-truth.png"))
        half, cases = len(paths) // 2, []
        for path in paths[:half] if tuning else paths[half:]:
            truth = np.array(Image.open(path))
            image = read_rgb(path.with_name(path.name.replace("-truth", "")))
            cases.append((image, len(np.unique(truth)), truth))
        rows += [[kind, name, *score_and_time(f, cases, accuracy)] for name, f in methods.items()]
    print_table(["Scenes", "Method", "Accuracy", "Worst", "Seconds"], rows)


def bsds(folder):
    methods = {"gmm_mrf": ours, "GaussianMixture": mixture, "felzenszwalb": graph_based}
    cases = [
        (read_rgb(path), 5, read_segmentations(path.with_suffix(".mat")))
        for path in image_paths([folder])
    ]
    rows = [[name, *score_and_time(f, cases, covering)] for name, f in methods.items()]
    print_table(["Method", "Covering", "Worst", "Seconds"], rows)


def speed(places):
    rows, ratios = [], []
    for path in image_paths(places):
        image = read_rgb(path)
        seconds, _ = timed(lambda image=image: gmm_mrf(image, 4, n_gaussians=2), budget=1)
        # The cheapest start, so that the peer is charged for little but its iterations.
        peer = GaussianMixture(
            8, max_iter=20, tol=0, init_params="random_from_data", random_state=0
        )
        lab = rgb2lab(image).reshape(-1, 3)
        theirs, _ = timed(lambda peer=peer, lab=lab: peer.fit(lab))
        ratios.append(theirs / seconds)
        rows.append([path.stem, f"{seconds:.3f}", f"{theirs:.2f}", f"{ratios[-1]:.1f}"])
    rows.append(["geometric mean", "", "", f"{geometric_mean(ratios):.1f}"])
    print_table(["Image", "gmm_mrf, s", "20 iterations of GaussianMixture(8), s", "Ratio"], rows)


def growth(path):
    photograph, rows = read_rgb(path), []
    for share in (4, 2, 1):
        image = np.ascontiguousarray(photograph[::share, ::share])
        pixels = image.shape[0] * image.shape[1]
        seconds, _ = timed(lambda image=image: gmm_mrf(image, 4))
        tracemalloc.start()
        gmm_mrf(image, 4)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        each = f"{seconds / pixels * 1e9:.0f}", f"{peak / pixels:.0f}"
        rows.append([f"{pixels / 1e6:.1f}", f"{seconds:.2f}", *each])
    print_table(["Megapixels", "Seconds", "ns a pixel", "Bytes a pixel"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=Path, help=f"a folder that holds {', '.join(KINDS)}")
    parser.add_argument("--tuning", action="store_true", help="use the first half of each kind")
    parser.add_argument("--bsds", type=Path, help="a folder of photographs, each with its .mat")
    parser.add_argument("--speed", type=Path, nargs="+", help="photographs, or folders of them")
    parser.add_argument("--growth", type=Path, help="one large photograph")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    gmm_mrf(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8), 1)
    if arguments.scenes:
        scenes(arguments.scenes, arguments.tuning)
    if arguments.bsds:
        bsds(arguments.bsds)
    if arguments.speed:
        speed(arguments.speed)
    if arguments.growth:
        growth(arguments.growth)


if __name__ == "__main__":
    main()
