"""Images of any size, dtype and content, made from a few photographs."""

from functools import cache

import numpy as np

SIDES = {"64²": (64, 64), "0.4": (512, 768), "10": (2560, 3840), "100": (8192, 12288)}


class Inputs:
    def __init__(self, photograph):
        self._photograph = photograph
        self.make = cache(self.make)

    def make(self, size, dtype="uint8", content="photo"):
        height, width = SIDES[size]
        generator = np.random.default_rng(0)
        if content == "noise":
            image = generator.integers(0, 256, (height, width, 3), np.uint8)
        elif content == "flat":
            swatches = generator.integers(0, 256, (40, 3), np.uint8)
            blocks = swatches[generator.integers(40, size=(32, 32))]
            image = blocks.repeat(height // 32, axis=0).repeat(width // 32, axis=1)
        else:
            step = max(
                min(self._photograph.shape[0] // height, self._photograph.shape[1] // width), 1
            )
            part = self._photograph[::step, ::step][:height, :width]
            margins = (0, height - part.shape[0]), (0, width - part.shape[1]), (0, 0)
            image = np.pad(part, margins, "symmetric")
        if dtype == "uint8":
            return image
        # Low bits of noise, as from a camera: without them, colors would repeat as in 8 bits.
        wide = image.astype(np.uint16) << 8
        wide |= image if content == "flat" else generator.integers(0, 256, image.shape, np.uint8)
        return wide if dtype == "uint16" else wide.astype(dtype) / 65535

    @staticmethod
    def mask(size):
        height, width = SIDES[size]
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        return x * x < 1 - y * y
