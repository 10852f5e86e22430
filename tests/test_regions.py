"""Absorbing specks and splitting into objects, checked against scikit-image's labeling."""

import tracemalloc

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

import napari_color_clustering as ncc
from napari_color_clustering.core.regions import absorb_specks, connected_objects
from napari_color_clustering.objects import split_objects

SHAPES = [
    ((200,), 1),
    ((6, 40), 1),
    ((37, 41), 2),
    ((1, 60), 2),
    ((60, 1), 2),
    ((1, 1), 2),
    ((2, 3, 12, 13), 2),
    ((9, 10, 11), 3),
    ((2, 6, 1, 8), 3),
    ((530, 520), 2),
    ((3, 310, 300), 2),
]


def noise(shape, classes, blank=0.2, dtype=np.uint8):
    rng = np.random.default_rng(classes)
    return (rng.integers(1, classes + 1, shape) * (rng.random(shape) >= blank)).astype(dtype)


def planes_of(array, axes):
    return array.reshape(-1, *array.shape[-axes:])


def expected_objects(labels, axes):
    planes, count = [], 0
    for plane in planes_of(labels, axes):
        objects, found = measure.label(plane, connectivity=axes, return_num=True)
        planes.append(np.where(objects > 0, objects + count, 0))
        count += found
    return np.reshape(planes, labels.shape)


def region_sizes(labels, axes):
    objects = expected_objects(labels, axes)
    return np.bincount(objects.ravel())[objects]


@pytest.mark.parametrize(("shape", "axes"), SHAPES)
@pytest.mark.parametrize("classes", [1, 2, 9])
def test_objects_are_those_of_scikit_image(shape, axes, classes):
    labels = noise(shape, classes)
    objects, of_class = connected_objects(labels, axes)
    np.testing.assert_array_equal(objects, expected_objects(labels, axes))
    np.testing.assert_array_equal(np.append(0, of_class)[objects], labels)
    assert len(of_class) == objects.max()
    assert objects.dtype == np.min_scalar_type(len(of_class))


@pytest.mark.parametrize(("shape", "axes"), SHAPES)
@pytest.mark.parametrize(
    ("classes", "blank", "min_size"), [(3, 0.0, 2), (9, 0.1, 11), (4, 0.6, 7), (5, 0.3, 10**12)]
)
def test_only_specks_change_and_only_lone_ones_stay(shape, axes, classes, blank, min_size):
    labels = noise(shape, classes, blank)
    before = labels.copy()
    cleaned = absorb_specks(labels, min_size, axes)
    np.testing.assert_array_equal(labels, before)
    np.testing.assert_array_equal(cleaned == 0, labels == 0)
    large = region_sizes(labels, axes) >= min_size
    np.testing.assert_array_equal(cleaned[large], labels[large])
    sizes, islands = region_sizes(cleaned, axes), region_sizes(labels > 0, axes)
    assert ((sizes >= min_size) | (sizes == islands))[labels > 0].all()


def test_planes_are_independent():
    stack = noise((5, 20, 20), 4)
    expected = [absorb_specks(plane, 6, 2) for plane in stack]
    np.testing.assert_array_equal(absorb_specks(stack, 6, 2), expected)


def test_a_speck_takes_the_class_with_the_longest_border_not_the_largest():
    labels = np.ones((12, 30), np.uint8)
    labels[:, 24:] = 2
    expected = labels.copy()
    labels[4:6, 24:27] = 3
    np.testing.assert_array_equal(absorb_specks(labels, 7, 2), expected)
    np.testing.assert_array_equal(absorb_specks(labels, 6, 2), labels)


def test_a_diagonal_line_is_one_region():
    labels = np.eye(20, dtype=np.uint8) + 1
    np.testing.assert_array_equal(absorb_specks(labels, 20, 2), labels)
    assert (absorb_specks(labels, 21, 2) == 1).all()


def test_a_thread_through_a_stack_survives_only_in_a_volume():
    labels = np.ones((8, 5, 5), np.uint8)
    labels[:, 2, 2] = 2
    np.testing.assert_array_equal(absorb_specks(labels, 8, 3), labels)
    assert (absorb_specks(labels, 8, 2) == 1).all()


def test_scattered_errors_are_repaired():
    truth = ndimage.zoom(noise((6, 6), 4, blank=0), 30, order=0)
    wrong = noise(truth.shape, 5, blank=0.75)
    labels = np.where(wrong > 0, wrong, truth)
    assert (labels == truth).mean() < 0.81
    assert (absorb_specks(labels, 30, 2) == truth).mean() > 0.98


def test_many_classes_and_any_memory_layout():
    labels = noise((50, 60), 3000, dtype=np.uint16)
    cleaned = absorb_specks(np.asfortranarray(labels), 5, 2)
    assert cleaned.dtype == np.uint16
    np.testing.assert_array_equal(cleaned, absorb_specks(labels, 5, 2))
    np.testing.assert_array_equal(connected_objects(labels.T, 2)[0], expected_objects(labels.T, 2))


def test_memory_stays_within_seven_bytes_a_pixel():
    labels = noise((700, 700), 8)
    absorb_specks(labels[:9], 9, 2)
    tracemalloc.start()
    absorb_specks(labels, 9, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7 * labels.size


def test_progress_rises_and_can_cancel():
    labels, shares = noise((2, 520, 520), 4), []
    with ncc.progress(lambda stage, done: shares.append(done)):
        absorb_specks(labels, 5, 2)
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1

    def cancel(stage, done):
        raise ncc.Cancelled

    with ncc.progress(cancel), pytest.raises(ncc.Cancelled):
        connected_objects(labels, 2)


def test_too_many_neighbor_axes_are_refused():
    with pytest.raises(ValueError, match="neighbor_axes must be from 1 to 2"):
        absorb_specks(noise((4, 4), 2), 3, 3)


@pytest.fixture
def two_bars():
    image = np.zeros((2, 6, 8), np.uint8)
    image[:, 1:3, 1:4] = image[:, 4, 5:7] = 255
    return image


def test_table_of_objects_in_planes(two_bars):
    result = ncc.kmeans(two_bars, 2, spacing=(0.5, 3), unit="µm").rename(2, "bar")
    table = split_objects(result).table
    assert table["label"].tolist() == [1, 2, 3, 4, 5, 6]
    assert table["class"].tolist() == [1, 2, 2] * 2
    assert table["class_name"].tolist() == ["class 1", "bar", "bar"] * 2
    assert table["hex"].tolist() == ["#000000", "#ffffff", "#ffffff"] * 2
    assert table["pixels"].tolist() == [40, 6, 2] * 2
    assert table["area"].tolist() == [60, 9, 3] * 2
    assert set(table["unit"]) == {"µm²"}


def test_objects_in_a_volume_follow_edits(two_bars):
    result = ncc.kmeans(two_bars, 2, volume=True, spacing=(2, 1, 1)).discard(1)
    objects = split_objects(result)
    assert objects.classes.tolist() == [2, 2]
    assert objects.table["volume"].tolist() == [24, 8]
    nothing = split_objects(result.discard(2))
    assert len(nothing) == len(nothing.table) == nothing.labels.max() == 0
