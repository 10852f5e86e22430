import gc
import threading

import numpy as np
import pytest
import tifffile
from driving import labels_layers, open_form, press_run, run, wait
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from skimage.draw import ellipse, polygon2mask

import napari_color_clustering as ncc
from napari_color_clustering.core.progress import report
from napari_color_clustering.gui.apply_form import ApplyForm
from napari_color_clustering.method import Method
from napari_color_clustering.methods import METHODS

TRANSFORM = {
    "scale": (0.5, 2),
    "translate": (7, -3),
    "rotate": 20,
    "shear": [0.3],
    "affine": [[1, 0.1, 4], [0, 2, 5], [0, 0, 1]],
    "units": ("um", "um"),
    "axis_labels": ("down", "across"),
}


@pytest.fixture
def gate(monkeypatch):
    """Holds every run at its start, reporting progress, until it is set."""
    opened, real = threading.Event(), Method.run

    def held(*args, **kwargs):
        while not opened.wait(0.002):
            report("Waiting", 0.5)
        return real(*args, **kwargs)

    monkeypatch.setattr(Method, "run", held)
    yield opened
    opened.set()


@pytest.mark.parametrize("name", METHODS)
def test_each_form_gives_what_its_function_gives(qtbot, viewer, photo, name):
    viewer.add_image(photo, name="portrait")
    form = open_form(viewer, name)
    assert "portrait" in form.target.value
    assert all(control.tooltip for control in form.controls.values())
    layer, expected = run(qtbot, form), getattr(ncc, name)(photo)
    np.testing.assert_array_equal(layer.data, expected.labels, strict=True)
    colors = [layer.get_color(label)[:3] * 255 for label in expected.table.label]
    np.testing.assert_allclose(colors, expected.palette, atol=0.01)
    assert layer.features.pixels.tolist() == [0, *expected.table.pixels]
    assert layer.features["index"].tolist() == list(range(expected.n_clusters + 1))


def test_every_new_layer_lies_on_its_image(qtbot, viewer, photo):
    image = viewer.add_image(photo, **TRANSFORM)
    boxes = dict.fromkeys(["quantized", "memberships", "uncertainty", "objects"], True)
    form = open_form(viewer, "fuzzy_cmeans", n_clusters=3, **boxes)
    labels = run(qtbot, form)
    assert len(viewer.layers) == 6
    for layer in viewer.layers:
        point = (1, 30, 70)[-layer.ndim :]
        np.testing.assert_allclose(layer.data_to_world(point)[-2:], image.data_to_world((30, 70)))
        assert layer.units[-2:] == image.units
    assert labels.axis_labels == image.axis_labels
    assert labels.features.area.sum() == pytest.approx(2 * labels.data.size)
    form.n_clusters.value, form.uncertainty.value = 4, False
    run(qtbot, form)
    assert form.session.images == [image]
    assert len(viewer.layers) == 5
    np.testing.assert_array_equal(viewer.layers[3].data, ncc.fuzzy_cmeans(photo, 4).memberships())


def test_the_form_follows_the_active_image(qtbot, viewer, photo):
    first = viewer.add_image(photo, name="first")
    viewer.add_image(photo[:50], name="second")
    form = open_form(viewer)
    assert run(qtbot, form).data.shape == (50, 100)
    assert "second" in form.target.value
    viewer.layers.selection.active = first
    assert run(qtbot, form).data.shape == (128, 100)
    assert len(labels_layers(viewer)) == 2


@pytest.mark.parametrize("touch", ["paint", "rename", "features", None])
def test_a_rerun_replaces_only_an_untouched_layer(qtbot, viewer, photo, touch):
    viewer.add_image(photo)
    form = open_form(viewer, n_clusters=3)
    first = run(qtbot, form)
    if touch == "paint":
        first.paint((5, 5), 1)
    elif touch == "rename":
        form.session.current.edit("rename", (1, "dark"), "")
    elif touch == "features":
        first.features.loc[1, "name"] = "dark"
    form.n_clusters.value = 300
    second = run(qtbot, form)
    assert second.data.max() == 300
    assert (second is first) == (touch is None)
    assert first.data.max() == (3 if touch else 300)


