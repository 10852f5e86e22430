import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from chunk_sizes import Watched, small_tiles
from skimage import data

import napari_color_clustering as ncc

COFFEE = data.coffee()
LEVELS = [COFFEE, COFFEE[::3, ::3], COFFEE[::7, ::7]]


@pytest.fixture(autouse=True)
def seams():
    with small_tiles(8192, 32768, quick_fit=30_000):
        yield


def pyramid(full=COFFEE):
    return ncc.ImageData(full, {"spacing": 0.5}, levels=LEVELS[1:])


def test_the_fit_uses_a_quick_level_and_each_level_is_labeled_from_itself():
    full = Watched(COFFEE, (100, 100, 3))
    result = ncc.kmeans(pyramid(full.lazy), 5)
    assert (result.fit_level, result.estimated, result.table.estimated.all()) == (1, True, True)
    np.testing.assert_array_equal(result.palette, ncc.kmeans(LEVELS[1], 5).palette)
    exact = result.model.apply(COFFEE)
    np.testing.assert_allclose(result.counts, exact.counts, rtol=0.03)
    assert (result.left_out, result.table.area.sum()) == (0, 60_000)
    assert result.mse == pytest.approx(exact.mse, rel=0.03)
    edited = result.merge([1, 2])
    assert full.passes() == 0
    for labels, level in zip(edited.levels, LEVELS, strict=True):
        np.testing.assert_array_equal(labels.compute(), edited.model.apply(level).labels)


def test_measuring_goes_on_beside_edits():
    full = Watched(COFFEE, (100, 100, 3))
    result = ncc.kmeans(pyramid(full.lazy), 5).discard(5)
    later = result.merge([1, 2]).rename(1, "dark")
    measured = result.measured()
    assert (full.passes(), measured.estimated, result.estimated) == (1, False, True)
    exact = later.with_measurements(measured)
    pd.testing.assert_frame_equal(exact.table, later.model.apply(COFFEE, spacing=0.5).table)
    assert full.passes() == 0
    with pytest.raises(ValueError, match="another run"):
        later.with_measurements(ncc.kmeans(pyramid(), 5))


def test_a_chosen_level():
    assert not ncc.kmeans(pyramid(), 4, level=0).estimated
    coarsest = ncc.density_peaks(pyramid(), level=2)
    assert coarsest.fit_level == 2
    np.testing.assert_array_equal(coarsest.palette, ncc.density_peaks(LEVELS[2]).palette)
    with pytest.raises(ValueError, match="levels 0 to 2"):
        ncc.kmeans(pyramid(), level=3)
    with pytest.raises(TypeError, match="belongs to the fit"):
        coarsest.model.apply(pyramid(), level=1)


def test_the_mrf_learns_texture_at_full_resolution():
    result = ncc.gmm_mrf(pyramid(), 3)
    assert (result.fit_level, result.estimated) == (0, True)
    np.testing.assert_allclose(result.counts, result.measured().counts, rtol=0.1)
    assert (result.levels[1].compute() == result.labels.compute()[::3, ::3]).mean() > 0.8
    assert ncc.gmm_mrf(pyramid(), 3, level=2).fit_level == 2


def test_apply_estimates_from_a_small_level():
    full = Watched(COFFEE, (100, 100, 3))
    model = ncc.kmeans(COFFEE, 4).model
    with small_tiles(8192, 32768), pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari_color_clustering.chunked.pyramid._QUICK_GLANCE", 5000)
        result = model.apply(pyramid(full.lazy))
    assert (result.fit_level, result.estimated, full.passes()) == (None, True, 0)
    np.testing.assert_allclose(result.counts, model.apply(COFFEE).counts, rtol=0.1)


@pytest.mark.parametrize("wrap", [np.asarray, lambda mask: da.from_array(mask, 37)])
@pytest.mark.parametrize("factor", [1, 4, 20])
def test_a_mask_of_any_resolution(wrap, factor):
    blocks = np.random.default_rng(0).random((20, 30)) < 0.5
    full, given = (blocks.repeat(side, 0).repeat(side, 1) for side in (20, 20 // factor))
    result = ncc.kmeans(pyramid(), 3, mask=wrap(given))
    np.testing.assert_array_equal(result.labels.compute() > 0, full)
    assert ((result.levels[1].compute() > 0) == full[1::3, 1::3][np.r_[:133, 132]]).mean() > 0.95
    assert result.left_out == pytest.approx((~full).sum(), rel=0.03)


def test_a_mask_of_other_proportions_is_refused():
    with pytest.raises(ValueError, match="same proportions"):
        ncc.kmeans(pyramid(), mask=np.ones((150, 100)))


def test_a_crop_keeps_its_levels_and_reads_nothing():
    stack = np.stack([COFFEE, COFFEE[::-1]])
    image = ncc.ImageData(zarr.array(stack), levels=[zarr.array(stack[:, ::4, ::4])])
    crop = image[1:2, 100:300, 40:][:, :100]
    assert isinstance(crop.data, da.Array)
    np.testing.assert_array_equal(crop.levels[0], stack[1:, 100:200:4, 40::4])
    result = ncc.kmeans(crop, 3)
    assert result.corner == (1, 100, 40)
    assert [level.shape for level in result.levels] == [(1, 100, 560), (1, 25, 140)]
    assert image[:, 399:].levels[0].shape == (2, 1, 150, 3)
