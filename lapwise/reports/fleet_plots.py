"""The plots of a fleet report."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lapwise.reports.plots import COLOURS

MOST_VALUES = 15
MIXES = ("road_condition", "country_code")


def curves(logs: pd.DataFrame) -> Figure:
    """A line for each seed."""
    figure = Figure(figsize=(12, 4), layout="constrained")
    ways = list(logs["way"].unique())
    for axes, name in zip(figure.subplots(1, 2, sharey=True), ("loss", "validation_loss"), strict=True):
        for (way, seed), log in logs.groupby(["way", "seed"], sort=False):
            label = way if seed == logs["seed"].iloc[0] else None
            axes.plot(log["epoch"], log[name], color=COLOURS[ways.index(way) % len(COLOURS)], label=label, alpha=0.8)
        axes.set(xlabel="round", ylim=(0, None), title="Training loss" if name == "loss" else "Validation loss")
    axes.legend()
    return figure


def dropped_shares(frames: pd.DataFrame, dropped: pd.DataFrame, field: str) -> pd.Series:
    """For each of the field's values, the share of its frames that were invalid."""
    lost = dropped[field].value_counts()
    return (lost / frames[field].value_counts().add(lost, fill_value=0)).fillna(0)


def distributions(frames: pd.DataFrame, dropped: pd.DataFrame, fields: list[str]) -> Figure:
    rows = math.ceil(len(fields) / 3)
    figure = Figure(figsize=(12, 3.2 * rows), layout="constrained")
    for number, name in enumerate(fields, 1):
        axes = figure.add_subplot(rows, 3, number, title=name)
        counts = pd.DataFrame({"kept": frames[name].value_counts(), "dropped": dropped[name].value_counts()}).fillna(0)
        counts, places = counts.sort_values("kept").tail(MOST_VALUES), range(min(len(counts), MOST_VALUES))
        axes.barh(places, counts["kept"], color=COLOURS[0], label="kept")
        bars = axes.barh(places, counts["dropped"], left=counts["kept"], color=COLOURS[1], label="dropped")
        axes.bar_label(bars, [f" {share:.0%}" for share in dropped_shares(frames, dropped, name)[counts.index]])
        axes.set_yticks(places, [value[:24] for value in counts.index], parse_math=False)
        axes.set_xlim(0, 1.2 * counts.sum(axis=1).max())
    axes.legend(loc="lower right")
    return figure


def clients(training: pd.DataFrame, fields: list[str]) -> Figure:
    """Each client's size and mix, and where its frames were taken."""
    mixes, has_places = [name for name in MIXES if name in fields] or [""], "latitude" in training
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    grid = figure.subplots(1, len(mixes) + has_places, squeeze=False)[0]
    for axes, name in zip(grid, mixes, strict=False):
        kinds = training[name] if name else pd.Series("all", training.index)
        counts = training.groupby(["client", kinds])["frames"].sum().unstack(fill_value=0)
        edges, tops = np.arange(len(counts) + 1) - 0.5, counts.cumsum(axis=1)
        for value in reversed(counts.columns):
            axes.stairs(tops[value], edges, fill=True, label=f" {value[:24]}")
        axes.set(xlabel="client", ylabel="frames", ylim=(0, 1.3 * tops.max(axis=None)))
        for text in axes.legend(fontsize=8, ncols=4, loc="upper center").get_texts():
            text.set_parse_math(False)
    if has_places:
        grid[-1].scatter(training["longitude"], training["latitude"], 4, training["client"] % 20, cmap="tab20")
        grid[-1].set(xlabel="longitude", ylabel="latitude", title="Places, coloured by client")
    return figure
