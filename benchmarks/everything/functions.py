"""Calling the functions."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans
from timing import print_table, timed

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS

VARIANTS = {
    "uint8": ("uint8", "photo"),
    "uint16": ("uint16", "photo"),
    "float32": ("float32", "photo"),
    "masked": ("uint8", "photo"),
    "flat": ("uint8", "flat"),
    "flat float32": ("float32", "flat"),
    "noise": ("uint8", "noise"),
}


def milliseconds(call):
    return f"{1e3 * timed(call, 0.2)[0]:,.1f}"


def methods(inputs, sizes, names):
    warnings.simplefilter("ignore", ncc.ClusteringWarning)
    for size in sizes:
        columns = []
        for variant, (dtype, content) in VARIANTS.items():
            column = []
            for name in names:
                for each in ("64²", size):  # The first only warms up.
                    mask = inputs.mask(each) if variant == "masked" else None
                    call = partial(METHODS[name].run, inputs.make(each, dtype, content), mask=mask)
                    cell = milliseconds(call)
                column.append(cell)
            columns.append(column)
            inputs.make.cache_clear()
        print_table([f"ms, {size} MP", *VARIANTS], zip(names, *columns, strict=True))


def operations(inputs, sizes, names):
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        for size in ("64²", *sizes):
            image = inputs.make(size)
            hard, soft = ncc.kmeans(image), ncc.fuzzy_cmeans(image)
            calls = {
                "apply": partial(hard.model.apply, image),
                "table": lambda hard=hard: hard.rename(1, "dark").table,
                "merge": partial(hard.merge, [1, 2]),
                "quantized": hard.quantized,
                "hard memberships": hard.memberships,
                "fuzzy memberships": soft.memberships,
                "uncertainty": soft.uncertainty,
                "apply with min_size": partial(hard.model.apply, image, min_size=20),
                "objects": hard.objects,
                "save_result": partial(ncc.save_result, hard, out / "result.ncc"),
                "export_labels": partial(ncc.export_labels, hard, out / "labels.tif"),
                "export_png": partial(ncc.export_png, hard, out / "indexed.png"),
                "export_image": partial(ncc.export_image, hard, out / "repainted.png"),
            }
            columns.append([milliseconds(call) for call in calls.values()])
    print_table(["ms", *(f"{size} MP" for size in sizes)], zip(calls, *columns[1:], strict=True))


def wide_data(inputs, sizes, names):
    """kmeans on other dtypes against uint8, and on eight channels against scikit-learn."""
    rows = []
    for size in set(sizes) & {"0.4", "10"}:
        for count in (8, 32, 256):
            images = [inputs.make(size, dtype) for dtype in ("uint8", "uint16", "float32")]
            calls = [partial(ncc.kmeans, image, count) for image in images]
            narrow, *wide = (call() and timed(call)[0] for call in calls)
            rows.append([size, count, *(f"{seconds / narrow:.1f}" for seconds in wide)])
    print_table(["MP", "K", "uint16 ÷ uint8", "float32 ÷ uint8"], sorted(rows))

    generator = np.random.default_rng(0)
    fields = (gaussian_filter(generator.normal(size=(2048, 2048)), 2 + c) for c in range(8))
    stains = np.stack([np.maximum(field / field.std() - 1, 0) ** 2 for field in fields], axis=-1)
    bleed = np.eye(8) + 0.2 * np.eye(8, k=1)
    image = generator.poisson(100 + 1500 * stains @ bleed).clip(max=65535).astype(np.uint16)
    call = partial(ncc.kmeans, image, 8, channel_axis=-1)
    call()
    seconds, result = timed(call)
    flat = image.reshape(-1, 8)
    peer_seconds, peer = timed(lambda: KMeans(8, n_init=1, random_state=0).fit(flat.astype("f4")))
    peer_error = (
        np.square(flat - peer.cluster_centers_.round()[peer.labels_], dtype="f8").sum(1).mean()
    )
    print_table(
        ["8 channels, 2048², K = 8", "ms", "scikit-learn, ms", "speed", "MSE ÷ scikit-learn"],
        [
            [
                "kmeans",
                f"{1e3 * seconds:.0f}",
                f"{1e3 * peer_seconds:,.0f}",
                f"{peer_seconds / seconds:.0f}×",
                f"{result.mse / peer_error:.4f}",
            ]
        ],
    )
