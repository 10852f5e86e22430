"""PNG, JPEG, BMP and WebP."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..image_data import ImageData
from .samples import from_cmyk, require_plausible, with_alpha

_PNG_DEPTH_OFFSET = 24

# libpng remarks on valid files, such as all interlaced ones. Keep that off the terminal.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


class Picture:
    """An open file, of which only the header has been read."""

    def __init__(self, path: Path, format: str) -> None:
        from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

        # `Image.open` would also refuse a large PNG or BMP that fits in memory.
        readers: dict[str, Any] = {
            "PNG": PngImagePlugin.PngImageFile,
            "JPEG": JpegImagePlugin.JpegImageFile,
            "BMP": BmpImagePlugin.BmpImageFile,
            "WebP": WebPImagePlugin.WebPImageFile,
        }
        self._path, self._is_png = path, format == "PNG"
        with path.open("rb") as file:
            self._deep = self._is_png and file.read(32)[_PNG_DEPTH_OFFSET] == 16
        self._file = file = readers[format](path)
        self._frames = file.n_frames if file.custom_mimetype == "image/apng" else None
        self._mode = "RGBA" if file.has_transparency_data else "RGB"
        if self._mode == "RGB" and file.mode in ("1", "L", "I;16"):
            self._mode = "L"
        stack = (self._frames,) if self._frames else ()
        channels = () if self._mode == "L" else (len(self._mode),)
        self.shape = (*stack, file.height, file.width, *channels)
        self.options: dict[str, Any] = (
            {"rgb": True, "channel_axis": -1} if channels else {"rgb": False}
        )

    def close(self) -> None:
        self._file.close()

    @property
    def is_plain(self) -> bool:
        """Whether imageio, which napari reads with, gives the same array."""
        if self._deep:
            return self._mode == "L"
        return {"P": "RGB"}.get(self._file.mode, self._file.mode) == self._mode

    def read(self) -> ImageData:
        file = self._file
        samples = (self._frames or 1) * file.width * file.height * len(file.getbands())
        require_plausible(self._path, self.shape, samples << self._deep, self._path.stat().st_size)
        return ImageData(self._decode(), self.options)

    def _decode(self) -> Array:
        from PIL import ImageSequence

        file = self._file
        if self._frames:
            return np.stack([self._frame(frame) for frame in ImageSequence.Iterator(file)])
        if not self._is_png:
            return self._frame(file)
        # Pillow cuts 16-bit color to 8 bits.
        from imagecodecs import png_decode

        data: Array = png_decode(self._path.read_bytes())
        return with_alpha(data[..., :1], data[..., 1]) if data.shape[2:] == (2,) else data

    def _frame(self, frame: Any) -> Array:
        if frame.mode == "CMYK":
            return from_cmyk(np.asarray(frame), frame.info.get("icc_profile"))
        return np.array(frame if frame.mode in (self._mode, "I;16") else frame.convert(self._mode))
