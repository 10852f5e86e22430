"""Density peaks, against the equations and on generated carpets."""

import itertools
import json

import numpy as np
import peaks_reference as reference
import pytest
from carpets import accuracy, carpet
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering import density_peaks
from napari_color_clustering.core import blends
from napari_color_clustering.core.closest_pairs import merge_closest
from napari_color_clustering.core.nbs import lab_to_nbs
from napari_color_clustering.hexcodes import from_hex
from napari_color_clustering.methods.flat_colors import color_sums
from napari_color_clustering.options import Options
from napari_color_clustering.pipeline import fit_model
from napari_color_clustering.pixels import read_pixels
from napari_color_clustering.source import Source


@pytest.fixture(scope="module")
def rug():
    return carpet(6, seed=100)[0]


def sums_of(image, stride=1, origin=None, own=None, **options):
    options = Options(**options)
    pixels = read_pixels(image, options)
    return color_sums(pixels, pixels.own_format(options), True, stride, origin, own)


def stripes(colors, widths):
    return np.tile(np.repeat(np.uint8(colors), widths, axis=0), (20, 1, 1))


def test_nbs_is_euclidean_between_the_points():
    colors = reference.lab([[0, 0, 0], [9, 9, 9], *np.random.default_rng(0).random((50, 3)) * 255])
    points = lab_to_nbs(colors.T).T
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    np.testing.assert_allclose(distances, reference.nbs(colors, colors), atol=1e-6)


@pytest.mark.parametrize("spreads", [(30, 30, 30), (100, 1, 0), (1e-3, 1e-3, 1e-3)])
@pytest.mark.parametrize("count", [1, 7, 150, 300, 400])
def test_merging_takes_the_closest_pair_each_time(spreads, count):
    rng = np.random.default_rng(count)
    points = rng.normal(size=(300, 3)) ** 3 * spreads
    weights = rng.uniform(1, 100, 300)
    found, masses = merge_closest(points.T.copy(), weights, count)
    expected, expected_masses = reference.merged(points, weights, count)
    np.testing.assert_allclose(found.T[masses.argsort()], expected[expected_masses.argsort()])


def test_merging_copes_with_equal_points():
    found, masses = merge_closest(np.ones((3, 9)), np.ones(9), 2)
    assert (found == 1).all()
    assert (len(masses), masses.sum()) == (2, 9)


@pytest.mark.parametrize("density", ["flat", "paper"])
@pytest.mark.parametrize("threshold", [3.0, 5.0])
def test_the_decision_graph_follows_the_equations(density, threshold):
    # With every fourth level only, each color has a bin to itself.
    image = carpet(4, seed=1, noise=2, size=36)[0] // 4 * 4
    nodes, rho, delta = reference.decision_graph(image, 40, threshold, density == "flat")
    result = density_peaks(image, n_merged=40, threshold=threshold, density=density, rule="paper")
    details = result.details
    np.testing.assert_allclose(details["rho"], rho, rtol=2e-3)
    np.testing.assert_allclose(details["delta"], delta, rtol=2e-3)
    np.testing.assert_allclose(details["lambda"], rho * delta, rtol=2e-3)
    np.testing.assert_allclose(details["density"], 20 * rho / 36**2, rtol=2e-3)
    assert np.diag(reference.nbs(reference.lab(from_hex(details["hex"])), nodes)).max() < 0.5
    assert details["centers"] == list(range(reference.papers_count(nodes, threshold)))


