"""What a results folder holds, kept in a hidden file there so that a rerun can resume."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..atomic import replacing
from ..io.zarrs import files_in, is_zarr

JOURNAL = ".color-cluster.jsonl"


@dataclass(frozen=True)
class Record:
    """One image. It is written without `rows` before its files are, and again after them."""

    source: str
    """From `source_key`."""
    stamp: list[int]
    stem: str
    outputs: list[str]
    settings: str | None
    """A digest of the batch's settings, if it was told them."""
    outcome: str
    """If it was not, a digest of this image's results."""
    notes: list[str]
    rows: list[dict[str, Any]] = field(default_factory=list)

    def is_whole(self, out: Path) -> bool:
        return bool(self.rows) and all((out / name).exists() for name in self.outputs)


def source_key(real_path: str, real_out: Path) -> str:
    """The way from the output folder to an image, which holds when both are moved together."""
    try:
        return Path(os.path.relpath(real_path, real_out)).as_posix()
    except ValueError:  # On another drive.
        return real_path


def stamp_of(path: Path) -> list[int]:
    """What changes when a file or a zarr folder does, or nothing if it is gone."""
    try:
        statuses = [file.stat() for file in (files_in(path) if is_zarr(path) else [path])]
    except OSError:
        return []
    return [sum(one.st_size for one in statuses), max(one.st_mtime_ns for one in statuses)]


def read_journal(out: Path) -> dict[str, Record]:
    """The last record of each image that still has a file in the folder."""
    records = {}
    if (out / JOURNAL).exists():
        for line in (out / JOURNAL).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A run that is killed may leave half a line.
                record = Record(**json.loads(line))
                records[record.source] = record
    return {
        source: record
        for source, record in records.items()
        if any((out / name).exists() for name in record.outputs)
    }


def write_journal(out: Path, records: Iterable[Record]) -> None:
    with replacing(out / JOURNAL) as draft:
        draft.write_bytes(b"".join(map(_line, records)))


def add_to_journal(out: Path, record: Record) -> None:
    with (out / JOURNAL).open("ab") as file:
        file.write(_line(record))


def _line(record: Record) -> bytes:
    return json.dumps(vars(record)).encode() + b"\n"
