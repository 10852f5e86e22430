"""The result for a chunked image: lazy labels, and counts that are measured when asked for."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from .. import maps, tables
from ..classifiers import ColorClassifier
from ..core.arrays import Array, read_only
from ..core.distinct import weighted_positions
from ..core.histogram import Histogram
from ..core.tally import Tally
from ..labeling import label_colors, label_dtype
from ..limits import require_memory
from ..model import Model, unedited
from ..pixels import Pixels
from ..ranges import UnitChange
from ..result import Result, palette_for, sample_labeled
from .arrays import Dask
from .labeler import Labeler, Order, joined
from .pyramid import Pyramid
from .running import assembled, chained, inside_task
from .tiles import Level, Tile, Tiles

if TYPE_CHECKING:
    import pandas as pd

_KEPT_SAMPLE = 1 << 14
# Besides the image: the labels, their pieces, and the forest that finds specks.
_LOADED_BYTES = 16


@dataclass(eq=False)
class _Fitted:
    """What all states of one result share. It is about the classes as fitted, before any edit."""

    levels: tuple[Level, ...]
    labeler: Labeler
    sample: tuple[Array, Array]
    """Rows and their labels."""
    exact: Tally | None

    @cached_property
    def tiles(self) -> Tiles:
        return self.labeler.tiles(self.levels[0])

    @cached_property
    def labels(self) -> list[Dask]:
        tiles = [self.tiles, *map(self.labeler.tiles, self.levels[1:])]
        return [each.map(self.labeler.labels, self.labeler.dtype) for each in tiles]


@dataclass(frozen=True, eq=False, repr=False)
class LazyResult(Result):
    """See `Result`. Here, `tallied` is the estimate, for the classes as fitted."""

    fitted: _Fitted = field(kw_only=True)

    @property
    def is_lazy(self) -> bool:
        return True

    @cached_property
    def levels(self) -> list[Any]:
        return [self.labels, *(_edited(labels, self.model) for labels in self.fitted.labels[1:])]

    # These may read the image. A cached_property would make all other results wait meanwhile.
    @property
    def table(self) -> "pd.DataFrame":
        return tables.class_table(self)

    @property
    def sums(self) -> Tally:
        sums = self.tallied if self.estimated else cast("Tally", self.measured().fitted.exact)
        return sums.regrouped(np.array(self.model.classes.targets) - 1, self.fitted_palette)

    @property
    def mae(self) -> float:
        sums = self.sums
        # Unlike the other sums, this one cannot be carried over to a merged class's color.
        if np.isnan(sums.absolute).any() and not self.estimated:
            work = partial(self._labeler.deliver, Order(measure=True))
            sums = cast("Tally", self.fitted.tiles.fold(work, joined, "Measuring").sums)
        return float(sums.absolute.sum() / max(sums.counts.sum(), 1))

    def quick(self) -> Self:
        return replace(self, estimated=self.fitted.exact is None)

    def measured(self) -> Self:
        if self.fitted.exact is None:
            self._pass()
        return replace(self, estimated=False)

    def with_measurements(self, other: Result) -> Self:
        if getattr(other, "fitted", None) is not self.fitted:
            raise ValueError("Those measurements are of another run. Use measured() on this one.")
        return self if self.fitted.exact is None else self.quick()

    def write_labels(self, target: Any) -> None:
        """Write the labels to a zarr array with chunks of `tile_sides`, measuring on the way."""
        self._pass(target)

    @property
    def tile_sides(self) -> tuple[int, ...]:
        return tuple(map(min, self.fitted.tiles.sides, self.layout.shape))

    def computed(self, purpose: str = "Holding the labels") -> Result:
        require_memory(
            2 * self.labels.nbytes,
            f"{purpose}, for {self.labels.size:,} pixels,",
            "Crop the image, or write its labels with export_labels to an .ome.zarr folder.",
        )
        labels = assembled(self._pass(keep=True), self.labels.shape)
        state = {each.name: getattr(self, each.name) for each in fields(Result)}
        sums = self.measured().sums
        return replace(Result(**state), labels=labels, tallied=sums, estimated=False)

    def sample_colors(self, n: int) -> tuple[Array, Array]:
        rows, labels = self.fitted.sample
        return sample_labeled(rows, _table(self.model)[labels], n)

    def plane_counts(self) -> Array:
        counts = np.zeros((*self.layout.shape[:-2], self.n_clusters), np.int64)
        for region, part in self.fitted.tiles.fold(
            self._labeler.plane_counts, chained, "Measuring"
        ):
            counts[region] += part
        return counts

    def quantized(self) -> Dask:
        layout = self.layout
        depth = layout.channels + layout.alpha
        painted = self.fitted.tiles.map(self._labeler.quantized, self.palette.dtype, depth)
        axis = layout.channel_axis
        return painted[..., 0] if axis is None else np.moveaxis(painted, -1, axis)

    def memberships(self) -> Dask:
        tiles = self._labeler.tiles(self.fitted.levels[0], 4 * self.n_clusters)
        return np.moveaxis(tiles.map(self._labeler.memberships, np.float32, self.n_clusters), -1, 0)

    def uncertainty(self) -> Dask:
        return self.fitted.tiles.map(self._labeler.uncertainty, np.float32)

    def with_labels(self, labels: Array) -> Any:
        pixels = load(self.fitted.levels[0], "Measuring labels that were corrected by hand")
        in_memory = replace(self.computed(), pixels=pixels, fingerprint=pixels.fingerprint())
        return in_memory.with_labels(labels)

    @property
    def _labeler(self) -> Labeler:
        return Labeler(self.model, self.units)

    def _pass(self, target: Any = None, keep: bool = False) -> list[Any]:
        """Label every tile, and measure it unless the sums are known."""
        fitted, wanted = self.fitted, keep or target is not None
        order = Order(fitted.exact is None, _edits(self.model) if wanted else None, target, keep)
        work = partial(fitted.labeler.deliver, order)
        sums, pieces = fitted.tiles.fold(work, joined, "Labeling" if wanted else "Measuring")
        fitted.exact = fitted.exact or sums
        return list(pieces)

    def _regrouped(self, model: Model) -> Self:
        return replace(self, model=model, labels=_edited(self.fitted.labels[0], model))


def lazy_result(pyramid: Pyramid, model: Model, units: UnitChange, was_fitted: bool) -> LazyResult:
    """Label nothing yet, and estimate the counts from what has been read so far."""
    labeler = Labeler(unedited(model), units)
    by_color = isinstance(model.classifier, ColorClassifier)
    size, exact = pyramid.levels[0].size, None
    if was_fitted and by_color:
        histogram, is_complete = next(iter(pyramid.counted.values()))
        sums, sample = _from_histogram(histogram, labeler)
        scale = size / pyramid.levels[pyramid.color_level].size
        exact = sums if is_complete and pyramid.color_level == 0 else None
    else:
        pixels, valid_share = pyramid.survey if was_fitted else pyramid.glance
        labels, sums = labeler.label_and_measure(pixels)
        sample = sample_labeled(pixels.colors, labels, _KEPT_SAMPLE)
        scale = size * valid_share / max(sums.counts.sum(), 1)
    # Whole counts that add up to the estimated total.
    counts = np.diff(np.rint(sums.counts.cumsum() * scale), prepend=0)
    fitted = _Fitted(pyramid.levels, labeler, sample, exact)
    return LazyResult(
        _edited(fitted.labels[0], model),
        model,
        pyramid.layout,
        units.image,
        _scaled(sums, counts),
        estimated=len(pyramid.levels) > 1 and exact is None,
        fitted=fitted,
    )


def require_loadable(level: Level, purpose: str) -> None:
    each = 2 * level.dtype.itemsize * (level.layout.channels + level.layout.alpha) + _LOADED_BYTES
    require_memory(
        level.size * each,
        f"{purpose} needs all {level.size:,} pixels in memory, which",
        "Do without it, or crop the image.",
    )


def load(level: Level, purpose: str) -> Pixels:
    """The whole image, if it fits in memory."""
    require_loadable(level, purpose)
    rows, valid = zip(*level.tiles().fold(_contents, chained, "Reading pixels"), strict=True)
    shape = level.layout.shape
    inside = assembled(valid, shape).reshape(-1)
    whole = read_only(assembled(rows, shape).reshape(math.prod(shape), -1))
    return Pixels(whole, None if inside.all() else inside, level.layout)


def _contents(tile: Tile) -> list[Any]:
    pixels, shape = tile.pixels, tile.pixels.layout.shape
    valid = np.ones(shape, bool) if pixels.valid is None else pixels.valid.reshape(shape)
    return [((tile.region, pixels.rows.reshape(*shape, -1)), (tile.region, valid))]


def _from_histogram(histogram: Histogram, labeler: Labeler) -> tuple[Tally, tuple[Array, Array]]:
    model, units = labeler.model, labeler.units
    classifier: Any = model.classifier
    rows, counts = histogram.colors, histogram.counts
    labels, sums = label_colors(
        rows, counts, None, classifier, units, _table(model)[1:], palette_for(model, units)
    )
    picks = weighted_positions(counts, _KEPT_SAMPLE)
    return sums, (rows[picks], labels[picks])


def _scaled(sums: Tally, counts: Array) -> Tally:
    factors = counts / np.where(sums.counts > 0, sums.counts, 1.0)
    return Tally(counts, *((column.T * factors).T for column in sums[1:]))


def _table(model: Model) -> Array:
    """From the labels as fitted to those after the model's merges and discards."""
    return np.array([0, *model.classes.targets], label_dtype(model.n_clusters))


def _edits(model: Model) -> Array | None:
    table = _table(model)
    return None if (table == np.arange(len(table))).all() else table


def _edited(labels: Dask, model: Model) -> Dask:
    if (table := _edits(model)) is None:
        return labels
    return labels.map_blocks(
        partial(_look_up, table), meta=np.empty((0,) * labels.ndim, table.dtype)
    )


def _look_up(table: Array, labels: Array) -> Array:
    with inside_task():
        return maps.look_up(table, labels)
