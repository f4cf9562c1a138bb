"""Checkpoints: plain arrays and JSON in one `.npz`, written whole or not at all."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import atomic_path


@dataclass
class Progress:
    batches: int = 0
    epoch_loss_sum: float = 0.0
    seconds: float = 0.0
    epochs: list[dict[str, float]] = field(default_factory=list)  # A row of the log for each finished epoch.

    @property
    def epochs_since_best(self) -> int:
        """Laps, where they are driven, rank epochs before the loss does."""
        ranks = [(row.get("lap_cost", 0), row["validation_loss"]) for row in self.epochs]
        return len(ranks) - 1 - ranks.index(min(ranks)) if ranks else 0


def save_checkpoint(path: Path, arrays: list[np.ndarray], progress: Progress) -> None:
    with atomic_path(path) as scratch:
        np.savez(scratch, np.array(json.dumps(asdict(progress))), *arrays)


def load_checkpoint(path: Path) -> tuple[list[np.ndarray], Progress]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            progress, *arrays = stored.values()
        return arrays, Progress(**json.loads(str(progress)))
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise LapwiseError(f"The checkpoint {path} is damaged. Delete its folder to train from the start.") from None