def test_shapes_mask_the_pixels_that_they_cover(qtbot, viewer, photo):
    viewer.add_image(photo, scale=(2, 2), translate=(10, 0))
    form = open_form(viewer)
    corners = np.array([[5.3, 4.2], [60.1, 20.7], [30.4, 30.3], [20.6, 70.2]])
    box = np.array([[80, 20], [80, 80], [120, 80], [120, 20]]) + 0.3
    outlines = [points * 2 + (10, 0) for points in (corners, box)]
    form.mask.value = viewer.add_shapes(outlines, shape_type=["polygon", "ellipse"])
    expected = polygon2mask(photo.shape[:2], corners)
    expected[ellipse(100.3, 50.3, 20, 30)] = True
    assert ((run(qtbot, form).data > 0) != expected).sum() <= 2


def test_one_class_of_a_result_can_be_the_mask(qtbot, viewer, photo):
    viewer.add_image(photo)
    form = open_form(viewer, n_clusters=3)
    first = run(qtbot, form)
    form.mask.value, form.mask_label.value = first, 2
    np.testing.assert_array_equal(
        run(qtbot, form).data, ncc.kmeans(photo, 3, mask=first.data == 2).labels
    )
    assert len(labels_layers(viewer)) == 2


def test_a_coarser_mask_is_laid_on_the_image(qtbot, viewer, photo):
    viewer.add_image(photo)
    coarse = np.random.default_rng(0).integers(0, 2, (64, 50))
    form = open_form(viewer, mask=viewer.add_labels(coarse, scale=(2, 2), translate=(0.5, 0.5)))
    np.testing.assert_array_equal(run(qtbot, form).data > 0, coarse.repeat(2, 0).repeat(2, 1))


def test_selected_layers_are_channels(qtbot, viewer, photo):
    viewer.layers.selection = viewer.add_image(photo, channel_axis=2)
    layer = run(qtbot, open_form(viewer, quantized=True))
    np.testing.assert_array_equal(layer.data, ncc.kmeans(photo, channel_axis=2).labels)


