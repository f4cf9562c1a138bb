"""Records the expert's laps, with steering noise and a recovery start every few seconds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.datasets.rollouts import Course, Perturbation
from lapwise.datasets.writing import write_episodes
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.expert import Expert
from lapwise.simulator.simulation import Timing

EPISODE_FRAMES = 100
PAUSE_S = 2.0  # Between episodes, so that tools that only know time stamps see the break too.
MOST_LAPS = 1000
NO_PERTURBATION = Perturbation(start_offset_m=0, start_turn_rad=0, steering_noise=0, speed_noise=0)


def record(
    circuit: str, laps: float, out: str | Path, seed: int = 0, recovery: bool = True, reverse: bool = False
) -> int:
    """Write a dataset, and give its number of frames. The labels are the expert's, whatever the noise made the car do."""
    if not 0 < laps <= MOST_LAPS:
        raise LapwiseError(f"--laps must be above 0 and at most {MOST_LAPS}.")
    track = load_circuit(circuit).reversed() if reverse else load_circuit(circuit)
    course = Course(track, Expert(track.line), Perturbation() if recovery else NO_PERTURBATION, Timing(), Camera())
    episodes = drive_laps(course, laps, EPISODE_FRAMES if recovery else 10**9, np.random.default_rng(seed))
    job = {"circuit": track.name, "circuit_hash": track.fingerprint, "laps": laps, "seed": seed, "recovery": recovery}
    write_episodes(episodes, Path(out), job)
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
