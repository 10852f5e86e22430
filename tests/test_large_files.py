import json
import pickle
import shutil

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from chunk_sizes import Watched, small_tiles
from skimage import data
from typer.testing import CliRunner

import napari_color_clustering as ncc
from napari_color_clustering.cli import build_app
from napari_color_clustering.io import tiff_chunks, zarr_labels, zarrs

COFFEE = data.coffee()
PLANAR = np.moveaxis(COFFEE, -1, 0)
RGB = [{"color": color} for color in ("FF0000", "00FF00", "0000FF")]


@pytest.fixture(autouse=True)
def seams(monkeypatch):
    monkeypatch.setattr(tiff_chunks, "TILED_FROM", 1000)
    with small_tiles(16384, 65536, quick_fit=10**6):
        yield


def write_ome_zarr(path, array=PLANAR, axes="cyx", version="0.5", channels=RGB):
    kinds = {
        "t": {"type": "time"},
        "c": {"type": "channel"},
        "z": {"type": "space", "unit": "nanometer"},
    }
    scales = {
        "axes": [
            {"name": a, **kinds.get(a, {"type": "space", "unit": "micrometer"})} for a in axes
        ],
        "datasets": [],
    }
    group = zarr.create_group(path, zarr_format=3 if version == "0.5" else 2)
    for name, step in (("full", 1), ("half", 2)):
        level = array[..., ::step, ::step]
        group.create_array(name, data=level, chunks=(*[1] * (array.ndim - 2), 100, 128))
        scale = [0.5 * step if axis in "yx" else 2000.0 for axis in axes]
        steps = [{"type": "scale", "scale": scale}]
        scales["datasets"].append({"path": name, "coordinateTransformations": steps})
    stated = {"multiscales": [scales], "omero": {"channels": channels}}
    group.attrs.update({"ome": stated | {"version": version}} if version == "0.5" else stated)
    return path


def command(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_reading_ome_zarr(tmp_path, version):
    image = ncc.read_image(write_ome_zarr(tmp_path / "a.zarr", version=version))
    assert image.options == {"channel_axis": 0, "rgb": True, "spacing": (0.5, 0.5), "unit": "µm"}
    np.testing.assert_array_equal(image.data.compute(), PLANAR)
    np.testing.assert_array_equal(image.levels[0].compute(), PLANAR[:, ::2, ::2])


def test_stains_volumes_and_lone_planes(tmp_path):
    stains = [
        tint | {"label": name} for tint, name in zip(RGB, ["actin", "GFP", "DAPI"], strict=True)
    ]
    volume = write_ome_zarr(
        tmp_path / "a.zarr", PLANAR.reshape(1, 3, 4, 100, 600), "tczyx", channels=stains
    )
    assert ncc.read_image(volume).options == {
        "channel_axis": 1,
        "rgb": False,
        "spacing": (2.0, 0.5, 0.5),
        "unit": "µm",
        "volume": True,
    }
    zarr.create_group(tmp_path / "b.zarr", attributes={"ome": {"bioformats2raw.layout": 3}})
    write_ome_zarr(tmp_path / "b.zarr/0", PLANAR[None, :, None], "tczyx")
    result = ncc.kmeans(ncc.read_image(tmp_path / "b.zarr"), 3)
    assert (result.labels.shape, result.table.area.sum()) == ((1, 1, 400, 600), 60_000)


def test_zarr_that_is_refused(tmp_path):
    zarr.create_group(tmp_path / "plate.zarr").create_group("A")
    with pytest.raises(ValueError, match=r"not one image.*plate.zarr.A"):
        ncc.read_image(tmp_path / "plate.zarr")
    zarr.create_array(
        tmp_path / "empty.zarr", shape=(200_000, 200_000), chunks=(500, 500), dtype="u1"
    )
    with pytest.raises(ValueError, match="declares 200,000 × 200,000 values in only 0 files"):
        ncc.read_image(tmp_path / "empty.zarr")
    image = ncc.read_image(path := write_ome_zarr(tmp_path / "a.zarr"))
    (path / "full/c/0/1/1").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"a\.zarr.full cannot be read"):
        ncc.kmeans(image)
    shutil.rmtree(path)
    with pytest.raises(FileNotFoundError, match="every worker must see it"):
        ncc.kmeans(image)


