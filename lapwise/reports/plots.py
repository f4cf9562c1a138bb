"""Plots, drawn without pyplot so that they need no display and leave the caller's Matplotlib alone."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lapwise.core.files import atomic_path
from lapwise.reports.metrics import HEADLINES, METRICS
from lapwise.reports.statistics import counted
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.towns.town import Town

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f", "#000000")  # Colour-blind safe.


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)


def plot_losses(epochs: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 4))
    axes = figure.subplots(gridspec_kw={"left": 0.17, "bottom": 0.13})
    axes.semilogy(epochs["epoch"], epochs["loss"], marker=".", label="training (balanced and augmented)")
    axes.semilogy(epochs["epoch"], epochs["validation_loss"], marker=".", label="validation")
    axes.set(xlabel="epoch", ylabel="loss on scaled labels")
    axes.legend()
    save_figure(figure, path)


def plot_metrics(runs: pd.DataFrame, path: Path) -> None:
    """Box plots by circuit and brain, of the same values as the table's averages, and the finish rates."""
    values, brains, circuits = counted(runs), list(runs["brain"].unique()), list(runs["circuit"].unique())
    figure = Figure(figsize=(14, 7.5))
    grid = figure.subplots(
        2, 4, gridspec_kw={"left": 0.05, "right": 0.99, "top": 0.88, "bottom": 0.12, "wspace": 0.25, "hspace": 0.55}
    )
    width, cells = 0.8 / len(brains), dict(list(values.groupby(["brain", "circuit"])))
    places = [circuits.index(circuit) - 0.4 + width * (brains.index(brain) + 0.5) for brain, circuit in cells]
    colours = [COLOURS[brains.index(brain) % len(COLOURS)] for brain, _ in cells]
    for axes, name in zip(grid.flat, [*HEADLINES, "finished"], strict=True):
        samples = [cell[name].dropna().to_numpy(float) for cell in cells.values()]
        if name == "finished":
            axes.bar(places, [100 * sample.mean() for sample in samples], 0.85 * width, color=colours)
            axes.set_ylim(0, 105)
        else:
            _boxes(axes, samples, places, 0.85 * width, colours)
        title = f"{METRICS[name].title} ({METRICS[name].unit})" if name in METRICS else "Finish rate (%)"
        axes.set_title(title, y=1.0, fontsize=11)
        axes.set_xticks(
            range(len(circuits)), [name[:24] for name in circuits], rotation=25, ha="right", parse_math=False
        )
        axes.set_xlim(-0.5, len(circuits) - 0.5)
        axes.locator_params(axis="y", nbins=4)
    keys = [Patch(color=COLOURS[index % len(COLOURS)]) for index in range(len(brains))]
    for text in figure.legend(
        keys, [f" {brain[:40]}" for brain in brains], loc="upper center", ncols=6, frameon=False
    ).get_texts():
        text.set_parse_math(False)
    save_figure(figure, path)


def _boxes(axes: Axes, samples: list[np.ndarray], places: list[float], width: float, colours: list[str]) -> None:
    """Quartile boxes with whiskers to the extremes, as three collections: many times faster than `boxplot`."""
    shown = [index for index, sample in enumerate(samples) if len(sample)]
    if not shown:
        return
    least, lower, median, upper, most = np.transpose(
        [np.percentile(samples[index], (0, 25, 50, 75, 100)) for index in shown]
    )
    middle, colours = np.take(places, shown), [colours[index] for index in shown]
    left, right = middle - width / 2, middle + width / 2
    corners = np.transpose([[left, lower], [right, lower], [right, upper], [left, upper]], (2, 0, 1))
    axes.add_collection(PolyCollection(list(corners), color=colours, alpha=0.4))
    axes.vlines(middle, least, most, colours)
    axes.hlines(median, left, right, colours, linewidth=2.5)
    if most.max() - least.min() < 1e-3 * abs(most.max()):  # Or rounding would be magnified into a difference.
        axes.set_ylim(0, 1.05 * most.max())


def plot_circuit(circuit: Circuit, path: Path) -> None:
    figure = Figure(figsize=(9, 7))
    axes = figure.subplots()
    axes.add_collection(LineCollection(list(circuit.walls.reshape(-1, 2, 2)), color="#444444", linewidth=0.8))
    axes.plot(*circuit.line.points.T, color="#d02020", linewidth=0.8)
    axes.plot(
        circuit.start.x,
        circuit.start.y,
        marker=(3, 0, np.degrees(circuit.start.yaw) - 90),
        markersize=12,
        color=COLOURS[0],
    )
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.set_title(circuit.name, parse_math=False)
    save_figure(figure, path)


def plot_town(town: Town, path: Path) -> None:
    figure = Figure(figsize=(9, 7))
    axes = figure.subplots()
    for lane in town.lanes:
        axes.plot(*lane.points.T, color="#444444" if lane.junction is None else COLOURS[1], linewidth=0.8)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.set_title(town.name, parse_math=False)
    save_figure(figure, path)
