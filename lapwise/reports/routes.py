"""The report on runs along routes."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lapwise.core.files import write_atomically
from lapwise.core.results import load_run, run_file
from lapwise.reports import tables
from lapwise.reports.pages import embedded, write_page
from lapwise.reports.plots import save_figure
from lapwise.reports.runs import CELL
from lapwise.reports.statistics import causes_of_failure, wilson_interval

MOST_MAPS = 12
# A column of the summary, its title and its format.
SHOWN = (
    ("weighted_success_rate", "By distance", "{:.0%}"),
    ("host_success_rate", "Host's success", "{:.0%}"),
    ("distance_before_collision_m", "Before a collision (m)", "{:.0f}"),
    ("red_lights", "Red lights run", "{}"),
    ("driving_score", "Driving score", "{:.2f}"),
    ("route_seconds", "Time (s)", "{:.0f}"),
    ("standing_gap_m", "Gap (m)", "{:.1f}"),
)


def summarise_routes(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each brain, town and condition. A run's distance ends at its first collision."""
    distance = runs["first_collision_m"].fillna(runs["driven_m"])
    runs = runs.assign(
        distance=distance,
        good_distance=distance.where(runs["finished"], 0),
        seconds=runs["lap_seconds"].where(runs["finished"]),
    )
    cells = runs.groupby(CELL, sort=False)
    summary = cells.agg(
        runs=("finished", "size"),
        finished=("finished", "sum"),
        success_rate=("finished", "mean"),
        host_success_rate=("host_success", "mean"),
        distance_before_collision_m=("first_collision_m", "mean"),
        red_lights_run=("red_lights_run", "sum"),
        lights_passed=("lights_passed", "sum"),
        driving_score=("driving_score", "mean"),
        route_seconds=("seconds", "mean"),
        standing_gap_m=("standing_gap_m", "median"),
    )
    summary["success_rate_low"], summary["success_rate_high"] = wilson_interval(summary["finished"], summary["runs"])
    summary["weighted_success_rate"] = (cells["good_distance"].sum() / cells["distance"].sum()).fillna(0)
    summary["failures"] = causes_of_failure(runs, summary.index)
    return summary.reset_index()


def route_table(summary: pd.DataFrame) -> tables.Table:
    labels = ["circuit", *(["condition"] if set(summary["condition"]) != {"standard"} else []), "brain"]

    def cells(row: dict[Any, Any]) -> list[str]:
        row["red_lights"] = f"{row['red_lights_run']} of {row['lights_passed']}"
        figures = ["-" if pd.isna(row[name]) else form.format(row[name]) for name, _, form in SHOWN]
        success = f"{row['finished']}/{row['runs']} ({row['success_rate_low']:.0%}-{row['success_rate_high']:.0%})"
        return [*(row[label] for label in labels), success, *figures, row["failures"]]

    header = ["Town", *map(str.title, labels[1:]), "Success", *(title for _, title, _ in SHOWN), "Failures"]
    return tables.Table(header, [cells(row) for row in summary.to_dict("records")], len(labels))


def write_route_report(runs: pd.DataFrame, page: Path, plot: Path, **common: Any) -> tuple[pd.DataFrame, tables.Table]:
    summary = summarise_routes(runs)
    table = route_table(summary)
    write_atomically(page.with_name("summary.json"), json.dumps({"summary": tables.records(summary)}, indent=1))
    _plot_maps(runs, plot)
    write_page(page, "routes.html", summary=table, routes=_by_route(runs), plot=embedded(plot.read_bytes()), **common)
    return summary, table


def _by_route(runs: pd.DataFrame) -> tables.Table:
    brains, rows = list(runs["brain"].unique()), []
    for (town, condition, route, _), own in runs.groupby(["circuit", "condition", "route", "route_hash"]):
        tally = own.groupby("brain")["finished"].agg(["sum", "size"])
        successes = ["{}/{}".format(*tally.loc[brain]) if brain in tally.index else "-" for brain in brains]
        first = own.iloc[0]
        rows.append([town, condition, str(route), first["turns"], f"{first['route_length_m']:.0f}", *successes])
    return tables.Table(["Town", "Condition", "Route", "Turns", "Length (m)", *brains], rows, 4)


def _plot_maps(runs: pd.DataFrame, path: Path) -> None:
    """Each brain's routes from above, with where it failed and where it ran red lights."""
    cells = list(runs.groupby(["brain", "circuit"], sort=False))[:MOST_MAPS]
    columns = min(3, len(cells))
    figure = Figure(figsize=(4.5 * columns, 4.5 * math.ceil(len(cells) / columns)), layout="constrained")
    for number, ((brain, town), own) in enumerate(cells, 1):
        axes = figure.add_subplot(math.ceil(len(cells) / columns), columns, number, aspect="equal")
        axes.set_title(f"{brain} in {town}", parse_math=False)
        for run, is_repeat in zip(own.itertuples(), own.duplicated("route_hash"), strict=True):
            if is_repeat and run.finished and not run.red_lights_run:
                continue
            course = load_run(run_file(Path(run.folder), run.run))["course"]
            if course["route"] and not is_repeat:
                axes.plot(*np.transpose(course["route"]), color="#0072b2", alpha=0.45, marker="o", markevery=[0], ms=4)
            for x, y, what in [*course["infractions"], *([] if run.host_success else [(*course["end"], "failure")])]:
                axes.plot(
                    x, y, "^" if what == "red light" else "x", color="#e69f00" if what == "red light" else "#e00000"
                )
    save_figure(figure, path)