@pytest.mark.parametrize(
    ("stored", "arguments"),
    [
        (COFFEE, {"compression": "jpeg"}),
        (PLANAR, {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}),
        (
            PLANAR.astype(">u2"),
            {"photometric": "minisblack", "ome": True, "metadata": {"axes": "CYX"}},
        ),
        (COFFEE[..., 0], {"colormap": np.arange(768, dtype="u2").reshape(3, 256) * 80}),
        (COFFEE[..., 0], {"photometric": "miniswhite"}),
        (COFFEE[..., [0, 1, 2, 2]], {"photometric": "separated"}),
        (COFFEE.reshape(2, 200, 600, 3), {}),
    ],
    ids=["jpeg", "planar", "channels", "palette", "negative", "cmyk", "stack"],
)
def test_a_tiled_tiff_reads_the_same_in_chunks(tmp_path, monkeypatch, stored, arguments):
    tifffile.imwrite(path := tmp_path / "a.tif", stored, tile=(64, 48), **arguments)
    lazy = ncc.read_image(path)
    monkeypatch.setattr(tiff_chunks, "TILED_FROM", 10**9)
    whole = ncc.read_image(path)
    assert lazy.options == whole.options
    assert lazy.data.npartitions > 4
    sent = pickle.loads(pickle.dumps(lazy.data))
    np.testing.assert_array_equal(sent.compute(), whole.data, strict=True)
    np.testing.assert_array_equal(lazy.data[1, ::3].compute(), whole.data[1, ::3])


