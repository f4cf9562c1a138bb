"""The benchmark from end to end: drive, then report."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lapwise.benchmarks.experiment import Experiment
from lapwise.benchmarks.runner import run_experiment
from lapwise.core.errors import LapwiseError

if TYPE_CHECKING:
    from lapwise.reports.results import Report


def bench(experiment: Experiment, out: str | Path, workers: int | None = None, cluster: str | None = None) -> "Report":
    """Drive the runs that `out` lacks, and write its tables, plots and report."""
    from lapwise.reports.results import write_report, write_runs_csv
    from lapwise.reports.runs import load_runs

    try:
        run_experiment(experiment, out, workers, cluster)
    except KeyboardInterrupt:
        with suppress(LapwiseError):  # No run had ended.
            write_runs_csv(load_runs([Path(out)]), Path(out))
        raise
    return write_report([out])
