"""The pictures of docs/methods/density-peaks.md and docs/clean-up.md."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sheet import IMAGES, save_sheet
from skimage import data
from skimage.color import label2rgb
from skimage.util import img_as_ubyte

import napari_color_clustering as ncc

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from carpets import carpet


def row(name, image):
    ours = ncc.density_peaks(image)
    paper = ncc.density_peaks(image, density="paper", rule="paper")
    return [
        (name, image),
        (f"default: {ours.n_clusters} classes", ours.quantized()),
        (f"the paper's density and rule: {paper.n_clusters}", paper.quantized()),
    ]


def draw_graph(details):
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    graph, ranking = figure.subplots(1, 2)
    ranks = np.arange(len(details["hex"]))
    chosen = np.isin(ranks, details["centers"])
    style = {"c": details["hex"], "s": np.where(chosen, 90, 16), "linewidths": chosen * 1.0}
    graph.scatter(details["density"], details["delta"], edgecolors="black", **style)
    graph.axhline(3, color="gray", linestyle=":")
    graph.set(title="Decision graph", xlabel="density, 20ρ / pixels", ylabel="δ (NBS)")
    ranking.scatter(ranks, details["lambda"], edgecolors="black", **style)
    ranking.set(title="Ranking", xlabel="rank", ylabel="λ = ρδ", yscale="log")
    figure.savefig(IMAGES / "decision-graph.webp", dpi=100)


rug = carpet(8, seed=3, rare="lines", quality=0)[0]
pictures = {"8 yarns, one only in lines": rug, "stained tissue": data.immunohistochemistry()}
save_sheet("density-peaks", [row(name, image) for name, image in pictures.items()])
draw_graph(ncc.density_peaks(rug).details)

noisy = carpet(5, seed=2, noise=30, quality=0, size=160)[0]
cleaned = ncc.kmeans(noisy, 5, min_size=20)
objects = cleaned.objects()
colors = np.random.default_rng(0).uniform(0.15, 1, (len(objects), 3))
panels = [
    ("a noisy image", noisy),
    ("5 classes", ncc.kmeans(noisy, 5).quantized()),
    ("min_size=20", cleaned.quantized()),
    (f"{len(objects)} objects", img_as_ubyte(label2rgb(objects.labels, colors=colors))),
]
save_sheet("clean-up", [panels], width=200)
