"""What holds for all three fuzzy methods."""

import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from skimage import data
from skimage.color import rgb2lab

import napari_color_clustering as ncc
from napari_color_clustering import fuzzy_cmeans, fuzzy_color, hsl_cmeans

PHOTO = data.astronaut()[::4, ::4]
OTHER = data.coffee()[::8, ::8]


@pytest.fixture(params=[fuzzy_cmeans, hsl_cmeans, fuzzy_color], ids=lambda method: method.__name__)
def method(request):
    return request.param


def assert_sound(result):
    shares, kept = result.memberships(), result.labels > 0
    assert (shares.dtype, shares.shape) == (np.float32, (result.n_clusters, *kept.shape))
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=0, dtype=float), kept, atol=1e-5)
    np.testing.assert_array_equal((shares.argmax(axis=0) + 1) * kept, result.labels)
    np.testing.assert_array_equal(result.uncertainty(), (1 - shares.max(axis=0)) * kept)


@pytest.mark.parametrize("mode", ["fast", "exact"])
@pytest.mark.parametrize("count", [1, 2, 8, 14, 70, 300])
def test_every_class_has_pixels_and_they_go_dark_to_light(method, count, mode):
    result = method(OTHER, count, mode=mode, max_iter=20)
    assert_sound(result)
    assert result.n_clusters == count
    assert (result.counts > 0).all()
    assert (np.diff(rgb2lab(result.palette)[:, 0]) > -1e-3).all()


def test_the_most_classes(method):
    result = method(PHOTO[:70, :90], 4096, max_iter=2)
    assert np.unique(result.labels).tolist() == list(range(1, 4097))


@pytest.mark.parametrize("soft_method", [fuzzy_cmeans, hsl_cmeans])
@pytest.mark.parametrize("m", [1 + 1e-12, 1.01, 30, 1e4, 1e12])
def test_any_m_above_1(soft_method, m):
    result = soft_method(OTHER, 5, m=m)
    assert_sound(result)
    assert (result.counts > 0).all()
    with pytest.raises(ValueError, match="m must be a number above 1"):
        soft_method(OTHER, m=1)


@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), (255, 0, 0), (31, 90, 200)])
def test_one_color(method, color):
    with pytest.warns(ncc.ClusteringWarning, match="only 1 color"):
        result = method(np.full((4, 5, 3), color, np.uint8))
    np.testing.assert_array_equal(result.palette, [color])
    np.testing.assert_array_equal(result.memberships(), np.ones((1, 4, 5)))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_a_color_on_a_center_belongs_to_it_alone(method, dtype):
    image = np.random.default_rng(0).integers(0, 256, (3, 4, 3)).astype(dtype)
    result = method(image, 12)
    np.testing.assert_array_equal(result.quantized(), image)
    assert not result.uncertainty().any()


@pytest.mark.parametrize("mode", ["fast", "exact"])
@pytest.mark.filterwarnings("ignore:.*all centers fell")
def test_a_start_of_one_color_repeated_leaves_no_class_empty(method, mode):
    assert (method(OTHER, 9, init=["#0000ff"] * 9, mode=mode).counts > 0).all()


def test_barely_more_colors_than_classes(method):
    for seed in range(25):
        generator = np.random.default_rng(seed)
        colors = generator.integers(
            0, generator.choice([3, 12, 256]), (generator.integers(4, 30), 3)
        )
        count = len(np.unique(colors, axis=0)) - 1
        image = colors.repeat(generator.integers(1, 200, len(colors)), axis=0)[None].astype("uint8")
        result = method(image, count)
        assert np.count_nonzero(result.counts) == count
        assert_sound(result)


@pytest.mark.parametrize("color_method", [hsl_cmeans, fuzzy_color])
@pytest.mark.parametrize("count", [4, 40])
def test_colors_beyond_white_are_one_class(color_method, count):
    image = np.array([[[level] * 3 for level in [0, *range(200, 220)]]], np.uint8)
    with pytest.warns(ncc.ClusteringWarning, match="only 2 colors"):
        result = color_method(image, count, value_range=200)
    np.testing.assert_array_equal(result.labels, [[1] + [2] * 20])


@pytest.mark.parametrize("color_method", [hsl_cmeans, fuzzy_color])
def test_color_methods_refuse_other_images(color_method):
    with pytest.raises(ValueError, match=f"{color_method.__name__} needs a color image.*rgb=True"):
        color_method(PHOTO[..., 0])
    with pytest.raises(ValueError, match="rgb=True"):
        color_method(PHOTO, channel_axis=-1)
    with pytest.raises(ValueError, match="value_range"):
        color_method(PHOTO * 1e6)


