"""The server's side of a federated training: rounds, early stopping, checkpoints, and the brain file at the end."""

import json
import logging
import math
import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from flwr.app import ArrayRecord, ConfigRecord, Message, MessageType, RecordDict
from flwr.serverapp import Grid

from lapwise.brains.brain_file import BRAIN_FILE, BrainFile
from lapwise.brains.settings import Output
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.progress import console
from lapwise.core.settings import merged
from lapwise.fleets.settings import Federation
from lapwise.fleets.strategies import make_strategy, restore, state_of
from lapwise.training.checkpoints import Progress, load_checkpoint, save_checkpoint
from lapwise.training.fine_tuning import starting_weights
from lapwise.training.recipe import Recipe
from lapwise.training.trainer import WRITTEN, write_brain

MOST_ATTEMPTS = 20  # At a round that no client answers.
LEAST_RATE_SHARE = 0.02


class Rounds:
    """Flower's own loop has no early stopping and no resuming, so this one calls the strategy's steps itself."""

    def __init__(
        self, grid: Grid, recipe: Recipe, settings: Federation, folder: Path, parent: BrainFile | None = None
    ) -> None:
        self._grid, self._settings, self._folder, self._parent = grid, settings, folder, parent
        self._strategy = make_strategy(settings, recipe.training.learning_rate)
        job = {"recipe": recipe, "federation": settings, "from": parent and parent.fingerprint}
        claim_folder(folder, "training", job, WRITTEN)
        logging.getLogger("flwr").setLevel(logging.ERROR)
        self._recipe = recipe.without_files()
        self._controls, self._outputs = self._agree_on_outputs()
        ranges = {
            output.name: {"range": (output.low, output.high)}
            for output in self._outputs
            if output.low < output.high and not output.shape
        }
        self._recipe = Recipe(**merged(self._recipe.model_dump(), {"outputs": ranges} if ranges else {}))

    def run(self) -> Path:
        """Gives the path of the brain file, which holds the best round. The same call resumes."""
        last, best = (self._folder / "checkpoints" / name for name in ("last.npz", "best.npz"))
        weights, progress, settings = self.first_weights(), Progress(), self._settings
        if last.exists():
            arrays, progress = load_checkpoint(last)
            restore(self._strategy, arrays[len(weights) :], len(weights))
            weights = arrays[: len(weights)]
        while len(progress.epochs) < settings.rounds and progress.epochs_since_best != settings.patience:
            started = time.monotonic()
            weights, row = self.play(len(progress.epochs) + 1, weights)
            progress.seconds += time.monotonic() - started
            progress.epochs.append({**row, "seconds": round(progress.seconds, 1)})
            if progress.epochs_since_best == 0:
                save_checkpoint(best, weights, progress)
            write_atomically(self._folder / "log.csv", pd.DataFrame(progress.epochs).to_csv(index=False))
            save_checkpoint(last, [*weights, *state_of(self._strategy)], progress)
            console.print(
                "round {epoch}: {clients} clients, loss {loss:.4g}, validation {validation_loss:.4g}".format(**row)
            )
        weights, progress = load_checkpoint(best)
        notes = {
            "data": "a fleet's own",
            "federation": settings.model_dump(),
            "fine_tuned_from": self._parent and self._parent.fingerprint,
            "best_epoch": progress.epochs[-1],
        }
        write_brain(self._recipe, self._controls, self._outputs, weights, self._folder / BRAIN_FILE, notes)
        return self._folder / BRAIN_FILE

    def play(self, number: int, weights: list[np.ndarray]) -> tuple[list[np.ndarray], dict[str, float]]:
        """One round: some clients train, their weights are combined, and all clients validate the result."""
        strategy, config = self._strategy, self._config(number)

        def ask_to_train() -> Iterable[Message]:
            strategy.min_train_nodes = max(
                1, min(self._settings.clients_per_round, len(list(self._grid.get_node_ids())))
            )
            return strategy.configure_train(number, ArrayRecord(weights), config, self._grid)

        replies = self._answers(ask_to_train, number)
        samples = sum(reply.content["metrics"]["samples"] for reply in replies)  # type: ignore[misc]
        arrays, figures = strategy.aggregate_train(number, replies)
        if arrays is None:
            raise LapwiseError(
                f"{self._settings.strategy} cannot combine {len(replies)} clients. Raise clients_per_round."
            )
        combined = [array.astype(np.float32) for array in arrays.to_numpy_ndarrays()]
        verdicts = self._answers(
            lambda: strategy.configure_evaluate(number, ArrayRecord(combined), config, self._grid), number
        )
        validation_loss = strategy.aggregate_evaluate(number, verdicts)["validation_loss"]
        row = {"epoch": number, "loss": figures["train_loss"], "validation_loss": validation_loss}
        return combined, {**row, "clients": len(replies), "samples": samples}

    def _config(self, number: int) -> ConfigRecord:
        training, done = self._recipe.training, (number - 1) / self._settings.rounds
        share = max(LEAST_RATE_SHARE, (1 + math.cos(math.pi * done)) / 2) if training.schedule == "cosine" else 1
        local = {"learning-rate": training.learning_rate * share, "local-epochs": self._settings.local_epochs}
        return ConfigRecord({"recipe": self._recipe.model_dump_json(), **local})

    def _answers(self, ask: Callable[[], Iterable[Message]], number: int) -> list[Message]:
        """Those that came. Clients that fail or stay silent are left out, and only if all do is the call repeated."""
        reasons = []
        for attempt in range(MOST_ATTEMPTS):
            users_state = random.getstate()
            random.seed(f"{self._recipe.seed} {number} {attempt}")  # Flower draws its clients from there.
            try:
                replies = list(self._grid.send_and_receive(ask(), timeout=self._settings.timeout_s))
            finally:
                random.setstate(users_state)
            failures = {reply.metadata.src_node_id: reply.error.reason for reply in replies if reply.has_error()}
            for node, reason in failures.items():
                console.print(f"Node {node} failed: {reason}")
            if answered := [reply for reply in replies if not reply.has_error()]:
                return sorted(answered, key=lambda reply: reply.metadata.src_node_id)
            reasons += list(failures.values())[:1]
            if len(reasons) > 1:
                break
        raise LapwiseError(f"No client answered{': ' + str(reasons[0]).rstrip('.') if reasons else ''}.")

    def _agree_on_outputs(self) -> tuple[str, list[Output]]:
        """Weights can only be averaged if all clients scale their labels alike, so each range covers them all."""
        content = RecordDict({"config": ConfigRecord({"recipe": self._recipe.model_dump_json()})})

        def ask() -> list[Message]:
            return [Message(content, node, MessageType.QUERY) for node in self._grid.get_node_ids()]

        abouts = [reply.content["about"] for reply in self._answers(ask, 0)]
        controls = sorted({str(about["controls"]) for about in abouts})
        if len(controls) > 1:
            raise LapwiseError(f"The clients' data have different controls: {', '.join(controls)}.")
        found = [[Output(**output) for output in json.loads(str(about["outputs"]))] for about in abouts]
        return controls[0], [
            own[0].model_copy(update={"low": min(one.low for one in own), "high": max(one.high for one in own)})
            for own in zip(*found, strict=True)
        ]

    def first_weights(self) -> list[np.ndarray]:
        if self._parent:
            return starting_weights(self._parent, self._outputs)
        from lapwise.training.learner import Learner

        return list(Learner(self._recipe, self._outputs, None).network.get_weights())
