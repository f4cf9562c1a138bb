"""The single frames of the Zenseact Open Dataset, each labelled with its holistic path from the OXTS poses."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lapwise.core.episode import PATH, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.files import cache_file, clear_outdated, read_text, write_atomically
from lapwise.core.hdf5 import stored_within
from lapwise.core.paths import GPS_EPOCH_S, HOLISTIC_METRES, TOO_SHORT
from lapwise.core.progress import progress_bar
from lapwise.core.tracks import Track
from lapwise.datasets.recording import ImageFiles, Record, Recording, file_stamp
from lapwise.datasets.track_files import unix_seconds

NAMES = ("trainval-frames-*.json",)
SPLITS = {"train": "train", "val": "validation"}
CAMERAS = ("front_dnat", "front_blur")
WORDS = ("country_code", "road_condition", "road_type", "time_of_day", "scraped_weather", "collection_car")
NUMBERS = ("latitude", "longitude")
MOST_POSES = 10**6
LABELS = np.dtype([("path", "<f4", (len(HOLISTIC_METRES), 3)), ("controls", "<f8", len(PATH.columns))])
FAULTS = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, LapwiseError)


def is_log(index: Path) -> bool:
    """The mini set's frames are among the full set's."""
    return "mini" not in index.name or not index.with_name(index.name.replace("mini", "full")).exists()


def read(index: Path) -> Recording:
    try:
        listed = json.loads(read_text(index))
        entries = [(str(entry["id"]), entry, split) for name, split in SPLITS.items() for entry in listed[name]]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise LapwiseError(f"{index} is not an index of ZOD frames, with lists under 'train' and 'val'.") from None
    files, rows = ImageFiles(index.parent), []
    recording = Recording(index, "zod", PATH, files, in_order=False)
    labelled = _cached_labels(index, [entry for _, entry, _ in entries])
    for (frame_id, entry, split), labels in zip(entries, labelled, strict=True):
        about: dict[str, Any] = {"id": frame_id, "split": split}
        with suppress(*FAULTS):
            fault = "unreadable metadata"
            about |= _metadata(_inside(index.parent, entry["metadata_path"]))
            fault = "missing image"
            images = [frame["filepath"] for name in CAMERAS for frame in entry["camera_frames"].get(name, [])]
            image = next((name for name in images if _inside(index.parent, name).is_file()), images[0])
            fault = ""
        if not fault and not np.isfinite(labels["path"]).all():
            fault = "unreadable poses" if np.isnan(labels["controls"]).any() else TOO_SHORT
        if fault:
            recording.skipped.append(Skipped(f"{index}, frame {frame_id}", fault, about))
        else:
            controls = labels["controls"].tolist()
            recording.records.append(Record(f"frame {frame_id}", controls, files.add(image), run=split))
            rows.append({**about, "holistic_path": labels["path"]})
    recording.columns = {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
    return recording


def _inside(root: Path, relative: str) -> Path:
    if Path(relative).is_absolute() or ".." in Path(relative).parts:
        raise ValueError(f"{relative} lies outside the dataset")
    return root / relative


def _metadata(path: Path) -> dict[str, Any]:
    found = json.loads(read_text(path))
    place = {name: float(found[name]) for name in NUMBERS}
    if not all(map(math.isfinite, place.values())):
        raise ValueError("it has no place")
    return {name: str(found.get(name) or "unknown") for name in WORDS} | place


def _cached_labels(index: Path, entries: list[dict[str, Any]]) -> np.ndarray:
    """NaN where the poses cannot be read. Reading them all takes minutes, and each of a study's workers needs them."""
    stamps = [file_stamp(f"{index.parent}/{entry.get('oxts_path')}") for entry in entries]
    path = cache_file("labels", f"{index.resolve()!a} {LABELS}", " ".join([file_stamp(str(index)), *stamps]))
    with suppress(FileNotFoundError, ValueError):  # Absent, or cut short.
        return np.frombuffer(path.read_bytes(), LABELS, len(entries))
    labels = np.full(len(entries), np.nan, LABELS)
    with progress_bar("Labelling", len(entries)) as advance:
        for row, entry in enumerate(entries):
            with suppress(*FAULTS):
                labels[row] = _label(_inside(index.parent, entry["oxts_path"]), entry["keyframe_time"])
            advance()
    clear_outdated(path)
    with suppress(FileNotFoundError):  # Another process is writing the same.
        write_atomically(path, labels.tobytes())
    return labels


def _label(oxts: Path, keyframe_time: str) -> tuple[np.ndarray, list[float]]:
    """The path from the key frame on, and the speed and turn rate there."""
    with h5py.File(oxts, "r") as file:
        poses, stamps, leap = (stored_within(file, name)[:MOST_POSES] for name in ("poses", "timestamp", "leapSeconds"))
    times = GPS_EPOCH_S + stamps.astype(float) + leap - unix_seconds(keyframe_time)
    track = Track(times, poses[:, :3, 3], poses[:, :3, :3]).since(0)
    return track.path_by_distance(0), [float(track.speeds()[0]), float(track.turn_rates()[0])]
