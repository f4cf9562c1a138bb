"""What a reader finds in one log: labelled rows and their images, before any image is opened."""

import hashlib
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from lapwise import MOST_PIXELS
from lapwise.core.episode import Controls, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.images import decode_image, is_too_large

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")


class Images(Protocol):
    """A log's images by number."""

    def __len__(self) -> int: ...

    def name(self, index: int) -> str: ...

    def read(self, index: int) -> np.ndarray | None:
        """RGB, or None if it is missing or broken."""

    def readers(self) -> Iterator[Callable[[], np.ndarray | None]]:
        """`read` for each image in turn, as calls that can run in parallel."""

    def fault(self, index: int) -> str:
        """Why an image could not be read."""

    def stamp(self) -> str:
        """Changes whenever any image does."""


class Record(NamedTuple):
    where: str  # Such as "line 12".
    labels: list[float]
    image: int
    time: float = math.nan
    run: object = 0  # A change of run starts a new episode.
    side_images: tuple[int, int] = (-1, -1)


@dataclass
class Recording:
    path: Path
    format: str
    controls: Controls
    images: Images
    records: list[Record] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    in_order: bool = True
    marks_no_breaks: bool = False
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # Beside the controls, with a row for each record.


class ImageFiles:
    """Images in one folder, found by their bare names in any letter case, since logs carry other machines' paths."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (Many times faster on large folders.)
        self.present = {name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."}
        self._by_lower_case = {name.lower(): name for name in self.present}
        self._prefix = f"{folder}{os.sep}"
        self._names: list[str] = []

    def add(self, logged: str) -> int:
        """Number the image that a log names."""
        relative = logged.strip().replace("\\", "/")
        name = relative.rpartition("/")[2]
        if name not in self.present:
            below = (
                "/" in relative and ".." not in relative and relative[0] != "/" and (self.folder / relative).is_file()
            )
            name = relative if below else self._by_lower_case.get(name.lower(), name)
        self._names.append(name)
        return len(self._names) - 1

    def __len__(self) -> int:
        return len(self._names)

    def name(self, index: int) -> str:
        return self._prefix + self._names[index]

    def read(self, index: int) -> np.ndarray | None:
        path = Path(self.name(index))
        return decode_image(path.read_bytes()) if path.is_file() else None

    def readers(self) -> Iterator[Callable[[], np.ndarray | None]]:
        return (partial(self.read, index) for index in range(len(self)))

    def fault(self, index: int) -> str:
        path = Path(self.name(index))
        if not path.is_file():
            return "missing image"
        return f"image of over {MOST_PIXELS:,} pixels" if is_too_large(path) else "broken image"

    def stamp(self) -> str:
        return hashlib.sha256("\n".join(file_stamp(self._prefix + name) for name in self._names).encode()).hexdigest()


def file_stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ascii(os.path.basename(path))  # noqa: PTH119
    return f"{os.path.basename(path)!a} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"  # noqa: PTH119


def child_named(folder: Path, name: str) -> Path:
    """The entry of that name in any letter case, or where it would be."""
    others = (entry for entry in os.listdir(folder) if entry.lower() == name.lower())  # noqa: PTH208
    return folder / name if (folder / name).exists() else folder / next(others, name)


def image_number(name: str) -> int | None:
    match = re.fullmatch(r"\D*(\d+)\.\w+", name)
    return int(match[1]) if match else None


def names_by_position(log: Path, files: ImageFiles, rows: int, starts_at_zero: bool) -> list[str]:
    """The image of each row, for logs that name none. Refuses whenever a guess could shift labels against frames."""
    numbered = {number: name for name in files.present if (number := image_number(name)) is not None}
    if len(numbered) == rows == len(files.present):
        return [numbered[number] for number in sorted(numbered)]
    last = max(numbered, default=0)
    first = 0 if 0 in numbered or not numbered else 1 if last == rows else 0 if starts_at_zero else None
    if first is None or last >= first + rows > 0 or len(numbered) < len(files.present):
        raise LapwiseError(
            f"{log} names no images, and its {rows} rows cannot be paired for certain with the {len(files.present)} "
            f"images in {files.folder}. Restore the missing images or rows, or remove the extra ones."
        )
    return [numbered.get(number, f"{number}.png") for number in range(first, first + rows)]
