"""Remake the manual's pictures and reference: `python docs/scripts`. It needs a display."""

import subprocess
import sys
from pathlib import Path

here = Path(__file__).parent
for script in [*sorted(here.glob("draw_*.py")), here / "write_reference.py"]:
    print(script.name, flush=True)
    subprocess.run([sys.executable, script], check=True)
