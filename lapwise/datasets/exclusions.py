"""Exclusion lists: an image a line, by as much of the end of its path as tells it from the others."""

import os
from collections import defaultdict
from pathlib import Path

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text
from lapwise.datasets.recording import Recording


def excluded_images(path: Path, recordings: list[Recording]) -> set[str]:
    by_file_name = defaultdict(set)
    for recording in recordings:
        for name in map(recording.images.name, range(len(recording.images))):
            by_file_name[_comparable(name).rpartition("/")[2]].add(name)
    excluded = set()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        entry = _comparable(line.strip().strip('"'))
        if entry == "/" or entry.startswith("/#"):
            continue
        matches = {
            name
            for name in by_file_name[entry.rpartition("/")[2]]
            if _comparable(os.path.normpath(Path(name).absolute())).endswith(entry)
        }
        if len(matches) != 1:
            problem = (
                "matches several images. Put its folder before it" if matches else "is not an image of this dataset"
            )
            raise LapwiseError(f"{path}, line {number}: '{line.strip()}' {problem}.")
        excluded |= matches
    return excluded


def _comparable(name: str) -> str:
    return "/" + name.replace("\\", "/").lower().removeprefix("./").lstrip("/")
