import numpy as np
import pytest
from skimage import data
from skimage.color import rgb2lab
from sklearn.cluster import KMeans

import napari_color_clustering as ncc

MODES = ["fast", "exact", "best"]
PRECLUSTERERS = ["wu", "wan", "median_cut", "octree"]


def squared_distances(rows, centers):
    return ((rows[:, None].astype(float) - centers) ** 2).sum(axis=2)


def strip(*runs):
    """A one-row RGB image from (color, count) pairs."""
    return np.array([[color for color, count in runs for _ in range(count)]], np.uint8)


@pytest.mark.parametrize(("channels", "count"), [(3, 6), (3, 70), (5, 70)])
def test_exact_mode_is_lloyds_algorithm(photo, channels, count):
    image = np.dstack([photo, photo[::-1]])[..., :channels]
    rows = image.reshape(-1, channels).astype(float)
    generator = np.random.default_rng(0)
    start = generator.permutation(np.unique(rows, axis=0))[:count] + generator.random(
        (count, channels)
    )
    peer = KMeans(count, init=start, n_init=1, tol=0, max_iter=500).fit(rows)
    result = ncc.kmeans(
        image, count, init=start, mode="exact", tol=0, max_iter=500, channel_axis=-1
    )
    assert result.converged
    own = result.model.classifier.centers[result.labels.ravel() - 1]
    np.testing.assert_allclose(own, peer.cluster_centers_[peer.labels_], atol=1e-8)


def test_exact_mode_stops_by_the_papers_rule(photo):
    rows = photo.reshape(-1, 3)
    centers, errors = ncc.precluster(photo, 6).palette.astype(float), [np.inf]
    while len(errors) < 3 or (errors[-2] - errors[-1]) / errors[-1] > 0.001:
        squared = squared_distances(rows, centers)
        errors.append(squared.min(axis=1).sum())
        centers = np.array([rows[squared.argmin(axis=1) == k].mean(axis=0) for k in range(6)])
    assert ncc.kmeans(photo, 6, mode="exact").iterations == len(errors) - 1
    assert not ncc.kmeans(photo, 6, mode="exact", max_iter=1).converged


@pytest.mark.parametrize("count", [1, 8, 300])
@pytest.mark.parametrize("mode", ["fast", "best"])
def test_each_pixel_gets_the_nearest_palette_color(photo, mode, count):
    result = ncc.kmeans(photo, count, mode=mode)
    squared = squared_distances(photo.reshape(-1, 3), result.palette)
    np.testing.assert_array_equal(result.labels.ravel(), squared.argmin(axis=1) + 1)
    assert result.labels.dtype == (np.uint16 if count > 255 else np.uint8)
    assert len(np.unique(result.labels)) == count
    assert (np.diff(rgb2lab(result.palette)[:, 0]) > -0.01).all()


@pytest.mark.parametrize("count", [8, 100])
def test_float_pixels_get_their_nearest_center_in_full_precision(count):
    image = data.coffee() + np.random.default_rng(0).random((400, 600, 3)) + 1e9
    result = ncc.kmeans(image, count)
    squared = squared_distances(image[::3, ::5].reshape(-1, 3), result.palette)
    np.testing.assert_array_equal(result.labels[::3, ::5].ravel(), squared.argmin(axis=1) + 1)


def test_in_lab_the_nearest_color_is_by_delta_e(photo):
    result = ncc.kmeans(photo, 8, space="lab")
    distances = np.sqrt(squared_distances(rgb2lab(photo).reshape(-1, 3), rgb2lab(result.palette)))
    own = distances[np.arange(len(distances)), result.labels.ravel() - 1]
    np.testing.assert_allclose(own, distances.min(axis=1), atol=0.02)


def test_errors_are_level_with_scikit_learns_and_best_is_lower():
    ratios = []
    for image in (data.chelsea(), data.coffee(), data.astronaut(), data.rocket()):
        rows = image[::2, ::2].reshape(-1, 3).astype(np.float32)
        for count in (8, 32):
            peer = KMeans(count, n_init=1, random_state=0).fit(rows).cluster_centers_.round()
            errors = [
                ncc.kmeans(image[::2, ::2], count, mode=mode).mse for mode in ("fast", "best")
            ]
            ratios.append(errors / squared_distances(rows, peer).min(axis=1).mean())
    fast, best = np.exp(np.log(ratios).mean(axis=0))
    assert fast <= 1.01
    assert best < min(fast, 1)


