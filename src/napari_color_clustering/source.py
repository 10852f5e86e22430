"""What a fit looks at: one image, or several, one at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from .chunked.pyramid import Pyramid
from .chunked.tiles import Tile
from .core import distinct
from .core.arrays import Array, as_points, read_only
from .core.histogram import Histogram
from .formats import ColorFormat
from .options import Options
from .pixels import Pixels
from .ranges import UnitChange, find_format, reconcile

Image = Pixels | Pyramid

# Pixels sampled per class where colors cannot all be counted. The error that sampling adds is
# about the inverse of this, times a few.
_SAMPLE_PER_CLASS = 512
_SAMPLE_LIMITS = (1 << 16, 1 << 20)


class Source:
    """`read` yields the images' pixels afresh on each call, so none needs to stay in memory.

    `names` are what errors call the images.
    """

    def __init__(
        self, read: Callable[[], Iterator[Image]], options: Options, names: Sequence[str] = ()
    ) -> None:
        self._read = read
        self._names = names
        self.options = options
        self._format: ColorFormat | None = None
        self._histograms: dict[int | None, Histogram] = {}
        images = read()
        first = next(images)
        self.layout = first.layout
        """That of the first image, or of one tile if it is chunked."""
        if isinstance(first, Pyramid):
            self.layout = replace(first.layout, shape=first.levels[0].sides())
        self._dtype = first.dtype if isinstance(first, Pyramid) else first.rows.dtype
        self._begun: tuple[Image, Iterator[Image]] | None = first, images

    def parts(self) -> Iterator[Pixels]:
        """Each image, or if it is chunked, a stack of windows from all over it."""
        for image in self._images():
            yield image.survey.pixels if isinstance(image, Pyramid) else image
            del image

    def add_up(self, work: Callable[[Tile], Array], margin: int) -> Array:
        """The sum of `work` over the images, or over their tiles, which then have this margin."""

        def of(image: Image) -> Array:
            if isinstance(image, Pyramid):
                return image.add_up(work, margin)
            whole = tuple(slice(0, side) for side in image.layout.shape)
            return work(Tile(image, whole, whole))

        return reduce(np.add, map(of, self._images()))

    def _images(self) -> Iterator[Image]:
        """Each image, in the dtype and units of the first."""
        if self._begun:
            (first, images), self._begun = self._begun, None
        else:
            images = self._read()
            first = next(images)
        yield first
        lead = None
        for position, pixels in enumerate(images, start=1):
            if lead is None:
                lead = first.own_format(self.options)
                del first
            name = self._names[position] if self._names else f"Image {position + 1}"
            with naming(f"{name} does not go with the first image"):
                alike = self._like(pixels, lead)
            yield alike

    def histogram(self, classes: int = 1, *, exact: bool = False) -> Histogram:
        """The colors of all images, in enough detail to fit this many classes.

        It is exact for pixels of up to three bytes, for images of few colors, and when asked.
        """
        low, high = _SAMPLE_LIMITS
        size = None if exact else min(max(classes * _SAMPLE_PER_CLASS, low), high)
        if size not in self._histograms:
            merged = None
            for image in self._images():
                part = image.histogram(size)
                merged = (
                    part if merged is None else distinct.merge([merged, part], size and 4 * size)
                )
            if not merged:
                raise ValueError(
                    "Every pixel is left out: outside the mask, transparent or not finite. "
                    "Check the mask and the alpha channel."
                )
            self._histograms[size] = merged
        return self._histograms[size]

    @property
    def format(self) -> ColorFormat:
        """Ask for the histogram first, and this reuses it."""

        def colors() -> tuple[Array, Array]:
            histogram = next(iter(self._histograms.values()), None) or self.histogram()
            return histogram.colors, histogram.counts

        if self._format is None:
            self._format = find_format(self.layout, self._dtype, self.options, colors)
        return self._format

    def _like(self, pixels: Image, lead: ColorFormat) -> Image:
        found = pixels.own_format(replace(self.options, standardize=False))
        if str(found) != str(lead):
            raise ValueError(f"it is {found}, and the first is {lead}. Fit them separately.")
        change = reconcile(found, lead, self.options.value_range is not None)
        if found.dtype == lead.dtype:
            return pixels
        if not lead.has_color:
            raise ValueError(
                f"The images are {lead.dtype} and {found.dtype}, and only RGB is converted between "
                "dtypes. Bring them to one dtype and scale first."
            )
        if isinstance(pixels, Pyramid):
            return pixels.converted(partial(_convert, change), np.dtype(lead.dtype))
        return _convert(change, pixels)


def _convert(change: UnitChange, pixels: Pixels) -> Pixels:
    colors = np.nan_to_num(as_points(pixels.colors))
    rows = read_only(change.model.to_palette(change.to_model(colors)))
    return Pixels(rows, pixels.valid, replace(pixels.layout, alpha=False))


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Say which of several images an error is about."""
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        kind = next(
            kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind)
        )
        raise kind(f"{subject}: {error}") from error
