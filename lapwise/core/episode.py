"""Frames in driving order, with a table of what goes with each."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np


@dataclass(frozen=True)
class Controls:
    """What a dataset's labels, or a brain's outputs, mean."""

    name: str
    columns: tuple[str, ...]
    steering: str  # The column that a mirror negates.
    rightward: int  # The sign of a turn to the right in that column.
    meaning: str
    speed: str | None = None
    mirrors: bool = True  # Whether a mirrored frame is one that could have been seen, and labelled like that.


TWIST = Controls("twist", ("v", "w"), "w", -1, "v in m/s and w in rad/s, positive to the left", speed="v")
UDACITY = Controls(
    "udacity",
    ("steering", "throttle", "brake", "speed"),
    "steering",
    1,
    "steering of +-1 for 25 degrees, positive to the right",
    speed="speed",
)
DONKEY = Controls(
    "donkey", ("steering", "throttle"), "steering", 1, "steering of +-1 for full lock, positive to the right"
)
CARLA = Controls(
    "carla",
    ("throttle", "steer", "brake", "speed", "command", "light"),
    "steer",
    1,
    "throttle, steer and brake as CARLA takes them, given speed in m/s and a turn command",
    speed="speed",
    mirrors=False,
)
PATH = Controls(
    "path", ("speed", "w"), "w", -1, "the path ahead in metres, x forward and y left", speed="speed", mirrors=False
)
CONTROLS = {controls.name: controls for controls in (TWIST, UDACITY, DONKEY, CARLA, PATH)}

# Each camera's column of frame numbers, and which way a car that saw its view should steer: 1 is to the right.
CAMERAS = (("frame", 0), ("left_frame", 1), ("right_frame", -1))
ISSUED = "issued_"  # Before a control's name: what the car was really told, where that is not the label.


class Frames(Protocol):
    """Images by number, from files, a bag or the simulator."""

    def frame(self, index: int) -> np.ndarray:
        """The whole frame: RGB, followed in a town by three channels of segmentation."""

    def view(self, index: int, view: Any) -> np.ndarray:
        """The frame as a `View` gives it."""

    def name(self, index: int) -> str: ...


@dataclass(frozen=True, eq=False)
class Episode:
    """`table` has an array a column: `frame`, which numbers `frames`, the controls, and whatever else is known.

    `time` is in seconds; `left_frame` and `right_frame` number the side cameras' images, or are -1.
    """

    frames: Frames
    table: dict[str, np.ndarray]
    controls: Controls
    split: str | None = None  # "train" or "validation", where the dataset supplies it.
    in_order: bool = True

    def __len__(self) -> int:
        return len(self.table["frame"])

    def cut(self, start: int, stop: int) -> Self:
        return replace(self, table={name: column[start : max(start, stop)] for name, column in self.table.items()})


@dataclass(frozen=True)
class Skipped:
    """A row that gave no frame."""

    where: str
    reason: str
    about: dict[str, Any] = field(default_factory=dict, compare=False)  # Its metadata, so that a bias can show.


@dataclass(frozen=True)
class Dataset:
    format: str
    controls: Controls
    episodes: list[Episode]
    skipped: list[Skipped]
    labels: np.ndarray  # The controls of every row that has them, with or without its image.

    @property
    def frame_count(self) -> int:
        return sum(map(len, self.episodes))

    def info(self) -> dict[str, Any]:
        columns = zip(self.controls.columns, self.labels.T, strict=True)
        return {
            "format": self.format,
            "controls": self.controls.meaning,
            "frames": self.frame_count,
            "episodes": len(self.episodes),
            "skipped": len(self.skipped),
            "labelled_rows": len(self.labels),
            "labels": {name: {"min": v.min(), "mean": v.mean(), "max": v.max()} for name, v in columns if len(v)},
            "episode_frames": [len(episode) for episode in self.episodes],
            "skipped_rows": [{"where": entry.where, "reason": entry.reason} for entry in self.skipped],
        }
