import doctest
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_color_clustering as ncc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [name for name in ncc.__all__ if ">>>" in (getattr(ncc, name).__doc__ or "")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def workplace(tmp_path, monkeypatch, photo):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name in [
        "slides/001.png",
        "slides/002.tif",
        "photos/a.jpg",
        "day1/a.png",
        "day2/a.png",
        "carpets/a.png",
    ]:
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(photo).save(name)
    Image.fromarray(photo).save("carpet.jpg")
    Path("yarn.gpl").write_text("GIMP Palette\n255 255 255 snow\n0 0 0 coal\n")
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    for name in ("section.ome.tif", "slide.ome.tif"):
        tifffile.imwrite(name, photo, metadata=sizes)
    zarr.create_array("slide.zarr", data=photo)
    Path("yarn.csv").write_text("name,hex\nsnow,#ffffff\ncoal,#000000\n")
    ncc.kmeans(photo).model.save("stains.json")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_python_examples_run(page, workplace, photo):
    names = {"__name__": "example", "ncc": ncc, "np": np, "image": photo}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "color-cluster" in str(blocks(page, "sh"))],
    ids=lambda page: page.stem,
)
def test_commands_run(page, workplace):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for command, *words in (
        shlex.split(line, comments=True) for line in lines if line.startswith("color-cluster")
    ):
        words = [
            str(path) for word in words for path in (Path().glob(word) if "*" in word else [word])
        ]
        program = Path(sys.executable).with_name(command)
        again = ["--overwrite"] * ("--out" in words and "--resume" not in words)
        subprocess.run([program, *words, *again], check=True, capture_output=True)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples_run(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(ncc, name).__doc__, dict(vars(ncc)), name, None, 0
    )
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ]


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/scripts/write_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"]()
