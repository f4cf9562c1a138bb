"""Commands that measure brains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP, CIRCUIT_HELP, Cluster, OutFolder, Overrides, Workers
from lapwise.core.errors import LapwiseError

app = Typer()


@app.command()
def bench(
    out: OutFolder,
    experiment: Annotated[
        str | None, Argument(help="comparison, robustness, or a Lapwise or Behavior Metrics YAML.")
    ] = None,
    brain: Annotated[list[str] | None, Option(help=f"{BRAIN_HELP} Also expert, or a brain_*.py. Repeatable.")] = None,
    circuit: Annotated[list[str] | None, Option(help=f"{CIRCUIT_HELP} Also random:0..99. Repeatable.")] = None,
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
    """Drive brains round circuits repeatedly, and compare them. The same command resumes."""
    from lapwise.benchmarks.bench import bench
    from lapwise.benchmarks.experiment import load_experiment

    loaded = load_experiment(
        experiment,
        overrides or [],
        brains=brain,
        circuits=circuit,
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
