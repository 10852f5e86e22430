import json
import tracemalloc
from types import SimpleNamespace

import mrf_reference as reference
import numpy as np
import psutil
import pytest
from mrf_scenes import COLORS, accuracy, grain, noisy, regions, two_tone, with_noise
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp, softmax
from skimage.color import rgb2lab

import napari_color_clustering as ncc
from napari_color_clustering import gmm_mrf
from napari_color_clustering.core.mrf_gaussians import add_up, estimate
from napari_color_clustering.core.mrf_softmin import softmin
from napari_color_clustering.methods.mrf_tiles import sample_tiles
from napari_color_clustering.options import Options
from napari_color_clustering.pipeline import fit_model
from napari_color_clustering.pixels import read_pixels
from napari_color_clustering.source import Source

TRUTH = regions()
HALVES = regions((128, 128), 2, 14)
GRAY = with_noise(TRUTH, 0.3)
may_lose_classes = pytest.mark.filterwarnings("ignore::napari_color_clustering.ClusteringWarning")


def source_of(images):
    return Source(lambda: (read_pixels(image, Options()) for image in images), Options())


def test_softmin_agrees_with_scipy():
    costs = with_noise(np.zeros((2, 5, 1300)), 9).astype(np.float32)
    shares = costs.copy()
    np.testing.assert_allclose(softmin(shares), -logsumexp(-costs, axis=1), atol=2e-5)
    np.testing.assert_allclose(shares, softmax(-costs, axis=1), atol=1e-5)


def test_the_regression_solves_the_papers_equations():
    image = gaussian_filter(with_noise(np.zeros((40, 40, 3)), 1), (0.6, 0.6, 0.5)) + np.arange(3)
    sums = sum(reference.neighbor(image, move) for move in reference.neighborhood((1, 1)))
    colors, sums = (array[1:-1, 1:-1].reshape(-1, 3) for array in (image, sums))
    weights = np.random.default_rng(0).random(len(colors))
    mean, alpha, covariance = reference.appendix_estimates(colors, sums, weights)
    inputs = (array.astype(np.float32) for array in (colors.T, sums.T / 8, weights[None]))
    found = estimate(add_up(*inputs), 0.0)
    np.testing.assert_allclose(found.interactions[0], 8 * alpha, atol=1e-4)
    np.testing.assert_allclose(found.intercepts[0], mean - 8 * alpha @ mean, atol=1e-4)
    np.testing.assert_allclose(found.residuals[0], covariance, atol=1e-6)


def test_memberships_of_a_photograph_match_the_reference(photo):
    image = photo[:126, :99]
    mask = with_noise(regions(image.shape[:2], 4, 4), 0.5) > 0
    result = gmm_mrf(image, 3, mask=mask, smoothness=0.8, fuzziness=1.5)
    field = result.model.classifier
    assert field.interaction > 0
    expected = reference.memberships(field, rgb2lab(image), mask, (1, 1), (4, 4))
    assert np.abs(result.memberships() - expected).mean() < 2e-4
    assert (result.labels[mask] == expected.argmax(axis=0)[mask] + 1).mean() > 0.999
    assert not result.labels[~mask].any()


@pytest.mark.parametrize(
    ("spacing", "sides"), [((1, 1, 1), (4, 4, 4)), ((5, 1, 1), (1, 4, 4)), ((1, 2, 1), (4, 2, 4))]
)
def test_memberships_of_a_volume_match_the_reference(spacing, sides):
    truth = regions((13, 22, 25), 2, 4)
    image = gaussian_filter(with_noise(np.stack([truth, -truth], -1), 1), (0.7, 0.7, 0.7, 0))
    result = gmm_mrf(image, 2, channel_axis=-1, volume=True, spacing=spacing)
    field = result.model.classifier
    values = image.clip(*field.limits)
    expected = reference.memberships(field, values, np.ones(truth.shape, bool), spacing, sides)
    np.testing.assert_allclose(result.memberships(), expected, atol=0.02)


@pytest.mark.parametrize(
    ("scene", "truth", "least"),
    [(noisy, TRUTH, 0.985), (two_tone, HALVES, 0.99), (grain, HALVES, 0.97)],
)
def test_it_finds_regions_that_kmeans_misses(scene, truth, least):
    image, count = scene(truth), truth.max() + 1
    assert accuracy(gmm_mrf(image, count).labels, truth) > least
    assert accuracy(ncc.kmeans(image, count).labels, truth) < 0.9


@may_lose_classes
def test_grain_needs_the_interaction():
    assert accuracy(gmm_mrf(grain(HALVES), 2, interaction=0).labels, HALVES) < 0.9


def test_a_small_patch_of_grain_in_white_noise():
    truth = (regions((160, 160), 6, 14) > 0).astype(int)
    assert accuracy(gmm_mrf(grain(truth), 2).labels, truth) > 0.98


