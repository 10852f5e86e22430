"""Captioned contact sheets for the manual."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

IMAGES = Path(__file__).parents[1] / "images"
CAPTION, GAP = 22, 6


def save_sheet(name, rows, width=260):
    """Write rows of (caption, uint8 gray or RGB array) to docs/images/<name>.webp."""
    panels = [[(caption, _fitted(array, width)) for caption, array in row] for row in rows]
    heights = [max(panel.height for _, panel in row) + CAPTION + GAP for row in panels]
    sheet = Image.new("RGB", (max(map(len, rows)) * (width + GAP) - GAP, sum(heights)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for number, row in enumerate(panels):
        top = sum(heights[:number])
        for column, (caption, panel) in enumerate(row):
            left = column * (width + GAP)
            pen.text((left + 2, top + 3), caption, "black", font)
            sheet.paste(panel, (left, top + CAPTION))
    sheet.save(IMAGES / f"{name}.webp", quality=85)


def _fitted(array, width):
    picture = Image.fromarray(np.ascontiguousarray(array)).convert("RGB")
    return picture.resize((width, round(picture.height * width / picture.width)), Image.LANCZOS)
