"""Trains a recipe into a brain file. The same call resumes where an earlier one was stopped."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.brain_file import BRAIN_FILE, BrainFile, Description, load_brain
from lapwise.brains.settings import Output
from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.folders import claim_folder
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import console, progress_bar
from lapwise.training.checkpoints import Progress, load_checkpoint, save_checkpoint
from lapwise.training.fine_tuning import check_fits, starting_weights
from lapwise.training.logs import log_epoch
from lapwise.training.pipeline import Pipeline
from lapwise.training.practice import dagger_round, drives_after, validation_laps
from lapwise.training.recipe import Recipe
from lapwise.training.sources import load_episodes

CHECKPOINT_SECONDS = 20
WRITTEN = (BRAIN_FILE, "checkpoints", "log.csv", "loss.png", "tensorboard")


def train(
    recipe: Recipe, out: str | Path, start_from: str | Path | None = None, episodes: list[Episode] | None = None
) -> Path:
    """Gives the path of the brain file, which holds the best epoch. `start_from` is a brain to fine-tune.

    `episodes` stand in for the recipe's own data.
    """
    folder, parent = Path(out), load_brain(start_from) if start_from else None
    if parent:
        check_fits(parent, recipe)
    pipeline = Pipeline(recipe, episodes or load_episodes(recipe), parent.description.outputs if parent else None)
    if parent and parent.description.controls not in (pipeline.controls.name, "other"):
        raise LapwiseError(
            f"{parent.name} gives {parent.description.controls} controls, but the data has {pipeline.controls.meaning}."
        )
    training = Training(recipe, pipeline, folder, parent)
    job = {
        "recipe": recipe,
        "labels": pipeline.fingerprint,
        "from": parent and parent.fingerprint,
    }
    claim_folder(folder, "training", job, WRITTEN)
    training.run()
    return training.export()


class Training:
    def __init__(self, recipe: Recipe, pipeline: Pipeline, folder: Path, parent: BrainFile | None) -> None:
        from lapwise.training.learner import Learner  # Bad data is refused before Keras loads.

        self._recipe, self._pipeline, self._folder = recipe, pipeline, folder
        self._last, self._best = folder / "checkpoints" / "last.npz", folder / "checkpoints" / "best.npz"
        self._epoch_batches = recipe.training.batches_per_epoch or pipeline.batches_per_pass
        self._total_batches = self._epoch_batches * recipe.training.epochs
        self._learner = Learner(recipe, pipeline.outputs, self._total_batches)
        self._parent = parent
        if parent:
            self._learner.network.set_weights(starting_weights(parent, pipeline.outputs))
        self._progress, self._rounds_added = Progress(), 0
        self._saved_at = time.monotonic()

    def run(self) -> None:
        settings = self._recipe.training
        if self._last.exists():
            state, self._progress = load_checkpoint(self._last)
            self._learner.restore(state)
            console.print(f"Resuming {self._recipe.name} at batch {self._progress.batches} of {self._total_batches}.")
        with progress_bar(f"Training {self._recipe.name}", self._total_batches, self._progress.batches) as advance:
            while len(self._progress.epochs) < settings.epochs:
                if self._progress.epochs_since_best == settings.patience:
                    console.print(f"Stopped early: no gain in {settings.patience} epochs.")
                    break
                self._add_student_driving()
                self._learn_for_an_epoch(advance)
                self._close_epoch()

    def _student(self, epoch: int) -> Path:
        return self._folder / "checkpoints" / f"epoch-{epoch}.onnx"

    def _add_student_driving(self) -> None:
        """The DAgger rounds so far. They are not stored: after a resume, the saved students drive them again."""
        for epoch in range(self._rounds_added + 1, len(self._progress.epochs) + 1):
            if drives_after(self._recipe, epoch):
                self._pipeline.add(dagger_round(self._recipe, load_brain(self._student(epoch)), epoch))
            self._rounds_added = epoch

    def _learn_for_an_epoch(self, advance: Callable[[], None]) -> None:
        progress = self._progress
        numbers = range(progress.batches, (len(progress.epochs) + 1) * self._epoch_batches)
        with _deferred_interrupt() as interrupted:
            for batch in map_ahead(self._pipeline.batch, numbers, threads=1):
                loss = self._learner.learn(batch)
                if not math.isfinite(loss):
                    raise LapwiseError("The loss is no longer finite. Lower training.learning_rate, in a new --out.")
                progress.batches, progress.epoch_loss_sum = progress.batches + 1, progress.epoch_loss_sum + loss
                advance()
                if interrupted.is_set() or time.monotonic() > self._saved_at + CHECKPOINT_SECONDS:
                    self._save()
                if interrupted.is_set():
                    break

    def _close_epoch(self) -> None:
        progress = self._progress
        epoch, laps = len(progress.epochs) + 1, self._recipe.training.validation_laps
        row = {
            "epoch": epoch,
            "loss": progress.epoch_loss_sum / self._epoch_batches,
            "validation_loss": self._learner.validation_loss(self._pipeline.validation_batches()),
        }
        if laps or drives_after(self._recipe, epoch):
            self._write_brain(self._learner.network.get_weights(), row, self._student(epoch))
        if laps:
            row |= validation_laps(self._recipe, load_brain(self._student(epoch)))
        row["seconds"] = round(progress.seconds + time.monotonic() - self._saved_at, 1)
        progress.epochs, progress.epoch_loss_sum = [*progress.epochs, row], 0.0
        if progress.epochs_since_best == 0:
            save_checkpoint(self._best, self._learner.network.get_weights(), progress)
        log_epoch(self._folder, progress.epochs, self._recipe.training.epochs)
        self._save()

    def _save(self) -> None:
        now = time.monotonic()
        self._progress.seconds, self._saved_at = self._progress.seconds + now - self._saved_at, now
        save_checkpoint(self._last, self._learner.state(), self._progress)

    def export(self) -> Path:
        weights, progress = load_checkpoint(self._best)
        self._write_brain(weights, progress.epochs[-1], self._folder / BRAIN_FILE)
        return self._folder / BRAIN_FILE

    def _write_brain(self, weights: list[np.ndarray], epoch: dict[str, float], path: Path) -> None:
        data = self._recipe.data
        notes = {
            "data": [path.resolve().name for path in data.paths] or data.generated_name,
            "fine_tuned_from": self._parent and self._parent.fingerprint,
            "best_epoch": epoch,
        }
        write_brain(self._recipe, self._pipeline.controls.name, self._pipeline.outputs, weights, path, notes)


def write_brain(
    recipe: Recipe, controls: str, outputs: list[Output], weights: list[np.ndarray], path: Path, notes: dict[str, Any]
) -> None:
    from lapwise.brains.export import export_weights

    public = recipe.without_files().model_dump(mode="json")
    description = Description(
        name=recipe.name,
        view=recipe.view,
        controls=controls,
        outputs=outputs,
        blind_frames=recipe.blind_frames,
        network=recipe.network,
        provenance={"lapwise": version("lapwise"), "recipe": public, **notes},
    )
    export_weights(description, weights, path)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Holds Ctrl-C until the block ends, so that it never lands in the middle of an update."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
    if interrupted.is_set():
        raise KeyboardInterrupt
