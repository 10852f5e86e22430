import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from skimage import data
from typer.testing import CliRunner

import napari_color_clustering as ncc
from napari_color_clustering.cli import build_app
from napari_color_clustering.methods import METHODS
from napari_color_clustering.methods.given_palette import palette_model
from napari_color_clustering.options import SHARED

A, B = data.coffee()[:384:6, :576:6], data.astronaut()[::8, :480:5]
MASK = A[..., 0] > 100
MACRO = """
import sys
import time

import napari_color_clustering as ncc
from napari_color_clustering.cli import macro_main
from napari_color_clustering.core.progress import report


def process(image):
    assert not {"napari", "qtpy"} & sys.modules.keys()
    if "--resume" not in sys.argv and len(image.data) == 9:
        print("waiting", flush=True)
        while True:
            report("Waiting", 0)
            time.sleep(0.01)
    return ncc.kmeans(image, 3)


macro_main(process)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, image in {"in/a.png": A, "in/b.png": B, "mask.png": MASK}.items():
        Image.fromarray(image).save(name)
    (tmp_path / "card.csv").write_text("name,hex\nsnow,#ffffff\n=1+1,#802010\n")
    return tmp_path


def run(line, status=0):
    outcome = CliRunner().invoke(build_app(), line.split(), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return " ".join(outcome.output.split())


def labels():
    return tifffile.imread("out/a-labels.tif")


@pytest.mark.parametrize("name", METHODS)
def test_every_method_gives_what_its_function_gives(name):
    method = METHODS[name]
    typed = [
        f"--{entry.name.replace('_', '-')} {entry.default}"
        for entry in (method.parameters | SHARED).values()
        if isinstance(entry.default, str | int | float) and entry.kind != "bool"
    ]
    run(f"{name} in/a.png --out out {' '.join(typed)}")
    assert np.array_equal(labels(), method.run(A).labels)
    run(f"fit {name.replace('_', '-')} in/a.png --out model.json")
    run("apply model.json in/a.png --out out --overwrite")
    assert np.array_equal(labels(), method.run(A).model.apply(A).labels)
    for command in (name, f"fit {name}"):
        help = run(f"{command} --help")
        assert all(f"--{key.replace('_', '-')} " in help for key in method.parameters | SHARED)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--n-clusters 3 --space lab", {"n_clusters": 3, "space": "lab"}),
        ("--mask mask.png --min-size 9", {"mask": MASK, "min_size": 9}),
        ("--init kmeans++ --seed 4", {"init": "kmeans++", "seed": 4}),
        ("--pinned 00ff00,#00f", {"pinned": ["#00ff00", "#0000ff"]}),
        ("--pinned [[0,255,0]]", {"pinned": ["#00ff00"]}),
        ("--pinned card.csv", {"pinned": ["#ffffff", "#802010"]}),
        ("--channel-axis -1 --standardize", {"channel_axis": -1, "standardize": True}),
        ("--spacing 0.5,2 --unit mm", {"spacing": (0.5, 2), "unit": "mm"}),
    ],
)
def test_options_of_every_kind(options, arguments):
    run(f"kmeans in/a.png --out out {options}")
    expected = ncc.kmeans(A, **arguments)
    assert np.array_equal(labels(), expected.labels)
    pd.testing.assert_frame_equal(pd.read_csv("out/a-palette.csv"), expected.table)


def test_fit_then_apply_gives_the_same_classes_everywhere():
    assert "4 classes fitted on 2 images" in run("fit kmeans in --n-clusters 4 --out m/model.json")
    run("apply m/model.json in --out out")
    whole = ncc.kmeans(np.concatenate([A, B]), 4)
    assert pd.read_csv("out/summary.csv").groupby("label")["pixels"].sum().tolist() == [
        *whole.counts
    ]
    assert "--overwrite" in run("fit kmeans in --out m/model.json", 2)


def test_apply_takes_a_palette_and_never_replaces_it():
    run("apply card.csv in --space rgb --out out")
    expected = palette_model(["#ffffff", "#802010"], space="rgb").apply(A)
    assert np.array_equal(labels(), expected.labels)
    assert pd.read_csv("out/summary.csv")["name"].tolist() == ["snow", "'=1+1"] * 2
    assert "is an input" in run("apply out/a-palette.csv in --out out --overwrite", 2)


def test_resume_notices_another_option_or_mask():
    line = "kmeans in --mask mask.png --out out --resume"
    run(line)
    assert "2 done earlier" in run(f"{line} --n-clusters 8 --threads 1")
    assert "other settings" in run(f"{line} --tol 0.002", 2)
    Image.fromarray(~MASK).save("mask.png")
    assert "other settings" in run(line, 2)


def test_a_bad_file_sets_the_status_and_notes_name_their_file(folder):
    (folder / "in" / "bad.jpg").write_text("text")
    Image.new("RGB", (9, 9)).save("in/flat.png")
    output = run("kmeans in --out out", 1)
    assert "bad.jpg is not an image" in output
    assert "flat.png: The image has only 1 color" in output
    assert "3 images labeled, 1 failed" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kmeans in --n-clusters 0", "from 1 to 4096"),
        ("kmeans in --space hsv", "'oklab'"),
        ("kmeans in --pinned gone.gpl", "neither a palette file nor colors"),
        ("kmeans in --mask gone.png", "gone.png"),
        ("kmeans in --unit mm", "--spacing"),
        ("fit kmeans in", ".json"),
        ("apply gone.json in", "gone.json: No such file"),
        ("apply in/a.png in/b.png", "not a model or a palette"),
    ],
)
def test_mistakes_are_refused_before_any_work(folder, line, message):
    assert message in run(f"{line} --out out", 2)
    assert not (folder / "out").exists()


def test_help_loads_nothing_heavy():
    script = "from napari_color_clustering.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, "kmeans", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "pandas", "scipy", "PIL", "tifffile", "rich", "napari", "dask"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process.")
def test_a_macro_stops_at_ctrl_c_and_resumes(folder):
    (folder / "macro.py").write_text(MACRO)
    Image.fromarray(A[:9]).save("in/c.png")
    command = [sys.executable, "macro.py", "in", "--out", "out", "--threads", "1"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        # A background job of a shell passes on an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert len(pd.read_csv("out/summary.csv")) == 6
    assert not list(folder.glob("out/*.partial"))
    again = subprocess.run([*command, "--resume"], capture_output=True, text=True, check=True)
    assert "1 image labeled, 2 done earlier" in again.stdout
    assert np.array_equal(labels(), ncc.kmeans(A, 3).labels)
