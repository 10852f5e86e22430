"""The pictures of the three fuzzy methods."""

import numpy as np
from sheet import save_sheet
from skimage import data

from napari_color_clustering import fuzzy_cmeans, fuzzy_color, hsl_cmeans


def gray(shares):
    return np.rint(255 * shares).astype(np.uint8)


def shaded_bands():
    """A red from dark to light at one hue and saturation, above two flat grays."""
    ramp = np.linspace(0, 1, 360)[:, None]
    # At a chroma of 170, a color keeps its saturation while its lowest level runs from 0 to 85.
    red = np.rint(85 * ramp) + np.array([170, 0, 0])
    grays = np.where(ramp < 0.5, 116, 138) * np.ones(3)
    return np.array([red, grays], np.uint8).repeat(110, axis=0)


def draw_fuzzy_cmeans():
    image = data.immunohistochemistry()
    result = fuzzy_cmeans(image, 3)
    top = [("Image", image), ("3 classes, m = 2", result.quantized())]
    top.append(("Uncertainty", gray(result.uncertainty())))
    bottom = [
        (f"Membership in class {label}", gray(shares))
        for label, shares in enumerate(result.memberships(), start=1)
    ]
    save_sheet("fuzzy-cmeans", [top, bottom])


def draw_hsl_cmeans():
    rows = [
        [
            ("Image", image),
            (f"HSL distance, {count} classes", hsl_cmeans(image, count).quantized()),
            ("Euclidean baseline", hsl_cmeans(image, count, distance="euclidean").quantized()),
        ]
        for image, count in ((shaded_bands(), 3), (data.coffee(), 4))
    ]
    save_sheet("hsl-cmeans", rows)


def draw_fuzzy_color():
    image = data.coffee()
    result = fuzzy_color(image)
    top = [("Image", image), ("6 balls", result.quantized())]
    bottom = [
        ("Uncertainty: black is inside a ball", gray(result.uncertainty())),
        ('update="mean"', fuzzy_color(image, update="mean").quantized()),
    ]
    save_sheet("fuzzy-color", [top, bottom], width=390)


draw_fuzzy_cmeans()
draw_hsl_cmeans()
draw_fuzzy_color()
