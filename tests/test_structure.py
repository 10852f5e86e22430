import ast
import inspect
import os
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS

PACKAGE = Path(ncc.__file__).parent
# From the bottom up. Every other module of the package lies just above the core.
LAYERS = ["core", "", "methods", "io", "many", "batch", "macro", "cli", "gui", "launch", "__init__"]
QT = {"napari", "magicgui", "qtpy", "superqt"}


def height(part):
    return LAYERS.index(part if part in LAYERS else "cli" if part.startswith("cli") else "")


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.stem)
def test_imports_run_downward(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for names in imports(path):
        assert names[0] not in QT or own == "gui"
        assert names[0] != PACKAGE.name or height(names[1]) <= height(own), ".".join(names)


def test_importing_loads_nothing_heavy():
    code = "import sys, napari_color_clustering; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {*QT, "numba", "pandas", "scipy", "dask", "skimage"} & set(loaded)


@pytest.mark.parametrize("name", METHODS)
def test_signatures_and_docstrings_show_every_parameter(name):
    function = getattr(ncc, name)
    parameters = list(inspect.signature(function).parameters)
    assert parameters[:2] == ["image", "n_clusters"]
    assert {"mask", "channel_axis", "rgb", "value_range"} < set(parameters)
    assert all(f"\n{parameter}\n    " in function.__doc__ for parameter in parameters)


def test_a_change_to_a_callee_is_never_served_from_the_cache(tmp_path):
    head = "from napari_color_clustering.core.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    for value in ("1", "2"):
        (tmp_path / "inner.py").write_text(f"{head}@kernel\ndef inner():\n    return {value}\n")
        command = [sys.executable, "-B", "-c", "import outer; print(outer.outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value
    assert list(tmp_path.rglob("*.nbc"))


def test_kernels_run_where_no_cache_can_be_written():
    # numba is left with one place for its cache, a folder that the user names, and none is named.
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
    }
    code = "from napari_color_clustering.core.bits import *; print(count_ones(np.uint64(7)))"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"3"
