"""The `lapwise` command."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from lapwise.cli import benchmarks, circuits, data, hosts, studies, training
from lapwise.core.errors import LapwiseError

app = typer.Typer(
    help="Train end-to-end driving brains, drop them into Behavior Metrics, and compare them over repeated laps.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (training, benchmarks, hosts, studies):
    app.add_typer(group.app)
app.command()(data.record)
app.add_typer(data.app, name="data")
app.add_typer(circuits.app, name="circuits")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # Help should not wait for it.

        print(f"lapwise {version('lapwise')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Loading the libraries makes a million lasting objects. Searching them for garbage is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except LapwiseError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        _refuse("There is not enough memory for this. Ask for less, such as a smaller batch, view or number of frames.")
    except SystemExit as leaving:
        if leaving.code == 130:
            print(
                "Interrupted. What was finished is saved, and the same command carries on from there.", file=sys.stderr
            )
        raise


def _refuse(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
