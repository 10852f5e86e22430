"""Colors and names in a hex list or a CSV file. Whatever is unclear stops at its line."""

import csv
import io
import re
from typing import NamedTuple

from .text import unquoted

Entry = tuple[str, str | None]
"""A color as "#rrggbb", and its name."""

_HEX = re.compile(r"'?(?:(?:#|0x)?([0-9a-f]{6})|#([0-9a-f]{3}))", re.IGNORECASE)
_TRIPLE = re.compile(r"(?:rgb)?\s*\(?\s*(\d{1,3})[,;\s]+(\d{1,3})[,;\s]+(\d{1,3})\s*\)?", re.I)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?%?", re.IGNORECASE)
_COMMENT = re.compile(r"#(\s|#|$)|//|;")
# A word that is probably a mistyped color, and so must not pass for a title.
_NEAR_MISS = re.compile(r"(#|0x)\w+|(?=.*\d)[0-9a-f]*\w?[0-9a-f]*(?<=\w{3})|[\d.,]+e\+\d+", re.I)
_HEX_HEADING = re.compile(r"(colou?r|s?rgb|html)?(hex(adecimal)?|html)(colou?r)?(code|value)?s?")
_LEVEL_HEADINGS = [
    re.compile(f"(s?rgb)?({c[0]}|{c})(value)?\\d*") for c in ("red", "green", "blue")
]
_NAME_HEADINGS = [re.compile(words) for words in ("name", ".*names?", "description|title|colou?r")]
_CODE_CURE = (
    "Write a hex code such as #ff8800; the # also keeps a spreadsheet from taking it for a number."
)


class LineError(ValueError):
    def __init__(self, line: int, complaint: str) -> None:
        super().__init__(f"line {line}: {complaint}")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def has_color(self) -> bool:
        return any(map(_color, self.cells)) or sum(map(_is_number, self.cells)) >= 3

    @property
    def headings(self) -> list[str]:
        return [re.sub(r"[\W_]", "", cell.casefold()) for cell in self.cells]


def read_entries(text: str) -> list[Entry]:
    """The colors in the order of the file."""
    splits = [*(_split_at(text, delimiter) for delimiter in ",;\t|"), _split_at_spaces(text)]
    rows = max(splits, key=_fitness)
    header, body = _find_header(rows)
    body = [
        row
        for row in body
        if not (header and row.cells == header.cells)
        and (row.has_color or not _COMMENT.match(row.cells[0]))
    ]
    if not body:
        return []
    if header is None and _only_codes(body):
        return [(code, None) for row in body for cell in row.filled if (code := _color(cell))]
    _check_shape(header, body, text)
    code_column, level_columns = _color_columns(header, body)
    name_column = _name_column(header, body, [code_column, *level_columns])
    if code_column is None:
        _refuse_fractions(body, level_columns)
    return [
        (
            _row_color(row, code_column, level_columns),
            None if name_column is None else unquoted(row.at(name_column)) or None,
        )
        for row in body
    ]


def from_levels(line: int, cells: list[str]) -> str:
    """The hex code of red, green and blue."""
    levels = []
    for cell in cells:
        if (level := _level(cell)) is None:
            raise LineError(
                line, f"red, green and blue must be whole numbers from 0 to 255, not {cell!r:.40}."
            )
        levels.append(level)
    return "#" + bytes(levels).hex()


def _level(cell: str) -> int | None:
    """A whole number from 0 to 255, however a program has spelled it."""
    value = float(cell.replace(",", ".")) if _is_number(cell) and "%" not in cell else -1.0
    return int(value) if 0 <= value <= 255 and value.is_integer() else None


def _color(cell: str) -> str | None:
    if match := _HEX.fullmatch(cell):
        return "#" + (match[1] or "".join(2 * digit for digit in match[2])).lower()
    if (match := _TRIPLE.fullmatch(cell)) and max(levels := [*map(int, match.groups())]) <= 255:
        return "#" + bytes(levels).hex()
    return None


