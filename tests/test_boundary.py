"""Axes, dtypes, ranges and bad input."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray
from hypothesis import given
from hypothesis import strategies as st
from skimage import data, img_as_float32, img_as_float64, img_as_uint
from skimage.filters import gaussian

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS

ANY_CHANNELS = ["kmeans", "precluster", "fuzzy_cmeans", "gmm_mrf"]
COLOR_ONLY = [name for name in METHODS if name not in ANY_CHANNELS]
DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">u2", ">f4"]
TRUTH = np.arange(48 * 48).reshape(48, 48) // (16 * 48)


def bands(channels, seed=0):
    """Three noisy bands, dark to light, with values from 10 to 110."""
    noise = np.random.default_rng(seed).uniform(-8, 8, (*TRUTH.shape, channels))
    return 20 + 40 * TRUTH[..., None] + noise


@given(
    st.sampled_from(ANY_CHANNELS),
    st.sampled_from(DTYPES),
    st.sampled_from([1, 2, 3, 4, 9, 64]),
    st.integers(0, 2),
    st.sampled_from("CF"),
)
def test_any_dtype_and_channel_count(name, dtype, channels, axis, order):
    image = np.array(np.moveaxis(bands(channels), -1, axis), dtype, order=order)
    before = image.copy()
    result = getattr(ncc, name)(image, 3, channel_axis=axis)
    assert (result.labels == TRUTH + 1).mean() > (0.97 if name == "gmm_mrf" else 0.9999)
    assert result.palette.shape == (3, channels)
    assert result.palette.dtype == image.dtype.newbyteorder("=")
    assert result.quantized().shape == image.shape
    assert result.memberships().shape == (3, 48, 48)
    np.testing.assert_array_equal(result.model.apply(image).labels, result.labels)
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("name", ANY_CHANNELS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-11, 0), (1e10, 0), (1e-3, 1e9), (1, -500)])
@pytest.mark.parametrize("channels", [1, 3])
def test_extreme_scales_keep_their_classes(name, scale, offset, channels):
    labels = getattr(ncc, name)(bands(channels) * scale + offset, 3, channel_axis=-1).labels
    assert (labels == TRUTH + 1).mean() > 0.97


@pytest.mark.parametrize("hot", [1e4, 1e30])
@pytest.mark.parametrize("side", [1, 8])
def test_a_hot_pixel_costs_at_most_its_own_class(hot, side):
    truth = np.tile(TRUTH, (side, side))
    image = (
        0.2 + 0.3 * truth[..., None] + np.random.default_rng(0).normal(0, 0.02, (*truth.shape, 3))
    ).astype("f4")
    image[0, 0] = hot
    result = ncc.kmeans(image, 4)
    assert result.value_range == (0, 1)
    labels, truth = result.labels[1:], truth[1:]
    assert all(len(np.unique(truth[labels == label])) <= 1 for label in range(1, 5))


def test_bool_images():
    image = TRUTH > 0
    result = ncc.kmeans(image, 2)
    np.testing.assert_array_equal(result.quantized(), image, strict=True)


@pytest.mark.parametrize("name", METHODS)
def test_containers_layouts_and_threads_change_nothing(name, tmp_path):
    image, method = data.coffee()[:300], getattr(ncc, name)
    np.save(tmp_path / "image.npy", image)
    with ncc.threads(1):
        expected = method(image)
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    for same, options in [
        (np.asfortranarray(image), {}),
        (image.repeat(2, axis=1)[:, ::2], {}),
        (np.load(tmp_path / "image.npy", mmap_mode="r"), {}),
        (xarray.DataArray(image), {}),
        (opaque, {}),
        (np.moveaxis(image, -1, 0), {"channel_axis": 0, "rgb": True}),
    ]:
        with ncc.threads(3):
            result = method(same, **options)
        np.testing.assert_array_equal(result.labels, expected.labels)
        assert result.model.to_dict()["classifier"] == expected.model.to_dict()["classifier"]


@pytest.mark.parametrize("name", METHODS)
def test_left_out_pixels_take_no_part(name, photo):
    image = np.dstack([photo / 255, np.full(photo.shape[:2], 0.5)])
    mask = np.ones(photo.shape[:2], int)
    mask[:10], image[10:20, :, 3], image[20:25, :, 1], image[25:30, :, 0] = 0, 0, np.nan, np.inf
    other = image.copy()
    other[:20, :, :3] = 0.9
    first, second = (getattr(ncc, name)(each, mask=mask, rgb=True) for each in (image, other))
    np.testing.assert_array_equal(first.labels, second.labels)
    assert not first.labels[:30].any()
    assert first.labels[30:].all()
    assert first.left_out == 30 * photo.shape[1]
    np.testing.assert_allclose(first.memberships().sum(axis=0), first.labels > 0, atol=1e-5)


@pytest.mark.parametrize("name", METHODS)
def test_one_picture_gets_the_same_labels_in_every_dtype(name, photo):
    result = getattr(ncc, name)(photo)
    for convert in (img_as_uint, img_as_float32, img_as_float64, lambda image: image.astype("f4")):
        applied = result.model.apply(convert(photo))
        np.testing.assert_array_equal(applied.labels, result.labels)
        np.testing.assert_allclose(applied.palette, convert(result.palette), atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "white"), [("f4", 1), ("f8", 255), ("u2", 255), ("u2", 4095), ("u2", 65535)]
)
def test_white_is_found_despite_a_hot_pixel(photo, dtype, white):
    image = (photo / 255 * white).astype(dtype)
    image[0, 0] = 65535
    assert ncc.kmeans(image, 3, space="lab").value_range == (0, white)


def test_standardizing_lets_a_dim_channel_count():
    loud = np.random.default_rng(0).normal(0, 1000, TRUTH.shape)
    image = [loud, (TRUTH > 0) * 2.0 + loud / 1e5]
    split = ncc.kmeans(image, 2, channel_axis=0, standardize=True)
    assert len(np.unique(split.labels + 2 * (TRUTH > 0))) == 2
    np.testing.assert_array_equal(split.model.apply(image).labels, split.labels)
    assert len(np.unique(ncc.kmeans(image, 2, channel_axis=0).labels + 2 * (TRUTH > 0))) == 4


RGB = bands(3).astype(np.uint8)


@pytest.mark.parametrize(
    ("image", "arguments", "cause"),
    [
        (np.zeros((0, 5, 3)), {}, "empty"),
        (RGB.astype(complex), {}, "complex128.*real"),
        (RGB.astype(object), {}, "object.*real"),
        ("photo.png", {}, "is a path"),
        (RGB, {"mask": np.zeros((48, 48))}, "Every pixel is left out"),
        (RGB * np.nan, {}, "Every pixel is left out"),
        (RGB, {"mask": np.ones((48, 48, 3))}, r"mask has shape \(48, 48, 3\).*\(48, 48\)"),
        (RGB, {"n_clusters": 0}, "n_clusters must be a whole number from 1 to 4096"),
        (RGB, {"n_clusters": 4097}, "from 1 to 4096"),
        (RGB, {"n_clusters": 2.5}, "whole number"),
        (RGB, {"space": "hsv"}, "'rgb', 'lab', 'oklab'"),
        (RGB, {"clusters": 3}, "no parameter 'clusters'"),
        (RGB, {"init": [[0, 0, 0]]}, "init has 1 colors, but n_clusters is 8"),
        (RGB, {"init": np.zeros((8, 2))}, "row of 3 numbers"),
        (RGB, {"channel_axis": 3}, "channel_axis=3"),
        (RGB, {"value_range": (5, 5)}, "value_range"),
        (RGB, {"volume": True}, "three axes"),
        (bands(4), {}, "rgb=True.*channel_axis"),
        (bands(65), {"channel_axis": -1}, "limit is 64"),
        (RGB[..., 0], {"space": "lab"}, "needs a color image.*rgb=True"),
        (RGB * 1e6, {"space": "lab"}, "value_range"),
    ],
)
def test_bad_input_names_its_cause(image, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ncc.kmeans(image, **arguments)


@pytest.mark.parametrize("name", COLOR_ONLY)
def test_color_methods_refuse_measured_channels(name):
    with pytest.raises(ValueError, match=r"5 measured channels.*rgb=True"):
        getattr(ncc, name)(bands(5), channel_axis=-1)


@pytest.mark.parametrize(
    ("fitted", "other", "cause"),
    [
        (RGB, RGB[..., 0], "for RGB.*is gray"),
        (RGB[..., 0], RGB, "for gray.*is RGB"),
        (RGB / 255, RGB * 1.0, "another scale"),
        (RGB * 1.0, RGB / 255, "another scale"),
        (RGB[..., 0], img_as_uint(RGB[..., 0]), "another scale"),
    ],
)
def test_a_model_refuses_an_image_that_does_not_suit(fitted, other, cause):
    with pytest.raises(ValueError, match=cause):
        ncc.kmeans(fitted, 3).model.apply(other)


def test_a_model_names_both_channel_counts():
    with pytest.raises(ValueError, match=r"5 measured channels.*6 measured channels"):
        ncc.kmeans(bands(5), 3, channel_axis=-1).model.apply(bands(6))


def sparse_field(cells, dtype):
    field = np.random.default_rng(cells).poisson(5, (512, 512)).astype(dtype)
    field[:cells, :8], field[200 : 200 + cells, :8] = 1000, 3000
    return field


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_fields_of_few_and_many_cells_share_a_model(dtype):
    few, many = sparse_field(8, dtype), sparse_field(150, dtype)
    for model in (ncc.fit(fields, n_clusters=3) for fields in ([few], [many], [few, many])):
        assert model.apply(few).counts[1:].tolist() == [64, 64]
        assert model.apply(many).counts[1:].tolist() == [1200, 1200]
        assert len(set(model.hex)) == 3


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("background", [0, 100])
def test_white_is_judged_from_the_whole_image(photo, background, chunked):
    wide = np.full((1024, 4096, 3), background, np.uint16)
    wide[600:728, 300:400] = img_as_uint(photo)
    image, result = da.from_array(wide, (128, 128, 3)) if chunked else wide, ncc.kmeans(photo)
    np.testing.assert_array_equal(result.model.apply(image).labels[600:728, 300:400], result.labels)
    assert ncc.kmeans(image).model.apply(image).value_range == (0, 65535)


def test_a_guessed_white_is_noted_and_an_unclear_one_refused(photo):
    model = ncc.kmeans(photo).model
    assert "White was taken to be 255" in model.apply(photo.astype("u2")).notes[0]
    assert not model.apply(img_as_uint(photo)).notes
    with pytest.raises(ValueError, match="value_range"):
        model.apply(photo / 50)


def test_no_data_marks_are_left_out():
    image = bands(1)[..., 0]
    image[:4] = np.finfo(float).min
    np.testing.assert_array_equal(ncc.kmeans(image, 3).labels[2:, 0], [0, 0, *TRUTH[4:, 0] + 1])


def test_density_peaks_finds_puncta():
    generator, glow = np.random.default_rng(0), np.zeros((256, 256))
    glow[*generator.integers(10, 246, (2, 25))] = generator.uniform(1500, 6000, 25)
    image = np.dstack([generator.poisson(1 + gaussian(glow, 2)).clip(max=255).astype("u1")] * 3)
    labels = ncc.density_peaks(image).labels
    assert (labels[glow > 3000] > 1).all()
    assert (labels == 1).mean() > 0.95


def test_one_row_of_labels_exports(tmp_path):
    result = ncc.kmeans(np.arange(50.0), 3)
    ncc.export_labels(result, tmp_path / "row.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "row.tif").ravel(), result.labels)
