import numpy as np
import plain_fuzzy as plain
import pytest
from scipy.spatial.distance import cdist
from skfuzzy import cmeans
from skimage import data
from skimage.color import rgb2lab

import napari_color_clustering as ncc
from napari_color_clustering import fuzzy_cmeans
from napari_color_clustering.core.powers import power

PHOTO = data.astronaut()[::6, ::6]
PIXELS = PHOTO.reshape(-1, 3).astype(float)
START = np.array([[9, 9, 9], [120, 40, 30], [220, 110, 70], [140, 130, 130], [230, 225, 220.0]])


def three_levels(channels):
    """An image of three noisy classes between 0 and 1, and its labels."""
    generator = np.random.default_rng(channels)
    truth = generator.integers(1, 4, (40, 50))
    return truth[..., None] / 4 + generator.normal(0, 0.015, (40, 50, channels)), truth


@pytest.mark.parametrize("exponent", [1.0, 2.0, 4.0, 1e-3, 0.37, 1 / 0.7, 100.0, 1e15])
def test_power_agrees_with_numpy(exponent):
    values = np.concatenate([np.linspace(0, 1, 1001), np.logspace(-300, 0, 1000)])
    found = np.empty_like(values)
    power(values, exponent, found)
    np.testing.assert_allclose(found, values**exponent, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("m", [1.01, 1.25, 1.5, 1.7, 2.0, 3.5])
def test_exact_mode_follows_the_equations(m):
    centers = START
    for _ in range(5):
        centers, _ = plain.cmeans_step(PIXELS, centers, m)
    result = fuzzy_cmeans(PHOTO, 5, m=m, mode="exact", init=START, max_iter=5, tol=0)
    found = result.details["centers"]
    assert plain.same_rows(found, centers, 1e-7)
    assert (result.iterations, result.converged) == (5, False)
    expected = plain.memberships(cdist(found, PIXELS, "sqeuclidean"), m)
    np.testing.assert_allclose(result.memberships().reshape(5, -1), expected, atol=1e-6)


@pytest.mark.parametrize("m", [1.7, 2.0])
def test_exact_mode_agrees_with_scikit_fuzzy(m):
    shares = plain.memberships(cdist(START, PIXELS, "sqeuclidean"), m)
    centers, shares, *_ = cmeans(PIXELS.T, 5, m, error=0, maxiter=15, init=shares)
    result = fuzzy_cmeans(PHOTO, 5, m=m, mode="exact", init=START, max_iter=15, tol=0)
    order = cdist(result.details["centers"], centers).argmin(axis=1)
    np.testing.assert_allclose(result.details["centers"], centers[order], atol=1e-6)
    np.testing.assert_allclose(result.memberships().reshape(5, -1), shares[order], atol=1e-6)


def test_exact_mode_stops_by_the_papers_rule():
    centers, objectives = START, [np.inf]
    while len(objectives) < 3 or objectives[-2] - objectives[-1] > 0.001 * objectives[-1]:
        centers, objective = plain.cmeans_step(PIXELS, centers, 2)
        objectives.append(objective)
    result = fuzzy_cmeans(PHOTO, 5, mode="exact", init=START, tol=0.001)
    assert (result.iterations, result.converged) == (len(objectives) - 1, True)


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
def test_fast_mode_reaches_scikit_fuzzys_objective(name):
    image = getattr(data, name)()[::6, ::6]
    pixels = image.reshape(-1, 3).astype(float)
    objective = cmeans(pixels.T, 8, 2, error=0.005, maxiter=300, seed=0)[4][-1]
    assert (
        plain.cmeans_step(pixels, fuzzy_cmeans(image).details["centers"], 2)[1] < 1.01 * objective
    )


def test_fast_mode_escapes_a_poor_start():
    image, truth = three_levels(1)
    result = fuzzy_cmeans(image[..., 0], 3, m=1.1, init=[0.24, 0.26, 0.6])
    np.testing.assert_array_equal(result.labels, truth)


@pytest.mark.parametrize("mode", ["fast", "exact"])
@pytest.mark.parametrize("init", ["wu", "wan", "median_cut", "octree", "kmeans++"])
def test_every_start_ends_at_a_fixed_point(init, mode):
    centers = fuzzy_cmeans(PHOTO, 5, init=init, mode=mode).details["centers"]
    assert np.abs(plain.cmeans_step(PIXELS, centers, 2)[0] - centers).max() < 0.5


def test_lab_memberships_use_lab_distances():
    result = fuzzy_cmeans(PHOTO, 4, space="lab")
    gaps = cdist(result.details["centers"], rgb2lab(PHOTO).reshape(-1, 3), "sqeuclidean")
    found = result.memberships().reshape(4, -1)
    np.testing.assert_allclose(found, plain.memberships(gaps, 2), atol=2e-3)


def test_m_near_1_is_kmeans():
    hard = ncc.kmeans(PHOTO, 5, mode="exact", init=START, tol=0)
    soft = fuzzy_cmeans(PHOTO, 5, m=1.000001, mode="exact", init=START, tol=0)
    np.testing.assert_array_equal(soft.labels, hard.labels)


@pytest.mark.parametrize("mode", ["fast", "exact"])
@pytest.mark.parametrize("channels", [1, 2, 3, 5, 64])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e9), (300, -1e12)])
def test_units_change_nothing(channels, scale, offset, mode):
    image, truth = three_levels(channels)
    usual = fuzzy_cmeans(image, 3, channel_axis=-1, mode=mode)
    result = fuzzy_cmeans(image * scale + offset, 3, channel_axis=-1, mode=mode)
    np.testing.assert_array_equal(result.labels, truth)
    np.testing.assert_allclose(result.memberships(), usual.memberships(), atol=1e-3)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int64", "float16"])
def test_gray_of_any_dtype(dtype):
    image, truth = three_levels(1)
    result = fuzzy_cmeans((image[..., 0] * 120).astype(dtype), 3)
    np.testing.assert_array_equal(result.labels, truth)
    assert result.palette.dtype == dtype


def test_standardize_lets_a_dim_channel_count():
    image, truth = three_levels(2)
    image[..., 0] = np.random.default_rng(0).integers(0, 2, truth.shape) * 1000
    result = fuzzy_cmeans(image, 6, channel_axis=-1, standardize=True)
    np.testing.assert_array_equal(result.labels, truth + 3 * (image[..., 0] > 0))
    assert result.uncertainty().mean() < 0.05


def test_a_color_halfway_goes_to_its_label():
    model = fuzzy_cmeans(np.array([[0, 10]], np.uint8), 2).model
    result = model.apply(np.array([[0, 5, 10]], np.uint8))
    np.testing.assert_array_equal(result.memberships()[:, 0], [[1, 0.5, 0], [0, 0.5, 1]])
    np.testing.assert_array_equal(result.labels, [[1, 1, 2]])


def test_centers_that_collapse_in_many_channels_are_reported():
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 8, (40, 40))
    image = generator.normal(size=(8, 64))[truth] + generator.normal(size=(40, 40, 64))
    with pytest.warns(ncc.ClusteringWarning, match="m nearer to 1"):
        assert fuzzy_cmeans(image, channel_axis=-1).uncertainty().mean() > 0.8
    labels = fuzzy_cmeans(image, m=1.2, channel_axis=-1).labels
    assert len(set(zip(labels.flat, truth.flat, strict=True))) == len(np.unique(labels)) == 8
