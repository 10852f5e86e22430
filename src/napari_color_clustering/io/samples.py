"""From the samples that a file stores to the colors that a person sees. Channels come last."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np

from ..core import spaces
from ..core.arrays import Array, as_points
from ..limits import require_memory

# Deflate reaches about 1,000 to 1 on a blank image, so this passes any true 8-bit PNG.
_MOST_COMPRESSION = 2000
_ALWAYS_PLAUSIBLE = 1 << 28


@contextmanager
def reading(path: Path, format: str) -> Iterator[None]:
    """Each decoder has exceptions of its own for a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise ValueError(f"{path} cannot be read as {format}: {cause}.") from error


def require_plausible(path: Path, shape: tuple[int, ...], size: int, stored: int) -> None:
    """Refuse, before decoding, `size` bytes of samples that `stored` bytes or memory can't hold."""
    require_stored(shape, size, stored)
    require_room(path, shape, size)


def require_room(path: Path, shape: tuple[int, ...], size: int) -> None:
    what = f"Reading {path} ({spelled(shape)})"
    require_memory(2 * size, what, "Crop it, or use a coarser level.")


def require_stored(shape: tuple[int, ...], size: int, stored: int) -> None:
    if size > max(_ALWAYS_PLAUSIBLE, _MOST_COMPRESSION * stored):
        raise ValueError(
            f"it declares {spelled(shape)} values ({size / 1e9:,.1f} GB) in only {stored:,} bytes. "
            "If it is not damaged, open it with another library and pass the array"
        )


def spelled(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def white_of(dtype: np.dtype) -> float:
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max


def with_alpha(colors: Array, alpha: Array) -> Array:
    """RGBA from gray or RGB."""
    rgba = np.empty((*alpha.shape, 4), colors.dtype)
    rgba[..., :3], rgba[..., 3] = colors, alpha
    return rgba


def unmultiplied(colors: Array, alpha: Array) -> Array:
    """Undo the darkening of colors that were stored multiplied by their alpha."""
    white = np.float32(white_of(alpha.dtype))
    return _in_dtype(colors * (white / np.where(alpha > 0, alpha, white))[..., None], colors.dtype)


def from_cmyk(inks: Array, profile: bytes | None) -> Array:
    """sRGB through the file's ICC profile, or else by taking each ink for a perfect filter."""
    white = white_of(inks.dtype)
    if not profile or profile[16:20] != b"CMYK":
        passed = white - inks.astype(np.float32)
        return _in_dtype(passed[..., :3] * passed[..., 3:] / white, inks.dtype)
    from PIL import Image, ImageCms

    levels = inks if white == 255 else _in_dtype(inks * np.float32(255 / white), np.dtype("uint8"))
    width = inks.shape[-2]
    picture = Image.frombytes("CMYK", (width, inks.size // 4 // width), levels.tobytes())
    screen = ImageCms.createProfile("sRGB")
    shown = ImageCms.profileToProfile(picture, BytesIO(profile), screen, outputMode="RGB")
    return np.array(shown).reshape(*inks.shape[:-1], 3)


def from_ycbcr(samples: Array) -> Array:
    """With the weights of ITU-R BT.601 at full range, as in JPEG."""
    middle = (white_of(samples.dtype) + 1) / 2
    mix = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
    return _in_dtype((samples - np.array([0, middle, middle], np.float32)) @ mix, samples.dtype)


def from_lab(samples: Array) -> Array:
    """TIFF's CIELAB: L* fills the unsigned range, and a* and b* are signed."""
    white = white_of(samples.dtype)
    lab = as_points(samples.reshape(-1, 3))
    lab[0] *= 100 / white
    lab[1:] = np.where(lab[1:] > white / 2, lab[1:] - white - 1, lab[1:]) * (256 / (white + 1))
    levels = spaces.lab_to_srgb(lab).T.reshape(samples.shape)
    return _in_dtype(levels * (white / 255), samples.dtype)


def _in_dtype(values: Array, dtype: np.dtype) -> Array:
    rounded = values if dtype.kind == "f" else np.rint(values).clip(0, white_of(dtype))
    return rounded.astype(dtype)
