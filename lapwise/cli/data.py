"""Commands for datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP, CIRCUIT_HELP, AsJson, Exclude, OutFolder, Overrides, print_json
from lapwise.core.errors import LapwiseError

app = Typer(help="Inspect and convert datasets.", no_args_is_help=True)

DatasetPath = Annotated[Path, Argument(help="A dataset's folder or log, or a folder of datasets.")]


def record(
    circuit: Annotated[str, Option(help=f"{CIRCUIT_HELP} Also a town.")],
    out: OutFolder,
    laps: float = 1,
    seed: Annotated[int, Option(min=0)] = 0,
    recovery: Annotated[bool, Option(help="Add steering noise, and starts off the line.")] = True,
    reverse: Annotated[bool, Option("--reverse", help="Drive the other way round.")] = False,
    layout: Annotated[str, Option("--format", metavar="jderobot|udacity")] = "jderobot",
    overrides: Overrides = None,
) -> None:
    """Record the expert's driving as a dataset. --set moves the camera, or in a town changes the expert."""
    from lapwise.datasets.record import record, record_town
    from lapwise.simulator.catalogue import is_town

    if not is_town(circuit):
        frames = record(circuit, laps, out, seed, recovery, reverse, layout, overrides or [])
    elif (laps, reverse, layout) == (1, False, "jderobot"):
        frames = record_town(circuit, out, seed, recovery, overrides or [])
    else:
        raise LapwiseError("--laps, --reverse and --format are for circuits. In a town, use --set frames=COUNT.")
    print(f"Wrote {frames} frames to {out}")


@app.command()
def info(path: DatasetPath, exclude: Exclude = None, as_json: AsJson = False) -> None:
    """Count a dataset's frames and episodes, and list what is skipped."""
    from lapwise.core.progress import console
    from lapwise.datasets.loading import describe_skipped, load_dataset

    dataset = load_dataset([path], exclude=exclude)
    found = dataset.info()
    if as_json:
        print_json(found)
    else:
        print(*(f"{key}: {found[key]}" for key in ("format", "controls", "frames", "episodes", "skipped")), sep="\n")
        for name, figures in found["labels"].items():
            print(f"{name}: from {figures['min']:g} to {figures['max']:g}, mean {figures['mean']:g}")
    if dataset.skipped:
        console.print(describe_skipped(dataset.skipped))


@app.command()
def report(
    path: DatasetPath,
    out: OutFolder,
    recipe: Annotated[str | None, Option(help="Whose view and balancing to show. [default: by the format]")] = None,
    brain: Annotated[str | None, Option(help=f"Compare the labels with its predictions. {BRAIN_HELP}")] = None,
    exclude: Exclude = None,
    overrides: Overrides = None,
) -> None:
    """Write a page about a dataset."""
    from lapwise.studies.data_report import data_report

    print(data_report(path, out, recipe, overrides or [], brain, exclude))


@app.command()
def convert(path: DatasetPath, out: OutFolder, exclude: Exclude = None) -> None:
    """Write a dataset as data.csv and numbered PNGs."""
    from lapwise.datasets.converting import convert

    print(f"Wrote {convert(path, out, exclude)} frames to {out}")