def test_smoothness_smooths_and_fuzziness_softens():
    image = noisy(TRUTH)
    usual = gmm_mrf(image, 3)
    assert accuracy(gmm_mrf(image, 3, smoothness=0).labels, TRUTH) < 0.9
    assert gmm_mrf(image, 3, fuzziness=3).uncertainty().mean() > usual.uncertainty().mean()


def test_clear_thin_lines_and_rare_spots_survive():
    lines, spots = np.zeros((2, 160, 160), int)
    lines[::16] = lines[:, 37] = spots[50:55, 61:66] = spots[121:126, 20:25] = 1
    for truth in (lines, spots):
        labels = gmm_mrf(with_noise(truth, 0.1), 2).labels
        assert (labels != truth + 1).sum() <= truth.sum() // 20


def test_a_blurred_edge_gets_no_rim_of_a_third_class():
    truth = np.zeros((96, 144), int)
    truth[:, 47:96], truth[:, 96:] = 2, 1
    image = with_noise(gaussian_filter(truth * 1.0, 0.7), np.where(truth == 1, 0.25, 0.12))
    labels = gmm_mrf(image, 3).labels
    assert (labels[:, 110:] == 2).all()
    assert (labels[:, 40:54] == 2).sum() < 20


def test_classes_go_dark_to_light_in_their_mean_colors(photo):
    result = gmm_mrf(photo)
    means = [photo[result.labels == label].mean(axis=0) for label in (1, 2, 3, 4)]
    np.testing.assert_allclose(result.palette, means, atol=0.51)
    assert (np.diff(rgb2lab(result.palette)[:, 0]) > 0).all()
    np.testing.assert_array_equal(result.memberships().argmax(axis=0) + 1, result.labels)


@pytest.mark.parametrize(
    "image",
    [
        GRAY * 1e-9,
        GRAY * 1e12,
        GRAY + 1e12,
        np.where(np.arange(GRAY.size).reshape(GRAY.shape) == 500, 1e30, GRAY),
        np.random.default_rng(0).poisson(np.array([0.3, 4, 12])[TRUTH]).astype(np.uint16),
        with_noise(np.array([100, 104, 4000])[TRUTH], 1),
        np.dstack([GRAY] * 3) * 1e-9,
        np.dstack([GRAY] * 3) + 1e9,
        (np.dstack([GRAY] * 3) * 50 + 1000).astype(np.uint16),
    ],
    ids=["tiny", "huge", "offset", "hot", "photons", "uneven", "tiny RGB", "offset RGB", "dim RGB"],
)
def test_any_scale_of_values(image):
    result = gmm_mrf(image, 3)
    assert (result.labels == TRUTH + 1).mean() > 0.98
    medians = [np.median(image[number == TRUTH], axis=0) for number in range(3)]
    assert np.abs(result.palette.T - np.transpose(medians)).max() < 0.05 * np.ptp(medians)


def test_rgb_of_any_dtype():
    image = noisy(TRUTH)
    result = gmm_mrf(image, 3)
    for other in (image / np.float32(255), image.astype(np.uint16) * 257):
        assert (gmm_mrf(other, 3).labels == result.labels).mean() > 0.998
        assert (result.model.apply(other).labels == result.labels).mean() > 0.9999


@pytest.mark.parametrize("channels", [2, 5, 64])
def test_measured_channels(channels):
    means = np.cos(np.outer([0, 1.5, 3], np.arange(1, channels + 1)))
    image = with_noise(means[TRUTH], 0.4 * np.sqrt(channels))
    assert accuracy(gmm_mrf(image, 3, channel_axis=-1).labels, TRUTH) > 0.97


def test_standardize_lets_a_dim_channel_count():
    image = np.stack([with_noise(TRUTH * 0, 1e4, seed=5), GRAY * 1e-3])
    assert accuracy(gmm_mrf(image, 3, channel_axis=0, standardize=True).labels, TRUTH) > 0.98


def test_what_is_left_out_has_no_say():
    mask = regions(classes=4, seed=7) > 0
    masked = gmm_mrf(np.where(mask, GRAY, 1e6), 3, mask=mask)
    np.testing.assert_array_equal(gmm_mrf(np.where(mask, GRAY, np.nan), 3).labels, masked.labels)
    assert (masked.labels == (TRUTH + 1) * mask).mean() > 0.99
    with pytest.raises(ValueError, match="Every pixel is left out"):
        gmm_mrf(np.full((800, 800), np.nan))


def test_flat_colors_come_back_exactly_and_spare_classes_are_noted():
    with pytest.warns(ncc.ClusteringWarning, match="3 of the 6"):
        result = gmm_mrf(COLORS[TRUTH].astype(np.uint8), 6)
    np.testing.assert_array_equal(result.quantized(), COLORS[TRUTH])


@may_lose_classes
@pytest.mark.parametrize(
    "shape", [(1,), (300,), (1, 1), (2, 2), (1, 9), (9, 1), (5, 2, 1), (3, 3, 3)]
)
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_one_color_images(shape, spread):
    for volume in {False, len(shape) == 3}:
        result = gmm_mrf(with_noise(np.full(shape, 7.0), spread), rgb=False, volume=volume)
        assert result.counts.all()
        assert spread or result.palette.tolist() == [[7.0]]
        np.testing.assert_allclose(result.memberships().sum(axis=0), 1, atol=1e-5)


