"""Replays a saved run as a video. Frames are drawn again from its trace, with the faults that the brain met."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lapwise.benchmarks.conditions import Condition, FaultyCamera
from lapwise.brains.brain_file import load_brain
from lapwise.brains.saliency import Saliency
from lapwise.core.errors import LapwiseError
from lapwise.core.folders import read_manifest
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar
from lapwise.core.results import kept_brain, load_run, run_file, trace_file
from lapwise.core.trace import Pose, read_trace
from lapwise.reports.video import LONGEST_GIF_FRAMES, Dashboard, write_video
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.simulation import Sighting
from lapwise.simulator.vehicles import VEHICLES

FRAMES_PER_SECOND = {".mp4": 20, ".gif": 10}


def make_video(results: str | Path, run: int, out: str | Path, start: float = 0, seconds: float = math.inf) -> None:
    """`run` is the number in the `run` column of `runs.csv`."""
    folder, path = Path(results), Path(out)
    read_manifest(folder, "results")
    rate = FRAMES_PER_SECOND.get(path.suffix.lower())
    if rate is None:
        raise LapwiseError(f"--out {path} should end in .mp4 or .gif.")
    if not trace_file(folder, run).exists():
        raise LapwiseError(f"{folder} has no trace of run {run}. See the 'run' column of its runs.csv.")
    saved, trace = load_run(run_file(folder, run)), read_trace(trace_file(folder, run))
    if "route" in saved["row"]:
        raise LapwiseError("Runs in towns cannot be replayed, since their traffic is not kept. See the report's maps.")
    row, replay = saved["row"], saved["course"]["replay"]
    plain = load_circuit(replay["circuit"]) if replay["circuit"] else None
    if plain is None or plain.fingerprint != row["circuit_hash"]:
        raise LapwiseError(
            f"The circuit that run {run} was driven on, {row['circuit']}, is missing here or has changed."
        )
    stop = min(start + seconds, np.ptp(trace.t) + 1)  # It lingers on the end.
    times = trace.t[0] + np.arange(start, stop, 1 / rate) if start < stop else np.empty(0)
    if not 0 < len(times) <= (LONGEST_GIF_FRAMES if path.suffix.lower() == ".gif" else math.inf):
        raise LapwiseError(
            f"The run lasts {np.ptp(trace.t):.0f} s, and a GIF holds {LONGEST_GIF_FRAMES // rate} s at most. "
            "Choose a part of it with --start and --seconds."
        )
    condition, brain = Condition(**replay["condition"]), kept_brain(folder, row["brain_hash"])
    circuit, camera = condition.circuit(plain), condition.camera(VEHICLES[replay["vehicle"]].camera)
    faults = FaultyCamera(condition, replay.get("fault_seed", 0), camera.frame_size)
    saliency = Saliency(load_brain(brain)) if brain.is_file() else None
    dashboard = Dashboard(f"{row['brain']} on {row['circuit']}", circuit.line.points[::5], trace)

    def sightings() -> Iterator[tuple[int, Sighting]]:
        for sample in (np.searchsorted(trace.t, times + 1e-3) - 1).tolist():
            pose = Pose(*trace.rows[sample, 1:4])
            yield (
                sample,
                faults.deliver(Sighting(trace.t[sample], pose, DrawnPhoto(circuit, camera.at(trace.t[sample]), pose))),
            )

    def picture(moment: tuple[int, Sighting]) -> np.ndarray:
        sample, frame = moment[0], moment[1].photo.frame()
        seen = saliency.view._replace(colour="rgb").apply(frame) if saliency else None
        looks = saliency.of(saliency.view.recolour(seen)) if saliency and seen is not None else None
        note = row["condition"] if row["simulator"] == "builtin" else "camera redrawn"
        advance()
        return dashboard.draw(sample, frame, seen, looks, row["outcome"] if sample == len(trace.t) - 1 else note)

    with progress_bar("Drawing", len(times)) as advance:
        write_video(path, map_ahead(picture, sightings()), rate)
