import threading
import time
import tracemalloc
import weakref
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
import zarr
from chunk_sizes import Watched, small_tiles
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering import source
from napari_color_clustering.chunked import colors, tiles, windows
from napari_color_clustering.classifiers import NearestCenter
from napari_color_clustering.core.blocks import thread_count
from napari_color_clustering.core.progress import report
from napari_color_clustering.methods import METHODS

BY_COLOR = [name for name in METHODS if name != "gmm_mrf"]
COFFEE = data.coffee()


@pytest.fixture(autouse=True)
def seams():
    with small_tiles(1024, 4096):
        yield


def assert_same(lazy, whole):
    assert lazy.is_lazy
    assert lazy.model.to_dict() == whole.model.to_dict()
    np.testing.assert_array_equal(lazy.labels.compute(), whole.labels, strict=True)
    np.testing.assert_array_equal(lazy.counts, whole.counts)
    assert not lazy.estimated
    assert (lazy.mse, lazy.mae) == pytest.approx((whole.mse, whole.mae))


def draw_chunks(draw, shape):
    cuts = (draw(st.sets(st.integers(0, length), max_size=4)) | {0, length} for length in shape)
    return tuple(tuple(np.diff(sorted(edges)).tolist()) for edges in cuts)


@st.composite
def scenes(draw, kinds, dtypes):
    """An image, the same in any chunks, and options that may leave pixels out."""
    shape = (
        *draw(st.lists(st.integers(1, 4), max_size=2)),
        *draw(st.tuples(*[st.integers(5, 40)] * 2)),
    )
    kind, dtype = draw(st.sampled_from(kinds)), np.dtype(draw(st.sampled_from(dtypes)))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    pixels = np.resize(COFFEE[random.integers(300) :, 200 : 200 + shape[-1]], (*shape, 3))
    options = {"volume": len(shape) > 2 and draw(st.booleans()), "rgb": kind.startswith("rgb")}
    if kind == "gray":
        pixels = pixels[..., 0]
    else:
        extra = random.integers(0, 8, (*shape, {"rgb": 0, "rgba": 1, "channels": 2}[kind]))
        options["channel_axis"] = draw(st.integers(0, len(shape)))
        pixels = np.moveaxis(np.concatenate([pixels, extra], -1), -1, options["channel_axis"])
    image = pixels.astype(dtype)
    if dtype.kind == "f":
        image[random.random(image.shape) < 0.01] = np.nan
    chunked = {}
    if draw(st.booleans()):
        mask = options["mask"] = random.random(shape[-draw(st.integers(2, len(shape))) :]) < 0.7
        mask[..., : shape[-1] // 2] &= draw(st.booleans())
        if draw(st.booleans()):
            chunked["mask"] = da.from_array(mask, draw_chunks(draw, mask.shape))
    return image, options, da.from_array(image, draw_chunks(draw, image.shape)), options | chunked


@pytest.mark.filterwarnings("ignore::napari_color_clustering.ClusteringWarning")
@pytest.mark.parametrize("name", BY_COLOR)
@settings(max_examples=8)
@given(scene=scenes(["rgb", "rgba"], ["u1"]))
def test_8_bit_color_gives_the_answer_of_memory_whatever_the_chunks(name, scene):
    image, options, lazy, lazy_options = scene
    method = getattr(ncc, name)
    with small_tiles(100, 600):
        assert_same(method(lazy, 4, **lazy_options), method(image, 4, **options))


@pytest.mark.filterwarnings("ignore::napari_color_clustering.ClusteringWarning")
@settings(max_examples=40)
@given(scene=scenes(["gray", "rgb", "rgba", "channels"], ["u1", "i1", ">u2", "i4", "f4"]))
def test_sampled_data_gives_the_answer_of_memory_whatever_the_chunks(scene):
    image, options, lazy, lazy_options = scene
    with small_tiles(100, 600), pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_SAMPLE_LIMITS", (128, 128))
        assert_same(ncc.kmeans(lazy, 3, **lazy_options), ncc.kmeans(image, 3, **options))


def test_a_rare_color_among_few_is_counted():
    image = np.zeros((300, 300), np.float32)
    image[100:], image[7, 9] = 5, 90
    with small_tiles(10_000, 40_000):
        assert ncc.kmeans(da.from_array(image, 100), 3).counts.tolist() == [29_999, 60_000, 1]


def test_too_many_runs_still_give_a_fair_sample(monkeypatch):
    monkeypatch.setattr(colors, "_MOST_RUNS", 10)
    image, mask = COFFEE / 255, COFFEE[..., 0] > 60
    with small_tiles(10_000, 40_000):
        result = ncc.kmeans(da.from_array(image, 150), 5, mask=mask)
    assert result.mse == pytest.approx(ncc.kmeans(image, 5, mask=mask).mse, rel=0.02)


def test_density_peaks_samples_the_same_pixels_of_a_large_image():
    image = np.tile(COFFEE, (2, 2, 1))
    with small_tiles(100_000, 400_000):
        lazy = ncc.density_peaks(da.from_array(image, (399, 333, 3)))
    assert_same(lazy, ncc.density_peaks(image))


@pytest.mark.parametrize(
    ("shape", "options"), [((403, 590), {}), ((170, 20, 165), {"volume": True})], ids=str
)
def test_the_mrf_shows_no_seams(shape, options):
    random = np.random.default_rng(0)
    truth = sum(np.sin(axis / 17) for axis in np.ogrid[tuple(map(slice, shape))]) > 0
    image = (truth * 40 + random.normal(100, 25, shape)).astype(np.float32)
    lazy = ncc.gmm_mrf(da.from_array(image, 80), 2, **options)
    whole = lazy.model.apply(image)
    assert lazy.labels.npartitions >= 4
    assert (lazy.labels.compute() == whole.labels).mean() > 0.9999
    assert (whole.labels == truth + 1).mean() > 0.95
    np.testing.assert_allclose(lazy.counts, whole.counts, rtol=1e-4)
    np.testing.assert_allclose(
        lazy.uncertainty()[:200, :250], whole.uncertainty()[:200, :250], atol=1e-3
    )


@pytest.mark.parametrize("by", ["mask", "alpha"])
def test_the_mrf_finds_a_small_region(by, monkeypatch):
    monkeypatch.setattr(windows, "_SURVEY_READS", 1)
    image = np.zeros((800, 800, 4), np.uint8)
    image[700:760, 100:160, :3], image[700:760, 100:160, 3] = COFFEE[200:260, 200:260], 255
    options = {"mask": image[..., 3]} if by == "mask" else {}
    result = ncc.gmm_mrf(da.from_array(image[..., : 4 - len(options)], 100), 2, **options)
    assert result.quick().counts.sum() == pytest.approx(3600, abs=2)


def through_xarray(image):
    store = zarr.storage.MemoryStore()
    xr.DataArray(image, name="image").to_zarr(store, consolidated=False)
    return xr.open_zarr(store, chunks=None, consolidated=False).image


@pytest.mark.parametrize(
    "wrap",
    [
        lambda image: zarr.array(image, chunks=(1, 7, 9)),
        lambda image: zarr.create_array({}, data=image, chunks=(3, 16, 16), shards=(3, 64, 64)),
        lambda image: da.from_array(image, -1),
        lambda image: xr.DataArray(image).chunk(50),
        through_xarray,
        lambda image: ncc.ImageData(zarr.array(image)),
        lambda image: [da.from_array(image[0], 30), zarr.array(image[1]), image[2]],
    ],
    ids=["tiny", "sharded", "one chunk", "xarray", "xarray of zarr", "ImageData", "list"],
)
def test_every_container(wrap, photo):
    image = np.moveaxis(photo, -1, 0)
    whole = ncc.kmeans(image, 4, channel_axis=0)
    assert_same(ncc.kmeans(wrap(image), 4, channel_axis=0), whole)
    assert_same(whole.model.apply(wrap(image)), whole)


def test_masked_arrays_and_the_rule_for_a_fourth_channel(photo):
    masked = np.ma.masked_greater(photo, 240)
    assert_same(ncc.kmeans(da.from_array(masked, 40, asarray=False), 3), ncc.kmeans(masked, 3))
    opaque = np.dstack([photo, np.full(photo.shape[:2], 255)]).astype(np.uint16)
    assert_same(ncc.kmeans(da.from_array(opaque, 40), 3), ncc.kmeans(opaque, 3))
    with pytest.raises(ValueError, match="RGBA or four"):
        ncc.kmeans(da.from_array(opaque[..., ::-1], 40))


@pytest.mark.parametrize("name", ["kmeans", "density_peaks"])
def test_one_model_from_chunked_and_whole_images(name, photo):
    images = [photo, COFFEE[::5, ::5].astype(np.uint16) * 257, photo[::2]]
    mixed = (da.from_array(image, 50) if at < 2 else image for at, image in enumerate(images))
    assert ncc.fit(mixed, name).to_dict() == ncc.fit(images, name).to_dict()


def test_what_reads_the_image_and_what_does_not():
    image = Watched(COFFEE, (20, 30, 3))
    result = ncc.kmeans(image.lazy, 5)
    assert image.passes() == 1
    edited = result.merge([1, 2]).discard(5).rename(1, "dark").recolor(3, "#00ff00")
    expected = (
        ncc.kmeans(COFFEE, 5).merge([1, 2]).discard(5).rename(1, "dark").recolor(3, "#00ff00")
    )
    pd.testing.assert_frame_equal(edited.quick().table, expected.table)
    edited.quantized(), edited.memberships(), edited.uncertainty(), edited.sample_colors(9)
    assert image.passes() == 0
    edited.labels[:10, :10].compute()
    assert image.passes() < 0.02

    applied = edited.model.apply(image.lazy)
    assert 0 < image.passes() < 0.15
    quick = applied.quick()
    assert (quick.estimated, applied.estimated, image.passes()) == (True, False, 0)
    assert quick.table.estimated.all()
    np.testing.assert_allclose(quick.counts, expected.counts, atol=0.15 * COFFEE[..., 0].size)
    pd.testing.assert_frame_equal(applied.table, expected.table)
    assert applied.merge([3, 4]).mse == pytest.approx(expected.merge([3, 4]).mse)
    assert (applied.quick().estimated, image.passes()) == (False, 1)
    assert applied.mae == pytest.approx(expected.mae)


def test_maps_and_tables_equal_those_in_memory(photo):
    alpha = np.where(photo[..., :1] > 30, photo[..., 1:2], 0)
    stack = np.moveaxis(np.dstack([photo, alpha]).reshape(2, 64, 100, 4), -1, 1)
    lazy, whole = (
        ncc.fuzzy_cmeans(image, 4, channel_axis=1, rgb=True, spacing=2)
        .merge([1, 3])
        .recolor(2, "#f00")
        for image in (da.from_array(stack, 30), stack)
    )
    for name in ("quantized", "memberships", "uncertainty"):
        np.testing.assert_allclose(
            getattr(lazy, name)().compute(), getattr(whole, name)(), atol=1e-6, strict=True
        )
    pd.testing.assert_frame_equal(lazy.slice_table(), whole.slice_table())
    pd.testing.assert_frame_equal(lazy.objects().table, whole.objects().table)
    painted = np.where(whole.labels == 2, 4, whole.labels)
    pd.testing.assert_frame_equal(lazy.with_labels(painted).table, whole.with_labels(painted).table)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_sampled_colors_have_their_own_labels(wrap, photo):
    result = ncc.kmeans(wrap(photo), 5).discard(1).merge([2, 3])
    rows, labels = result.sample_colors(500)
    assert len(rows) == 500
    np.testing.assert_array_equal(result.model.apply(rows[None]).labels[0], labels)
    np.testing.assert_allclose(np.bincount(labels)[1:] / 500, result.table.fraction, atol=0.05)


def test_min_size_works_in_memory(photo):
    cleaned = ncc.kmeans(da.from_array(photo, 40), 4, min_size=9)
    np.testing.assert_array_equal(cleaned.labels, ncc.kmeans(photo, 4, min_size=9).labels)


def test_what_cannot_fit_is_refused_unread(photo, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    image = Watched(np.broadcast_to(photo[0, 0], (20_000, 20_000, 3)), (2000, 2000, 3))
    with small_tiles(1 << 20, 1 << 22):
        result = ncc.kmeans(photo, 3).model.apply(image.lazy)
        image.passes()
        for refused in (
            lambda: ncc.kmeans(image.lazy, min_size=5),
            lambda: ncc.kmeans(image.lazy / 255, mode="exact"),
            lambda: ncc.kmeans(image.lazy.rechunk(-1)),
            lambda: result.with_labels(result.labels),
            result.objects,
            lambda: ncc.save_result(result, tmp_path / "a.ncc"),
            lambda: ncc.export_png(result, tmp_path / "a.png"),
            lambda: ncc.export_labels(result, tmp_path / "a.tif"),
            lambda: ncc.export_image(result, tmp_path / "a.tif"),
        ):
            with pytest.raises(MemoryError, match=r"would take [\d.]+ GB"):
                refused()
    assert (image.passes(), list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (zarr.zeros((10**6, 10**6), dtype="u1"), {}, "1,000,000,000,000 pixels"),
        (da.zeros((65, 9, 9)), {"channel_axis": 0}, "limit is 64"),
        (da.zeros((9, 9)), {"mask": da.ones((3, 3))}, "mask has shape"),
        (da.zeros((9, 9)), {"mask": np.zeros((9, 9))}, "Every pixel is left out"),
        (da.zeros((9, 9), dtype="u1"), {"mask": np.zeros((9, 9))}, "Every pixel is left out"),
        (da.zeros((9, 9))[da.ones(9) > 0], {}, "compute_chunk_sizes"),
        ([da.zeros((9, 9)), da.zeros((9, 8))], {}, "one shape"),
        (np.zeros((9, 9)), {"level": 1}, "not multiscale"),
        (ncc.ImageData(np.zeros((9, 9)), levels=[np.zeros((18, 18))]), {}, "fine to coarse"),
    ],
)
def test_refusals(image, options, message):
    with pytest.raises(ValueError, match=message):
        ncc.kmeans(image, **options)


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_progress_and_cancel(scheduler):
    image, seen = Watched(COFFEE, (40, 60, 3)), []

    def follow(stage, done):
        seen.append((threading.get_ident(), done))
        if done > 0.3:
            raise ncc.Cancelled

    with dask.config.set(scheduler=scheduler), ncc.progress(follow), pytest.raises(ncc.Cancelled):
        ncc.kmeans(image.lazy)
    threads, shares = zip(*seen, strict=True)
    assert set(threads) == {threading.get_ident()}
    assert len(shares) > 10
    assert list(shares) == sorted(shares)
    assert 0.1 < image.passes() < 0.6


def test_a_cancel_reaches_into_a_running_task(photo, monkeypatch):
    result, inside = ncc.kmeans(photo).model.apply(da.from_array(photo)), threading.Event()
    finished = []

    def endless(*_):
        inside.set()
        for _ in range(3000):
            report("Labeling", 0)
            time.sleep(0.01)
        finished.append(True)

    def cancel(stage, done):
        if inside.is_set():
            raise ncc.Cancelled

    monkeypatch.setattr(NearestCenter, "classify", endless)
    with ncc.progress(cancel), pytest.raises(ncc.Cancelled):
        result.measured()
    assert not finished


def test_kernels_are_serial_inside_tasks(photo, monkeypatch):
    result, counts, classify = ncc.kmeans(da.from_array(photo, 40)), set(), NearestCenter.classify
    monkeypatch.setattr(
        NearestCenter, "classify", lambda *args: counts.add(thread_count()) or classify(*args)
    )
    with ncc.threads(4):
        result.labels.compute(scheduler="sync")
    assert counts == {1}


def test_tiles_with_margins_do_not_hold_whole_rows_of_chunks(monkeypatch):
    monkeypatch.setattr(tiles, "_PATCH", 9)
    image, alive, most = COFFEE[:400, :560], [], []

    def fresh(chunk):
        chunk = chunk.copy()
        alive.append(weakref.ref(chunk))
        most.append(sum(one() is not None for one in alive))
        return chunk

    lazy = da.from_array(image, (40, 40, 3)).map_blocks(fresh, meta=image[:0, :0])
    with ncc.threads(1):
        result = ncc.density_peaks(lazy)
    assert max(most) <= 16
    assert_same(result, ncc.density_peaks(image))


@pytest.mark.parametrize("name", ["kmeans", "density_peaks"])
def test_memory_does_not_grow_with_the_image(name, photo):
    def peak(rows):
        image = np.broadcast_to(np.resize(photo // 32 * 32, (1000, 3)), (rows, 1000, 3))
        lazy = Watched(image, (500, 500, 1)).lazy
        tracemalloc.start()
        try:
            getattr(ncc, name)(lazy, 3).model.apply(lazy).measured()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    with small_tiles(1 << 17, 1 << 19), ncc.threads(1):
        peak(1000)
        assert peak(16_000) < 2 * peak(4000)
