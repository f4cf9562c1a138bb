"""Finds the logs under a path, and reads each with its format's reader."""

import itertools
import os
import re
from fnmatch import translate
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from lapwise.core.errors import LapwiseError
from lapwise.core.folders import read_manifest
from lapwise.datasets import readers
from lapwise.datasets.recording import Recording

READERS = [import_module(found.name) for found in iter_modules(readers.__path__, f"{readers.__name__}.")]
PATTERNS = [(re.compile("|".join(map(translate, reader.NAMES)), re.IGNORECASE), reader) for reader in READERS]
ANY_LOG = re.compile("|".join(pattern.pattern for pattern, _ in PATTERNS), re.IGNORECASE)
SPLIT_FOLDERS = {
    "train": "train",
    "training": "train",
    "test": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}


def read_recordings(path: Path, in_order: bool) -> list[Recording]:
    """Old JdeRobot sets hold their frames twice: `in_order` prefers the driving order to Train and Test."""
    if not path.exists():
        raise LapwiseError(f"There is no dataset at {path}.")
    logs = [path] if path.is_file() else _without_copies(_logs_under(path), in_order)
    if not logs:
        names = ", ".join(name for reader in READERS for name in reader.NAMES[:1])
        raise LapwiseError(
            f"{path} holds no dataset: nothing in it is called {names}, "
            "or a video has no track beside it. Give the file itself."
        )
    for log in logs:
        read_manifest(log.parent, "dataset", required=False)  # It refuses a folder from a newer Lapwise.
    return [_reader_for(log).read(log) for log in logs]


def supplied_split(log: Path, given: Path) -> str | None:
    """The side that a folder's name gives a log, looking no higher than the folder that the user named."""
    top = given if given.is_dir() else given.parent
    names = (top.resolve().name, *log.relative_to(top).parts)
    return next((SPLIT_FOLDERS[name.lower()] for name in reversed(names) if name.lower() in SPLIT_FOLDERS), None)


def _logs_under(root: Path) -> list[Path]:
    logs, seen = [], set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        subfolders[:] = (
            [] if real in seen else sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        )
        if real not in seen:
            logs += [Path(folder, name) for name in filter(ANY_LOG.match, names) if not name.startswith(".")]
        seen.add(real)
    return sorted(
        filter(_is_log, logs),
        key=lambda log: [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(log))],
    )


def _is_log(path: Path) -> bool:
    return bool(getattr(_reader_for(path), "is_log", bool)(path))


def _without_copies(logs: list[Path], in_order: bool) -> list[Path]:
    whole = {log.parent: log for log in logs if log.name.lower() == "data.json"}
    copies = set()
    for folder, log in whole.items():
        parts = {
            part for part in logs if part.parent.parent == folder and part.name.lower() in ("train.json", "test.json")
        }
        copies |= parts if in_order or len(parts) < 2 else {log}
    return [log for log in logs if log not in copies]


def _reader_for(log: Path) -> ModuleType:
    """By its name; or, for a file that the user named, by what each reader makes of it."""
    by_name = (reader for pattern, reader in PATTERNS if pattern.match(log.name))
    by_content = (reader for reader in READERS if hasattr(reader, "could_be") and reader.could_be(log))
    for reader in itertools.chain(by_name, by_content):
        return reader
    raise LapwiseError(
        f"{log} is not a dataset's log. Give a folder, or a .csv, .json, .bag or .hdf5 file, or a video."
    )
