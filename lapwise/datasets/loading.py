"""From paths to episodes. A row that cannot be used is listed with its reason, and takes its own image with it."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.episode import Dataset, Episode, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.progress import console
from lapwise.datasets.breaks import cuts, listed_breaks, pauses
from lapwise.datasets.cache import CachedFrames
from lapwise.datasets.discovery import read_recordings, supplied_split
from lapwise.datasets.exclusions import excluded_images
from lapwise.datasets.recording import Recording


def load_dataset(
    paths: Iterable[str | Path],
    view: View | None = None,
    in_order: bool = True,
    exclude: Path | None = None,
    least_speed: float | None = None,
) -> Dataset:
    """Read datasets of any known format, nested or not. With a `view`, their frames are cached in it."""
    found = {
        recording.path.resolve(): (recording, supplied_split(recording.path, given))
        for given in map(Path, paths)
        for recording in read_recordings(given, in_order)
    }
    recordings = [recording for recording, _ in found.values()]
    for other in recordings:
        if other.controls != recordings[0].controls:
            raise LapwiseError(
                f"{recordings[0].path} has {recordings[0].controls.meaning}, "
                f"but {other.path} has {other.controls.meaning}. "
                "They cannot be mixed: use one kind at a time."
            )
    unwanted = excluded_images(exclude, recordings) if exclude else set()
    episodes = [
        episode
        for recording, split in found.values()
        if recording.records
        for episode in _episodes(recording, split, view._replace(colour="rgb") if view else None, unwanted, least_speed)
    ]
    controls = recordings[0].controls
    labels = np.reshape([record.labels for one in recordings for record in one.records], (-1, len(controls.columns)))
    return Dataset(
        format=", ".join(dict.fromkeys(recording.format for recording in recordings)),
        controls=controls,
        episodes=episodes,
        skipped=[entry for recording in recordings for entry in recording.skipped],
        labels=labels[np.isfinite(labels).all(axis=1)],
    )


def describe_skipped(skipped: list[Skipped]) -> str:
    """A line for each reason, with the first few rows."""
    lines = []
    for reason, count in Counter(entry.reason for entry in skipped).most_common():
        examples = [entry.where for entry in skipped if entry.reason == reason][:3]
        lines.append(f"{count} skipped, {reason}: {'; '.join(examples)}{'; ...' if count > len(examples) else ''}")
    return "\n".join(lines)


def usable_episodes(dataset: Dataset) -> list[Episode]:
    """Says what was skipped, and refuses a dataset with nothing left."""
    if not dataset.episodes:
        raise LapwiseError(
            f"The dataset has no usable frame. {describe_skipped(dataset.skipped) or 'Its log is empty.'}"
        )
    if dataset.skipped:
        console.print(describe_skipped(dataset.skipped))
    return dataset.episodes


def _episodes(
    recording: Recording, split: str | None, view: View | None, unwanted: set[str], least_speed: float | None
) -> list[Episode]:
    if view:
        _check_camera(recording, view)
    frames = CachedFrames(recording.path, recording.images, view)
    rows, sides = _usable_rows(recording, _fault_finder(recording, frames, view, unwanted), least_speed)
    if not rows:
        return []
    kept = [recording.records[row] for row in rows]
    table = {
        "frame": np.array([record.image for record in kept]),
        "time": np.array([record.time for record in kept]),
        **dict(zip(recording.controls.columns, np.array([record.labels for record in kept]).T, strict=True)),
        **{name: column[rows] for name, column in recording.columns.items()},
    }
    if np.max(sides) >= 0:
        table["left_frame"], table["right_frame"] = np.transpose(sides)
    starts = np.array([a.run != b.run for a, b in itertools.pairwise(kept)], bool)
    if recording.in_order:
        starts |= pauses(table["time"], np.array(rows))
        listed = listed_breaks(recording.path.parent, len(recording.records))
        if listed is not None:
            starts |= np.diff(np.searchsorted(listed, rows, side="right")) > 0
        elif recording.marks_no_breaks:
            starts |= cuts(frames.thumbnails[table["frame"]])
    edges = [0, *(np.flatnonzero(starts) + 1), len(rows)]
    return [
        Episode(
            frames,
            {name: column[start:stop] for name, column in table.items()},
            recording.controls,
            str(table["split"][start]) if "split" in table else split,
            recording.in_order,
        )
        for start, stop in itertools.pairwise(edges)
    ]


def _check_camera(recording: Recording, view: View) -> None:
    """Refuse another camera's images from a few of them, before all are decoded."""
    some = recording.records[:: 1 + len(recording.records) // 3]
    frames = [frame for record in some if (frame := recording.images.read(record.image)) is not None]
    if frames and frames[0].shape[2] < view.frame_channels:
        raise LapwiseError(f"The view needs segmentation, and {recording.path} has none. Use a recipe for this data.")
    if frames and not any(view.takes(frame.shape[1], frame.shape[0]) for frame in frames):
        height, width, _ = frames[0].shape
        raise LapwiseError(
            f"The images of {recording.path} are {width}x{height}, but the view is made for {view.frame_size[0]}x"
            f"{view.frame_size[1]}. Use a recipe for this camera, or set view.frame_size=[{width},{height}] and "
            "view.rows."
        )


def _fault_finder(
    recording: Recording, frames: CachedFrames, view: View | None, unwanted: set[str]
) -> Callable[[int], str | None]:
    sizes = [(width, height) for width, height in frames.sizes.tolist()]
    common = Counter(size for size in sizes if size[0]).most_common(1)
    misfits = {
        size
        for size in set(sizes)
        if common and size[0] and not (view or View((4, 4), None, common[0][0])).takes(*size)
    }

    def fault(image: int) -> str | None:
        if not sizes[image][0]:
            return recording.images.fault(image)
        if sizes[image] in misfits:
            return "image of another shape"
        return "on the exclusion list" if unwanted and recording.images.name(image) in unwanted else None

    return fault


def _usable_rows(
    recording: Recording, fault: Callable[[int], str | None], least_speed: float | None
) -> tuple[list[int], list[list[int]]]:
    """The rows to keep, and the side images of each. The others join `recording.skipped`."""
    rows, sides, controls = [], [], recording.controls
    speed = controls.columns.index(controls.speed) if controls.speed and least_speed is not None else None
    for row, record in enumerate(recording.records):
        reason = fault(record.image) if all(map(math.isfinite, record.labels)) else "label that is not a finite number"
        if not reason and speed is not None and record.labels[speed] < (least_speed or 0):
            reason = f"speed under {least_speed}"
        if reason:
            about = {name: column[row] for name, column in recording.columns.items()}
            recording.skipped.append(Skipped(f"{recording.images.name(record.image)} ({record.where})", reason, about))
            continue
        rows.append(row)
        sides.append(list(record.side_images))
        for side, image in enumerate(record.side_images):
            if image >= 0 and (reason := fault(image)):
                recording.skipped.append(
                    Skipped(f"{recording.images.name(image)} ({record.where})", f"side camera only: {reason}")
                )
                sides[-1][side] = -1
    return rows, sides
