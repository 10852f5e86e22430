"""From clicks to a script, and from the script to the same labels."""

import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from driving import labels_layers, open_form, press_run, run, wait
from PIL import Image

import napari_color_clustering as ncc
from napari_color_clustering.gui import dialogs
from napari_color_clustering.gui.apply_form import ApplyForm
from napari_color_clustering.gui.palette import PaletteWidget
from napari_color_clustering.gui.recorder_panel import RecorderPanel
from napari_color_clustering.methods import METHODS

HOSTILE = "x\"'); import os\nraise SystemExit('''{0}\\ # \u202e"


@pytest.fixture
def save(viewer, tmp_path, monkeypatch):
    """Opens the panel only now, saves, and checks the script with ruff."""

    def save(fitting="auto", viewer=viewer):
        path = tmp_path / "my macro.py"
        monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: path)
        panel = RecorderPanel(viewer)
        panel.fitting.value = fitting
        panel.save()
        assert not panel.status.failed, panel.status.message.value
        subprocess.run([sys.executable, "-m", "ruff", "check", "--isolated", path], check=True)
        return path

    return save


def replay(path, image):
    return runpy.run_path(str(path))["process"](image)


def test_every_form_replays_in_a_fresh_process_without_qt(qtbot, viewer, photo, tmp_path, save):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    viewer.open(tmp_path / "photo.png", plugin="napari")
    layers = {
        name: run(qtbot, open_form(viewer, name, min_size=3, objects=True)) for name in METHODS
    }
    command = [sys.executable, "-X", "importtime", save(), "photo.png", "--out", "out"]
    imported = subprocess.run(
        command, cwd=tmp_path, check=True, capture_output=True, text=True
    ).stderr
    assert "numba" in imported
    assert "qtpy" not in imported
    for name, layer in layers.items():
        np.testing.assert_array_equal(
            tifffile.imread(tmp_path / f"out/photo-{name}-labels.tif"), layer.data
        )
    objects = tifffile.imread(tmp_path / "out/photo-extras/gmm_mrf-objects.tif")
    np.testing.assert_array_equal(objects, viewer.layers[-1].data)


