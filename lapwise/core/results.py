"""A results folder: each run is saved whole as it ends, and the tables are made from those files."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.trace import Trace

FINISHED = "finished"
WRITTEN = ("runs", "traces", "bags", "brains", "runs.csv", "summary.*", "report.html", "plots")


@dataclass(frozen=True)
class Result:
    row: dict[str, Any]  # Its line of `runs.csv`.
    course: dict[str, Any]  # The circuit's outline, speed and error along it, the end point, and how to replay it.
    trace: Trace | None


def run_file(folder: Path, number: int) -> Path:
    return folder / "runs" / f"{number:06d}.json"


def trace_file(folder: Path, number: int) -> Path:
    return folder / "traces" / f"{number:06d}.csv"


def kept_brain(folder: Path, fingerprint: str) -> Path:
    return folder / "brains" / f"{fingerprint[:16]}.onnx"


def save_result(folder: Path, number: int, result: Result) -> None:
    """The run's own file goes last: once it exists, the run is never driven again."""
    if result.trace is not None:
        result.trace.save(trace_file(folder, number))
    row = {key: None if isinstance(value, float) and math.isnan(value) else value for key, value in result.row.items()}
    write_atomically(run_file(folder, number), json.dumps({"row": {**row, "run": number}, "course": result.course}))


def load_run(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        return {"row": dict(saved["row"]), "course": dict(saved["course"])}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise LapwiseError(
            f"{path} is damaged. Delete it and run the benchmark again, which repeats that run."
        ) from None


def saved_rows(folder: Path) -> Iterator[dict[str, Any]]:
    return (load_run(path)["row"] for path in sorted((folder / "runs").glob("[0-9]*.json")))
