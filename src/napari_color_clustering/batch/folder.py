"""The folder that a batch writes to, and the rules for what may be replaced in it."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import tables
from ..io.exports import export_labels
from ..io.text import rows_of, write_csv
from ..result import Result
from .journal import (
    JOURNAL,
    Record,
    add_to_journal,
    read_journal,
    source_key,
    stamp_of,
    write_journal,
)
from .names import SUMMARY, choose_stems, folded, output_names, result_files, result_stems

Results = Mapping[str | None, Result]
"""An image's results by name. A lone one has the name None."""

_WITNESSES = 1 << 14
_CURE = "Choose another folder, or replace what is there with overwrite (--overwrite)."


class OutputFolder:
    """Nothing is written before `begin`. `store` may be called from several threads."""

    def __init__(
        self,
        out: Path,
        images: Sequence[Path],
        protected: Iterable[Path],
        settings: str | None,
        overwrite: bool,
    ) -> None:
        if out.exists() and not out.is_dir():
            raise NotADirectoryError(f"{out} is a file. Name a folder for the results.")
        self._out, self._overwrite = out, overwrite
        self._settings = settings and hashlib.sha256(settings.encode(errors="replace")).hexdigest()
        real, here = {path: os.path.realpath(path) for path in (*images, *protected)}, out.resolve()
        self._keys = {path: source_key(real[path], here) for path in images}
        self._protected = set(map(folded, real.values()))
        self._records = read_journal(out)
        self._lock = threading.Lock()
        self._stems: dict[Path, str] = {}
        self._owners: dict[str, str] = {}

    def begin(self, resume: bool, run: Callable[[Path], Results]) -> dict[Path, Record]:
        """Refuse a folder that may not be used so, or prepare it. Returns the finished images."""
        self._follow_moves()
        earlier = self._records
        if not (resume and self._has_same_settings(run)):
            if earlier and not self._overwrite:
                raise FileExistsError(
                    f"{self._out} holds results of other settings. {_CURE}"
                    if resume
                    else f"{self._out} holds earlier results. {_CURE} "
                    "To finish an earlier run, resume it (--resume)."
                )
            # These stay replaceable, should this run be interrupted and resumed.
            self._records = {
                key: replace(earlier[key], rows=[]) for key in self._keys.values() if key in earlier
            }
        self._choose_stems(earlier)
        self._require_free(SUMMARY, is_ours=bool(self._records))
        if not resume:
            for stem in self._stems.values():
                for name in output_names(stem):
                    self._require_free(name, is_ours=False)
        self._out.mkdir(parents=True, exist_ok=True)
        write_journal(self._out, self._records.values())
        # If this run is killed, no summary must be left that describes other files.
        (self._out / SUMMARY).unlink(missing_ok=True)
        return {
            path: record
            for path, key in self._keys.items()
            if (record := self._records.get(key))
            and record.is_whole(self._out)
            and record.stamp == stamp_of(path)
        }

    def store(self, path: Path, stamp: list[int], results: Results) -> Record:
        """Write an image's files. `stamp` dates from before it was read."""
        stem, key = self._stems[path], self._keys[path]
        stems = [stem] if None in results else result_stems(stem, map(str, results))
        files = list(map(result_files, stems, (result.is_lazy for result in results.values())))
        outputs = [name for pair in files for name in pair]
        notes = [note for result in results.values() for note in result.notes]
        outcome = "" if self._settings else _digest(results)
        record = Record(key, stamp, stem, outputs, self._settings, outcome, notes)
        with self._lock:
            for name in outputs:
                if (owner := self._owners.get(folded(name), key)) != key:
                    raise FileExistsError(f"{name} is also a result of {owner}. Rename one image.")
                self._require_free(name, is_ours=folded(name) in self._owners)
            self._note(record)
        rows = []
        for (title, result), (labels, table) in zip(results.items(), files, strict=True):
            export_labels(result, self._out / labels)  # This measures a lazy result on the way.
            own_rows = rows_of(tables.class_columns(result.measured()))
            write_csv(self._out / table, own_rows)
            named = {} if title is None else {"result": title}
            rows += [{**named, **row, "labels_file": labels} for row in own_rows]
        with self._lock:
            return self._note(replace(record, rows=rows))

    def extra_path(self, path: Path, name: str, resume: bool) -> Path:
        """Where one of an image's exports or maps goes."""
        relative = f"{self._stems[path]}-extras/{name}"
        self._require_free(relative, is_ours=resume)
        (self._out / relative).parent.mkdir(exist_ok=True)
        return self._out / relative

    def finish(self, failed: Iterable[Path]) -> Path | None:
        """Write the summary of every finished image, those of earlier runs first."""
        for path in failed:  # An earlier result of it may be of other pixels.
            if record := self._records.get(self._keys[path]):
                self._note(replace(record, rows=[]))
        order = {key: position for position, key in enumerate(self._keys.values())}
        records = sorted(
            (record for record in self._records.values() if record.is_whole(self._out)),
            key=lambda record: (order.get(record.source, -1), record.source),
        )
        if not self._records:
            (self._out / JOURNAL).unlink(missing_ok=True)
        if not records:
            return None
        out = self._out.resolve()
        paths = [Path(os.path.normpath(out / record.source)) for record in records]
        one_drive = len({path.anchor for path in paths}) == 1
        root = os.path.commonpath([path.parent for path in paths]) if one_drive else None
        rows = (
            {"file": (path.relative_to(root) if root else path).as_posix(), **row}
            for path, record in zip(paths, records, strict=True)
            for row in record.rows
        )
        write_csv(self._out / SUMMARY, rows)
        return self._out / SUMMARY

    def _note(self, record: Record) -> Record:
        add_to_journal(self._out, record)
        self._records[record.source] = record
        self._owners |= dict.fromkeys(map(folded, record.outputs), record.source)
        return record

    def _follow_moves(self) -> None:
        """Recognize an image that has moved, so that the summary does not count it twice."""
        gone = {
            (Path(source).name, *record.stamp): source
            for source, record in self._records.items()
            if not (self._out / source).exists()
        }
        for path, key in self._keys.items() if gone else ():
            if key not in self._records and (source := gone.pop((path.name, *stamp_of(path)), "")):
                self._records[key] = replace(self._records.pop(source), source=key)

    def _has_same_settings(self, run: Callable[[Path], Results]) -> bool:
        records = [record for record in self._records.values() if record.rows]
        if self._settings or not records:
            return all(record.settings == self._settings for record in records)
        # A function cannot be compared, but what it makes of a finished image can.
        for record in sorted(records, key=lambda record: record.stamp):
            if record.outcome and stamp_of(path := self._out / record.source) == record.stamp:
                try:
                    return _digest(run(path)) == record.outcome
                except (ValueError, TypeError):
                    return False
        if self._overwrite:
            return False
        raise FileExistsError(
            f"The results in {self._out} may be of other settings: they come from another kind of "
            f"run, or their images have changed or gone. {_CURE}"
        )

    def _choose_stems(self, earlier: Mapping[str, Record]) -> None:
        """An image keeps the stem that it had, whichever images have joined it since."""
        self._stems = {
            path: earlier[key].stem for path, key in self._keys.items() if key in earlier
        }
        self._owners = {
            folded(name): source
            for source, record in self._records.items()
            for name in record.outputs
        }
        stems = [*self._stems.values(), *(record.stem for record in self._records.values())]
        here = folded(self._out.resolve())
        taken = [name for stem in stems for name in output_names(stem)]
        taken += [path.name for path in map(Path, self._protected) if str(path.parent) == here]
        self._stems |= choose_stems([path for path in self._keys if path not in self._stems], taken)

    def _require_free(self, name: str, is_ours: bool) -> None:
        path = self._out / name
        if not os.path.lexists(path):
            return
        if folded(os.path.realpath(path)) in self._protected:
            raise FileExistsError(
                f"{path} is an input, so it is never replaced. Use another folder."
            )
        if not (is_ours or self._overwrite):
            raise FileExistsError(f"{path} exists. {_CURE}")


def _digest(results: Results) -> str:
    digest = hashlib.sha256()
    for name, result in results.items():
        described = [name, result.model.to_dict(), vars(result.layout), vars(result.format)]
        digest.update(json.dumps(described).encode())
        # All the labels of a chunked image would take as long as the run that is to be skipped.
        for array in result.sample_colors(_WITNESSES) if result.is_lazy else [result.labels]:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
