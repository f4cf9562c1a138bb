"""Commands that measure brains."""

import math
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP, CIRCUIT_HELP, AsJson, Cluster, OutFolder, Overrides, Workers, print_json
from lapwise.core.errors import LapwiseError

app = Typer()


@app.command()
def bench(
    out: OutFolder,
    experiment: Annotated[
        str | None, Argument(help="comparison, robustness, or a Lapwise or Behavior Metrics YAML.")
    ] = None,
    brain: Annotated[list[str] | None, Option(help=f"{BRAIN_HELP} Also expert, or a brain_*.py. Repeatable.")] = None,
    circuit: Annotated[
        list[str] | None, Option(help=f"{CIRCUIT_HELP} Also random:0..99, or a town. Repeatable.")
    ] = None,
    routes: Annotated[str | None, Option(metavar="FILE|random:COUNT", help="In a town. [default: random:12]")] = None,
    repetitions: Annotated[int | None, Option(help="[default: 3]")] = None,
    laps: Annotated[int | None, Option(help="[default: 1]")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    simulator: Annotated[str | None, Option(metavar="builtin|gazebo|ros", help="[default: builtin]")] = None,
    brain_python: Annotated[str | None, Option(metavar="PATH", help="The interpreter for brain_*.py files.")] = None,
    bags: Annotated[bool, Option("--bags", help="Also write each run as a Behavior Metrics bag.")] = False,
    overrides: Overrides = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Drive brains round circuits, or along routes, repeatedly, and compare them. The same command resumes."""
    from lapwise.benchmarks.bench import bench
    from lapwise.benchmarks.experiment import load_experiment

    loaded = load_experiment(
        experiment,
        overrides or [],
        brains=brain,
        circuits=circuit,
        routes=routes,
        repetitions=repetitions,
        laps=laps,
        seed=seed,
        simulator=simulator,
        brain_python=brain_python,
        bags=bags or None,
    )
    bench(loaded, out, workers, cluster).show()


@app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Results of bench or score.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. Needed to merge several.")] = None,
) -> None:
    """Write the tables, plots and report of earlier results, merged."""
    if out is None and len(folders) > 1:
        raise LapwiseError("Merged results need a folder of their own. Add --out DIR.")
    from lapwise.reports.results import write_report

    write_report(folders, out).show()


@app.command()
def score(
    path: Annotated[
        Path, Argument(help="A trace (CSV with t, x, y, yaw), a Behavior Metrics bag, or a folder of either.")
    ],
    circuit: Annotated[str | None, Option(help=f"{CIRCUIT_HELP} [default: recognised from the run]")] = None,
    perfect_lap: Annotated[Path | None, Option(metavar="BAG", help="The reference for the host's metrics.")] = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also save runs.csv and the report, as bench does.")] = None,
) -> None:
    """Score runs that were driven elsewhere."""
    from lapwise.benchmarks.lap_result import host_metrics
    from lapwise.benchmarks.scoring import save_scores, score

    results = score(path, circuit, perfect_lap)
    if out or (path.is_dir() and not as_json):
        from lapwise.reports.results import write_report

        with tempfile.TemporaryDirectory() as scratch:
            save_scores(results, out or Path(scratch))
            report = write_report([out or scratch])
        if not as_json:
            report.show(paths=bool(out))
    elif not as_json:
        for key, value in results[0].row.items():
            if str(value) not in ("", "nan"):
                print(f"{key}: {round(value, 3) if isinstance(value, float) else value}")
    if as_json:
        rows = [{**result.row, "host": host_metrics(result.row)} for result in results]
        print_json(rows if path.is_dir() else rows[0])


@app.command()
def video(
    results: Annotated[Path, Argument(metavar="DIR", help="Results of bench or score.")],
    out: Annotated[Path, Option(metavar="FILE.mp4|FILE.gif")],
    run: Annotated[int, Option(min=0, help="Its number in runs.csv.")] = 0,
    start: Annotated[float, Option(min=0, help="Seconds into the run.")] = 0,
    seconds: Annotated[float, Option(min=0, show_default="to its end")] = math.inf,
) -> None:
    """Replay a run: camera, commands, map, and where the brain looks."""
    from lapwise.benchmarks.replay import make_video

    make_video(results, run, out, start, seconds)
    print(out)