def _is_marked(cell: str) -> bool:
    """Whether it can only be a color. "facade" and "100200" may be a name and a stock number."""
    return not cell.isalnum() and _color(cell) is not None


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _split_at(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(_Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise LineError(line, f"{error}. Is this a palette?") from error
    return [row for row in rows if row.filled]


def _split_at_spaces(text: str) -> list[_Row]:
    """Lines such as "#ff8800 burnt orange", "burnt orange: #ff8800" and "255 136 0 orange"."""
    rows = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        words = line.split()
        if not words:
            continue
        if _COMMENT.match(line):
            cells = [line]
        elif len(words) > 3 and None not in map(_level, words[:3]) and not _color(words[0]):
            cells = line.split(maxsplit=3)
        elif all(map(_color, words)):
            cells = words
        elif _color(words[0]) and not _is_marked(words[-1]):
            cells = line.split(maxsplit=1)
        elif _color(words[-1]):
            cells = [line.removesuffix(words[-1]).rstrip(" \t:="), words[-1]]
        else:
            cells = [line]
        rows.append(_Row(number, cells))
    return rows


def _fitness(rows: list[_Row]) -> tuple[bool, int]:
    """How well a way of splitting lines suits the file."""
    return any(map(_is_header, rows)), sum(row.has_color for row in rows)


def _is_header(row: _Row) -> bool:
    return len(row.filled) > 1 and _headed_columns(row) != ([], []) and not row.has_color


def _headed_columns(header: _Row) -> tuple[list[int], list[int]]:
    """The columns that are headed as hex codes, and those headed as red, green and blue."""
    codes, *levels = (
        [column for column, heading in enumerate(header.headings) if pattern.fullmatch(heading)]
        for pattern in (_HEX_HEADING, *_LEVEL_HEADINGS)
    )
    return codes, [columns[0] for columns in levels] if all(levels) else []


def _find_header(rows: list[_Row]) -> tuple[_Row | None, list[_Row]]:
    """The header, if there is one, and the rows below it. Titles above it are dropped."""
    for position, row in enumerate(rows):
        if _is_header(row):
            return row, rows[position + 1 :]
        if any(cell.startswith("#") and _color(cell) for cell in row.cells):
            break
    start = next((position for position, row in enumerate(rows) if row.has_color), len(rows))
    titles = [row for row in rows[:start] if not _COMMENT.match(row.cells[0]) or row.filled[1:]]
    for row in titles:
        words = [word for cell in row.filled for word in cell.split()[:1]]
        if typo := next(filter(_NEAR_MISS.fullmatch, words), None):
            raise LineError(row.line, f"{typo!r:.40} is not a color. {_CODE_CURE}")
    if not titles or start == len(rows):
        return None, rows[start:]
    above, first = titles[-1], rows[start]
    if len(above.filled) >= max(len(first.filled), 2):
        return above, rows[start:]
    lacks_its_color = above.line == first.line - 1 and len(above.cells) == len(first.filled) > 1
    return None, rows[start - lacks_its_color :]


def _only_codes(body: list[_Row]) -> bool:
    """Whether it is a list of colors without names, perhaps several to a line."""
    cells = [cell for row in body for cell in row.filled]
    on_one_line = len(body) == 1 and all(cell.isalnum() and _color(cell) for cell in cells)
    return on_one_line or all(map(_is_marked, cells))


def _check_shape(header: _Row | None, body: list[_Row], text: str) -> None:
    unbalanced = text.count('"') % 2
    for row in body:
        if unbalanced and any("\n" in cell for cell in row.cells):
            raise LineError(row.line, "a quotation mark is never closed. Close or remove it.")
        if header and any(row.cells[len(header.cells) :]):
            raise LineError(
                row.line,
                f"it has more cells than the header on line {header.line}. "
                "Put quotation marks around a name that holds the separator.",
            )


def _color_columns(header: _Row | None, body: list[_Row]) -> tuple[int | None, list[int]]:
    codes, levels = _headed_columns(header) if header else ([], [])
    columns = range(max(len(row.cells) for row in body))
    if not codes and not levels:
        scores = [
            (sum(_is_marked(row.at(at)) for row in body), any(_color(row.at(at)) for row in body))
            for at in columns
        ]
        codes = [at for at in columns if scores[at] == max(scores) and scores[at][1]]
        whole = [at for at in codes if all(_color(row.at(at)) for row in body)]
        numbers = [] if header else [at for at in columns if _is_number(body[0].at(at))]
        if len(numbers) == 3 and not whole and not max(scores)[0]:
            return None, numbers
        codes = whole or codes
    if len(codes) > 1 or (not codes and len(levels) != 3):
        raise LineError(
            (header or body[0]).line,
            'it is not clear which columns hold the color. In a header, call one column "hex", '
            'or three "red", "green" and "blue".',
        )
    return codes[0] if codes else None, levels


def _name_column(header: _Row | None, body: list[_Row], taken: list[int | None]) -> int | None:
    free = [at for at in range(max(len(row.cells) for row in body)) if at not in taken]
    for pattern in _NAME_HEADINGS:
        for column, heading in enumerate(header.headings if header else []):
            if column not in taken and pattern.fullmatch(heading):
                return column
    worded = (at for at in free if any(row.at(at) and not _is_number(row.at(at)) for row in body))
    # One word on every row is a unit or a brand.
    return next(
        (at for at in worded if len({row.at(at) for row in body}) > 1 or not body[1:]), None
    )


def _refuse_fractions(body: list[_Row], columns: list[int]) -> None:
    levels = [(_level(row.at(at)), row.line) for row in body for at in columns]
    if {level for level, _ in levels} - {0} == {1}:
        line = next(line for level, line in levels if level)
        raise LineError(line, "1 may be full or nearly black. Use levels from 0 to 255.")


def _row_color(row: _Row, code_column: int | None, level_columns: list[int]) -> str:
    levels = [row.at(column) for column in level_columns]
    cell = "" if code_column is None else row.at(code_column)
    if not cell and any(levels):
        return from_levels(row.line, levels)
    if not (code := _color(cell)):
        complaint = (
            f"{cell!r:.40} is not a color" if cell else f"{row.filled[0]!r:.40} has no color"
        )
        raise LineError(row.line, f"{complaint}. {_CODE_CURE}")
    whole = levels and all(map(str.isdecimal, levels))
    if whole and from_levels(row.line, levels) != code:
        raise LineError(row.line, f"{cell} and {', '.join(levels)} differ. Correct one of them.")
    return code
