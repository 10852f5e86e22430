import numpy as np
import plain_fuzzy as plain
import pytest
from scipy.spatial.distance import pdist, squareform
from skimage import data
from skimage.color import deltaE_ciede2000, lab2rgb, rgb2lab
from sklearn.cluster import KMeans

from napari_color_clustering import ball_memberships, fuzzy_color
from napari_color_clustering.core.balls import REFERENCE_COLORS, REFERENCES
from napari_color_clustering.core.spaces import srgb_to_lab

PHOTO = data.astronaut()[::6, ::6]
LAB = srgb_to_lab(PHOTO.reshape(-1, 3).T).T
START = np.array([[9, 9, 9], [120, 40, 30], [220, 110, 70], [140, 130, 130], [230, 225, 220]])


def test_the_papers_worked_example():
    centers, radii = [[50, 23, 0], [50, -34, 0], [50, 0, -12]], [3, 4, 2]
    shares = ball_memberships([[50, 0, 0], [50, 21, 1], [52, -33, 0]], centers, radii)
    np.testing.assert_allclose(shares.T, [[0.27, 0.18, 0.55], [1, 0, 0], [0, 1, 0]], atol=0.005)


def test_a_color_in_two_balls_belongs_where_it_is_deepest():
    shares = ball_memberships([[51, 0, 0], [49, 0, 0]], [[50, 0, 0], [54, 0, 0]], [2, 5])
    np.testing.assert_array_equal(shares, [[0, 1], [1, 0]])


def test_ball_memberships_follow_the_equations_in_any_shape():
    colors, centers = LAB[:1200].reshape(2, 20, 30, 3).copy(), LAB[::700]
    expected = plain.memberships(plain.ball_gaps(LAB[:1200], centers, plain.radii_of(centers)), 2)
    colors[0, 0, 0, 1], expected[:, 0] = np.nan, 0
    shares = ball_memberships(colors, centers)
    assert (shares.shape, shares.dtype) == ((len(centers), 2, 20, 30), np.float32)
    np.testing.assert_allclose(shares.reshape(len(centers), -1), expected, atol=1e-6)
    assert ball_memberships(np.empty((0, 3)), centers).shape == (len(centers), 0)


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (([1, 2], [[0, 0, 0]], 1), "colors"),
        (([1, 2, 3], [[0, 0]], 1), "centers"),
        (([1, 2, 3], np.empty((0, 3)), 1), "centers"),
        (([1, 2, 3], [[0, 0, np.nan]], 1), "centers"),
        (([1, 2, 3], [[0, 0, 0]], [1, 2]), "radii"),
        (([1, 2, 3], [[0, 0, 0]], -1), "radii"),
    ],
)
def test_ball_memberships_name_what_is_wrong(arguments, culprit):
    with pytest.raises(ValueError, match=f"^{culprit} must"):
        ball_memberships(*arguments)


def test_each_reference_radius_is_just_noticeable():
    directions = np.random.default_rng(0).normal(size=(2000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for *center, radius in REFERENCES:
        surface = center + radius * directions
        difference = deltaE_ciede2000(np.broadcast_to(center, surface.shape), surface)
        assert difference.mean() == pytest.approx(2.3, abs=0.1)


@pytest.mark.parametrize("update", ["median", "mean"])
def test_exact_mode_follows_the_equations(update):
    centers = srgb_to_lab(START.T).T
    for _ in range(3):
        centers = plain.ball_step(LAB, centers, update)
    result = fuzzy_color(PHOTO, 5, update=update, mode="exact", init=START, max_iter=3, tol=0)
    found = result.details["centers"]
    assert plain.same_rows(found, centers, 1e-7)
    expected = plain.memberships(plain.ball_gaps(LAB, found, plain.radii_of(found)), 2)
    np.testing.assert_allclose(result.memberships().reshape(5, -1), expected, atol=1e-6)


def test_exact_mode_takes_the_papers_start():
    image = np.random.default_rng(1).integers(60, 200, (50, 70, 3), np.uint8)
    lab = srgb_to_lab(image.reshape(-1, 3).T).T
    # Of several colors inside one reference ball, any would do, so there must be none.
    outside = plain.reference_gaps(lab).min(axis=0) > 0
    expected = plain.ball_step(lab[outside], plain.ball_start(lab[outside], 4), "median")
    result = fuzzy_color(image, 4, mode="exact", max_iter=1, mask=outside.reshape(50, 70))
    assert plain.same_rows(result.details["centers"], expected, 1e-7)


def test_only_the_printed_update_collapses():
    image = data.immunohistochemistry()[::4, ::4]
    assert pdist(fuzzy_color(image, 3, update="mean").details["centers"]).max() < 3
    assert pdist(fuzzy_color(image, 3).details["centers"]).min() > 10


@pytest.mark.parametrize("name", ["astronaut", "coffee", "immunohistochemistry"])
def test_color_error_is_close_to_that_of_kmeans(name):
    image = getattr(data, name)()[::4, ::4]
    lab = rgb2lab(image)
    theirs = KMeans(8, random_state=0).fit_transform(lab.reshape(-1, 3)).min(axis=1).mean()
    ours = np.linalg.norm(lab - rgb2lab(fuzzy_color(image, 8).quantized()), axis=-1).mean()
    assert ours < 1.05 * theirs


def test_balls_that_start_on_top_of_each_other_part():
    start = [[9, 9, 9], [10, 10, 10], [11, 9, 9], [220, 110, 70], [230, 225, 220]]
    balls = fuzzy_color(PHOTO, 5, init=start).details
    assert (
        pdist(balls["centers"]) > squareform(np.add.outer(*[balls["radii"]] * 2), checks=False)
    ).all()


def test_the_table_names_each_class_by_its_reference():
    names = ["black", "5R", "5GY", "white"]
    balls = np.array([REFERENCE_COLORS[name] for name in names])
    noise = np.random.default_rng(0).normal(0, 0.005, (30, 4, 3))
    table = fuzzy_color((lab2rgb(balls[:, :3]) + noise).clip(0, 1), 4).table
    assert table["reference"].tolist() == names
    assert table["radius"].tolist() == balls[:, 3].tolist()


def test_a_large_ball_does_not_swallow_its_neighbor():
    # This ramp crosses from the gray reference's small radius to 5R's larger one.
    ramp = np.array([[[level, 105, 105] for level in range(125, 175)]], np.uint8)
    result = fuzzy_color(ramp, 50)
    assert set(result.table["reference"]) == {"gray", "5R"}
    np.testing.assert_array_equal(result.quantized(), ramp)
