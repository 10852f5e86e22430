"""Palettes that people bring: GIMP's .gpl, hex lists and CSV."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..atomic import PathLike
from ..limits import MAX_CLASSES
from .color_tables import Entry, LineError, from_levels, read_entries
from .text import read_text

GIMP_MARK = "GIMP Palette"
_LARGEST_FILE = 1 << 24
_NO_NAME = ("", "Untitled")


@dataclass(frozen=True)
class Palette:
    """Colors in the order of their file.

    Attributes
    ----------
    colors
        Hex codes, as "#rrggbb".
    names
        One for each color, or None where it has none.
    """

    colors: tuple[str, ...]
    names: tuple[str | None, ...]

    def __len__(self) -> int:
        return len(self.colors)


def read_palette(path: PathLike) -> Palette:
    """Read a GIMP palette, a list of hex codes or a CSV table, for `palette_model`.

    Parameters
    ----------
    path
        A UTF-8 text file. Its content decides the format, not its suffix.
    """
    if Path(path).stat().st_size > _LARGEST_FILE:
        raise ValueError(f"{path} is over {_LARGEST_FILE >> 20} MB, too large for a palette.")
    text = read_text(path)
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it as .gpl, a hex list or CSV, in UTF-8.")
    start = text.lstrip().casefold()
    if start.startswith(";paint.net"):  # Only there do eight digits surely start with the alpha.
        text = re.sub(r"(?im)^[0-9a-f]{2}(?=[0-9a-f]{6}\s*$)", "#", text)
    elif start.startswith("jasc-pal"):  # Its version and its count are no colors.
        text = re.sub(r"(?m)^\d+[ \t]*$", "", text)
    try:
        entries = _read_gimp(text) if start.startswith(GIMP_MARK.casefold()) else read_entries(text)
    except LineError as error:
        raise ValueError(f"{path}, {error}") from error
    if not entries:
        raise ValueError(
            f"{path} holds no colors. Give a hex code such as #ff8800 on each line, or a table "
            'with a column "hex" or columns "red", "green" and "blue".'
        )
    if len(entries) > MAX_CLASSES:
        raise ValueError(f"{path} has {len(entries):,} colors, and the limit is {MAX_CLASSES:,}.")
    colors, names = zip(*entries, strict=True)
    return Palette(colors, names)


def _read_gimp(text: str) -> list[Entry]:
    entries: list[Entry] = []
    numbers = 3
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if re.fullmatch(r"channels:\s*rgba", line, re.IGNORECASE):  # Aseprite writes these.
            numbers = 4
        elif line and not re.match(rf"#|{GIMP_MARK}|(name|columns|channels)\s*:", line, re.I):
            words = [*line.split(maxsplit=numbers), *[""] * numbers]
            name = words[numbers]
            entries.append((from_levels(number, words[:3]), name if name not in _NO_NAME else None))
    return entries
