"""Everything that is made from saved runs: `runs.csv`, the summary tables, the plots and the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder, read_manifest
from lapwise.core.results import WRITTEN
from lapwise.reports import tables
from lapwise.reports.maps import MOST_MAPS, track_maps
from lapwise.reports.metrics import HEADLINES
from lapwise.reports.pages import embedded, write_page
from lapwise.reports.plots import plot_metrics
from lapwise.reports.routes import write_route_report
from lapwise.reports.runs import for_display, load_runs
from lapwise.reports.statistics import paired_differences, summarise
from lapwise.reports.verdict import verdict


class Report(NamedTuple):
    runs: pd.DataFrame
    summary: pd.DataFrame
    verdict: list[str]
    page: Path
    plot: Path
    table: tables.Table  # The summary, as far as a terminal has room.

    def show(self, paths: bool = True) -> None:
        tables.print_table(self.table)
        failed = self.runs[~self.runs["finished"] & (self.runs["detail"] != "")].drop_duplicates(["brain", "detail"])
        causes = [f"{run.brain} on {run.circuit}, {run.outcome}: {run.detail}" for run in failed.head(10).itertuples()]
        print(*causes, *self.verdict, sep="\n")
        if paths:
            print(f"\nReport: {self.page}\nPlots:  {self.plot}")


def write_runs_csv(runs: pd.DataFrame, folder: Path) -> None:
    own = runs.drop(columns=["finished", "folder"] if runs["folder"].nunique() == 1 else ["finished"])
    write_atomically(folder / "runs.csv", tables.spreadsheet(own))


def write_report(folders: Sequence[str | Path], out: str | Path | None = None) -> Report:
    """Report on one results folder in place, or on any number in `out`."""
    sources = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    runs, manifests = load_runs(sources), [read_manifest(folder, "results") for folder in sources]
    target = Path(out) if out is not None else sources[0]
    if [target.resolve()] != [source.resolve() for source in sources]:
        claim_folder(target, "results", {"merged": sorted(str(source.resolve()) for source in sources)}, WRITTEN)
    write_runs_csv(runs, target)
    page, plot = target / "report.html", target / "plots" / "metrics.png"
    common = {
        "title": " + ".join(dict.fromkeys(str(manifest.get("title", "results")) for manifest in manifests)),
        "failures": _failures(runs),
        "provenance": _provenance(runs, manifests),
    }
    if "route" in runs:
        summary, table = write_route_report(runs, page, plot, **common)
        report = Report(runs, summary, [], page, plot, table)
    else:
        report = _write_lap_report(runs, page, plot, **common)
        table = tables.summary_table(report.summary)
    write_atomically(target / "summary.csv", tables.spreadsheet(report.summary))
    write_atomically(target / "summary.md", tables.markdown(table))
    write_atomically(target / "summary.tex", tables.latex(table))
    return report


def _write_lap_report(runs: pd.DataFrame, page: Path, plot: Path, **common: Any) -> Report:
    shown = for_display(runs)
    summary, differences = summarise(shown), paired_differences(shown, ["circuit", "condition"])
    found: dict[str, Any] = {
        "verdict": verdict(shown),
        "summary": tables.records(summary),
        "differences": tables.records(differences),
    }
    write_atomically(page.with_name("summary.json"), json.dumps(found, indent=1))
    plot_metrics(shown, plot)
    write_page(
        page,
        "results.html",
        verdict=found["verdict"],
        summary=tables.summary_table(summary),
        differences=tables.differences_table(differences),
        plot=embedded(plot.read_bytes()),
        brains=list(runs["brain"].unique()),
        grid=_robustness_grid(runs),
        maps=track_maps(runs),
        maps_left_out=max(0, runs.groupby(["circuit", "brain"]).ngroups - MOST_MAPS),
        **common,
    )
    brief = tables.summary_table(summary, HEADLINES, intervals=["lap_seconds"])
    return Report(runs, summary, found["verdict"], page, plot, brief)


def _robustness_grid(runs: pd.DataFrame) -> dict[str, dict[str, Any]]:
    cells = runs.assign(
        completed=runs["percentage_completed"].fillna(0), lap=runs["lap_seconds"].where(runs["finished"])
    ).groupby(["condition", "brain"], sort=False)
    grid: dict[str, dict[str, Any]] = {}
    for cell in cells.agg(
        runs=("finished", "size"), finished=("finished", "sum"), completed=("completed", "mean"), lap=("lap", "mean")
    ).itertuples():
        grid.setdefault(cell.Index[0], {})[cell.Index[1]] = cell
    return grid if len(grid) > 1 else {}


def _failures(runs: pd.DataFrame) -> tables.Table:
    rows = [
        [
            run.brain,
            run.circuit,
            run.condition,
            run.outcome,
            run.detail,
            str(run.run),
            f"{run.percentage_completed:.1f}",
        ]
        for run in runs[~runs["finished"]].itertuples()
    ]
    return tables.Table(["Brain", "Circuit", "Condition", "Outcome", "Detail", "Run", "Completed (%)"], rows, 5)


def _provenance(runs: pd.DataFrame, manifests: list[dict[str, Any]]) -> tables.Table:
    rows = [["simulator", name, ""] for name in runs["simulator"].unique()]
    rows += [["seed", str(seed), ""] for seed in runs["seed"].unique()]
    for manifest in manifests:
        rows += [["version", name, number] for name, number in manifest.get("versions", {}).items()]
        for name, settings in manifest["job"].get("conditions", {}).items():
            rows.append(["condition", name, ", ".join(f"{key}={value}" for key, value in settings.items() if value)])
    for kind in ("brain", "circuit"):
        rows += [[kind, *pair] for pair in runs[[kind, f"{kind}_hash"]].drop_duplicates().to_numpy().tolist()]
    return tables.Table(
        ["Kind", "Name", "Version, settings or hash"], [list(row) for row in dict.fromkeys(map(tuple, rows))], 3
    )