@pytest.mark.parametrize("shape", [(20, 23), (1, 30), (30, 1), (3, 3), (6, 7, 8)])
def test_weights_of_pixels(shape):
    rng = np.random.default_rng(0)
    image = rng.integers(100, 120, (*shape, 3), np.uint8)
    valid = rng.random(shape) < 0.85
    weights = reference.pixel_weights(image, valid)
    sums = sums_of(image, mask=valid, volume=len(shape) == 3)
    cells = np.ravel_multi_index(tuple(image.reshape(-1, 3).T // 4), (64, 64, 64))
    np.testing.assert_array_equal(sums[:, 0], np.bincount(cells, weights.ravel(), len(sums)))
    np.testing.assert_array_equal(sums[:, 1:4].sum(axis=0), weights.ravel() @ image.reshape(-1, 3))


@pytest.mark.parametrize("volume", [False, True])
@pytest.mark.parametrize("stride", [1, 7])
def test_tiles_add_up_to_the_whole(rug, volume, stride):
    image = rug[:120, :50].reshape(6, 20, 50, 3)
    mask = np.random.default_rng(0).random(image.shape[:-1]) < 0.9
    margins = [blends.REACH * volume, blends.REACH, blends.REACH]
    total = 0
    for cuts in itertools.product([(0, 1), (1, 6)], [(0, 11), (11, 20)], [(0, 33), (33, 50)]):
        own = np.zeros_like(mask)
        own[tuple(slice(*cut) for cut in cuts)] = True
        tile = tuple(slice(max(a - m, 0), b + m) for (a, b), m in zip(cuts, margins, strict=True))
        origin = tuple(side.start for side in tile)
        total += sums_of(
            image[tile], stride, origin, own[tile].ravel(), mask=mask[tile], volume=volume
        )
    np.testing.assert_array_equal(total, sums_of(image, stride, mask=mask, volume=volume))


def test_labels_are_the_nearest_center_in_nbs(rug):
    result = density_peaks(rug)
    distances = reference.nbs(reference.lab(rug.reshape(-1, 3)), reference.lab(result.palette))
    taken = distances[np.arange(len(distances)), result.labels.ravel() - 1]
    assert (taken - distances.min(axis=1)).max() < 0.01
    assert (np.diff(reference.lab(result.palette)[:, 0]) > 0).all()


@pytest.mark.parametrize("count", range(4, 11))
def test_the_yarns_of_a_carpet_are_found(count):
    image, truth, colors = carpet(count, seed=100 + count)
    result = density_peaks(image)
    assert result.n_clusters == count
    told = reference.nbs(reference.lab(image.reshape(-1, 3)), reference.lab(colors)).argmin(axis=1)
    assert accuracy(result.labels, truth) > accuracy(told, truth) - 0.005
    distances = reference.nbs(reference.lab(colors), reference.lab(result.palette))
    assert distances.min(axis=1).max() < 1.5


@pytest.mark.parametrize("seed", range(100, 104))
@pytest.mark.parametrize(
    ("rare", "damage"),
    [
        ("spot", {}),
        ("dots", {"quality": 0}),
        ("lines", {"quality": 0, "blur": 0}),
        ("lines", {"quality": 0}),
        ("outlines", {"quality": 0}),
    ],
)
def test_a_rare_or_thin_color_gets_one_class(rare, damage, seed):
    image, truth, _ = carpet(5, seed, rare, **damage)
    result = density_peaks(image)
    usual = [np.bincount(result.labels[truth == yarn]).argmax() for yarn in range(5)]
    assert sorted(usual) == list(range(1, result.n_clusters + 1))


@pytest.mark.parametrize("seed", range(100, 104))
@pytest.mark.parametrize("rare", ["dots", "lines"])
def test_thin_colors_are_found_through_jpeg(rare, seed):
    """JPEG keeps color at half the resolution, so they may come out as more than one class."""
    image, truth, _ = carpet(5, seed, rare)
    labels = density_peaks(image).labels
    assert labels.max() <= 7
    others = [np.bincount(labels[truth == yarn]).argmax() for yarn in range(4)]
    assert np.isin(labels[truth == 4], others).mean() < 0.5


def test_gray_lines_are_not_taken_for_blurred_black():
    levels = [255, 128, 255, 70, 255, 0]
    image = stripes([[level] * 3 for level in levels], [30, 2, 30, 2, 30, 30])
    np.testing.assert_array_equal(density_peaks(image).quantized(), image)


def test_sampling_a_large_image_misses_no_line():
    image = np.full((1500, 1500, 3), 230, np.uint8)
    image[:, 301::600] = image[:, 302::600] = (200, 0, 0)
    image[301::600] = image[302::600] = (0, 0, 200)
    np.testing.assert_array_equal(density_peaks(image).quantized(), image)


def test_a_twin_of_the_background_stops_only_the_papers_rule():
    image = stripes([[200] * 3, [190] * 3, [160, 60, 60]], [600, 395, 5])
    assert density_peaks(image, rule="paper").model.hex == ["#c8c8c8"]
    assert density_peaks(image, 2, rule="paper").model.hex == ["#bebebe", "#c8c8c8"]
    assert density_peaks(image).model.hex == ["#a03c3c", "#c8c8c8"]
    assert density_peaks(image, 2).model.hex == ["#a03c3c", "#c8c8c8"]
    assert density_peaks(image, threshold=1).n_clusters == 3
    assert density_peaks(image, min_share=0.01).n_clusters == 1


def test_nuclei_get_a_class_though_they_make_no_peak():
    _, a, b = reference.lab(density_peaks(data.immunohistochemistry()).palette).T
    assert b.min() < -5
    assert b.max() > 15
    assert len(a) <= 8


@pytest.mark.parametrize("count", [1, 3, 6, 9, 40])
def test_a_given_count_extends_or_cuts_the_automatic_choice(rug, count):
    automatic = density_peaks(rug).details["centers"]
    result = density_peaks(rug, count)
    assert result.n_clusters == count
    assert result.counts.all()
    assert set(automatic[:count]) <= set(result.details["centers"])


def test_chosen_centers(rug):
    automatic = density_peaks(rug)
    ranks, codes = automatic.details["centers"], automatic.details["hex"]
    np.testing.assert_array_equal(density_peaks(rug, centers=ranks).labels, automatic.labels)
    result = density_peaks(rug, 2, centers=[30, *ranks[1:], 30])
    assert result.details["centers"] == sorted([*ranks[1:], 30])
    assert result.details["hex"] == codes
    assert result.model.hex == [codes[rank] for rank in result.table["rank"]]


def test_no_class_is_empty_when_every_merged_color_is_a_center():
    with pytest.warns(ncc.ClusteringWarning, match="can be told apart"):
        result = density_peaks(data.coffee()[:60, :60], 2048, n_merged=2048)
    assert result.counts.all()


def test_asking_for_more_colors_than_there_are():
    image = stripes([[100] * 3, [104] * 3, [100, 100, 104]], [9, 9, 9])
    with pytest.warns(ncc.ClusteringWarning, match="Only 3 of the 5"):
        assert density_peaks(image, 5).counts.tolist() == [180] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"centers": []}, "centers is empty"),
        ({"centers": [0, 256]}, "ranks 0 to 255"),
        ({"centers": [-1]}, "ranks 0 to 255"),
        ({"n_clusters": 300}, "Raise n_merged"),
        ({"channel_axis": -1}, "rgb=True"),
        ({"standardize": True}, "standardize"),
        ({"mask": np.zeros((256, 256))}, "Every pixel is left out"),
    ],
)
def test_refusals(rug, arguments, message):
    with pytest.raises(ValueError, match=message):
        density_peaks(rug, **arguments)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: (image / 255).astype(np.float32),
        lambda image: image.astype(np.int32),
        lambda image: np.dstack([image, np.full(image.shape[:2], 9, np.uint8)]),
        np.asfortranarray,
    ],
)
def test_any_form_of_rgb_gives_the_same_classes(rug, convert):
    image, expected = convert(rug), density_peaks(rug)
    result = density_peaks(image)
    assert result.palette.dtype == image.dtype
    assert result.model.hex == expected.model.hex
    np.testing.assert_array_equal(result.labels, expected.labels)


