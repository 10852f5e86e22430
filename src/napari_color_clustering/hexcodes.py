"""Colors as hex codes."""

import re
from collections.abc import Iterable

import numpy as np

from .core.arrays import Array

_HEX = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", re.IGNORECASE)


def to_hex(colors: Array) -> list[str]:
    """Write (K, 3) uint8 colors as "#rrggbb"."""
    digits = np.ascontiguousarray(colors, np.uint8).tobytes().hex()
    return [f"#{digits[start : start + 6]}" for start in range(0, len(digits), 6)]


def from_hex(codes: Iterable[str]) -> Array:
    """Read "#rrggbb", "rrggbb" or "#rgb", in either letter case, as (K, 3) uint8 colors."""
    digits = []
    for code in codes:
        if not (match := _HEX.fullmatch(code.strip())):
            raise ValueError(f"{code!r} is not a color. Write it as a hex code, such as #ff8800.")
        digits.append(match[1] or "".join(2 * digit for digit in match[2]))
    return np.array(bytearray.fromhex("".join(digits)), np.uint8).reshape(-1, 3)
