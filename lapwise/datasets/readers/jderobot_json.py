"""JdeRobot's layout until 2021: `Images/N.png`, and a label file of objects back to back that is not JSON."""

import math
import re
from pathlib import Path

from lapwise.core.episode import TWIST
from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text
from lapwise.datasets.recording import ImageFiles, Record, Recording, child_named, names_by_position

NAMES = ("data.json", "train.json", "test.json")
RECORD = re.compile(r"\{([^{}]*)")  # Needs no closing brace, so that a damaged record still holds its place.
FIELD = re.compile(r"""["']?(\w+)["']?\s*:\s*["']?((?:[^,"'\s]|,(?=\d))*)""")


def could_be(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def read(path: Path) -> Recording:
    text = read_text(path)
    objects = [
        {key.lower(): value for key, value in FIELD.findall(match[1])}
        if text[match.end() : match.end() + 1] == "}"
        else {}
        for match in RECORD.finditer(text)
    ]
    if not any("v" in fields and "w" in fields for fields in objects):
        raise LapwiseError(f'{path} holds no labels such as {{"v": 5, "w": 0.2}}.')
    shuffled = path.name.lower() != "data.json"
    files = ImageFiles(child_named(path.parent, "Images"))
    if all("iter" in fields for fields in objects):
        names = [f"{fields['iter']}.png" for fields in objects]
    else:
        names = names_by_position(path, files, len(objects), starts_at_zero=shuffled)
    records = [
        Record(f"record {index}", [_number(fields.get(key, "")) for key in TWIST.columns], files.add(name))
        for index, (fields, name) in enumerate(zip(objects, names, strict=True))
    ]
    return Recording(path, "jderobot-json", TWIST, files, records, in_order=not shuffled, marks_no_breaks=not shuffled)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
