"""What the benchmarks share: images, clocks, the libimagequant yardstick and Markdown tables."""

import argparse
import time
from pathlib import Path

import imagequant
import numpy as np
from PIL import Image

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}


def image_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("images", nargs="+", type=Path, help="image files, or folders of them")
    return parser


def image_paths(places):
    files = [
        path
        for place in places
        for path in (sorted(place.iterdir()) if place.is_dir() else [place])
    ]
    return [path for path in files if path.suffix.lower() in SUFFIXES]


def read_rgb(path):
    with Image.open(path) as picture:
        return np.array(picture.convert("RGB"))


def timed(call, budget=0.4):
    """The median seconds of a call, repeated within `budget` seconds, and its last outcome.

    Warm the call up first, on any input.
    """
    seconds = []
    while sum(seconds) < budget and len(seconds) < 25:
        start = time.perf_counter()
        outcome = call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), outcome


def libimagequant(image, count):
    """A call that gives libimagequant's labels and palette. Adding alpha is not charged to it."""
    height, width, _ = image.shape
    rgba = Image.fromarray(image).convert("RGBA").tobytes()

    def call():
        labels, palette = imagequant.quantize_raw_rgba_bytes(
            rgba, width, height, dithering_level=0.0, max_colors=count
        )
        return np.frombuffer(labels, np.uint8), np.reshape(palette, (-1, 4))[:, :3]

    return call


def geometric_mean(values):
    return float(np.exp(np.log(list(values)).mean()))


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
