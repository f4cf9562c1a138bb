"""Runs the trainings of a study side by side, each into a folder of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from lapwise.brains.brain_file import BRAIN_FILE
from lapwise.core.progress import console, silenced
from lapwise.core.workers import finish_jobs


class Trial(Protocol):
    @property
    def folder(self) -> Path: ...

    def perform(self) -> None: ...


def finish_trials(trials: Sequence[Trial], workers: int | None = None) -> None:
    def is_done(trial: Trial) -> bool:
        return (trial.folder / BRAIN_FILE).exists()

    finish_jobs(
        "Training", _perform, trials, is_done, lambda trial, _: console.print(f"Trained {trial.folder.name}."), workers
    )


def _perform(trial: Trial) -> None:
    with silenced():
        trial.perform()
