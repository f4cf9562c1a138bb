"""Donkeycar's tub, version 2."""

import json
import math
from pathlib import Path
from typing import Any

from lapwise.core.episode import DONKEY, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text
from lapwise.datasets.recording import ImageFiles, Record, Recording, child_named

NAMES = ("manifest.json",)
LABEL_KEYS = (("user/angle", "steering", "angle"), ("user/throttle", "throttle"))


def read(path: Path) -> Recording:
    try:
        inputs, types, _, _, catalogue = (json.loads(line) for line in read_text(path).splitlines() if line.strip())
        catalogues, deleted = catalogue["paths"], set(catalogue["deleted_indexes"])
        camera = inputs[types.index("image_array")]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise LapwiseError(f"{path} is not the five-line manifest of a Donkeycar tub with a camera.") from None
    files = ImageFiles(child_named(path.parent, "images"))
    recording = Recording(path, "donkey-tub", DONKEY, files)
    lines = [
        (f"{Path(name).name}, line {number}", line)
        for name in catalogues
        for number, line in enumerate(read_text(path.parent / Path(name).name).splitlines(), 1)
        if line.strip()
    ]
    for position, (where, line) in enumerate(lines):
        fields = _parsed(line)
        index = fields.get("_index", position)
        if not isinstance(fields.get(camera), str) or not isinstance(index, int):
            recording.skipped.append(Skipped(f"{path.parent / where}", "unreadable record, or one with no image"))
        elif index in deleted or position in deleted:
            # Donkeycar's tools delete by index and read by position. Where a damaged tub makes them differ, obey both.
            reason = (
                "deleted in Donkeycar" if index in deleted else "deleted in Donkeycar by position, though not by _index"
            )
            recording.skipped.append(Skipped(f"{path.parent / where}", reason))
        else:
            labels = [_number(next((fields[key] for key in keys if key in fields), None)) for keys in LABEL_KEYS]
            run = fields.get("_session_id"), index - len(recording.records)  # The second changes at a gap.
            time = _number(fields.get("_timestamp_ms")) / 1000
            recording.records.append(Record(where, labels, files.add(fields[camera]), time, run))
    return recording


def _parsed(line: str) -> dict[str, Any]:
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError, RecursionError):
        return {}


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) else math.nan
