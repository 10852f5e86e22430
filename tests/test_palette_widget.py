import numpy as np
import pytest
from driving import open_form, run, wait
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_color_clustering as ncc
from napari_color_clustering.gui import dialogs, files
from napari_color_clustering.gui.exports import EXPORTS
from napari_color_clustering.gui.palette import PaletteWidget


@pytest.fixture
def layer(qtbot, viewer, photo):
    viewer.add_image(photo, scale=(0.5, 0.5), units=("mm", "mm"), rotate=10)
    return run(qtbot, open_form(viewer, n_clusters=4))


@pytest.fixture
def palette(viewer, layer):
    return PaletteWidget(viewer)


def column(palette, name):
    rows = palette.rows
    return [rows.index(row, rows.column_of(name)).data() for row in range(rows.rowCount())]


def counts(palette):
    return [int(text.replace(",", "")) for text in column(palette, "pixels")]


def counted(layer):
    return np.bincount(layer.data.ravel(), minlength=5)[1:5].tolist()


def test_rows_show_swatches_counts_and_areas(palette, layer):
    assert counts(palette) == counted(layer)
    assert column(palette, "fraction")[0] == f"{100 * (layer.data == 1).mean():.2f}"
    assert "area (mm²)" in palette.rows.as_text([])
    swatch = palette.rows.index(2, 0).data(Qt.ItemDataRole.DecorationRole)
    assert swatch.pixmap(8).toImage().pixelColor(3, 3).name() == column(palette, "hex")[2]


def test_selection_goes_both_ways_in_a_sorted_table(palette, layer):
    palette.table.sortByColumn(palette.rows.column_of("pixels"), Qt.SortOrder.DescendingOrder)
    assert counts(palette) == sorted(counted(layer), reverse=True)
    labels = np.argsort(counted(layer))[::-1] + 1
    palette.table.selectRow(3)
    assert layer.selected_label == labels[3]
    layer.selected_label = labels[1]
    assert palette.table.selected_rows() == [1]


def test_edits_undo_and_redo(palette, layer):
    original = layer.data.copy()
    palette.select([1, 2])
    palette.merge()
    assert counted(layer).count(0) == 1
    palette.select([4])
    palette.discard()
    palette.recolor(3, "#00ff00")
    palette.rows.setData(palette.rows.index(2, palette.rows.column_of("name")), "<b>=1")
    edited = layer.data.copy()
    assert counts(palette) == counted(layer)
    assert layer.get_color(3).tolist() == [0, 1, 0, 1]
    assert layer.features.name[3] == column(palette, "name")[2] == "<b>=1"
    for _ in range(4):
        palette.undo_button.native.click()
    np.testing.assert_array_equal(layer.data, original)
    assert not palette.undo_button.enabled
    for _ in range(4):
        palette.redo_button.native.click()
    np.testing.assert_array_equal(layer.data, edited)


def test_counts_follow_the_brush_and_its_undo(qtbot, palette, layer):
    before = counted(layer)
    layer.paint((60, 50), 4)
    assert counted(layer) != before
    qtbot.waitUntil(lambda: counts(palette) == counted(layer))
    layer.undo()
    qtbot.waitUntil(lambda: counts(palette) == before)


def test_strokes_outlive_merges_and_their_undo(palette, layer):
    layer.paint((20, 20), 99)
    layer.paint((40, 20), 3)
    expected = layer.data.copy()
    palette.select([1, 2])
    palette.merge()
    layer.data_setitem((np.arange(100, 110), np.arange(10)), 0)
    expected[np.arange(100, 110), np.arange(10)] = 0
    palette.undo_button.native.click()
    np.testing.assert_array_equal(layer.data, expected)
    assert counts(palette) == counted(layer)
    assert "no class" in palette.title.value


