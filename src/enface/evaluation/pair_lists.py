"""Reading a list of pairs of photos: LFW's `pairs.txt`, or a spreadsheet's CSV of two paths and a label."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from enface.errors import BadArgumentError
from enface.imaging.folders import ENDINGS

MAX_CHARACTERS = 50_000_000
# A spreadsheet writes TRUE and FALSE in its user's language.
SAME = "1 true yes y t same match genuine wahr vrai verdadero verdadeiro vero waar"
DIFFERENT = "0 -1 false no n f different diff mismatch impostor imposter falsch faux falso onwaar"
LABELS = {**dict.fromkeys(SAME.split(), True), **dict.fromkeys(DIFFERENT.split(), False)}
LABEL_TITLES = re.compile(r"^(is)?[ _-]?(same([ _-]?(person|identity))?|label|match|genuine)\??$", re.IGNORECASE)
Line = tuple[int, list[str]]  # its number and its cells


@dataclass(frozen=True)
class Pair:
    first: Path
    second: Path
    same: bool


def read_pairs(path: Path, photos: Path | None = None) -> list[Pair]:
    """Return a list's pairs. Their paths start from `photos`, by default the list's own folder, and must all exist."""
    text, root = _text_of(path), photos or path.parent
    try:
        lines = max((_lines(text, delimiter) for delimiter in ",;\t "), key=_rows_of_three)
    except csv.Error as error:
        raise BadArgumentError(f"{path} is not a table: {error}") from error
    try:
        if any(_is_photo(cell) for _, cells in lines for cell in cells):
            return _table_pairs(lines, root)
        return _lfw_pairs(lines, root / "lfw" if (root / "lfw").is_dir() else root)
    except BadArgumentError as error:
        raise BadArgumentError(f"{path}: {error}", error.remedy) from error


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise BadArgumentError(f"can't read the list {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadArgumentError(f"{path} is not UTF-8 text; save it as “CSV UTF-8”") from error
    if len(text) > MAX_CHARACTERS:
        raise BadArgumentError(f"{path} is longer than {MAX_CHARACTERS:,} characters")
    return text


def _lines(text: str, delimiter: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(number, cells) for number, cells in rows if any(cells) and not re.match(r"#(\s|$)", cells[0])]


def _rows_of_three(lines: Sequence[Line]) -> tuple[int, int]:
    """Return how well a delimiter splits a file: the rows with two photos, and then those with three cells."""
    return sum(sum(map(_is_photo, cells)) == 2 for _, cells in lines), sum(len(cells) >= 3 for _, cells in lines)


def _is_photo(cell: str) -> bool:
    return "." in cell and cell[cell.rindex(".") :].lower() in ENDINGS


def _table_pairs(lines: Sequence[Line], root: Path) -> list[Pair]:
    """Return the pairs of the rows from the first that names a photo. Those above it are titles and the header."""
    start = next(index for index, (_, cells) in enumerate(lines) if any(map(_is_photo, cells)))
    rows = lines[start:]
    column, pairs = _label_column(lines[:start], rows), []
    for number, cells in rows:
        named, label = [cell for cell in cells if _is_photo(cell)], "".join(cells[column : column + 1])
        if len(named) != 2:
            raise BadArgumentError(f"line {number} must name two photos, with endings such as .jpg, and a label")
        if (same := _meaning(label)) is None:
            raise BadArgumentError(f"line {number} has the label {label[:40]!r}; use 1 for one person and 0 for two")
        pairs.append(Pair(_located(named[0], root, number), _located(named[1], root, number), same))
    return pairs


def _meaning(label: str) -> bool | None:
    with suppress(ValueError):
        label = f"{float(label.replace(',', '.')):g}"  # as 1,00 or 1E+00
    return LABELS.get(label.casefold())


def _label_column(headers: Sequence[Line], rows: Sequence[Line]) -> int:
    """Return the column that the header names as the labels, or else the only one that reads as them.

    A column with a single meaning, such as a constant weight, counts only if no other has both.
    """
    titles = (each for _, cells in headers if len(cells) >= len(rows[0][1]) for each in enumerate(cells))
    if len(named := {column for column, title in titles if LABEL_TITLES.search(title)}) == 1:
        return named.pop()
    width = max(len(cells) for _, cells in rows)
    meanings = [[_meaning("".join(cells[column : column + 1])) for _, cells in rows] for column in range(width)]
    # A few unreadable cells must not pass the choice on to another column.
    readable = [column for column in range(width) if 2 * meanings[column].count(None) <= len(rows)]
    mixed = [column for column in readable if {True, False} <= set(meanings[column])]
    if len(mixed) > 1:
        raise BadArgumentError(
            f"columns {mixed[0] + 1} and {mixed[1] + 1} could both be the labels; give the right one the header `same`"
        )
    return (mixed or readable or [len(rows[0][1]) - 1])[-1]


def _lfw_pairs(lines: Sequence[Line], root: Path) -> list[Pair]:
    pairs: list[Pair] = []
    for number, cells in lines:
        match [cell for cell in cells if cell]:
            case [name, first, second] if first.isdecimal() and second.isdecimal():
                named = [(name, first), (name, second)]
            case [name, first, other, second] if first.isdecimal() and second.isdecimal():
                named = [(name, first), (other, second)]
            case other_cells if not pairs and len(set(map(str.isdecimal, other_cells))) == 1:  # counts, or a header
                continue
            case _:
                raise BadArgumentError(
                    f"line {number} is neither two photos, with endings such as .jpg, and a label, "
                    "nor LFW's `NAME N1 N2` or `NAME1 N1 NAME2 N2`"
                )
        one, two = (_located(f"{name}/{name}_{index:0>4}.jpg", root, number) for name, index in named)
        pairs.append(Pair(one, two, named[0][0] == named[1][0]))
    return pairs


def _located(written: str, root: Path, line: int) -> Path:
    """Return a photo's path. One from a Windows drive that isn't here is sought by its longest end under `root`."""
    # macOS and the others encode accents differently, and a list may come from either.
    for text in (written, unicodedata.normalize("NFC", written), unicodedata.normalize("NFD", written)):
        windows = PureWindowsPath(text)
        tails = [windows.parts[start:] for start in range(1, len(windows.parts))] if windows.drive else []
        for path in (root / text, root / windows.as_posix(), *(root.joinpath(*tail) for tail in tails)):
            if os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
                return path
    raise BadArgumentError(f"line {line} names {written}, which isn't in {root}", "folder")
