"""Commands that connect brains to other systems."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP

app = Typer()


@app.command()
def install(
    brains: Annotated[list[str], Argument(metavar="BRAIN...", help=BRAIN_HELP)],
    into: Annotated[Path, Option(metavar="HOST", help="The folder that holds driver_gazebo.py.")],
    name: Annotated[str | None, Option(help="The brain's name in the host.")] = None,
    circuit: Annotated[list[str] | None, Option(help="A JdeRobot name or a .launch file. Repeatable.")] = None,
    repetitions: Annotated[int, Option(min=1, help="Of the script experiment.")] = 3,
) -> None:
    """Drop brains into Behavior Metrics, with experiments to run them."""
    from lapwise.hosts.behavior_metrics.install import DEFAULT_CIRCUITS, install

    installed = install(brains, into, name, circuit or DEFAULT_CIRCUITS, repetitions)
    print(*(f"Installed {path}" for path in installed.brains), sep="\n")
    print("\nIn Behavior Metrics' folder and Python, after 'pip install onnxruntime', run any of:")
    print(*(f"  python3 driver_gazebo.py -c {path} -g" for path in installed.gui_experiments), sep="\n")
    print(f"  python3 driver_gazebo.py -c {installed.script_experiment} -s")
