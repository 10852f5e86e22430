import csv
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering.io import exports
from napari_color_clustering.io.images import read_image
from napari_color_clustering.io.palettes import read_palette
from napari_color_clustering.io.results import load_placement, load_result, save_result
from napari_color_clustering.methods import METHODS

DATA = Path(__file__).parent / "data"
PHOTO = data.coffee()[::8, ::8]
MASK = PHOTO[..., 0] > 40
NAMES = ["=1+1", "<b>", "'=x", 'é, "q"; z', "-5", "'tis", "#123456", "Untitled 2"]
STACK = np.stack([PHOTO, PHOTO[::-1]])
IMAGES = {
    "masked": (PHOTO, {"mask": MASK, "spacing": (0.5, 0.25), "unit": "µm"}),
    "rgba": (np.dstack([PHOTO, MASK * np.uint8(255)]), {}),
    "deep": (PHOTO.astype(np.uint16) * 257, {"spacing": 3, "unit": "stitch"}),
    "float": (PHOTO / np.float32(255), {}),
    "gray": (PHOTO[..., 0], {}),
    "bool": (MASK, {}),
    "narrow": (PHOTO, {"rgb": False}),
    "planar": (np.moveaxis(PHOTO, -1, 0), {"channel_axis": 0, "rgb": True}),
    "channels": (np.moveaxis(STACK, -1, 1), {"channel_axis": 1}),
    "channels last": (PHOTO[..., :2], {"channel_axis": -1}),
    "volume": (STACK, {"volume": True, "spacing": (2, 0.5, 0.5), "unit": "nm"}),
}


@pytest.fixture(params=IMAGES)
def result(request):
    image, options = IMAGES[request.param]
    return METHODS["kmeans"].run(image, n_clusters=4, **options).rename(1, "=1+1")


@pytest.fixture
def named():
    result = ncc.kmeans(PHOTO, len(NAMES), mask=MASK).merge([2, 3]).recolor(4, "#00ff00")
    for label, name in enumerate(NAMES, start=1):
        result = result.rename(label, name)
    return result


def assert_same(loaded, result):
    assert loaded.labels.dtype == result.labels.dtype
    assert np.array_equal(loaded.labels, result.labels)
    pd.testing.assert_frame_equal(loaded.table, result.table, check_exact=True)
    assert loaded.model.to_dict() == result.model.to_dict()
    for name in ("layout", "format", "notes", "iterations", "converged", "mse"):
        assert getattr(loaded, name) == getattr(result, name)


def test_a_result_reopens_whole(tmp_path, result):
    placement = {"name": "é", "scale": [1.5, 2.0]}
    save_result(result, tmp_path / "a.ncc", placement)
    assert_same(load_result(tmp_path / "a.ncc"), result)
    assert load_placement(tmp_path / "a.ncc") == placement


@pytest.mark.parametrize("method", METHODS)
def test_every_methods_result_reopens_and_applies(tmp_path, method):
    result = METHODS[method].run(PHOTO)
    save_result(result, tmp_path / "a.ncc")
    loaded = load_result(tmp_path / "a.ncc")
    assert_same(loaded, result)
    assert np.array_equal(loaded.model.apply(PHOTO).labels, result.model.apply(PHOTO).labels)


def test_edits_and_many_classes_reopen(tmp_path, named):
    for result in (named, ncc.kmeans(PHOTO, 300)):
        save_result(result, tmp_path / "a.ncc")
        loaded = load_result(tmp_path / "a.ncc")
        assert_same(loaded, result)
        assert np.array_equal(loaded.discard(1).counts, result.discard(1).counts)
    assert load_placement(tmp_path / "a.ncc") == {}


def test_files_of_version_1_open():
    result, model = load_result(DATA / "result-v1.ncc"), ncc.load_model(DATA / "model-v1.json")
    assert result.labels.tolist() == [[1, 1, 2], [3, 3, 0]]
    assert result.table["area"].tolist() == [0.5, 0.25, 0.5]
    assert load_placement(DATA / "result-v1.ncc") == {"name": "flag"}
    for each in (model, result.model):
        assert each.names == ["ink", "class 2", "class 3"]
        assert each.apply(np.uint8([[[250, 250, 240], [190, 0, 0]]])).labels.tolist() == [[3, 2]]


def test_no_damaged_byte_goes_unnoticed(tmp_path):
    path, whole = tmp_path / "a.ncc", (DATA / "result-v1.ncc").read_bytes()
    expected, refusals = load_result(DATA / "result-v1.ncc"), []
    for at in range(0, len(whole), 7):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                loaded = load_result(path)
            except (ValueError, MemoryError) as error:
                refusals.append(str(error))
            else:
                assert_same(loaded, expected)
    assert refusals
    assert all("a.ncc" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content.update(version=2), "version 2.*Upgrade"),
        (lambda content: content["model"].update(version=9), "version 9.*Upgrade"),
        (lambda content: content.update(file="other"), "not a result file"),
        (lambda content: content.pop("layout"), "damaged: 'layout' is missing"),
        (lambda content: content["layout"].update(shape=[10**6, 10**6]), "damaged"),
        (lambda content: content["layout"].update(spacing=[-1, 1]), "damaged: spacing"),
    ],
)
def test_newer_and_inconsistent_files_are_refused(tmp_path, edit, message):
    with zipfile.ZipFile(DATA / "result-v1.ncc") as old:
        members = {name: old.read(name) for name in old.namelist()}
    edit(content := json.loads(members["result.json"]))
    with zipfile.ZipFile(tmp_path / "a.ncc", "w") as new:
        for name, member in (members | {"result.json": json.dumps(content)}).items():
            new.writestr(name, member)
    with pytest.raises(ValueError, match=message):
        load_result(tmp_path / "a.ncc")


