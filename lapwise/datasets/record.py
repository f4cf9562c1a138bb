"""Records the expert's laps, with steering noise and a recovery start every few seconds."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError, suggest
from lapwise.core.settings import validated, with_overrides
from lapwise.datasets.rollouts import NO_PERTURBATION, Course, Perturbation
from lapwise.datasets.town_rollouts import TownData
from lapwise.datasets.writing import write_driving_log, write_episodes, write_hdf5_episodes
from lapwise.simulator.camera import CameraMove
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.expert import Expert
from lapwise.simulator.simulation import Timing
from lapwise.simulator.vehicles import F1, UDACITY

EPISODE_FRAMES = 100
PAUSE_S = 2.0  # Between episodes, so that tools that only know time stamps see the break too.
MOST_LAPS = 1000
TOWN_FRAMES = 6000
FORMATS = {"jderobot": (F1, write_episodes), "udacity": (UDACITY, write_driving_log)}


def record(
    circuit: str,
    laps: float,
    out: str | Path,
    seed: int = 0,
    recovery: bool = True,
    reverse: bool = False,
    layout: str = "jderobot",
    overrides: Iterable[str] = (),
) -> int:
    """Write a dataset, and give its number of frames. Labels are the expert's, whatever the noise made the car do."""
    if not 0 < laps <= MOST_LAPS:
        raise LapwiseError(f"--laps must be above 0 and at most {MOST_LAPS}.")
    if layout not in FORMATS:
        raise LapwiseError(f"There is no format '{layout}' to record in. {suggest(layout, FORMATS)}")
    (vehicle, write), move = FORMATS[layout], validated(CameraMove, with_overrides({}, overrides), "Recording")
    vehicle = replace(vehicle, camera=move.camera(vehicle.camera))
    track = load_circuit(circuit).reversed() if reverse else load_circuit(circuit)
    course = Course(
        track, vehicle, Expert(track.line, vehicle.expert), Perturbation() if recovery else NO_PERTURBATION, Timing()
    )
    episodes = drive_laps(course, laps, EPISODE_FRAMES if recovery else 10**9, np.random.default_rng(seed))
    job = {
        "circuit": track.name,
        "hash": track.fingerprint,
        "laps": laps,
        "seed": seed,
        "recovery": recovery,
        "format": layout,
        **move.model_dump(exclude_defaults=True),
    }
    write(episodes, Path(out), job)
    return sum(map(len, episodes))


def record_town(town: str, out: str | Path, seed: int = 0, recovery: bool = True, overrides: Iterable[str] = ()) -> int:
    """Write `episode_<n>.hdf5` files. `overrides` are the settings of a recipe's `data.towns`."""
    values = with_overrides({"town": town, "frames": TOWN_FRAMES, "recovery": recovery}, overrides)
    settings = validated(TownData, values, "Recording")
    episodes = list(settings.episodes(np.random.default_rng(seed)))
    write_hdf5_episodes(episodes, Path(out), {"towns": settings, "seed": seed})
    return sum(map(len, episodes))


def drive_laps(course: Course, laps: float, episode_frames: int, rng: np.random.Generator) -> list[Episode]:
    """Each episode takes up where the last one ended."""
    episodes, along, seconds, goal_m = [], 0.0, 0.0, laps * course.circuit.line.length
    while along < goal_m:
        episode = course.drive(along, episode_frames, rng, goal_m - along)
        table = episode.table
        if len(episode):
            episodes.append(replace(episode, table={**table, "time": table["time"] + seconds}))
            seconds += table["time"][-1] + PAUSE_S
        along += table["progress"].max(initial=0) + 1
    return episodes
