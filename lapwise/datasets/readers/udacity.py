"""The Udacity simulator's `driving_log.csv` and `IMG/`."""

import math
import re
from datetime import UTC, datetime
from itertools import combinations, pairwise
from pathlib import Path

from lapwise.core.episode import UDACITY, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.tables import (
    PLAIN_NUMBER,
    Row,
    check_width,
    is_table,
    opening_of,
    read_numbers,
    read_rows,
    split_header,
)
from lapwise.datasets.recording import IMAGE_SUFFIXES, ImageFiles, Record, Recording, child_named

NAMES = ("driving_log.csv",)
COLUMNS = ("center", "left", "right", *UDACITY.columns)
RANGES = ((-1, 1), (0, 1), (0, 1), (0, 100))
TAKEN_AT = re.compile(r"(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d{3})\.\w+$")
# As the simulator prints them: no zero leads the whole part or ends the fraction.
PRINTED_NUMBER = re.compile(r"(0|-?[1-9]\d*|-0(?=,))(,\d*[1-9])?(E[+-]\d+)?", re.IGNORECASE)


def could_be(path: Path) -> bool:
    return is_table(path) and b"center" in opening_of(path)


def read(path: Path) -> Recording:
    header, listed = split_header(path, read_rows(path), COLUMNS)
    files = ImageFiles(child_named(path.parent, "IMG"))
    recording = Recording(path, "udacity", UDACITY, files)
    rows = []
    for row in listed:
        if any(_is_image(cell) for cell in row.cells):
            rows.append(_in_standard_order(path, row, header))
        elif rows or header:
            recording.skipped.append(Skipped(f"{path}, line {row.line}", "names no image"))
    if not rows:
        raise LapwiseError(f"{path} holds no rows of {', '.join(COLUMNS)}.")
    for row, labels in zip(rows, read_numbers(path, rows, range(3, 7)), strict=True):
        centre, left, right = (cell.strip() for cell in row.cells[:3])
        sides = files.add(left) if left else -1, files.add(right) if right else -1
        recording.records.append(Record(f"line {row.line}", labels, files.add(centre), _taken_at(centre), 0, sides))
    return recording


def _is_image(cell: str) -> bool:
    return cell.strip().lower().endswith(IMAGE_SUFFIXES)


def _in_standard_order(path: Path, row: Row, header: list[str]) -> Row:
    if header and tuple(header) != COLUMNS:
        check_width(path, row, len(header))
        cells = dict(zip(header, row.cells, strict=False))
        return Row(row.line, [cells.get(name, "") for name in COLUMNS])
    images = [index for index, cell in enumerate(row.cells) if _is_image(cell)]
    if len(images) != 3:  # Otherwise commas in the folders' names have made extra cells, which can be passed over.
        images = [images[0], images[0] + 1, images[0] + 2]
    cells_after = row.cells[images[2] + 1 :]
    numbers = _regrouped(cells_after, f"{path}, line {row.line}") if len(cells_after) > len(RANGES) else cells_after
    return Row(row.line, [*((*row.cells, "", "")[index] for index in images), *numbers])


def _regrouped(pieces: list[str], where: str) -> list[str]:
    """Four numbers whose decimal commas were taken for separators."""
    spaced = ",".join(pieces).strip().split(", ")
    if len(spaced) == len(RANGES) and all(PLAIN_NUMBER.fullmatch(number) for number in spaced):
        return spaced
    groupings = (
        [",".join(pieces[start:stop]).strip() for start, stop in pairwise((0, *cuts, len(pieces)))]
        for cuts in (combinations(range(1, len(pieces)), 3) if len(pieces) <= 8 else ())
    )
    readings = [numbers for numbers in groupings if all(map(_is_plausible, numbers, RANGES))]
    if len(readings) != 1:
        ways = (
            f"can be read as {' or '.join('; '.join(r) for r in readings[:2])}" if readings else "are not four numbers"
        )
        raise LapwiseError(
            f"{where}: steering, throttle, brake and speed '{','.join(pieces)}' {ways}. "
            "Write that line with decimal points."
        )
    return readings[0]


def _is_plausible(number: str, limits: tuple[int, int]) -> bool:
    return bool(PRINTED_NUMBER.fullmatch(number)) and limits[0] <= float(number.replace(",", ".")) <= limits[1]


def _taken_at(name: str) -> float:
    match = TAKEN_AT.search(name)
    if not match:
        return math.nan
    year, month, day, hour, minute, second, millisecond = map(int, match.groups())
    try:
        return datetime(year, month, day, hour, minute, second, 1000 * millisecond, UTC).timestamp()
    except ValueError:
        return math.nan
