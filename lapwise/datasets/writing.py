"""Writes episodes in JdeRobot's layout, which is ours, in Udacity's, or as the route follower's HDF5 files.

A row follows its images, so whatever an interrupted call leaves is a whole, shorter dataset. A recording carries on
from there. A conversion starts again, since its source may have changed.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any

from lapwise.core.episode import CAMERAS, Episode
from lapwise.core.files import read_text, write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.images import encode_image
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar
from lapwise.datasets.drawn import DrawnFrames
from lapwise.datasets.readers import carla_hdf5

Row = dict[str, Any]  # An episode's columns at one frame, with its `index` in the dataset and its `episode` number.
FIRST_FRAME_AT = datetime(2000, 1, 1)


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
            if not (path := folder / f"episode_{number}.hdf5").exists():
                write_atomically(path, carla_hdf5.encoded(episode))
            advance()


def _write(
    episodes: list[Episode],
    log: Path,
    header: list[str],
    images: Callable[[Row], list[str]],
    cells: Callable[[Row, list[str]], list[Any]],
) -> None:
    def cameras(row: Row) -> list[tuple[str, int]]:
        """Each one's file and frame number. One that this row lacks has no file."""
        numbers = (row.get(column, -1) for column, _ in CAMERAS)
        return [(name if number >= 0 else "", number) for name, number in zip(images(row), numbers, strict=False)]

    def line(row: Row) -> str:
        return ",".join(map(str, cells(row, [name for name, _ in cameras(row)]))) + "\n"

    def save(row: Row) -> str:
        for name, number in cameras(row):
            if name:
                frame = episodes[row["episode"]].frames.frame(number)
                write_atomically(log.parent / name, encode_image(frame, Path(name).suffix))
        return line(row)

    finished = [",".join(header) + "\n"]
    if log.exists() and isinstance(episodes[0].frames, DrawnFrames):
        for row, text in zip(_rows(episodes), read_text(log).splitlines(keepends=True)[1:], strict=False):
            if text != line(row) or not all((log.parent / name).exists() for name, _ in cameras(row)):
                break
            finished.append(text)
    write_atomically(log, "".join(finished))
    done = len(finished) - 1
    with (
        log.open("a", newline="", encoding="utf-8", buffering=1) as file,
        progress_bar("Writing frames", sum(map(len, episodes)), done) as advance,
    ):
        for text in map_ahead(save, islice(_rows(episodes), done, None)):
            file.write(text)
            advance()


def _rows(episodes: Iterable[Episode]) -> Iterator[Row]:
    indices = count()
    for number, episode in enumerate(episodes):
        for values in zip(*(column.tolist() for column in episode.table.values()), strict=True):
            yield {**dict(zip(episode.table, values, strict=True)), "episode": number, "index": next(indices)}