@pytest.mark.parametrize(("dtype", "factor"), [("uint16", 257), ("float32", 1 / 255)])
def test_other_dtypes_give_the_same_classes(method, dtype, factor):
    settings = {"init": PHOTO[[5, 60, 90, 120], 40].astype(float), "mode": "exact"}
    usual = method(PHOTO, 4, **settings)
    settings["init"] *= factor
    result = method((PHOTO.astype(float) * factor).astype(dtype), 4, **settings)
    assert result.palette.dtype == dtype
    np.testing.assert_allclose(result.memberships(), usual.memberships(), atol=1e-4)


def test_left_out_pixels_have_no_part_and_no_memberships(method):
    image, mask = OTHER / 255, np.ones(OTHER.shape[:2], bool)
    image[:5], image[5:10], mask[5:10] = np.nan, (0, 1, 0), False
    result = method(image, 4, mask=mask)
    assert not result.labels[:10].any()
    assert_sound(result)
    alone = method(image[10:], 4)
    np.testing.assert_array_equal(result.palette, alone.palette)
    np.testing.assert_allclose(result.memberships()[:, 10:], alone.memberships(), atol=1e-6)


def test_merging_adds_memberships_and_discarding_shares_them_out(method):
    result = method(OTHER, 4)
    a, b, c, d = result.memberships()
    merged = result.merge([2, 4])
    np.testing.assert_allclose(merged.memberships(), [a, b + d, c, 0 * d], atol=1e-6)
    np.testing.assert_allclose(merged.uncertainty(), 1 - np.max([a, b + d, c], axis=0), atol=1e-6)
    kept, shares = result.labels != 1, result.discard(1).memberships()
    rest = np.array([0 * a, b, c, d])[:, kept]
    np.testing.assert_allclose(shares[:, kept], rest / rest.sum(axis=0), atol=1e-6)
    assert not shares[:, ~kept].any()


def test_a_saved_model_applies_its_own_distance(method, tmp_path):
    result = method(PHOTO, 5)
    result.model.save(tmp_path / "model.json")
    model = ncc.load_model(tmp_path / "model.json")
    again = model.apply(PHOTO)
    np.testing.assert_array_equal(again.labels, result.labels)
    np.testing.assert_array_equal(again.memberships(), result.memberships())
    assert again.table.equals(result.table)
    assert_sound(model.apply(OTHER))
    np.testing.assert_array_equal(model.apply(OTHER / 255).labels, model.apply(OTHER).labels)


@pytest.mark.parametrize(
    ("fitted_by", "field", "value"),
    [
        (fuzzy_cmeans, "m", 1),
        (fuzzy_cmeans, "centers", [[0, 0], [1, 1]]),
        (hsl_cmeans, "m", "2"),
        (hsl_cmeans, "distance", "other"),
        (hsl_cmeans, "centers", [[0, 0, 0], [7, 0, 0]]),
        (fuzzy_color, "radii", [2]),
        (fuzzy_color, "radii", [2, -2]),
    ],
)
def test_a_damaged_model_is_refused(fitted_by, field, value, tmp_path):
    content = fitted_by(OTHER, 2).model.to_dict()
    content["classifier"][field] = value
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"damaged.*{field}"):
        ncc.load_model(tmp_path / "model.json")


@pytest.mark.parametrize("mode", ["fast", "exact"])
def test_threads_change_nothing(method, mode):
    models = []
    for count in (1, 3):
        with ncc.threads(count):
            models.append(method(data.coffee(), 12, mode=mode, max_iter=4).model.to_dict())
    assert models[0] == models[1]


def test_a_long_pass_can_be_cancelled_midway(method):
    fitting = []

    def follow(stage, done):
        if stage == "Fitting":
            fitting.append(done)
        if len(fitting) == 2:
            raise ncc.Cancelled

    with ncc.progress(follow), pytest.raises(ncc.Cancelled):
        method(data.coffee(), 200, mode="exact", max_iter=1)


def test_no_array_of_pixels_by_classes_is_held(method):
    image = data.coffee()
    method(OTHER, 100, mode="exact", max_iter=1).uncertainty()
    tracemalloc.start()
    with ncc.threads(1):
        method(image, 256, mode="exact", max_iter=1).uncertainty()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image[..., 0].size * 256 * 4 / 6


def test_memberships_that_cannot_fit_are_refused_with_their_size(method, monkeypatch):
    result = method(OTHER, 250, max_iter=1).model.apply(np.zeros((500, 600, 3), np.uint8))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(MemoryError, match=r"0\.3 GB.*uncertainty"):
        result.memberships()