def test_a_failed_save_keeps_the_old_file(tmp_path, named, monkeypatch):
    save_result(named, tmp_path / "a.ncc")

    def fill_disk(*arguments, **options):
        raise OSError("No space left")

    monkeypatch.setattr(np.lib.format, "write_array", fill_disk)
    with pytest.raises(OSError, match="No space"):
        save_result(named.discard(1), tmp_path / "a.ncc")
    assert [path.name for path in tmp_path.iterdir()] == ["a.ncc"]
    assert_same(load_result(tmp_path / "a.ncc"), named)


def test_labels_reopen_in_napari_as_labels(tmp_path, result):
    from napari.components import ViewerModel
    from napari_builtins.io import napari_get_reader

    exports.export_labels(result, tmp_path / "a.tif")
    [(array, *_)] = napari_get_reader(str(tmp_path / "a.tif"))(str(tmp_path / "a.tif"))
    [layer] = ViewerModel()._add_layer_from_data(array)
    assert type(layer).__name__ == "Labels"
    assert np.array_equal(layer.data, result.labels)
    again = METHODS["kmeans"].run(read_image(tmp_path / "a.tif")).layout
    for name in ("shape", "spacing", "unit", "volume"):
        assert getattr(again, name) == getattr(result.layout, name)


def test_other_programs_find_the_pixel_size(tmp_path):
    exports.export_labels(ncc.kmeans(PHOTO, spacing=(0.5, 0.25), unit="mm"), tmp_path / "a.tif")
    with Image.open(tmp_path / "a.tif") as picture:
        assert picture.info["dpi"] == pytest.approx((25.4 / 0.25, 25.4 / 0.5))


def test_the_repainted_tiff_is_exact(tmp_path, result):
    exports.export_image(result, tmp_path / "a.tif")
    painted = result.quantized()
    if result.layout.kind == "rgb":
        painted = np.moveaxis(painted, result.layout.channel_axis, -1)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), painted)
    again = METHODS["kmeans"].run(read_image(tmp_path / "a.tif")).layout
    assert (again.kind, again.shape) == (result.layout.kind, result.layout.shape)


def test_pngs_show_the_classes(tmp_path, result):
    for export in (exports.export_png, exports.export_image):
        if result.labels.ndim > 2:
            with pytest.raises(ValueError, match="one plane"):
                export(result, tmp_path / "a.png")
            continue
        export(result, tmp_path / "a.png")
        with Image.open(tmp_path / "a.png") as picture:
            shown = np.array(picture.convert("RGBA"), int)[..., :3]
        for label, code in enumerate(result.model.hex, start=1):
            error = shown[result.labels == label] - list(bytes.fromhex(code[1:]))
            assert np.abs(error).max() <= (result.format.dtype == "uint16")


def test_the_indexed_png_holds_the_labels(tmp_path, named):
    exports.export_png(named, tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert np.array_equal(picture, named.labels)
        assert np.array_equal(np.array(picture.convert("RGBA"))[..., 3] > 0, MASK)


def test_an_indexed_png_holds_256_colors(tmp_path):
    full = ncc.kmeans(PHOTO, 256)
    exports.export_png(full, tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png"), full.quantized())
    with pytest.raises(ValueError, match="export_labels"):
        exports.export_png(full.discard(1), tmp_path / "a.png")


def test_names_stay_text_and_come_back(tmp_path, named):
    exports.export_table(named, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)][:2] == ["'=1+1", "<b>"]
    for name in ("a.gpl", "a.hex"):
        exports.export_palette(named, tmp_path / name)
    for name, names in (("a.csv", NAMES), ("a.gpl", NAMES), ("a.hex", [None] * len(NAMES))):
        palette = read_palette(tmp_path / name)
        assert (list(palette.colors), list(palette.names)) == (named.model.hex, names)


def test_a_line_break_in_a_name_adds_no_color(tmp_path, named):
    exports.export_palette(named.rename(1, "a\n1 2 3 b"), tmp_path / "a.gpl")
    assert read_palette(tmp_path / "a.gpl").names == ("a 1 2 3 b", *NAMES[1:])


@pytest.mark.parametrize("slices", [False, True])
def test_the_csv_is_the_table(tmp_path, slices):
    result = ncc.kmeans(STACK, 4, spacing=0.5, unit="µm").merge([1, 2])
    exports.export_table(result, tmp_path / "a.csv", slices=slices)
    table = result.slice_table() if slices else result.table
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), table)


@pytest.mark.parametrize("kind", ["png", "labels", "image", "table", "palette", None])
def test_a_wrong_suffix_is_refused(tmp_path, named, kind):
    write = getattr(exports, f"export_{kind}") if kind else save_result
    with pytest.raises(ValueError, match=r"a\.jpg: the name .*ends? in"):
        write(named, tmp_path / "a.jpg")
    assert not any(tmp_path.iterdir())
