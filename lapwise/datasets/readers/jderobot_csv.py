"""JdeRobot's layout since 2022, which is also ours: `data.csv` and `N.png` side by side."""

import math
from pathlib import Path

from lapwise.core.episode import CONTROLS, TWIST, Controls
from lapwise.core.errors import LapwiseError
from lapwise.core.folders import read_manifest
from lapwise.core.tables import Row, check_width, is_table, opening_of, read_numbers, read_rows, split_header
from lapwise.datasets.recording import IMAGE_SUFFIXES, ImageFiles, Record, Recording, image_number, names_by_position

NAMES = ("data.csv", "output.csv")
IMAGE_COLUMNS = ("image_name", "image", "filename", "file_name")


def could_be(path: Path) -> bool:
    return is_table(path) and b"center" not in opening_of(path)


def read(path: Path) -> Recording:
    notes = read_manifest(path.parent, "dataset", required=False)
    controls = CONTROLS[notes.get("controls", TWIST.name)]
    header, rows = _header_and_rows(path, controls)
    for row in rows:
        check_width(path, row, len(header))
    files = ImageFiles(path.parent)
    image_column = next((name for name in IMAGE_COLUMNS if name in header), None)

    def cells(name: str | None) -> list[str]:
        column = header.index(name) if name in header else len(header)
        return [row.cells[column].strip() if column < len(row.cells) else "" for row in rows]

    names = cells(image_column) if image_column else names_by_position(path, files, len(rows), starts_at_zero=True)
    timed = ["timestamp"] if "timestamp" in header else []
    numbers = read_numbers(path, rows, [header.index(name) for name in (*controls.columns, *timed)])
    runs, sides = cells("episode"), list(zip(cells("left_image"), cells("right_image"), strict=True))
    recording = Recording(path, "jderobot-csv", controls, files, in_order=notes.get("in_order", True))
    for index in _driving_order(names):
        labels, time = numbers[index][: len(controls.columns)], numbers[index][-1] if timed else math.nan
        left, right = (files.add(name) if name else -1 for name in sides[index])
        where = f"line {rows[index].line}"
        recording.records.append(Record(where, labels, files.add(names[index]), time, runs[index], (left, right)))
    return recording


def _header_and_rows(path: Path, controls: Controls) -> tuple[list[str], list[Row]]:
    header, rows = split_header(path, read_rows(path), controls.columns)
    if header:
        return header, rows
    named = [row.cells[0].strip().lower().endswith(IMAGE_SUFFIXES) for row in rows]
    first = named.index(True) if any(named) else None
    # A row just above that is as wide as the data is a header, whose other names could mean other things.
    if first is None or (first and len(rows[first - 1].cells) >= len(rows[first].cells)):
        raise LapwiseError(
            f"{path} has no header with the columns image_name, {', '.join(controls.columns)}. Add or mend it."
        )
    if len(rows[first].cells) > 3 and not any("." in cell or "," in cell for row in rows for cell in row.cells[1:]):
        check_width(path, rows[first], 3)  # With no decimal mark anywhere, a fourth field may be half of a number.
    return ["image_name", *controls.columns, "timestamp"], rows[first:]


def _driving_order(names: list[str]) -> list[int]:
    """By the images' numbers, which undoes a spreadsheet's sorting; as listed, if they are not plainly numbered."""
    numbers = [image_number(name.replace("\\", "/").rpartition("/")[2]) for name in names]
    numbered = [number for number in numbers if number is not None]
    if 2 * len(numbered) < len(numbers) or len(set(numbered)) < len(numbered):
        return list(range(len(names)))
    return sorted(range(len(names)), key=lambda index: numbers[index] or 0)
