import numpy as np
import plain_fuzzy as plain
import pytest
from skimage import data

from napari_color_clustering import hsl_cmeans
from napari_color_clustering.core import hsl

PHOTO = data.astronaut()[::6, ::6]
COLORS = plain.to_hsl(PHOTO.reshape(-1, 3))
START = np.array([[9, 9, 9], [120, 40, 30], [220, 110, 70], [60, 50, 130], [230, 225, 220]])
CORNERS = 255 * np.indices((2, 2, 2)).reshape(3, -1).T


def centers_of(result):
    table = result.table
    return np.transpose(
        [np.radians(table["hue"].fillna(0)), table["saturation"], table["luminosity"]]
    )


def on_cylinder(colors):
    hue, saturation, luminosity = colors.T
    return np.transpose([saturation * np.cos(hue), saturation * np.sin(hue), luminosity])


def test_worked_example():
    points = hsl.srgb_to_cylinder(np.array([[200, 120, 40], [60, 90, 200], [128, 128, 128.0]]).T)
    expected = on_cylinder(np.array([-0.5236, 0.7711, 0.4819]))
    np.testing.assert_allclose(points[:, 0], expected, atol=1e-4)
    geometry = hsl.HslGeometry()
    gaps = geometry.gaps(geometry.features(points), slice(0, 3), geometry.prototypes(points.T))
    np.testing.assert_allclose(gaps[0], [0, 0.7247, 0.5948], atol=1e-4)


def test_conversion_matches_the_equations_and_inverts():
    levels = 15.0 * np.indices((18, 18, 18)).reshape(3, -1)
    points = hsl.srgb_to_cylinder(levels)
    np.testing.assert_allclose(points.T, on_cylinder(plain.to_hsl(levels.T)), atol=1e-12)
    np.testing.assert_allclose(hsl.cylinder_to_srgb(points), levels, atol=1e-9)


@pytest.mark.parametrize("distance", ["hsl", "euclidean"])
@pytest.mark.parametrize("m", [1.01, 1.25, 1.4])
def test_exact_mode_follows_the_equations(m, distance):
    centers = plain.to_hsl(START)
    for _ in range(5):
        centers = plain.hsl_step(COLORS, centers, m, distance)
    result = hsl_cmeans(
        PHOTO, 5, m=m, distance=distance, mode="exact", init=START, max_iter=5, tol=0
    )
    assert plain.same_rows(on_cylinder(centers_of(result)), on_cylinder(centers), 1e-7)
    expected = plain.memberships(plain.hsl_gaps(COLORS, centers_of(result), distance), m)
    np.testing.assert_allclose(result.memberships().reshape(5, -1), expected, atol=1e-5)


@pytest.mark.parametrize("distance", ["hsl", "euclidean"])
def test_fast_mode_ends_near_a_fixed_point(distance):
    centers = centers_of(hsl_cmeans(PHOTO, distance=distance))
    moved = plain.hsl_step(COLORS, centers, 1.25, distance)
    assert np.abs(on_cylinder(moved) - on_cylinder(centers)).max() < 0.005


@pytest.mark.parametrize("mode", ["fast", "exact"])
def test_shading_splits_a_vivid_color_only_in_the_baseline(mode):
    dark_red, light_red = [170, 0, 0], [255, 85, 85]
    grays = [[105, 105, 105], [145, 145, 145]]
    colors = np.array([dark_red, light_red, *grays], np.uint8)
    (hue, saturation, luminosity), other = plain.to_hsl(colors[:2])
    assert other[:2] == pytest.approx([hue, saturation])
    # The reds differ more in luminosity than the grays do.
    assert other[2] - luminosity > np.diff(plain.to_hsl(grays)[:, 2])[0]
    image = np.tile(colors, (5, 1, 1))
    a, b, c, d = hsl_cmeans(image, 3, mode=mode).labels[0]
    assert a == b
    assert len({a, c, d}) == 3
    a, b, c, d = hsl_cmeans(image, 3, mode=mode, distance="euclidean").labels[0]
    assert c == d
    assert len({a, b, c}) == 3


@pytest.mark.parametrize("distance", ["hsl", "euclidean"])
def test_hues_on_both_sides_of_the_seam_are_one_class(distance):
    cyans = [[20, 200, 200 + step] for step in range(-12, 13)]
    hues = plain.to_hsl(cyans)[:, 0]
    assert hues.min() < -3
    assert hues.max() > 3
    result = hsl_cmeans(np.array([cyans, [[200, 20, 20]] * 25], np.uint8), 2, distance=distance)
    np.testing.assert_array_equal(result.labels, [[2] * 25, [1] * 25])
    np.testing.assert_allclose(result.palette[1], [20, 200, 200], atol=5)


def test_grays_part_by_luminosity_and_have_no_hue():
    ramp = np.arange(256, dtype=np.uint8)[None, :, None].repeat(3, axis=2)
    result = hsl_cmeans(ramp, 4)
    assert (np.diff(result.labels.astype(int)) >= 0).all()
    np.testing.assert_allclose(result.palette, np.repeat([[32], [96], [160], [224]], 3, 1), atol=3)
    assert result.table["hue"].isna().all()


@pytest.mark.parametrize("count", range(1, 9))
def test_black_white_and_pure_colors(count):
    result = hsl_cmeans(CORNERS[None].astype(np.uint8), count)
    assert (result.counts > 0).all()
    np.testing.assert_allclose(result.memberships().sum(axis=0), 1, atol=1e-6)


def test_a_class_of_pure_colors_is_pure():
    result = hsl_cmeans(np.array([[[255, 0, 0], [255, 255, 0]]], np.uint8), 1)
    np.testing.assert_allclose(result.palette, [[255, 127.5, 0]], atol=0.5)


def test_a_pure_color_is_not_darkened_by_the_faint_pull_of_grays():
    image = np.array([[[255, 0, 0]] * 3 + [[10, 10, 10], [20, 20, 20], [30, 30, 30]]], np.uint8)
    np.testing.assert_array_equal(hsl_cmeans(image, 2).palette, [[20, 20, 20], [255, 0, 0]])
