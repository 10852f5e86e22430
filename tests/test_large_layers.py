"""Chunked and multiscale layers in napari."""

import runpy
import threading

import dask.array as da
import numpy as np
import pytest
from driving import open_form, run, wait
from qtpy.QtCore import QPoint, Qt
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering.gui.palette import PaletteWidget
from napari_color_clustering.macro import outlines
from napari_color_clustering.macro.script import save_script
from napari_color_clustering.methods import METHODS

TISSUE = data.immunohistochemistry()


def pyramid(image=TISSUE):
    return [da.from_array(image[::step, ::step], 128) for step in (1, 2, 4)]


@pytest.mark.parametrize("name", METHODS)
def test_a_dask_layer_gets_lazy_labels(qtbot, viewer, photo, name):
    viewer.add_image(da.from_array(photo, (50, 60, 3)))
    form = open_form(viewer, name)
    layer = run(qtbot, form)
    assert isinstance(layer.data, da.Array)
    qtbot.waitUntil(lambda: not form.session.current.result.estimated)
    assert (
        layer.features.pixels[1:].tolist()
        == np.bincount(np.asarray(layer.data).ravel())[1:].tolist()
    )


def test_counts_are_marked_as_estimates_until_full_resolution_is_read(qtbot, viewer):
    allowed = threading.Event()

    def held(block):
        assert allowed.wait(60)
        return block

    full, *coarser = pyramid()
    viewer.add_image([full.map_blocks(held, meta=full._meta), *coarser], multiscale=True)
    form, palette = open_form(viewer, n_clusters=4, level="2"), PaletteWidget(viewer)
    try:
        layer = run(qtbot, form)
        assert "fitted on level 2" in form.status.message.value
        assert layer.multiscale
        assert "estimates" in palette.title.value
        assert "≈ pixels" in palette.rows.as_text([])
        palette.select([1, 2])
        palette.merge()
    finally:
        allowed.set()
    qtbot.waitUntil(lambda: "estimates" not in palette.title.value)
    expected = layer.metadata["result"].model.apply(TISSUE)
    assert expected.counts.tolist().count(0) == 1
    assert layer.features.pixels[1:].tolist() == expected.counts.tolist()
    for level, step in zip(layer.data, (1, 2, 4), strict=True):
        np.testing.assert_array_equal(level, expected.labels[::step, ::step])
    palette.undo_button.native.click()
    assert layer.features.pixels[1:].all()
    assert len(np.unique(np.asarray(layer.data[2]))) == 4


def test_shapes_mask_a_pyramid_without_being_drawn_whole(qtbot, viewer, tmp_path, monkeypatch):
    corners = np.array([[20.5, 30.2], [400.3, 90.1], [200.7, 480.9]])
    inside = outlines.Outlines((512, 512), [corners]).mask()
    monkeypatch.setattr(outlines, "_MOST_PIXELS_AT_ONCE", 1000)
    monkeypatch.setattr(outlines, "_TILE_SIDE", 100)
    viewer.add_image(pyramid(), multiscale=True)
    form = open_form(viewer, mask=viewer.add_shapes([corners], shape_type="polygon"))
    layer = run(qtbot, form)
    np.testing.assert_array_equal(layer.data[0], ncc.kmeans(TISSUE, mask=inside).labels)
    save_script(form.session.recorder, tmp_path / "macro.py")
    replayed = runpy.run_path(str(tmp_path / "macro.py"))["process"](pyramid()[0])
    np.testing.assert_array_equal(replayed.labels, layer.data[0])


def test_a_coarse_labels_layer_masks_a_pyramid(qtbot, viewer):
    viewer.add_image(pyramid(), multiscale=True)
    coarse = np.zeros((32, 32), np.uint8)
    coarse[4:20, 8:] = 1
    form = open_form(viewer, mask=viewer.add_labels(coarse, scale=(16, 16), translate=(7.5, 7.5)))
    np.testing.assert_array_equal(run(qtbot, form).data[0] > 0, coarse.repeat(16, 0).repeat(16, 1))


def test_multiscale_channels_and_lazy_stacks(qtbot, viewer):
    stack = np.stack([TISSUE, TISSUE // 2])
    levels = [da.from_array(stack[:, ::step, ::step], 128) for step in (1, 2)]
    viewer.layers.selection = viewer.add_image(levels, multiscale=True, channel_axis=3)
    layer, palette = run(qtbot, open_form(viewer, n_clusters=3)), PaletteWidget(viewer)
    np.testing.assert_array_equal(layer.data[0], ncc.kmeans(stack, 3, channel_axis=3).labels)
    palette.per_slice.value = True
    qtbot.waitUntil(lambda: palette.rows.rowCount() == 6)
    palette.add_maps("quantized")
    assert "no coarser levels" in wait(qtbot, palette)


def test_a_click_picks_a_class_of_multiscale_labels(qtbot, window):
    halves = np.zeros((512, 512, 3), np.uint8)
    halves[:, 256:] = 200
    window.add_image(pyramid(halves), multiscale=True)
    layer = run(qtbot, open_form(window, n_clusters=2))
    qtbot.wait(100)
    window.reset_view()
    canvas = window.window._qt_viewer.canvas.native
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center() + QPoint(30, 0))
    assert layer.selected_label == 2
