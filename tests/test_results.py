import json

import numpy as np
import pytest
from skimage.color import rgb2lab

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS


@pytest.fixture(scope="module")
def result(photo):
    return ncc.kmeans(photo, 5, mask=photo[..., 0] > 10, spacing=(0.5, 3), unit="µm")


def assert_measures(result, image):
    inside = result.labels > 0
    errors = image[inside].astype(float) - result.fitted_palette[result.labels[inside] - 1]
    assert result.mse == pytest.approx((errors**2).sum(axis=1).mean())
    assert result.mae == pytest.approx(np.abs(errors).sum(axis=1).mean())
    assert result.left_out == (~inside).sum()
    for row in result.table.itertuples():
        own = image[result.labels == row.label]
        assert (row.pixels, row.area) == (len(own), 1.5 * len(own))
        assert row.fraction == pytest.approx(len(own) / inside.sum())
        assert row.mean_green == pytest.approx(
            own[:, 1].mean() if len(own) else np.nan, nan_ok=True
        )


def test_the_table_and_errors_match_numpy(result, photo):
    assert_measures(result, photo)
    assert list(result.table.columns[:5]) == ["label", "name", "hex", "pixels", "fraction"]
    assert result.table.hex[2] == "#{:02x}{:02x}{:02x}".format(*result.palette[2])
    assert set(result.table.unit) == {"µm²"}
    np.testing.assert_allclose(result.table[["L*", "a*", "b*"]], rgb2lab(result.palette), atol=0.01)


def test_hard_memberships_are_the_labels(result):
    memberships = result.memberships()
    assert memberships.dtype == np.float32
    np.testing.assert_array_equal(memberships, result.labels == np.arange(1, 6)[:, None, None])


def test_edits_keep_numbers_and_carry_over(result, photo, tmp_path):
    edited = (
        result.merge([2, 4]).merge([2, 3], into=3).discard(1).rename(3, "skin").recolor(5, "F00000")
    )
    np.testing.assert_array_equal(edited.labels, np.array([0, 0, 3, 3, 3, 5])[result.labels])
    assert_measures(edited, photo)
    assert (edited.table.name[2], edited.table.hex[4]) == ("skin", "#f00000")
    assert (edited.quantized()[edited.labels == 5] == (240, 0, 0)).all()
    assert result.counts.all()
    edited.model.save(tmp_path / "model.json")
    again = ncc.load_model(tmp_path / "model.json").apply(photo, mask=photo[..., 0] > 10)
    np.testing.assert_array_equal(again.labels, edited.labels)
    assert again.table.name[2] == "skin"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda result: result.merge([2]), "at least two"),
        (lambda result: result.merge([2, 9]), "no class 9"),
        (lambda result: result.merge([1, 2]).merge([2, 3]), "merged into class 1"),
        (lambda result: result.recolor(1, "reddish"), "hex code"),
        (lambda result: result.with_labels(result.labels + 1), "classes are 1 to 5"),
    ],
)
def test_bad_edits_are_refused(result, edit, cause):
    with pytest.raises(ValueError, match=cause):
        edit(result)


@pytest.mark.parametrize("rows", [3, 100])
def test_painted_labels_are_measured(result, photo, rows):
    labels = result.labels.copy()
    labels[:rows, :80] = 2
    assert_measures(result.with_labels(labels), photo)


def test_an_absent_class_keeps_its_row(result):
    applied = result.model.apply(np.broadcast_to(result.palette[3], (5, 6, 3)))
    assert applied.table.pixels.tolist() == [0, 0, 0, 30, 0]


def test_a_stack_has_a_row_per_slice_and_class(photo):
    result = ncc.kmeans(np.stack([photo, photo // 3]), 4, spacing=(5, 2, 2), volume=True)
    table = result.slice_table()
    counts = [(plane == label).sum() for plane in result.labels for label in range(1, 5)]
    assert table.pixels.tolist() == counts
    assert table.area.tolist() == [4 * count for count in counts]
    assert result.table.volume.sum() == 20 * result.labels.size


def test_a_refilled_buffer_never_gives_wrong_numbers(photo):
    buffer = photo.copy()
    result = ncc.fuzzy_cmeans(buffer, 4)
    buffer[:] = 255 - buffer
    assert result.table.equals(ncc.fuzzy_cmeans(photo, 4).table)
    assert result.merge([1, 2]).table.mean_red[0] == pytest.approx(
        photo[result.labels <= 2, 0].mean()
    )
    with pytest.raises(ValueError, match="changed since the run"):
        result.memberships()


@pytest.mark.parametrize("name", METHODS)
def test_every_model_saves_and_gives_the_fits_labels(name, photo, tmp_path):
    result = getattr(ncc, name)(photo, min_size=4)
    result.model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 1
    applied = ncc.load_model(tmp_path / "model.json").apply(photo)
    np.testing.assert_array_equal(applied.labels, result.labels)
    assert applied.table.equals(result.table)
    assert result.objects().table.pixels.min() >= 4


@pytest.mark.parametrize("name", METHODS)
def test_every_method_can_be_cancelled(name, photo):
    reports = []

    def cancel_late(stage, done):
        reports.append(done)
        if len(reports) == 6:
            raise ncc.Cancelled

    with ncc.progress(cancel_late), pytest.raises(ncc.Cancelled):
        getattr(ncc, name)(photo)
    assert len(reports) == 6
    assert all(0 <= done <= 1 for done in reports)


def test_an_edited_model_with_min_size_gives_its_own_result(photo):
    edited = ncc.kmeans(photo, 5, min_size=30).merge([1, 2]).discard(5)
    np.testing.assert_array_equal(edited.model.apply(photo).labels, edited.labels)
