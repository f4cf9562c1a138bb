"""Writes episodes in JdeRobot's layout, `data.csv` and `N.png`, which other tools can read too."""

import csv
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lapwise.core.episode import Episode
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.images import encode_image
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar

SIDES = ("left", "right")


def rows_of(episodes: Iterable[Episode]) -> Iterator[tuple[int, Episode, dict[str, Any]]]:
    """Each frame's episode number, episode and row."""
    for number, episode in enumerate(episodes):
        for values in zip(*(column.tolist() for column in episode.table.values()), strict=True):
            yield number, episode, dict(zip(episode.table, values, strict=True))


def write_episodes(episodes: list[Episode], folder: Path, job: dict[str, Any]) -> None:
    """A row follows its image, so whatever an interrupted call leaves is a whole, shorter dataset."""
    controls, in_order = episodes[0].controls, all(episode.in_order for episode in episodes)
    claim_folder(folder, "dataset", job, ("data.csv", "[0-9]*.png"), controls=controls.name, in_order=in_order)
    sides = SIDES if any("left_frame" in episode.table for episode in episodes) else ()

    def save(item: tuple[int, tuple[int, Episode, dict[str, Any]]]) -> list[Any]:
        index, (number, episode, row) = item
        names = {
            f"{index}.png": row["frame"],
            **{f"{index}_{side}.png": row.get(f"{side}_frame", -1) for side in sides},
        }
        for name, frame in names.items():
            if frame >= 0:
                write_atomically(folder / name, encode_image(episode.frames.frame(frame)))
        centre, *others = (name if frame >= 0 else "" for name, frame in names.items())
        time = "" if math.isnan(row["time"]) else round(row["time"], 6)
        return [centre, *(row[name] for name in controls.columns), time, number, *others]

    with (
        (folder / "data.csv").open("w", newline="", encoding="utf-8", buffering=1) as log,
        progress_bar("Writing frames", sum(map(len, episodes))) as advance,
    ):
        writer = csv.writer(log)
        writer.writerow(["image_name", *controls.columns, "timestamp", "episode", *(f"{side}_image" for side in sides)])
        for cells in map_ahead(save, enumerate(rows_of(episodes))):
            writer.writerow(cells)
            advance()
