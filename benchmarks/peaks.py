"""Density peaks: its accuracy beside MeanShift, and its speed beside libimagequant.

An image NAME.png that has its true classes in NAME-truth.png is scored. Any other is timed.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab
from sklearn.cluster import MeanShift
from timing import (
    geometric_mean,
    image_parser,
    image_paths,
    libimagequant,
    print_table,
    read_rgb,
    timed,
)

from napari_color_clustering import density_peaks

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from carpets import accuracy


def mean_shift(image, least=1):
    colors = rgb2lab(image).reshape(-1, 3)
    sample = np.random.default_rng(0).permutation(colors)[:4000]
    return MeanShift(bandwidth=14, bin_seeding=True, min_bin_freq=least).fit(sample).predict(colors)


def peaks(**arguments):
    return lambda image: density_peaks(image, **arguments).labels


SEGMENTERS = {
    "`density_peaks`": peaks(),
    "with `min_size=20`": peaks(min_size=20),
    'with `density="paper", rule="paper"`': peaks(density="paper", rule="paper"),
    "scikit-learn's `MeanShift`": mean_shift,
    "with `min_bin_freq=50`": lambda image: mean_shift(image, 50),
}


def truth_of(path):
    return path.with_name(f"{path.stem}-truth.png")


def score(paths):
    scenes = [(read_rgb(path), np.array(Image.open(truth_of(path)))) for path in paths]
    rows = []
    for name, segment in SEGMENTERS.items():
        segment(scenes[0][0])
        scores = []
        for image, truth in scenes:
            seconds, labels = timed(lambda: segment(image), budget=1e-3)  # noqa: B023
            right = len(np.unique(labels)) == len(np.unique(truth))
            scores.append((right, accuracy(labels, truth), seconds))
        right, share, seconds = np.mean(scores, axis=0)
        rows.append([name, f"{right:.1%}", f"{share:.3f}", f"{1000 * seconds:.0f}"])
    print_table([f"{len(scenes)} scenes", "right count", "accuracy", "ms"], rows)


def race(paths):
    rows, ratios = [], []
    density_peaks(read_rgb(paths[0]))
    for path in paths:
        image = read_rgb(path)
        ours, result = timed(lambda: density_peaks(image))  # noqa: B023
        theirs, _ = timed(libimagequant(image, 256))
        ratios.append(theirs / ours)
        times = f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{ratios[-1]:.1f}×"
        rows.append([path.stem, result.n_clusters, f"{result.mse:.0f}", *times])
    rows.append(["geometric mean", "", "", "", "", f"{geometric_mean(ratios):.1f}×"])
    print_table(["image", "classes", "MSE", "ms", "libimagequant at 256 colors, ms", "speed"], rows)


if __name__ == "__main__":
    parser = image_parser(__doc__)
    parser.add_argument("--second-half", action="store_true", help="skip the first half of them")
    arguments = parser.parse_args()
    paths = [path for path in image_paths(arguments.images) if not path.stem.endswith("-truth")]
    paths = paths[len(paths) // 2 :] if arguments.second_half else paths
    if scenes := [path for path in paths if truth_of(path).exists()]:
        score(scenes)
    if photographs := [path for path in paths if path not in scenes]:
        race(photographs)
