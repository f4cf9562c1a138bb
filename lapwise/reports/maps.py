"""Track maps as SVG: a brain's mean speed and error on each stretch of a circuit, and where its runs failed."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from lapwise.core.results import load_run, run_file

MOST_MAPS = 36
MOST_MARKS = 100
UNVISITED = "#d9d9d9"
SHADES = {
    quantity: [to_hex(colour) for colour in colormaps[name](np.linspace(*span, 16))]
    for quantity, name, span in (("speed", "viridis", (0, 0.95)), ("error", "plasma", (0, 0.9)))
}


class Layer(NamedTuple):
    paths: dict[str, str]  # SVG path data by colour.
    low: float
    high: float
    shades: list[str]


class TrackMap(NamedTuple):
    circuit: str
    brain: str
    runs: int
    box: tuple[float, float, float, float]
    unit: float  # A hundredth of the map's size, for strokes and marks.
    start: tuple[float, float]
    layers: dict[str, Layer]
    failures: list[tuple[float, float, str]]


def track_maps(runs: pd.DataFrame) -> list[TrackMap]:
    """One for each circuit and brain; if there are too many, those with the most failures. A circuit has one scale."""
    groups = runs.groupby(["circuit", "brain"], sort=False)
    wanted = set(groups["finished"].mean().nsmallest(MOST_MAPS).index)
    maps = []
    for circuit, on_circuit in runs[
        [key in wanted for key in zip(runs["circuit"], runs["brain"], strict=True)]
    ].groupby("circuit", sort=False):
        drives = {brain: drive for brain, own in on_circuit.groupby("brain", sort=False) if (drive := _mean_drive(own))}
        for brain, drive in drives.items():
            outline = np.array(drive["outline"]) * (1, -1)  # SVG's y runs down.
            unit = np.ptp(outline, axis=0).max() / 100
            (x, y), (width, height) = outline.min(axis=0) - 4 * unit, np.ptp(outline, axis=0) + 8 * unit
            layers = {
                name: _layer(outline, name, drive[name], [other[name] for other in drives.values()]) for name in SHADES
            }
            maps.append(
                TrackMap(
                    str(circuit),
                    str(brain),
                    drive["runs"],
                    (x, y, width, height),
                    unit,
                    outline[0].tolist(),
                    layers,
                    drive["failures"],
                )
            )
    return maps


def _mean_drive(runs: pd.DataFrame) -> dict[str, Any] | None:
    totals = visits = np.zeros(())
    failures: list[tuple[float, float, str]] = []
    drive = None
    for run in runs.itertuples():
        course = load_run(run_file(Path(run.folder), run.run))["course"]
        if course:
            values = np.array([course[name] for name in SHADES])
            totals, visits, drive = (
                totals + np.maximum(values, 0),
                visits + (values >= 0),
                {"outline": course["outline"]},
            )
            if not run.finished and len(failures) < MOST_MARKS:
                failures.append((course["end"][0], -course["end"][1], f"{run.outcome}: {run.condition}, run {run.run}"))
    means = np.where(visits, totals / np.maximum(visits, 1), np.nan)
    return drive and {**drive, **dict(zip(SHADES, means, strict=True)), "failures": failures, "runs": len(runs)}


def _layer(outline: np.ndarray, name: str, values: np.ndarray, all_brains: list[np.ndarray]) -> Layer:
    known, shades = np.array(all_brains)[np.isfinite(all_brains)], SHADES[name]
    low, high = np.percentile(known, (1, 99)) if len(known) else (0, 0)
    paths: dict[str, str] = {}
    for (x0, y0), (x1, y1), value in zip(
        outline.tolist(), np.roll(outline, -1, axis=0).tolist(), values.tolist(), strict=True
    ):
        share = min(max((value - low) / ((high - low) or 1), 0), 1)
        colour = UNVISITED if np.isnan(value) else shades[round(share * (len(shades) - 1))]
        paths[colour] = paths.get(colour, "") + f"M{x0} {y0}L{x1} {y1}"
    return Layer(paths, low, high, shades)