def test_hiding_showing_alone_and_contrast(palette, layer):
    def opacities():
        return [layer.get_color(label)[3] for label in range(1, 5)]

    palette.rows.setData(
        palette.rows.index(1, 0), Qt.CheckState.Unchecked.value, Qt.ItemDataRole.CheckStateRole
    )
    assert opacities() == [1, 0, 1, 1]
    palette.alone.value = True
    palette.select([3])
    assert opacities() == [0, 0, 1, 0]
    palette.alone.value, true_color = False, layer.get_color(1)
    palette.contrast.value = True
    assert opacities() == [1] * 4
    assert np.ptp(layer.get_color(1)[:3]) > 0.7 > np.ptp(true_color[:3])


def test_copied_names_stay_text(palette):
    palette.rename(1, "=1+1\tx")
    palette.table.copy()
    assert QApplication.clipboard().text().splitlines()[1].startswith('1\t"\'=1+1\tx"\t')


def test_it_follows_the_active_result(qtbot, viewer, photo, palette, layer):
    viewer.add_image(np.stack([photo, photo // 2]))
    other = run(qtbot, open_form(viewer, "precluster", n_clusters=6))
    assert palette.rows.rowCount() == 6
    palette.per_slice.value = True
    assert counts(palette) == [(plane == k).sum() for plane in other.data for k in range(1, 7)]
    viewer.layers.selection.active = layer
    assert palette.rows.rowCount() == 4
    viewer.layers.clear()
    assert palette.rows.rowCount() == 0


@pytest.mark.parametrize("title", EXPORTS)
def test_each_export_writes_its_file(qtbot, palette, tmp_path, monkeypatch, title):
    path = tmp_path / f"out{EXPORTS[title].suffixes[0]}"
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: path)
    palette.export(title)
    assert wait(qtbot, palette) == f"Saved {path}."
    assert (path / "zarr.json" if path.is_dir() else path).stat().st_size > 20


def test_a_layer_saves_and_reopens_whole(viewer, palette, layer, tmp_path, photo):
    palette.rename(2, "suit")
    palette.recolor(2, "#123456")
    layer.paint((9, 9), 2)
    path = str(tmp_path / "kept.ncc")
    assert layer.save(path) == [path]
    (opened,) = viewer.open(path, plugin="napari-color-clustering")
    np.testing.assert_array_equal(opened.data, layer.data)
    np.testing.assert_allclose(opened.data_to_world((3, 4)), layer.data_to_world((3, 4)))
    assert opened.units == layer.units
    assert palette.current.layer is opened
    assert (column(palette, "name")[1], column(palette, "hex")[1]) == ("suit", "#123456")
    assert counts(palette) == counted(layer)
    assert files.get_reader("slide.tif") is None


def test_a_result_saved_by_a_script_opens_at_its_scale(viewer, photo, tmp_path):
    ncc.save_result(ncc.kmeans(photo, spacing=(2, 3), unit="µm"), tmp_path / "script.ncc")
    (opened,) = viewer.open(tmp_path / "script.ncc", plugin="napari-color-clustering")
    assert opened.scale.tolist() == [2, 3]
    assert str(opened.units[0]) == "micrometer"


def test_areas_follow_the_layers_scale(qtbot, palette, layer):
    layer.scale = (2, 3)
    qtbot.waitUntil(lambda: layer.features.area.sum() == pytest.approx(6 * layer.data.size))
    palette.rename(1, "dark")
    palette.undo_button.native.click()
    assert layer.features.area.sum() == pytest.approx(6 * layer.data.size)


def test_the_repainted_layer_follows_a_recolor(qtbot, viewer, palette, layer):
    palette.add_maps("quantized")
    wait(qtbot, palette)
    palette.recolor(2, "#00ff00")
    wait(qtbot, palette)
    assert (viewer.layers[-1].data[layer.data == 2] == (0, 255, 0)).all()


def test_typing_a_name_keeps_the_row(qtbot, palette, layer):
    cell = palette.rows.index(2, palette.rows.column_of("name"))
    palette.table.setCurrentIndex(cell)
    palette.table.edit(cell)
    editor = palette.table.indexWidget(cell)
    qtbot.keyClicks(editor, "stroma")
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: layer.features.name[3] == "stroma")
    assert palette.table.currentIndex().row() == 2
