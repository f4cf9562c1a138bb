"""Commands for vehicle adaptation and fleet learning."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP, Data, OutFolder, Overrides, Workers
from lapwise.core.errors import LapwiseError, require_extra

app = Typer()

FleetStudy = Annotated[str, Argument(help="The packaged study partitions or zod, or a YAML file.")]


@app.command()
def adapt(
    study: Annotated[str, Argument(help="The packaged study truck, or a YAML file.")],
    out: OutFolder,
    brain: Annotated[str | None, Option(help=BRAIN_HELP)] = None,
    data: Data = None,
    overrides: Overrides = None,
) -> None:
    """Fine-tune a path-predicting brain for a new vehicle, and measure it. The same command resumes."""
    from lapwise.reports.tables import print_table
    from lapwise.studies.adaptation import adapt

    print_table(adapt(study, out, overrides or [], brain=brain, data=data))
    print(f"Brain:  {out / 'brain.onnx'}\nReport: {out / 'report.html'}")


@app.command()
def fleet(
    study: FleetStudy,
    out: OutFolder,
    data: Data = None,
    show: Annotated[str | None, Option(metavar="ID", help="Train nothing, and save that frame's picture.")] = None,
    overrides: Overrides = None,
    workers: Workers = None,
) -> None:
    """Train one brain across many cars with Flower, and compare ways to split the data. The same command resumes."""
    require_extra("flwr", "fleet", "Fleet learning needs Flower.")
    from lapwise.studies.fleet import load_study, run_fleet, show_frame

    loaded = load_study(study, overrides or [], data=data)
    if show is None:
        run_fleet(loaded, out, workers).show()
    else:
        print(*(f"{key}: {value}" for key, value in show_frame(loaded, show, out).items()), sep="\n")


@app.command()
def region(
    results: Annotated[Path, Argument(metavar="DIR", help="The results of fleet.")],
    country: Annotated[str | None, Option(metavar="CODE")] = None,
    position: Annotated[str | None, Option(metavar="LATITUDE,LONGITUDE")] = None,
) -> None:
    """Print the path of the brain for a country or a position: its region's, or else the global one."""
    from lapwise.fleets.regions import pick_brain

    try:
        latitude, longitude = map(float, (position or "0,0").split(","))
    except ValueError:
        raise LapwiseError(f"--position={position} should be two numbers, as in --position=51.5,-0.1.") from None
    print(pick_brain(results, country, (latitude, longitude) if position else None))


@app.command()
def flower_app(
    study: FleetStudy,
    out: OutFolder,
    nodes: Annotated[int, Option(min=1, help="How many SuperNodes the server waits for.")] = 2,
    overrides: Overrides = None,
) -> None:
    """Write a study's recipe and federation as an app for Flower's SuperLink."""
    require_extra("flwr", "fleet", "Fleet learning needs Flower.")
    from lapwise.fleets.deployment import write_app
    from lapwise.studies.fleet import load_study

    write_app(load_study(study, overrides or []), out, nodes)
    print(f"Run it with: flwr run {out} SUPERLINK --stream")