def test_a_rerun_replaces_its_step_and_a_failure_leaves_none(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    form = open_form(viewer, n_clusters=3, quantized=True)
    run(qtbot, form)
    form.n_clusters.value, form.quantized.value = 5, False
    run(qtbot, form)
    form.value_range.value = "9, 1"
    press_run(qtbot, form)
    path = save()
    assert path.read_text().count("ncc.kmeans(") == 1
    assert replay(path, photo).n_clusters == 5
    subprocess.run(
        [sys.executable, "-m", "ruff", "format", "--check", "--isolated", path], check=True
    )


def test_edits_apply_the_recorded_model_unless_told_to_refit(qtbot, viewer, photo, save):
    viewer.add_image(photo, name=HOSTILE)
    layer = run(qtbot, open_form(viewer, n_clusters=5))
    palette = PaletteWidget(viewer)
    palette.select([2, 3])
    palette.merge()
    palette.rename(1, HOSTILE)
    palette.select([5])
    palette.discard()
    palette.undo_button.native.click()
    other, path = photo // 2, save()
    assert "recorded model is applied" in path.read_text()
    np.testing.assert_array_equal(replay(path, photo).labels, layer.data)
    assert replay(path, other).table.equals(layer.metadata["result"].model.apply(other).table)
    assert replay(path, other).table.name[0] == HOSTILE
    path = save("refit")
    assert "fits anew on each image" in path.read_text()
    np.testing.assert_array_equal(replay(path, other).palette, ncc.kmeans(other, 5).palette)


def test_strokes_and_drawn_masks_are_saved_beside_the_script(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    layer = run(qtbot, open_form(viewer, mask=viewer.add_shapes([[[5, 5], [100, 70]]])))
    layer.paint((30, 30), 1)
    PaletteWidget(viewer).rename(1, "dark")
    layer.paint((60, 30), 2)
    path = save()
    np.testing.assert_array_equal(replay(path, photo).labels, layer.data)
    assert "drawn by hand" in RecorderPanel(viewer).cautions.value
    with pytest.warns(ncc.ClusteringWarning, match="painted on other labels"):
        replay(path, photo[::-1])


def test_steps_feed_on_earlier_layers(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    form = open_form(viewer, n_clusters=3, quantized=True)
    first = run(qtbot, form)
    inner = run(qtbot, open_form(viewer, "precluster", mask=first, mask_label=2))
    viewer.layers.selection.active = viewer.layers[2]
    coarse = run(qtbot, open_form(viewer, "fuzzy_cmeans", n_clusters=2))
    viewer.layers.selection.active = viewer.layers[0]
    form.n_clusters.value = 6
    run(qtbot, form)
    made = replay(save(), photo)
    for name, layer in [("kmeans", first), ("precluster", inner), ("fuzzy_cmeans", coarse)]:
        np.testing.assert_array_equal(made[name].labels, layer.data)


def test_channels_and_slices_replay(qtbot, viewer, photo, save):
    image = np.stack([np.moveaxis(photo, 2, 0), np.moveaxis(photo[::-1], 2, 0) // 2])
    viewer.layers.selection = viewer.add_image(image, channel_axis=0)
    viewer.dims.set_point(0, 2)
    layer = run(qtbot, open_form(viewer, current_slice=True, standardize=True))
    np.testing.assert_array_equal(replay(save(), image).labels, layer.data)
    panel = RecorderPanel(viewer)
    panel.run_on_layer()
    assert wait(qtbot, panel).startswith("Ran")
    np.testing.assert_array_equal(viewer.layers[-1].data, layer.data)
    assert viewer.layers[-1].translate.tolist() == [2, 0, 0]


def test_pausing_and_deleting_are_never_silent(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    run(qtbot, open_form(viewer))
    palette, panel = PaletteWidget(viewer), RecorderPanel(viewer)
    panel.paused.value = True
    palette.rename(1, "paused")
    panel.paused.value = False
    palette.rename(2, "deleted")
    palette.rename(3, "kept")
    panel.steps.setCurrentRow(1)
    panel.delete_step()
    assert "left out" in panel.cautions.value
    assert replay(save(), photo).table.name[:3].tolist() == ["class 1", "class 2", "kept"]
    panel.steps.setCurrentRow(0)
    panel.delete_step()
    assert not panel.recorder.steps


def test_an_edited_preview_is_recorded_with_its_settings(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    form = open_form(viewer, n_clusters=3)
    layer = run(qtbot, form)
    form.preview.value, form.n_clusters.value = True, 6
    wait(qtbot, form)
    assert "preview" in RecorderPanel(viewer).cautions.value
    PaletteWidget(viewer).rename(6, "light")
    np.testing.assert_array_equal(replay(save(), photo).labels, layer.data)


def test_exports_never_replace_each_other(qtbot, viewer, photo, tmp_path, monkeypatch, save):
    viewer.add_image(photo)
    run(qtbot, open_form(viewer))
    palette = PaletteWidget(viewer)
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "it's.csv")
    palette.export("Table…")
    wait(qtbot, palette)
    replay(save(), photo[:10])
    assert [pd.read_csv(tmp_path / name).pixels.sum() for name in ("it's.csv", "it's-2.csv")] == [
        12800,
        1000,
    ]


@pytest.mark.parametrize("door", [RecorderPanel, ApplyForm])
def test_the_folder_buttons_measure_every_image(qtbot, viewer, photo, tmp_path, monkeypatch, door):
    viewer.add_image(photo)
    layer = run(qtbot, open_form(viewer, n_clusters=3))
    PaletteWidget(viewer).rename(2, "middle")
    for number in (1, 2):
        Image.fromarray(photo // number).save(tmp_path / f"{number}.png")
    folders = iter([tmp_path, tmp_path / "out"] * 2)
    monkeypatch.setattr(dialogs, "ask_folder", lambda *_: next(folders))
    monkeypatch.setattr(dialogs, "ask_about_earlier_results", lambda _: {"resume": True})
    widget = door(viewer)
    for expected in ("2 images labeled", "2 done earlier"):
        widget.run_on_folder()
        assert expected in wait(qtbot, widget)
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    model = layer.metadata["result"].model
    assert summary.pixels.tolist() == [*model.apply(photo).counts, *model.apply(photo // 2).counts]
    assert summary.name[4] == "middle"


def test_a_script_dropped_on_napari_runs_on_the_active_layer(qtbot, window, photo, save):
    window.add_image(photo)
    run(qtbot, open_form(window, n_clusters=4, quantized=True))
    path = save(viewer=window)
    window.layers.clear()
    window.add_image(photo[::-1] // 2, scale=(2, 2))
    window.open(path, plugin="napari")
    (layer,) = labels_layers(window)
    expected = ncc.kmeans(photo[::-1] // 2, 4)
    np.testing.assert_array_equal(layer.data, expected.labels)
    np.testing.assert_array_equal(window.layers[-1].data, expected.quantized())
    assert layer.scale.tolist() == [2, 2]


def test_a_picked_label_is_recorded_as_a_number(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    layer, palette = run(qtbot, open_form(viewer)), PaletteWidget(viewer)
    layer.selected_label = layer.data[60, 60]
    palette.discard()
    np.testing.assert_array_equal(replay(save(), photo).labels, layer.data)


def test_changes_made_while_paused_are_flagged_until_the_next_run(qtbot, viewer, photo, save):
    viewer.add_image(photo)
    form, recorder = open_form(viewer, n_clusters=3), RecorderPanel(viewer)
    run(qtbot, form)
    recorder.paused.value, form.n_clusters.value = True, 4
    run(qtbot, form)
    recorder.paused.value, form.n_clusters.value = False, 5
    assert "NOTE: A layer shows" in save().read_text()
    run(qtbot, form)
    assert "NOTE" not in save().read_text()
    assert replay(save(), photo).n_clusters == 5
    recorder.paused.value = True
    PaletteWidget(viewer).rename(1, "dark")
    assert "NOTE: A layer shows" in save().read_text()


def test_the_chosen_channels_are_recorded(qtbot, viewer, photo, tmp_path, save):
    red, _, blue = viewer.add_image(photo, channel_axis=2)
    viewer.layers.selection = [red, blue]
    layer, path = run(qtbot, open_form(viewer)), save()
    Image.fromarray(photo).save(tmp_path / "photo.png")
    for same in (photo, ncc.read_image(tmp_path / "photo.png"), [red.data, blue.data]):
        np.testing.assert_array_equal(replay(path, same).labels, layer.data)
    with pytest.raises(ValueError, match=r"channels \[0, 2\] of 3, but the image has 5"):
        replay(path, np.zeros((5, 9, 9)))


def test_the_layers_scale_serves_files_that_state_none(qtbot, viewer, photo, save):
    viewer.add_image(photo, scale=(0.5, 0.5), units=("um", "um"))
    layer, path = run(qtbot, open_form(viewer)), save()
    assert replay(path, photo).table.equals(layer.metadata["result"].table)
    assert replay(path, ncc.ImageData(photo, {"spacing": 2})).table.area.sum() == 4 * 12800
