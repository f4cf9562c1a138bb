"""Arguments and options that several commands share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

BRAIN_HELP = "A shipped brain's name, a brain file or a training folder."
CIRCUIT_HELP = "A built-in or JdeRobot name, random:SEED, or a .world or .launch file."
TOWN_HELP = "town:SEED, Town01, Town02 or an .xodr file."

Brain = Annotated[str, Argument(help=BRAIN_HELP)]
Circuit = Annotated[str, Argument(help=CIRCUIT_HELP)]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Data = Annotated[list[Path] | None, Option(metavar="PATH", help="A dataset, in place of the simulator. Repeatable.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Exclude = Annotated[Path | None, Option(metavar="FILE", help="A list of images to leave out, one a line.")]
Workers = Annotated[int | None, Option(min=1, max=1024, help="Local processes. [default: one a core]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to send the work to.")]


def print_json(value: Any) -> None:
    print(json.dumps(_without_nan(value), indent=1))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
