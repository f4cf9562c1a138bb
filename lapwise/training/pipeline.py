"""A recipe's data pipeline: from episodes to batches. Any batch can be made again from its number."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lapwise.brains.settings import Output
from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import LAYOUTS
from lapwise.datasets.augmentation import Augmentation
from lapwise.datasets.balancing import Balancer
from lapwise.datasets.samples import Samples, Window
from lapwise.datasets.splitting import split_episodes
from lapwise.datasets.turning import turn_frames, turn_labels
from lapwise.training.recipe import Recipe

WARM_UP_WEIGHT = 0.1
BLACKOUTS_PER_FRAME = 0.015

# Separate streams of the recipe's seed, so that changing one stage leaves the others as they were.
SIMULATOR, SPLIT, BALANCE, ORDER, AUGMENT, VALIDATE, DAGGER = range(7)


class Batch(NamedTuple):
    """Sequences one after another, each in driving order."""

    images: np.ndarray
    labels: np.ndarray  # Controls are scaled to 0-1.
    weights: np.ndarray
    last_commands: np.ndarray  # As the network is told them; no columns if it is not.
    inputs: list[np.ndarray]


def stream(recipe: Recipe, *key: int) -> np.random.Generator:
    return np.random.default_rng([recipe.seed, *key])


class Pipeline:
    def __init__(self, recipe: Recipe, episodes: list[Episode], outputs: list[Output] | None = None) -> None:
        """`outputs` are the ranges of a brain that is being fine-tuned."""
        self._recipe, self._view = recipe, recipe.view.build()
        length = recipe.sequences.length
        if recipe.needs_driving_order and not all(episode.in_order for episode in episodes):
            raise LapwiseError(
                f"Recipe {recipe.name} learns from sequences, but these frames are shuffled. "
                "Give the folder that holds them in driving order."
            )
        self.controls = episodes[0].controls
        if recipe.data.mirror and not self.controls.mirrors:
            raise LapwiseError(
                f"This data ({self.controls.name} controls) cannot be mirrored. Use a recipe made for it, "
                "or --set data.mirror=false."
            )
        self._augmentation = Augmentation(recipe.augmentation)
        self._episodes, held_out = split_episodes(episodes, recipe.data.validation_share, length, stream(recipe, SPLIT))
        self._window = Window(length, recipe.data.mirror, recipe.data.side_camera_offset)
        inherited = {output.name: output for output in outputs or []}
        self.outputs = [self._fit_range(name, inherited.get(name), episodes) for name in recipe.wanted_outputs]
        self.validation = Samples(held_out, Window(length))
        self._sequences_per_batch = recipe.training.batch_size // length
        self._frame_weights = np.where(np.arange(length) < recipe.sequences.warm_up, WARM_UP_WEIGHT, 1).astype(
            np.float32
        )
        self.add([])

    def add(self, episodes: list[Episode]) -> None:
        """Train on these too from now on."""
        self._episodes += [episode for episode in episodes if len(episode) >= self._window.length]
        self.training = Samples(self._episodes, self._window)
        self.balancer = Balancer(self.training, self._recipe.balancing, stream(self._recipe, BALANCE))
        self._columns = self._columns_of(self.training)
        self._passes: dict[int, np.ndarray] = {}

    @property
    def batches_per_pass(self) -> int:
        return math.ceil(len(self.balancer) / self._sequences_per_batch)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._columns[0].round(4).tobytes()).hexdigest()[:16]

    def chosen(self, number: int) -> np.ndarray:
        """The samples of a batch.

        Every pass is drawn and shuffled anew, and its last batch is filled from its first.
        """
        pass_number, position = divmod(number, self.batches_per_pass)
        if pass_number not in self._passes:
            self._passes = {pass_number: self.balancer.draw(stream(self._recipe, ORDER, pass_number))}
        places = np.arange(self._sequences_per_batch) + position * self._sequences_per_batch
        return self._passes[pass_number].take(places, mode="wrap")

    def batch(self, number: int) -> Batch:
        chosen, rng = self.chosen(number), stream(self._recipe, AUGMENT, number)
        images = self.training.images(chosen, self._view._replace(colour="rgb"))
        self._augmentation.apply(images, rng)
        if self._recipe.blind_frames:
            for sequence, frame in np.argwhere(rng.random(images.shape[:2]) < BLACKOUTS_PER_FRAME):
                images[sequence, frame + 1 : frame + 1 + rng.integers(1, self._recipe.blind_frames + 1)] = 0
        batch = self._folded(images, self._columns, chosen)
        if self._recipe.data.turn_deg:
            turns = np.radians(rng.normal(0, self._recipe.data.turn_deg, len(chosen)))
            for frames, labels, turn in zip(
                np.split(batch.images, len(chosen)), np.split(batch.labels, len(chosen)), turns, strict=True
            ):
                turn_frames(frames, self._view, turn)
                turn_labels(labels, list(self._recipe.wanted_outputs), turn)
        return batch

    def validation_batches(self) -> Iterator[Batch]:
        """The same each time: never mirrored, balanced or augmented."""
        limit = self._recipe.training.validation_frames
        chosen = stream(self._recipe, VALIDATE).permutation(len(self.validation))
        chosen = np.sort(chosen[: math.ceil(limit / self._window.length) if limit else None])
        columns = self._columns_of(self.validation)
        for first in range(0, len(chosen), self._sequences_per_batch):
            some = chosen[first : first + self._sequences_per_batch]
            yield self._folded(self.validation.images(some, self._view._replace(colour="rgb")), columns, some)

    def _folded(self, images: np.ndarray, columns: list[np.ndarray], chosen: np.ndarray) -> Batch:
        recoloured = self._view.recolour(images.reshape(-1, *images.shape[3:])).reshape(-1, *self._view.shape)
        labels, last_commands, *inputs = (column[chosen] for column in columns)
        weights = np.tile(self._frame_weights, len(labels))
        inputs = [values.reshape(-1, 1) for values in inputs]
        return Batch(recoloured, labels.reshape(len(recoloured), -1), weights, last_commands, inputs)

    def _columns_of(self, samples: Samples) -> list[np.ndarray]:
        """The labels, the last commands, then each input."""
        inputs = [samples.column(name).astype(np.float32) for name in self._recipe.network.wanted_inputs]
        return [self._scaled_labels(samples), self._commands_before(samples), *inputs]

    def _scaled_labels(self, samples: Samples) -> np.ndarray:
        if self._recipe.predicts_paths:
            return np.concatenate([samples.paths(output.name) for output in self.outputs], axis=-1)
        scaled = np.stack([output.scaled(samples.column(output.name)) for output in self.outputs], axis=-1)
        clipped = np.clip(scaled, 0, 1)  # Only a side camera's offset can overshoot.
        return np.where([output.clip for output in self.outputs], clipped, scaled).astype(np.float32)

    def _commands_before(self, samples: Samples) -> np.ndarray:
        ages = range(self._recipe.network.last_commands, 0, -1)
        scaled = [output.scaled(samples.issued_before(output.name, age)) for age in ages for output in self.outputs]
        return np.nan_to_num(2 * np.reshape(scaled, (len(scaled), len(samples))).T - 1).astype(np.float32)

    def _fit_range(self, name: str, inherited: Output | None, episodes: list[Episode]) -> Output:
        """An inherited range grows to hold the labels."""
        if name in LAYOUTS:
            hypotheses = self._recipe.wanted_outputs[name].hypotheses
            return Output(name=name, low=0, high=1, clip=False, shape=LAYOUTS[name].usual.shape, hypotheses=hypotheses)
        fixed = self._recipe.wanted_outputs[name].range
        offset = None if fixed else self._window.side_camera_offset
        values = Samples(episodes, Window(1, self._window.mirror, offset)).column(name)
        low, high = float(values.min()), float(values.max())
        if inherited and not inherited.clip:  # An imported brain's outputs have no bounds.
            return inherited
        if inherited and not fixed:
            slack = 0.01 * (inherited.high - inherited.low)
            holds = inherited.low - slack <= low and high <= inherited.high + slack
            return (
                inherited if holds else Output(name=name, low=min(low, inherited.low), high=max(high, inherited.high))
            )
        if fixed and (low < fixed[0] or high > fixed[1]):
            fitting = [min(fixed[0], math.floor(low * 100) / 100), max(fixed[1], math.ceil(high * 100) / 100)]
            raise LapwiseError(
                f"The labels of {name} run from {low:g} to {high:g}, "
                f"outside the range {list(fixed)} that is fixed for it. "
                f"Use --set 'outputs.{name}.range={fitting}'."
            )
        return Output(name=name, low=fixed[0] if fixed else low, high=fixed[1] if fixed else high)
