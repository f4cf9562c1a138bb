"""Output folders that belong to one job, so that it can resume there and no other job can overwrite it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text, write_atomically

MANIFEST = "lapwise.json"
FORMAT_VERSIONS = {"dataset": 1, "training": 1, "results": 1, "study": 1}


def claim_folder(folder: Path, kind: str, job: dict[str, Any], outputs: Iterable[str], **notes: Any) -> None:
    """Make `folder` this job's, unless it holds another job, or files named as this job's `outputs`.

    Where the job holds settings, those that did not exist when the folder was made count as their defaults.
    """
    if (folder / MANIFEST).exists():
        earlier = _plain(_with_defaults(read_manifest(folder, kind)["job"], job))
        if differences := _differences(earlier, _plain(job)):
            raise LapwiseError(
                f"{folder} holds {kind} with other settings ({', '.join(differences[:4])}). "
                "Choose another --out, or delete that folder."
            )
        return
    taken = next((path for pattern in outputs for path in folder.glob(pattern)), None)
    if taken:
        raise LapwiseError(f"{taken} exists and would be overwritten. Choose another --out.")
    manifest = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], "job": _plain(job), **notes}
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def read_manifest(folder: Path, kind: str, required: bool = True) -> dict[str, Any]:
    """Unless it is `required`, a folder with none of this kind gives an empty one."""
    path = folder / MANIFEST
    if not path.is_file():
        if not required:
            return {}
        raise LapwiseError(f"{folder} holds no Lapwise {kind}: it has no {MANIFEST}.")
    try:
        manifest: dict[str, Any] = json.loads(read_text(path))
        found, version, _ = manifest["kind"], int(manifest["format_version"]), manifest["job"]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise LapwiseError(f"{path} is damaged. Restore it, or use another folder.") from None
    if found != kind:
        if not required:
            return {}
        raise LapwiseError(f"{folder} holds Lapwise {found}, not {kind}. Choose another folder.")
    if version > FORMAT_VERSIONS[kind]:
        raise LapwiseError(
            f"{path} has format version {version}, and this Lapwise reads up to {FORMAT_VERSIONS[kind]}. "
            "Upgrade Lapwise."
        )
    return manifest


def _with_defaults(stored: Any, today: Any) -> Any:
    """What was stored, read through today's classes wherever the job has settings."""
    if isinstance(today, BaseModel):
        with suppress(ValidationError):  # Then it is another job.
            return type(today).model_validate(stored)
    if isinstance(today, dict) and isinstance(stored, dict):
        return {key: _with_defaults(value, today.get(key)) for key, value in stored.items()}
    return stored


def _plain(job: Any) -> Any:
    return json.loads(json.dumps(job, default=lambda settings: settings.model_dump(mode="json")))


def _differences(earlier: Any, later: Any, path: str = "") -> list[str]:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return [] if earlier == later else [path.lstrip(".")]
    return [
        name for key in {**earlier, **later} for name in _differences(earlier.get(key), later.get(key), f"{path}.{key}")
    ]
