"""The plots of a dataset's report."""

import numpy as np
from matplotlib.figure import Figure

from lapwise.core.episode import Episode
from lapwise.reports.plots import COLOURS

BINS = 23


def histograms(recorded: dict[str, np.ndarray], balanced: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    for axes, (name, values) in zip(figure.subplots(1, len(recorded)), recorded.items(), strict=True):
        both = {"as recorded": values, **({"as trained on": balanced[name]} if balanced else {})}
        edges = np.histogram_bin_edges(np.concatenate(list(both.values())), BINS)
        for colour, (label, sample) in zip(COLOURS, both.items(), strict=False):
            shares = 100 * np.histogram(sample, edges)[0] / max(1, len(sample))
            axes.stairs(shares, edges, fill=True, alpha=0.55, color=colour, label=label)
        axes.set(xlabel=name, ylabel="% of frames")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def timeline(episodes: list[Episode]) -> Figure:
    controls, figure = episodes[0].controls, Figure(figsize=(12, 4), layout="constrained")
    for axes, name in zip(
        figure.subplots(2, sharex=True), (controls.speed or "throttle", controls.steering), strict=True
    ):
        axes.plot(np.concatenate([episode.table[name] for episode in episodes]), linewidth=0.7, color=COLOURS[0])
        starts = np.cumsum([len(episode) for episode in episodes[:-1]]) - 0.5
        axes.vlines(starts, 0, 1, "#999999", linewidth=0.5, transform=axes.get_xaxis_transform(), zorder=0)
        axes.set_ylabel(name)
    figure.axes[-1].set_xlabel("frame (grey lines part the episodes)")
    return figure


def agreement(pairs: dict[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure = Figure(figsize=(4.5 * len(pairs), 4), layout="constrained")
    for axes, (name, (labels, predicted)) in zip(
        figure.subplots(1, len(pairs), squeeze=False)[0], pairs.items(), strict=True
    ):
        axes.plot(labels, predicted, ".", markersize=3, alpha=0.5, color=COLOURS[0])
        axes.axline((labels[0], labels[0]), slope=1, color="#999999", linewidth=0.8)
        axes.set(xlabel=f"{name}, label", ylabel=f"{name}, predicted")
    return figure
