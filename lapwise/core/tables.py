"""Delimited text as recorders, spreadsheets and people save it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text

PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED_NUMBER = re.compile(r"[+-]?\d{1,3}(?P<group>[.,' ])\d{3}((?P=group)\d{3})*((?!(?P=group))[.,]\d+)?")
TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    line: int
    cells: list[str]  # Unstripped, since a leading space can tell a separator from a decimal comma.


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt")


def opening_of(path: Path) -> bytes:
    """In lower case, and enough to hold a header."""
    with path.open("rb") as file:
        return file.read(4096).lower()


def read_rows(path: Path) -> list[Row]:
    """The rows that hold anything, less comments and trailing empty cells."""
    text = read_text(path)
    sample = [line for line in text[:20_000].splitlines() if line.strip()]
    separator = next((mark for mark in "\t;|" if 2 * sum(mark in line for line in sample) > len(sample)), ",")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=', "' in text)
    rows, line = [], 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if reader.line_num > line + 5:
                raise LapwiseError(f"{path}, line {line}: a quotation mark opens here and swallows the rows below.")
            # A wide row that starts with # is a header as NumPy writes it, or holds a spreadsheet's error.
            if cells and not (cells[0].startswith(("#", "```")) and len(cells) < 3):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise LapwiseError(f"{path}, line {line}: not a table ({error}).") from None
    return rows


def column_name(cell: str) -> str:
    """`Image Name` and `v (m/s)` become `image_name` and `v`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[].*", "", cell).lower()).strip("_")


def split_header(path: Path, rows: list[Row], required: Iterable[str]) -> tuple[list[str], list[Row]]:
    """The first row that names all the required columns, and the rows of data below it.

    With none: no names, all rows.
    """
    wanted = set(required)
    for position, row in enumerate(rows[:50]):
        names = [column_name(cell) for cell in row.cells]
        if wanted <= set(names):
            for name in wanted:
                if names.count(name) > 1:
                    raise LapwiseError(f"{path}, line {row.line}: two columns are called '{name}'. Keep one.")
            return names, [below for below in rows[position + 1 :] if below.cells != row.cells]
    return [], rows


def check_width(path: Path, row: Row, width: int) -> None:
    if len(row.cells) > width:
        raise LapwiseError(
            f"{path}, line {row.line}: {len(row.cells)} fields where {width} are expected. "
            "If the numbers have decimal commas, save the file with semicolons between fields."
        )


def read_numbers(path: Path, rows: Sequence[Row], columns: Sequence[int]) -> list[list[float]]:
    """Those columns of each row, with either decimal mark. What is missing or no number is NaN."""
    cells = [[row.cells[column] if column < len(row.cells) else "" for column in columns] for row in rows]
    try:
        return [[float(cell) for cell in row] for row in cells]
    except ValueError:
        cells = [[_plain(cell) for cell in row] for row in cells]
    marks = {
        max(".,", key=cell.rfind)
        for row in cells
        for cell in row
        if ("." in cell or "," in cell) and PLAIN_NUMBER.fullmatch(cell) and not MAYBE_THOUSANDS.fullmatch(cell)
    }
    return [
        [_number(cell, marks, f"{path}, line {row.line}") for cell in own] for row, own in zip(rows, cells, strict=True)
    ]


def _plain(cell: str) -> str:
    """Less a word processor's typography and a spreadsheet's ways of showing a negative."""
    text = unicodedata.normalize("NFKC", cell).translate(TYPOGRAPHY).strip().lstrip("'")
    return re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)


def _number(cell: str, decimal_marks: set[str], where: str) -> float:
    if MAYBE_THOUSANDS.fullmatch(cell) and decimal_marks - {cell[-4]}:
        raise LapwiseError(f"{where}: '{cell}' could be a decimal or thousands. Use one decimal mark, and no grouping.")
    if not PLAIN_NUMBER.fullmatch(cell):
        grouped = GROUPED_NUMBER.fullmatch(cell)
        if not grouped:
            return math.nan
        cell = cell.replace(grouped["group"], "")
    return float(cell.replace(",", "."))


def as_text(cell: object) -> object:
    """A cell that a spreadsheet will show, never run."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
