"""Install this checkout into .venv, and run a task: demo, test, lint or installs."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
XVFB = ["xvfb-run", "-a", "-s", "-screen 0 1600x1200x24"] if shutil.which("xvfb-run") else []
# What Qt and OpenGL link to, and a display for machines that have none.
DEBIAN_PACKAGES = [
    *("xvfb", "xauth", "libgl1", "libegl1", "libgl1-mesa-dri", "libglib2.0-0", "libfontconfig1"),
    *("fonts-dejavu-core", "libdbus-1-3", "libx11-xcb1", "libxkbcommon-x11-0", "libxcb-cursor0"),
    *("libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-randr0", "libxcb-render-util0"),
    *("libxcb-shape0", "libxcb-xfixes0", "libxcb-xkb1"),
]


def call(*command: object, folder: Path | str = ROOT) -> None:
    if status := subprocess.call([str(part) for part in command], cwd=folder):
        sys.exit(status)


def install_system_libraries() -> None:
    if not shutil.which("apt-get"):
        return
    query = ["apt-get", "install", "--simulate", "--no-upgrade", *DEBIAN_PACKAGES]
    plan = subprocess.run(query, capture_output=True, text=True, check=False)
    if plan.returncode == 0 and "\nInst " not in plan.stdout:
        return
    if os.geteuid() == 0:
        call("apt-get", "update", "-qq")
        call(
            "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-yqq", *DEBIAN_PACKAGES
        )
    else:
        print("If Qt cannot start, run: sudo apt-get install", *DEBIAN_PACKAGES, flush=True)


def install(extras: str) -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    call(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]")


def lacks_display() -> bool:
    return sys.platform == "linux" and not ({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def demo() -> None:
    install_system_libraries()
    install("all")
    if lacks_display():
        sys.exit("Installed, but there is no display to open napari on.")
    call(PYTHON, "-m", "napari_color_clustering.gui.demo")


def test(*arguments: str) -> None:
    install_system_libraries()
    install("all,test")
    call(*XVFB, PYTHON, "-m", "pytest", *arguments)


def lint() -> None:
    install("all,cluster,lint")
    call(PYTHON, "-m", "ruff", "check")
    call(PYTHON, "-m", "ruff", "format", "--check")
    call(PYTHON, "-m", "mypy")


def installs(*only: str) -> None:
    """Check each way to install, on each Qt binding, or only those that are named."""
    install_system_libraries()
    install("all,test")
    with tempfile.TemporaryDirectory() as folder:
        # This builds the sdist, and the wheel from that.
        call(PYTHON, "-m", "build", "--outdir", folder)
        sources = {
            "wheel": next(Path(folder).glob("*.whl")),
            "sdist": next(Path(folder).glob("*.tar.gz")),
            "git": f"git+{ROOT.as_uri()}",
        }
        for kind, binding in itertools.product(sources, ("PyQt6", "PySide6")):
            if set(only) <= {kind, binding}:
                with tempfile.TemporaryDirectory() as fresh:
                    venv.create(fresh, with_pip=True)
                    python = fresh / PYTHON.relative_to(ENVIRONMENT)
                    wanted = [sources[kind], f"napari[{binding.lower()}]"]
                    call(python, "-m", "pip", "install", "--quiet", *wanted)
                    call(*XVFB, python, ROOT / "tests/check_install.py", binding, folder=fresh)


if __name__ == "__main__":
    tasks = {"demo": demo, "test": test, "lint": lint, "installs": installs}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
