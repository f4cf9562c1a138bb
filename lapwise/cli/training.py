"""Commands that make brains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import OutFolder, Overrides

app = Typer()


@app.command()
def demo(out: OutFolder = Path("runs/demo"), overrides: Overrides = None) -> None:
    """Train PilotNet and Deepest LSTM from nothing, and benchmark them."""
    from lapwise.studies.demo import demo

    demo(out, overrides or []).show()


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A packaged recipe, such as pilotnet or deepest-lstm, or a YAML file.")],
    out: OutFolder,
    data: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A dataset, in place of the simulator. Repeatable.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="BRAIN", help="A brain whose weights to start from.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Train a recipe into DIR/brain.onnx. The same command resumes."""
    from lapwise.training.recipe import load_recipe

    loaded = load_recipe(recipe, overrides or [], data or [])
    from lapwise.training.trainer import train

    print(train(loaded, out, start_from))
