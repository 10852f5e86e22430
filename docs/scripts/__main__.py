"""Remake the manual's pictures: `python docs/scripts`. The screenshots need a display."""

import subprocess
import sys
from pathlib import Path

for script in sorted(Path(__file__).parent.glob("draw_*.py")):
    print(script.name, flush=True)
    subprocess.run([sys.executable, script], check=True)