def test_left_out_pixels_take_no_part(rug):
    mask = np.zeros(rug.shape[:2], bool)
    mask[40:200, 30:170] = True
    expected = density_peaks(rug[40:200, 30:170])
    for result in (
        density_peaks(rug, mask=mask),
        density_peaks(np.where(mask[..., None], rug / 255, np.nan)),
    ):
        np.testing.assert_array_equal(result.labels[mask], expected.labels.ravel())
        np.testing.assert_allclose(result.details["rho"], expected.details["rho"])
        assert not result.labels[~mask].any()


def test_a_stack_and_its_planes_one_at_a_time_give_one_model(rug):
    stack, options = rug.reshape(4, 64, 256, 3), Options()
    source = Source(lambda: (read_pixels(plane, options) for plane in stack), options)
    method = density_peaks.method
    model, _ = fit_model(method.name, method.fit, method.check({})[0], source)
    assert model.to_dict() == density_peaks(stack).model.to_dict()


def test_a_blended_plane_is_discounted_only_in_a_volume():
    stack = np.uint8([20] * 4 + [120] + [220] * 4)[:, None, None, None] * np.ones((9, 9, 3), "u1")
    assert density_peaks(stack).n_clusters == 3
    assert density_peaks(stack, volume=True).n_clusters == 2


@pytest.mark.parametrize(
    "image",
    [
        np.full((1, 1, 3), 7, np.uint8),
        np.full((9, 9, 3), (0.3, 0.5001, 0.9)),
        np.full((9, 9, 3), (300, 2001, 4000), np.uint16),
        np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [9, 9, 9]]]),
        np.eye(3, dtype=bool)[None],
    ],
)
def test_one_color_and_tiny_images_come_back_exactly(image):
    np.testing.assert_array_equal(density_peaks(image).quantized(), image)


def test_threads_change_nothing():
    models = []
    for count in (1, 4):
        with ncc.threads(count):
            models.append(density_peaks(data.astronaut()).model.to_dict())
    assert models[0] == models[1]


def test_a_saved_model_keeps_its_graph(rug, tmp_path):
    result = density_peaks(rug)
    result.model.save(tmp_path / "rug.json")
    again = ncc.load_model(tmp_path / "rug.json").apply(rug)
    np.testing.assert_array_equal(again.labels, result.labels)
    np.testing.assert_equal(again.details, result.details)


@pytest.mark.parametrize(
    ("field", "value"),
    [("ranks", [999] * 6), ("delta", [1]), ("colors", [[300] * 3] * 256), ("pixels", 0)],
)
def test_a_damaged_model_is_refused(rug, tmp_path, field, value):
    content = density_peaks(rug).model.to_dict()
    content["classifier"][field] = value
    (tmp_path / "rug.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"damaged: {field}"):
        ncc.load_model(tmp_path / "rug.json")