def test_selected_photographs_share_one_model(qtbot, viewer, photo):
    images = [photo, photo[:60] // 2]
    viewer.layers.selection = [viewer.add_image(image) for image in images]
    run(qtbot, open_form(viewer))
    model = ncc.fit(images)
    for layer, image in zip(labels_layers(viewer), images, strict=True):
        np.testing.assert_array_equal(layer.data, model.apply(image).labels)


def test_a_run_can_keep_to_the_current_slice(qtbot, viewer, photo):
    stack = np.stack([photo, photo // 2, 255 - photo])
    image = viewer.add_image(stack, scale=(4, 1, 1), translate=(2, 0, 0))
    viewer.dims.set_point(0, 10)
    layer = run(qtbot, open_form(viewer, current_slice=True))
    np.testing.assert_array_equal(layer.data, ncc.kmeans(stack[2:]).labels)
    np.testing.assert_allclose(layer.data_to_world((0, 3, 3)), image.data_to_world((2, 3, 3)))


@pytest.mark.parametrize("kind", ["cmyk.tif", "planar.tif", "alpha.png"])
def test_files_that_napari_misreads_get_their_true_colors(qtbot, viewer, photo, tmp_path, kind):
    path = tmp_path / kind
    if kind == "planar.tif":
        tifffile.imwrite(path, np.moveaxis(photo, 2, 0), photometric="rgb", planarconfig="separate")
    else:
        Image.fromarray(photo).convert("CMYK" if kind == "cmyk.tif" else "LA").save(path)
    viewer.open(path, plugin="napari")
    layer = run(qtbot, open_form(viewer))
    np.testing.assert_array_equal(layer.data, ncc.kmeans(ncc.read_image(path)).labels)
    assert layer.data.shape == photo.shape[:2]


def test_bad_input_shows_in_the_form(qtbot, viewer, photo):
    form = open_form(viewer)
    assert "no image layer" in press_run(qtbot, form)
    viewer.add_image(photo)
    form.mask.value = viewer.add_labels(np.ones((5, 5), int))
    assert "mask has shape (5, 5)" in press_run(qtbot, form)
    form.mask.value = viewer.add_labels(np.zeros(photo.shape[:2], int))
    assert "Every pixel is left out" in press_run(qtbot, form)
    form.mask.value, form.value_range.value = None, "bright"
    assert "value_range takes numbers" in press_run(qtbot, form)
    assert form.status.failed
    assert not form.session.recorder.steps


def test_the_form_tells_of_fewer_colors(qtbot, viewer):
    viewer.add_image(np.eye(40))
    assert "only 2 colors" in press_run(qtbot, open_form(viewer))


def test_cancel_stops_the_run(qtbot, viewer, photo, gate):
    viewer.add_image(photo)
    form = open_form(viewer)
    form.warm_up.cancel()
    form.run()
    qtbot.waitUntil(lambda: form.status.bar.value == 50)
    form.status.cancel.native.click()
    qtbot.waitUntil(lambda: not any("job" in thread.name for thread in threading.enumerate()))
    assert form.status.message.value == "Cancelled."
    assert not labels_layers(viewer)


def test_removing_the_image_during_a_run_is_harmless(qtbot, viewer, photo, gate):
    viewer.add_image(photo)
    form = open_form(viewer)
    form.run()
    viewer.layers.clear()
    gate.set()
    assert "was removed" in wait(qtbot, form)
    assert not viewer.layers


def test_closing_the_form_during_a_run_is_harmless(qtbot, viewer, photo, gate):
    viewer.add_image(photo)
    form = open_form(viewer)
    form.warm_up.cancel()
    form.run()
    form.native.deleteLater()
    qtbot.waitUntil(lambda: not any("job" in thread.name for thread in threading.enumerate()))
    viewer.add_labels(np.zeros((4, 4), int))
    viewer.add_image(photo)
    del form
    gc.collect()
    assert len(viewer.layers) == 3


def test_live_preview_shows_the_last_setting_and_records_nothing(qtbot, viewer, photo):
    viewer.add_image(photo)
    form = open_form(viewer, preview=True)
    for count in (3, 9, 5):
        form.n_clusters.value = count
    wait(qtbot, form)
    (layer,) = labels_layers(viewer)
    np.testing.assert_array_equal(layer.data, ncc.kmeans(photo, 5).labels)
    assert not form.session.recorder.steps


def test_a_click_on_the_decision_graph_toggles_a_center(qtbot, viewer, photo):
    viewer.add_image(photo)
    form = open_form(viewer, "density_peaks", n_clusters="3")
    layer = run(qtbot, form)
    centers = set(layer.metadata["result"].details["centers"])
    rank = min(set(range(9)) - centers)
    form.graph.ranking.resize(600, 200)
    for expected in (centers | {rank}, centers):
        place = QPoint(*form.graph.ranking.positions()[rank].round().astype(int).tolist())
        qtbot.mouseClick(form.graph.ranking, Qt.MouseButton.LeftButton, pos=place)
        wait(qtbot, form)
        np.testing.assert_array_equal(
            layer.data, ncc.density_peaks(photo, centers=sorted(expected)).labels
        )
    form.n_clusters.value = "5"
    assert run(qtbot, form).data.max() == 5


def test_a_model_or_a_palette_is_applied_to_another_layer(qtbot, viewer, photo, tmp_path):
    viewer.add_image(photo)
    fitted = run(qtbot, open_form(viewer, n_clusters=4))
    form = ApplyForm(viewer)
    form.session.current.edit("merge", ([1, 2],), "")
    viewer.add_image(photo[::-1] // 2)
    expected = fitted.metadata["result"].model.apply(photo[::-1] // 2)
    np.testing.assert_array_equal(run(qtbot, form).data, expected.labels)
    (tmp_path / "yarns.txt").write_text("#FFFFFF\n000000\n")
    form.origin.value, form.file.value = None, tmp_path / "yarns.txt"
    assert run(qtbot, form).features.hex.tolist() == ["", "#ffffff", "#000000"]
    viewer.add_image(photo[..., 0])
    assert "for RGB (3 channels), but the image is gray" in press_run(qtbot, form)


def test_renaming_a_layer_keeps_it_chosen(qtbot, viewer, photo):
    viewer.add_image(photo)
    first, second = (run(qtbot, open_form(viewer, name)) for name in ("kmeans", "precluster"))
    form = ApplyForm(viewer)
    form.origin.value, form.mask.value = second, first
    first.name, second.name = "tumor", "stains"
    assert (form.origin.value, form.mask.value) == (second, first)
    assert form.origin.current_choice == "stains"


def test_a_renamed_result_is_kept(qtbot, viewer, photo):
    viewer.add_image(photo)
    form = open_form(viewer)
    first = run(qtbot, form)
    first.name = "keep"
    assert run(qtbot, form) is not first


def test_a_graph_of_another_image_takes_no_clicks(qtbot, viewer, photo):
    viewer.add_image(photo)
    form = open_form(viewer, "density_peaks")
    run(qtbot, form)
    viewer.add_image(photo // 2)
    form.graph.ranking.clicked.emit(7)
    assert "Press Run first" in wait(qtbot, form)


def test_masks_may_have_other_units_and_more_axes(qtbot, viewer, photo):
    viewer.add_image(photo, units=("um", "um"))
    corners = np.array([[0, 9.5, 9.5], [0, 9.5, 19.5], [0, 29.5, 19.5], [0, 29.5, 9.5]])
    shapes = viewer.add_shapes([corners], scale=(1, 1000, 1000), units=("pixel", "nm", "nm"))
    inside = run(qtbot, open_form(viewer, mask=shapes)).data > 0
    assert inside[10:30, 10:20].all()
    assert inside.sum() == 200


def test_a_hyperstack_shows_each_planes_labels_under_every_channel(qtbot, viewer, photo, tmp_path):
    stack = np.stack([np.moveaxis(photo, 2, 0)[:2] // depth for depth in (1, 2, 3)])
    metadata = {"axes": "ZCYX", "unit": "um"}
    tifffile.imwrite(
        tmp_path / "stack.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata
    )
    viewer.open(tmp_path / "stack.tif", plugin="napari")
    form = open_form(viewer, "fuzzy_cmeans", memberships=True)
    layer, expected = run(qtbot, form), ncc.fuzzy_cmeans(stack, channel_axis=1).labels
    for channel in (0, 1):
        np.testing.assert_array_equal(layer.data[:, channel], expected)
    assert layer.features.area.sum() == expected.size / 4
    assert viewer.layers[-1].data.shape == (8, *stack.shape)
    layer.paint((2, 1, 9, 9), 8)
    assert form.session.current.settled().result.labels[2, 9, 9] == 8
    layer.save(str(tmp_path / "stack.ncc"))
    (opened,) = viewer.open(tmp_path / "stack.ncc", plugin="napari-color-clustering")
    np.testing.assert_array_equal(opened.data, layer.data)


def test_a_file_is_read_again_only_for_a_layer_that_holds_all_of_it(qtbot, viewer, photo, tmp_path):
    tifffile.imwrite(
        tmp_path / "c.ome.tif",
        np.moveaxis(photo, 2, 0),
        metadata={"axes": "CYX"},
        photometric="minisblack",
    )
    viewer.layers.selection.active = viewer.open(
        tmp_path / "c.ome.tif", plugin="napari", channel_axis=0
    )[1]
    np.testing.assert_array_equal(
        run(qtbot, open_form(viewer)).data, ncc.kmeans(photo[..., 1]).labels
    )
