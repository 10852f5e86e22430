import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab

import napari_color_clustering as ncc
from napari_color_clustering.core import color_index, distinct, spaces
from napari_color_clustering.core.arrays import as_points
from napari_color_clustering.core.blocks import map_blocks
from napari_color_clustering.core.nearest import nearest
from napari_color_clustering.core.sort_means import neighbor_lists, search_from
from napari_color_clustering.core.thinning import thin

seeds = st.integers(0, 1000)


def counted(histogram):
    return dict(zip(map(tuple, histogram.colors.tolist()), histogram.counts.tolist(), strict=True))


def counted_by_numpy(rows):
    colors, counts = np.unique(rows, axis=0, return_counts=True)
    return dict(zip(map(tuple, colors.tolist()), counts.tolist(), strict=True))


@pytest.mark.parametrize("kept", [0, 1 << 24])
@pytest.mark.parametrize(
    ("dtype", "channels", "columns"),
    [
        ("u1", 3, 3),
        ("u1", 3, 4),
        ("u1", 2, 2),
        ("u1", 1, 1),
        ("i1", 3, 3),
        ("u2", 1, 1),
        ("i2", 1, 1),
    ],
)
def test_index_counts_and_paints_as_numpy_does(dtype, channels, columns, kept, monkeypatch):
    monkeypatch.setattr(color_index, "_KEEP_UP_TO", kept)
    monkeypatch.setattr(color_index, "_BLOCK", 1000)
    generator, limits = np.random.default_rng(0), np.iinfo(dtype)
    pool = generator.integers(limits.min, limits.max, (700, columns), dtype, endpoint=True)
    pool[:2] = [[limits.min], [limits.max]]
    rows, valid = pool[generator.integers(700, size=9000)], generator.random(9000) < 0.8
    index = color_index.ColorIndex(rows, channels, valid)
    assert counted(index.histogram) == counted_by_numpy(rows[valid, :channels])
    painted = index.paint(index.histogram.colors[:, 0].copy())
    np.testing.assert_array_equal(painted, np.where(valid, rows[:, 0], 0))


def test_bins_are_the_cells_of_a_coarser_grid(photo):
    rows = photo.reshape(-1, 3)
    bins = color_index.ColorIndex(rows, 3).histogram.bins_at(9)
    cells = (bins.colors.T // 8).astype(int)
    assert dict(zip(map(tuple, cells.tolist()), bins.weights, strict=True)) == counted_by_numpy(
        rows // 8
    )
    np.testing.assert_allclose(bins.colors @ bins.weights, rows.sum(axis=0))


@given(seeds, st.integers(1, 9), st.sampled_from(["f2", "f4", "f8", "i4"]))
def test_any_dtype_is_counted_and_merged_exactly(seed, channels, dtype):
    rows = np.random.default_rng(seed).integers(-3, 4, (400, channels)).astype(dtype)
    halves = [distinct.count_all(half, None) for half in (rows[:150], rows[150:])]
    assert counted(distinct.merge(halves)) == counted_by_numpy(rows)


def test_thinning_keeps_the_weight_and_the_mean(photo):
    histogram = color_index.ColorIndex(photo.reshape(-1, 3), 3).histogram
    points, weights = thin(as_points(histogram.colors), histogram.counts.astype(float), 1000)
    assert 700 < len(weights) < 1400
    np.testing.assert_allclose(points @ weights, photo.sum(axis=(0, 1)))


@given(seeds, st.sampled_from([1, 2, 3, 3, 8]), st.sampled_from([2, 7, 9, 33, 300]), st.booleans())
def test_searches_find_the_first_nearest_center(seed, axes, count, whole):
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(2500, axes)).cumsum(axis=0)
    centers = rows[generator.integers(2500, size=count)] + generator.normal(size=(count, axes))
    if whole:  # Many exact ties.
        rows, centers = rows.round(), centers.round()
    squared = ((rows[:, None] - centers) ** 2).sum(axis=2)
    previous = generator.integers(count, size=2500)
    for index, distance in (
        nearest(as_points(rows), centers),
        search_from(previous, as_points(rows), centers, neighbor_lists(centers)),
    ):
        np.testing.assert_array_equal(index, squared.argmin(axis=1))
        np.testing.assert_allclose(distance, squared.min(axis=1))


def test_color_spaces_match_published_values_and_invert():
    levels = np.random.default_rng(0).uniform(0, 255, (3, 3000))
    levels[:, :300] /= 30
    np.testing.assert_allclose(spaces.srgb_to_lab(levels), rgb2lab(levels.T / 255).T, atol=0.01)
    red = spaces.srgb_to_oklab(np.array([[255.0], [0], [0]]))
    np.testing.assert_allclose(red[:, 0], [0.62796, 0.22486, 0.12585], atol=1e-5)
    np.testing.assert_allclose(spaces.lab_to_srgb(spaces.srgb_to_lab(levels)), levels, atol=2e-3)
    np.testing.assert_allclose(
        spaces.oklab_to_srgb(spaces.srgb_to_oklab(levels)), levels, atol=2e-3
    )


def test_blocks_run_side_by_side_and_come_back_in_order():
    both = threading.Barrier(2, timeout=30)

    def work(block):
        both.wait()
        return block

    with ncc.threads(2):
        assert map_blocks(work, range(10)) == list(range(10))


def test_a_failing_block_reaches_the_caller():
    with ncc.threads(3), pytest.raises(ZeroDivisionError):
        map_blocks(lambda block: 1 / (block - 50), range(100))
