"""The runs of one results folder, or of several merged, as one table."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapwise.core.errors import LapwiseError
from lapwise.core.folders import read_manifest
from lapwise.core.results import FINISHED, saved_rows

CELL = ["brain", "circuit", "condition"]
SAME_DRAW = ["circuit", "condition", "seed", "repetition"]  # Runs that share these met the same start and clocks.
HASHES = {"brain": "brain_hash", "circuit": "circuit_hash", "condition": "settings_hash"}
MOST_CIRCUITS_SHOWN = 12


def load_runs(folders: Sequence[Path]) -> pd.DataFrame:
    """The columns of `runs.csv`, with each run's `folder` and whether it `finished`."""
    for folder in folders:
        read_manifest(folder, "results")
    runs = pd.DataFrame([{**row, "folder": str(folder)} for folder in folders for row in saved_rows(folder)])
    if runs.empty:
        raise LapwiseError(f"{', '.join(map(str, folders))} holds no finished run yet.")
    for name in runs.columns[runs.isna().all()]:
        runs[name] = runs[name].astype(float)
    runs["finished"] = runs["outcome"] == FINISHED
    if "route" in runs and runs["route"].isna().any():
        raise LapwiseError(
            "Laps and routes are scored differently, so they cannot be merged. Report on each kind alone."
        )
    if len(folders) == 1:
        return runs
    # The same run found twice is one piece of evidence, and different things under one name must not be averaged.
    same = ["brain", *SAME_DRAW, *HASHES.values(), "driven_seconds", *runs.columns.intersection(["route_hash"])]
    runs = runs.drop_duplicates(same).reset_index(drop=True)
    for name, digest in HASHES.items():
        scope = [name, "circuit"] if name == "condition" else [name]
        clashes = runs.groupby(scope)[digest].transform("nunique") > 1
        runs.loc[clashes, name] += " #" + runs.loc[clashes, digest].str[:6]
    return runs


def for_display(runs: pd.DataFrame) -> pd.DataFrame:
    """With too many circuits to show one by one, they are pooled. Runs are still paired by their own circuit."""
    count = runs["circuit"].nunique()
    pooled = {"circuit": f"all {count} circuits"} if count > MOST_CIRCUITS_SHOWN else {}
    return runs.assign(draw=runs.groupby(SAME_DRAW, sort=False, dropna=False).ngroup(), **pooled)
