"""Commands that make brains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import AsJson, Brain, Cluster, Data, Exclude, OutFolder, Overrides, Workers, print_json
from lapwise.core.errors import LapwiseError

app = Typer()


@app.command()
def demo(out: OutFolder = Path("runs/demo"), overrides: Overrides = None) -> None:
    """Train PilotNet and Deepest LSTM from nothing, and benchmark them."""
    from lapwise.studies.demo import demo

    demo(out, overrides or []).show()


@app.command()
def train(
    out: OutFolder,
    recipe: Annotated[
        str | None, Argument(help="A packaged recipe, such as pilotnet, or a YAML file. With --from, the brain's own.")
    ] = None,
    data: Data = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="BRAIN", help="A brain whose weights to start from.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Train a recipe into DIR/brain.onnx. The same command resumes."""
    from lapwise.training.fine_tuning import recipe_for
    from lapwise.training.recipe import load_recipe

    if recipe is not None:
        loaded = load_recipe(recipe, overrides or [], data or [])
    elif start_from is not None:
        loaded = recipe_for(start_from, overrides or [], data or [])
    else:
        raise LapwiseError("Say what to train: a recipe, as in 'lapwise train pilotnet', or --from a brain.")
    from lapwise.training.trainer import train

    print(train(loaded, out, start_from))


@app.command()
def evaluate(
    brain: Brain,
    data: Annotated[list[Path], Option(metavar="PATH", help="A dataset. Repeatable.")],
    exclude: Exclude = None,
    as_json: AsJson = False,
) -> None:
    """Print a brain's error on recorded frames, by output."""
    from lapwise.training.evaluation import evaluate

    errors = evaluate(brain, data, exclude)
    if as_json:
        print_json(errors)
    else:
        for name, figures in errors.items():
            print(f"{name}:", ", ".join(f"{kind.upper()} {value:.5g}" for kind, value in figures.items()))


@app.command("import")
def import_models(
    models: Annotated[list[Path], Argument(metavar="MODEL.h5...", help="One model, or a _v and _w pair.")],
    out: Annotated[Path, Option(metavar="BRAIN.onnx")],
    preset: Annotated[
        str | None, Option(help="jderobot-2021, jderobot-2022, jderobot-unscaled, udacity, raw or a YAML file.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Make a brain file of a Keras 1 or 2 model."""
    from lapwise.brains.importing import import_models

    import_models(models, out, preset, overrides or [])
    print(out)


@app.command()
def sweep(
    study: Annotated[str, Argument(help="The packaged sweep balancing or experts, or a YAML file.")],
    out: OutFolder,
    overrides: Overrides = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Train recipes x settings x seeds, and benchmark them all. The same command resumes."""
    from lapwise.reports.tables import print_table
    from lapwise.studies.sweep import sweep

    print_table(sweep(study, out, overrides or [], workers, cluster))
    print(f"Report: {out / 'benchmark' / 'report.html'}")
