"""Files that are whole or absent, and the folder for caches."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from lapwise.core.errors import LapwiseError

LARGEST_FILE_MB = 500  # Of those that are read whole.


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def read_bytes(path: Path, most_mb: int = LARGEST_FILE_MB) -> bytes:
    _check_size(path, most_mb)
    return path.read_bytes()


def _check_size(path: Path, most_mb: int) -> None:
    if path.stat().st_size > most_mb * 10**6:
        raise LapwiseError(f"{path} is larger than the limit of {most_mb} MB. Check that it is the right file.")


def read_text(path: Path, most_mb: int = LARGEST_FILE_MB) -> str:
    _check_size(path, most_mb)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LapwiseError(
            f"{path} is not UTF-8 text. Check that it is the right file, and save it as UTF-8."
        ) from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    return Path(os.environ.get("LAPWISE_CACHE") or platformdirs.user_cache_path("lapwise"))


def cache_file(kind: str, about: str, stamp: str) -> Path:
    """Named by what it is `about` and by its sources' `stamp`, so that a changed source is never served."""
    family, edition = (hashlib.sha256(text.encode()).hexdigest()[:20] for text in (about, stamp))
    return cache_folder() / kind / f"{family}-{edition}"


def clear_outdated(cached: Path) -> None:
    """Every edition of that cache file, with the scratch files of builds that were killed."""
    for outdated in cached.parent.glob(f"*{cached.name.partition('-')[0]}-*"):
        outdated.unlink(missing_ok=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
