"""Text files, and CSV in which a spreadsheet takes no text for a formula."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import PathLike, replacing

# Text that already starts with apostrophes gets one more, so that reading can always undo it.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: this is not UTF-8 text. "
            'Save the file as UTF-8, which a spreadsheet calls "CSV UTF-8".'
        ) from error


def rows_of(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A table's rows, in plain Python types."""
    lists = [
        values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def write_csv(path: PathLike, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write every column that any row has. Missing values and NaN are empty cells."""
    rows = list(rows)
    header: list[str] = []
    for names in dict.fromkeys(map(tuple, rows)):
        position = 0
        for name in names:
            if name not in header:
                header.insert(position, name)
            position = header.index(name) + 1
    # Excel reads UTF-8 only after a byte-order mark.
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([spreadsheet_cell(row.get(name)) for name in header] for row in rows)


def unquoted(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return value if value == value else None
