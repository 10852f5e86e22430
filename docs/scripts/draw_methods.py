"""K-means, the preclusterers, and all the methods side by side."""

import numpy as np
from sheet import save_sheet
from skimage import data
from skimage.draw import disk

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS


def noisy_scene():
    scene = np.full((300, 400, 3), (110, 130, 160), float)
    scene[200:] = (110, 150, 100)
    scene[disk((110, 120), 70)] = (190, 110, 100)
    scene[70:250, 250:340] = (200, 190, 130)
    return np.random.default_rng(0).normal(scene, 32).clip(0, 255).astype(np.uint8)


coffee, astronaut = data.coffee(), data.astronaut()[:340]
counts = [(f"{count} colors", ncc.kmeans(coffee, count).quantized()) for count in (4, 8, 32)]
save_sheet("kmeans", [[("image", coffee), *counts]])

names = METHODS["precluster"].parameters["method"].choices
results = {name: ncc.precluster(astronaut, method=name) for name in names}
panels = [(f"{name}, MSE {result.mse:.0f}", result.quantized()) for name, result in results.items()]
save_sheet("preclustering", [panels])

images = [data.immunohistochemistry()[128:], data.astronaut()[:384], noisy_scene()]
rows = [[("image", image) for image in images]]
for name, method in METHODS.items():
    count = {} if name == "density_peaks" else {"n_clusters": 4}
    rows.append([(method.title, method.run(image, **count).quantized()) for image in images])
save_sheet("choosing", [left + right for left, right in zip(rows[:4], rows[4:], strict=True)], 200)
