"""What a batch calls its files. Names differ even where the disk ignores case and accent forms."""

import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..io.folders import TIFF_ENDING, ZARR_ENDING

SUMMARY = "summary.csv"
_TABLE_ENDING = "-palette.csv"
# In bytes, of which a disk allows a name 255.
_LONGEST_STEM, _LONGEST_PART = 160, 60


def folded(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()


def result_files(stem: str, is_lazy: bool) -> tuple[str, str]:
    """The labels and the table."""
    return stem + (ZARR_ENDING if is_lazy else TIFF_ENDING), stem + _TABLE_ENDING


def output_names(stem: str) -> tuple[str, ...]:
    """All that a stem may come to name."""
    return *result_files(stem, is_lazy=False), stem + ZARR_ENDING


def choose_stems(images: Sequence[Path], taken: Iterable[str]) -> dict[Path, str]:
    """For each image, the shortest stem that no other would get and whose files aren't `taken`."""
    used = set(map(folded, taken))
    choices = {path: _stems(path) for path in images}
    wanted = Counter(stem for stems in choices.values() for stem in set(map(folded, stems)))
    chosen = {}
    for path, stems in choices.items():
        own = (stem for stem in stems if wanted[folded(stem)] == 1)
        chosen[path] = _claim(itertools.chain(own, _numbered(stems[-1])), used)
    return chosen


def result_stems(stem: str, names: Iterable[str]) -> list[str]:
    """For several results of one image. Their names are any text, such as those of layers."""
    used: set[str] = set()
    parts = (_cut(re.sub(r"[^\w ()+=,.-]+", "_", name), _LONGEST_PART) for name in names)
    return [_claim(_numbered(f"{stem}-{part}"), used) for part in parts]


def _stems(path: Path) -> list[str]:
    stem = re.sub(r"(?i)(?<=.)\.ome$", "", path.stem)
    full, folder = f"{stem}-{path.suffix[1:]}".rstrip("-"), path.resolve().parent.name
    return [
        _cut(each, _LONGEST_STEM) for each in (stem, full, f"{folder}-{stem}", f"{folder}-{full}")
    ]


def _cut(text: str, size: int) -> str:
    whole = os.fsencode(text)
    return text if len(whole) <= size else whole[:size].decode(errors="ignore")


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in itertools.count(2))


def _claim(stems: Iterable[str], used: set[str]) -> str:
    stem = next(stem for stem in stems if used.isdisjoint(map(folded, output_names(stem))))
    used.update(map(folded, output_names(stem)))
    return stem