def write_pyramid(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        size = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        file.write(COFFEE, tile=(64, 64), subifds=2, compression="zlib", metadata=size)
        for step in (2, 4):
            file.write(COFFEE[::step, ::step], tile=(64, 64), subfiletype=1)
    return path


def test_a_pyramidal_tiff(tmp_path):
    image = ncc.read_image(write_pyramid(tmp_path / "a.ome.tif"))
    for level, step in zip([image.data, *image.levels], (1, 2, 4), strict=True):
        np.testing.assert_array_equal(level.compute(), COFFEE[::step, ::step])


@pytest.mark.parametrize("lazy", [True, False])
def test_labels_follow_the_ome_zarr_specification(tmp_path, monkeypatch, lazy):
    monkeypatch.setattr(zarr_labels, "_SCREEN", 100)
    image = Watched(COFFEE, (90, 110, 3))
    model = ncc.kmeans(COFFEE, 4).model.merge([1, 2]).rename(3, "crema")
    options = {"spacing": (0.5, 0.25), "unit": "µm"}
    result, whole = model.apply(image.lazy if lazy else COFFEE, **options), model.apply(COFFEE)
    image.passes()
    ncc.export_labels(result, path := tmp_path / "a.ome.zarr")
    np.testing.assert_array_equal(result.counts, whole.counts)
    assert image.passes() == lazy

    ome = json.loads((path / "zarr.json").read_text())["attributes"]["ome"]
    (scales,) = ome["multiscales"]
    assert ome["version"] == "0.5"
    assert scales["axes"] == [{"name": a, "type": "space", "unit": "micrometer"} for a in "yx"]
    assert scales["datasets"][1]["coordinateTransformations"] == [
        {"type": "scale", "scale": [2.0, 1.0]},
        {"type": "translation", "translation": [0.75, 0.375]},
    ]
    assert ome["image-label"]["colors"][2] == {"label-value": 3, "rgba": [*whole.palette[2], 255]}
    assert ome["image-label"]["properties"][2] == {"label-value": 3, "name": "crema"}
    full, quarter, last = (zarr.open_array(path / entry["path"]) for entry in scales["datasets"])
    assert (full.metadata.dimension_names, last.shape) == (("y", "x"), (25, 37))
    np.testing.assert_array_equal(full[:], whole.labels, strict=True)
    np.testing.assert_array_equal(quarter[:], whole.labels[2::4, 2::4])
    assert ncc.read_image(path).options == {"rgb": False, **options}


def test_napari_opens_the_labels(tmp_path, viewer):
    result = ncc.kmeans(ncc.read_image(write_pyramid(tmp_path / "a.tif")), 4)
    ncc.export_labels(result, path := tmp_path / "a.ome.zarr")
    (layer,) = viewer.open(path, plugin="napari", layer_type="labels")
    assert [level.shape for level in layer.data] == [(400, 600), (200, 300), (100, 150)]
    np.testing.assert_array_equal(layer.data[0], result.labels)


def test_mrf_tiles_are_written_whole(tmp_path):
    result = ncc.gmm_mrf(da.from_array(COFFEE[:, :530], 50), 3)
    ncc.export_labels(result, tmp_path / "a.zarr")
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a.zarr/0")[:], result.labels)


def test_a_write_never_loses_what_was_there(tmp_path):
    source = write_ome_zarr(tmp_path / "image.zarr")
    result = ncc.kmeans(ncc.read_image(source), 3)
    with pytest.raises(FileExistsError, match="does not hold exported labels"):
        ncc.export_labels(result, source)
    ncc.export_labels(result, path := tmp_path / "labels.zarr")

    def cancel(stage, done):
        if done > 0.5:
            raise ncc.Cancelled

    with ncc.progress(cancel), pytest.raises(ncc.Cancelled):
        ncc.export_labels(result.discard(3), path)
    assert zarr.open_array(path / "0")[:].max() == 3
    ncc.export_labels(result.discard(3), path)
    assert zarr.open_array(path / "0")[:].max() == 2
    assert sorted(tmp_path.iterdir()) == [source, path]


def test_other_exports_of_an_estimate_are_exact(tmp_path):
    with small_tiles(16384, 65536):
        lazy = ncc.kmeans(ncc.ImageData(COFFEE, levels=[COFFEE[::9, ::9]]), 4)
    assert lazy.estimated
    whole = lazy.model.apply(COFFEE)
    ncc.export_table(lazy, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").pixels.tolist() == whole.counts.tolist()
    for export, suffix in [
        (ncc.export_png, "png"),
        (ncc.export_labels, "tif"),
        (ncc.export_image, "png"),
    ]:
        export(lazy, one := tmp_path / f"one.{suffix}")
        export(whole, other := tmp_path / f"other.{suffix}")
        assert one.read_bytes() == other.read_bytes()
    ncc.save_result(lazy, tmp_path / "a.ncc")
    pd.testing.assert_frame_equal(ncc.load_result(tmp_path / "a.ncc").table, whole.table)


def test_the_command_on_a_folder_of_large_images(tmp_path):
    source = write_ome_zarr(tmp_path / "a.ome.zarr")
    write_pyramid(tmp_path / "b.ome.tif")
    run = ["kmeans", tmp_path, "--n-clusters", 4, "--out", tmp_path]
    assert "2 images labeled" in command(*run).output
    whole = ncc.kmeans(COFFEE, 4)
    for stem in "ab":
        labels = zarr.open_array(tmp_path / f"{stem}-labels.ome.zarr/0")
        np.testing.assert_array_equal(labels[:], whole.labels)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary.area.tolist() == 2 * (whole.counts / 4).tolist()
    assert command(*run).exit_code == 2
    assert "0 images labeled, 2 done earlier" in command(*run, "--resume").output
    zarr.open_array(source / "full")[:, :100] = 0
    assert "1 image labeled, 1 done earlier" in command(*run, "--resume").output


def test_apply_reads_once_and_takes_a_chunked_mask(tmp_path, monkeypatch):
    source, model = write_ome_zarr(tmp_path / "a.zarr"), tmp_path / "model.json"
    assert command("fit", "kmeans", source, "--level", 1, "--out", model).exit_code == 0
    expected = ncc.kmeans(COFFEE[::2, ::2]).model.apply(COFFEE, mask=COFFEE[..., 0] > 99)
    zarr.create_array(mask := tmp_path / "mask.zarr", data=COFFEE[..., 0] > 99, chunks=(99, 99))
    read, reads = zarrs.OnDisk.__getitem__, []

    def noting(self, region):
        reads.append(chunk := read(self, region))
        return chunk

    monkeypatch.setattr(zarrs.OnDisk, "__getitem__", noting)
    monkeypatch.setattr("napari_color_clustering.chunked.pyramid._QUICK_GLANCE", 1)
    assert command("apply", model, source, "--mask", mask, "--out", tmp_path / "out").exit_code == 0
    assert 1 <= sum(chunk.size for chunk in reads if chunk.ndim == 3) / COFFEE.size <= 1.25
    table = pd.read_csv(tmp_path / "out/a-palette.csv")
    assert (table.pixels.tolist(), "estimated" in table) == (expected.counts.tolist(), False)


def test_a_macro_with_lazy_results_and_maps(tmp_path):
    def process(image, classes=3):
        result = ncc.fuzzy_cmeans(image, classes, level=1)
        return {"classes": result, "doubt": result.uncertainty(), "objects": result.objects()}

    source, out, shares = write_ome_zarr(tmp_path / "a.zarr"), tmp_path / "out", []
    with ncc.progress(lambda _, done: shares.append(done)):
        assert ncc.run_batch(process, source, out).ok
    assert shares == sorted(shares)
    assert tifffile.imread(out / "a-extras/doubt.tif").shape == (400, 600)
    assert ncc.run_batch(process, source, out, resume=True).resumed == (source,)
    with pytest.raises(FileExistsError, match="other settings"):
        ncc.run_batch(lambda image: process(image, 4), source, out, resume=True)
