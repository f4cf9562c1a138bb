"""Writes episodes in JdeRobot's layout, which is ours, in Udacity's, or as the route follower's HDF5 files.

A row follows its images, so whatever an interrupted call leaves is a whole, shorter dataset.
"""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lapwise.core.episode import CAMERAS, Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.images import encode_image
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar
from lapwise.datasets.loading import load_dataset, usable_episodes
from lapwise.datasets.readers import carla_hdf5

Row = dict[str, Any]  # An episode's columns at one frame, with its `index` in the dataset and its `episode` number.
FIRST_FRAME_AT = datetime(2000, 1, 1)


def convert(path: str | Path, out: str | Path, exclude: Path | None = None) -> int:
    """Write any dataset in our layout, and give its number of frames. A split that it supplies becomes two folders."""
    if Path(path).resolve() in (Path(out).resolve(), *Path(out).resolve().parents):
        raise LapwiseError(
            f"--out {out} lies within {path}, whose frames would then count twice. Choose a folder elsewhere."
        )
    episodes = usable_episodes(load_dataset([path], exclude=exclude))
    if not episodes[0].controls.mirrors:
        raise LapwiseError(f"{path} holds more than data.csv and PNGs can. Train on it as it is.")
    splits = {episode.split for episode in episodes}
    for split in splits:
        part = [episode for episode in episodes if episode.split == split]
        job = {"converted": str(Path(path).resolve()), "frames": sum(map(len, part))}
        write_episodes(part, Path(out, split or "other") if len(splits) > 1 else Path(out), job)
    return sum(map(len, episodes))


def write_episodes(episodes: list[Episode], folder: Path, job: dict[str, Any]) -> None:
    controls, in_order = episodes[0].controls, all(episode.in_order for episode in episodes)
    claim_folder(folder, "dataset", job, ("data.csv", "[0-9]*.png"), controls=controls.name, in_order=in_order)
    sides = ["left", "right"] if any("left_frame" in episode.table for episode in episodes) else []

    def images(row: Row) -> list[str]:
        return [f"{row['index']}.png", *(f"{row['index']}_{side}.png" for side in sides)]

    def cells(row: Row, written: list[str]) -> list[Any]:
        time = "" if math.isnan(row["time"]) else round(row["time"], 6)
        return [written[0], *(row[name] for name in controls.columns), time, row["episode"], *written[1:]]

    header = ["image_name", *controls.columns, "timestamp", "episode", *(f"{side}_image" for side in sides)]
    _write(episodes, folder / "data.csv", header, images, cells)


def write_driving_log(episodes: list[Episode], folder: Path, job: dict[str, Any]) -> None:
    controls, cameras = episodes[0].controls, ("center", "left", "right")
    claim_folder(folder, "dataset", job, ("driving_log.csv", "IMG"), controls=controls.name)

    def images(row: Row) -> list[str]:
        taken = (FIRST_FRAME_AT + timedelta(seconds=row["time"])).strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
        return [f"IMG/{camera}_{taken}.jpg" for camera in cameras]

    def cells(row: Row, written: list[str]) -> list[Any]:
        return [*written, *(round(row[name], 7) for name in controls.columns)]

    _write(episodes, folder / "driving_log.csv", [*cameras, *controls.columns], images, cells)


def write_hdf5_episodes(episodes: list[Episode], folder: Path, job: dict[str, Any]) -> None:
    claim_folder(folder, "dataset", job, carla_hdf5.NAMES, controls=episodes[0].controls.name)
    with progress_bar("Writing episodes", len(episodes)) as advance:
        for number, episode in enumerate(episodes, 1):
            write_atomically(folder / f"episode_{number}.hdf5", carla_hdf5.encoded(episode))
            advance()


def _write(
    episodes: list[Episode],
    log: Path,
    header: list[str],
    images: Callable[[Row], list[str]],
    cells: Callable[[Row, list[str]], list[Any]],
) -> None:
    def save(row: Row) -> list[Any]:
        frames, written = episodes[row["episode"]].frames, []
        for name, (column, _) in zip(images(row), CAMERAS, strict=False):
            if row.get(column, -1) >= 0:
                write_atomically(log.parent / name, encode_image(frames.frame(row[column]), Path(name).suffix))
            written.append(name if row.get(column, -1) >= 0 else "")
        return cells(row, written)

    with (
        log.open("w", newline="", encoding="utf-8", buffering=1) as file,
        progress_bar("Writing frames", sum(map(len, episodes))) as advance,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for line in map_ahead(save, ({**row, "index": index} for index, row in enumerate(_rows(episodes)))):
            writer.writerow(line)
            advance()


def _rows(episodes: Iterable[Episode]) -> Iterator[Row]:
    for number, episode in enumerate(episodes):
        for values in zip(*(column.tolist() for column in episode.table.values()), strict=True):
            yield {**dict(zip(episode.table, values, strict=True)), "episode": number}