def test_a_volume_uses_its_third_axis():
    truth = regions((24, 40, 40), 2, 6)
    image = with_noise(truth, 1)
    result = gmm_mrf(image, 2, volume=True)
    planes = result.model.apply(image, volume=False)
    assert accuracy(result.labels, truth) > max(accuracy(planes.labels, truth), 0.95)


@pytest.mark.parametrize("shape", [(3, 30, 33), (2, 9, 18, 21)])
def test_nothing_is_smoothed_across_time(shape):
    image = with_noise(np.stack([regions(shape[1:], 2, 4, seed) for seed in range(shape[0])]), 0.6)
    result = gmm_mrf(image, 2, volume=len(shape) == 4)
    for time, frame in enumerate(image):
        alone = result.model.apply(frame).memberships()
        np.testing.assert_allclose(alone, result.memberships()[:, time], atol=1e-4)


def test_a_tile_with_its_halo_gets_the_whole_images_memberships():
    image = grain(regions((300, 330), 2, 12))
    result = gmm_mrf(image, 2)
    halo, start = result.model.classifier.halo, 3 * result.model.classifier.alignment
    tile = result.model.apply(image[start:271, start:290]).memberships()
    whole = result.memberships()[:, start:271, start:290]
    inner = np.s_[:, halo:-halo, halo:-halo]
    np.testing.assert_allclose(tile[inner], whole[inner], atol=1e-5)
    assert np.abs(tile - whole).max() > 0.1


def test_a_fit_on_several_images_sees_them_all():
    images = [noisy(np.full((90 + 7 * number, 70), number)) for number in range(3)]
    parameters, _ = gmm_mrf.method.check({"n_clusters": 3})
    model, _ = fit_model("gmm_mrf", gmm_mrf.method.fit, parameters, source_of(images))
    assert (model.apply(noisy(TRUTH)).labels == TRUTH + 1).mean() > 0.98


def test_the_sample_is_bounded_and_even():
    images = [np.full((700, 900), number, np.uint8) for number in range(8)]
    tiles = sample_tiles(source_of(images))
    assert len(tiles.rows) <= 1 << 19
    counts = np.bincount(tiles.rows[tiles.valid, 0])
    np.testing.assert_allclose(counts / counts.sum(), np.full(8, 1 / 8), atol=0.03)


def test_a_large_image_takes_under_80_bytes_a_pixel():
    truth = np.tile(regions(classes=4), (12, 12))
    image = noisy(truth)
    gmm_mrf(image[:96, :96])
    tracemalloc.start()
    with ncc.threads(2):
        result = gmm_mrf(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80 * truth.size
    assert accuracy(result.labels, truth) > 0.98


def test_a_small_mask_in_a_large_image():
    image, mask = np.zeros((2, 900, 900))
    image[500:596, 301:397], mask[500:596, 301:397] = GRAY, 1
    assert (gmm_mrf(image, 3, mask=mask).labels[500:596, 301:397] == TRUTH + 1).mean() > 0.98


def test_threads_change_nothing():
    image = grain(regions((260, 260), 2))
    runs = []
    for count in (1, 3):
        with ncc.threads(count):
            runs.append(gmm_mrf(image, 2).memberships())
    np.testing.assert_array_equal(*runs)


def test_a_saved_model_gives_the_same_labels(photo, tmp_path):
    result = gmm_mrf(photo)
    result.model.save(tmp_path / "model.json")
    labels = ncc.load_model(tmp_path / "model.json").apply(photo).labels
    np.testing.assert_array_equal(labels, result.labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [("means", [[1.0]]), ("residuals", [[[[-1.0]]] * 2] * 3), ("fuzziness", 0), ("space", "hsv")],
)
def test_a_damaged_model_is_refused(name, value, tmp_path):
    content = gmm_mrf(GRAY, 3).model.to_dict()
    content["classifier"][name] = value
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match="damaged"):
        ncc.load_model(tmp_path / "model.json")


def test_what_cannot_fit_is_refused_before_the_fit(monkeypatch):
    with pytest.raises(ValueError, match="from 1 to 64"):
        gmm_mrf(GRAY, 65)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    stages = []
    with (
        ncc.progress(lambda stage, done: stages.append(stage)),
        pytest.raises(MemoryError, match="fewer classes"),
    ):
        gmm_mrf(np.zeros((1000, 1000), np.uint8), 40)
    assert "Fitting" not in stages


@pytest.mark.parametrize("when", ["Fitting", "Smoothing"])
def test_a_run_can_be_cancelled(when):
    def cancel(stage, done):
        if stage == when:
            raise ncc.Cancelled

    with ncc.progress(cancel), pytest.raises(ncc.Cancelled):
        gmm_mrf(GRAY, 3)