@pytest.mark.parametrize("space", ["rgb", "lab", "oklab"])
@pytest.mark.parametrize("init", [*PRECLUSTERERS, "kmeans++"])
def test_every_start_finds_well_separated_colors(init, space):
    colors = np.array([[20, 20, 60], [200, 30, 30], [40, 180, 60], [240, 240, 200]])
    truth = np.arange(6400).reshape(80, 80) % 4
    image = (colors[truth] + np.random.default_rng(0).integers(-6, 7, (80, 80, 3))).astype(np.uint8)
    np.testing.assert_array_equal(ncc.kmeans(image, 4, init=init, space=space).labels, truth + 1)


def test_the_seed_decides_kmeans_plus_plus(photo):
    first, again, other = (ncc.kmeans(photo, 20, init="kmeans++", seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.labels, again.labels)
    assert not np.array_equal(first.palette, other.palette)


@pytest.mark.parametrize("mode", MODES)
def test_a_start_of_one_repeated_color_leaves_no_class_empty(photo, mode):
    assert ncc.kmeans(photo, 12, init=np.zeros((12, 3)), mode=mode, max_iter=1).counts.all()


@pytest.mark.parametrize(
    "call", [*({"mode": m} for m in MODES), *({"method": m} for m in PRECLUSTERERS)]
)
def test_colors_one_level_apart_fill_every_class(call):
    image = np.random.default_rng(0).integers(100, 104, (60, 60, 3), np.uint8)
    result = (ncc.kmeans if "mode" in call else ncc.precluster)(image, 63, **call)
    assert len(np.unique(result.labels)) == 63


def test_4096_classes():
    result = ncc.kmeans(data.coffee(), 4096)
    assert len(np.unique(result.palette, axis=0)) == np.count_nonzero(result.counts) == 4096


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("method", [ncc.kmeans, ncc.precluster])
def test_few_colors_come_back_exactly_and_the_user_is_told(method, dtype):
    image = np.zeros((400, 400, 3), dtype)
    image[100:], image[7, 9] = (200, 10, 10), (201, 10, 10)
    with pytest.warns(ncc.ClusteringWarning, match="only 3 colors, fewer than the 8"):
        result = method(image, 8)
    np.testing.assert_array_equal(result.quantized(), image)
    assert (result.n_clusters, result.mse) == (3, 0)


@pytest.mark.parametrize("space", ["rgb", "lab"])
@pytest.mark.parametrize("mode", MODES)
def test_pinned_colors_stay(photo, mode, space):
    result = ncc.kmeans(photo, 6, pinned=["#FF8040", "#00ff00"], mode=mode, space=space)
    assert {"#ff8040", "#00ff00"} < set(result.table.hex)
    assert result.n_clusters == 6


def test_median_cut_halves_the_longest_axis():
    image = strip(((0, 0, 0), 10), ((16, 0, 0), 40), ((32, 8, 0), 40), ((248, 8, 0), 10))
    palette = ncc.precluster(image, 2, method="median_cut").palette
    assert palette.tolist() == [[13, 0, 0], [75, 8, 0]]


def test_wan_cuts_the_most_spread_axis_and_wu_the_best():
    # Red has the most variance, but green and blue change together, so cutting them gains more.
    image = strip(*[((red, tone, tone), 5) for red in (0, 100) for tone in (0, 80)])
    assert ncc.precluster(image, 2, method="wan").palette.tolist() == [[0, 40, 40], [100, 40, 40]]
    assert ncc.precluster(image, 2, method="wu").palette.tolist() == [[50, 0, 0], [50, 80, 80]]


def test_wus_first_cut_is_the_best_of_all_on_the_grid(photo):
    rows = photo.reshape(-1, 3).astype(float)
    sides = [rows[:, axis] < place for axis in range(3) for place in range(8, 256, 8)]
    best = min(
        sides, key=lambda side: sum(rows[s].var(axis=0).sum() * s.sum() for s in (side, ~side))
    )
    means = [rows[side].mean(axis=0).round() for side in (best, ~best)]
    np.testing.assert_array_equal(ncc.precluster(photo, 2).palette, means)


def test_octree_merges_the_least_populous_node():
    image = strip(((0, 0, 0), 50), ((70, 0, 0), 50), ((140, 200, 200), 3), ((220, 200, 200), 1))
    palette = ncc.precluster(image, 3, method="octree").palette
    assert palette.tolist() == [[0, 0, 0], [70, 0, 0], [160, 200, 200]]
