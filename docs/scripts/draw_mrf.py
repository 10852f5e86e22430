"""The pictures of the Gaussian-mixture MRF's page."""

import sys
from pathlib import Path

import numpy as np
from sheet import save_sheet
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering import gmm_mrf

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
import mrf_scenes as scenes

TINTS = np.array([[0, 0, 0], [40, 70, 130], [235, 170, 60], [120, 190, 170]], np.uint8)

three, two = scenes.regions((192, 256), 3, 14), scenes.regions((192, 256), 2, 16, seed=3)
cases = [
    ("Noise", scenes.noisy(three), 3),
    ("Two colors a region", scenes.two_tone(two), 2),
    ("One color, two grains", scenes.grain(two), 2),
]
save_sheet(
    "gaussian-mrf-scenes",
    [
        [
            (name, image),
            ("kmeans", TINTS[ncc.kmeans(image, count, space="lab").labels]),
            ("gmm_mrf", TINTS[gmm_mrf(image, count).labels]),
        ]
        for name, image, count in cases
    ],
)

photographs = [("Stained tissue", data.immunohistochemistry(), 3), ("Coins", data.coins(), 2)]
save_sheet(
    "gaussian-mrf",
    [
        [
            (f"{name}, {count} classes", image),
            ("By default", gmm_mrf(image, count).quantized()),
            (
                "n_gaussians=1, smoothness=0.2",
                gmm_mrf(image, count, n_gaussians=1, smoothness=0.2).quantized(),
            ),
        ]
        for name, image, count in photographs
    ],
)
