"""A network with its optimiser, on any Keras backend."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lapwise.brains.framework import keras
from lapwise.brains.networks import build_network
from lapwise.training.pipeline import Batch
from lapwise.training.recipe import Recipe

ops = keras.ops
FRESH_STARTS = 0.25
WARM_UP_SHARE = 0.03


class CarriedState(keras.Model):
    """Starts most training sequences from the state in which the last batch ended.

    So the network meets states as old as those of a long drive, and learns to recover from a memory of somewhere else.
    """

    def __init__(self, network: Any, sequences: int, steps: int, in_halves: bool) -> None:
        """`in_halves` runs a batch as two, side by side, which keeps a processor's cores busier."""
        super().__init__()
        self._halves = in_halves
        self.network, self._steps = network, steps
        self._seeds = keras.random.SeedGenerator()
        self.carried = [
            self.add_weight(shape=(sequences, *state.shape[1:]), initializer="zeros", trainable=False)
            for state in network.inputs[1:]
        ]
        self.built = True

    def call(self, images: Any, training: bool = False) -> Any:
        if training and self._halves:
            return ops.concatenate([self.network([half], training=True) for half in ops.split(images, 2)])
        states = [ops.zeros((ops.shape(images)[0] // self._steps, state.shape[1])) for state in self.carried]
        if training and self.carried:
            kept = keras.random.uniform((self.carried[0].shape[0], 1), seed=self._seeds) > FRESH_STARTS
            states = [ops.where(kept, state, 0.0) for state in self.carried]
        outputs, *reached = keras.tree.flatten(self.network([images, *states], training=training))
        if training:
            for variable, state in zip(self.carried, reached, strict=True):
                variable.assign(ops.stop_gradient(state))
        return outputs


class Learner:
    def __init__(self, recipe: Recipe, total_batches: int) -> None:
        keras.utils.set_random_seed(recipe.seed)
        settings, steps = recipe.training, recipe.sequences.length
        self.network = build_network(recipe.network, recipe.view.build().shape, len(recipe.wanted_outputs), steps)
        divisible = steps == 1 and settings.batch_size % 2 == 0 and not recipe.network.input_batch_norm
        in_halves = divisible and keras.backend.backend() == "tensorflow"
        self._model = CarriedState(self.network, settings.batch_size // steps, steps, in_halves)
        self._output_weights = np.array([output.weight for output in recipe.wanted_outputs.values()], np.float32)
        rate = settings.learning_rate
        if settings.schedule == "cosine":
            warm_up = int(WARM_UP_SHARE * total_batches)
            rate = keras.optimizers.schedules.CosineDecay(
                rate / 20, total_batches - warm_up, alpha=0.01, warmup_target=rate, warmup_steps=warm_up
            )
        optimiser = keras.optimizers.Adam(rate, global_clipnorm=settings.gradient_clip)
        optimiser.build(self._model.trainable_variables)
        # XLA's convolutions are several times slower than TensorFlow's own on a processor.
        self._model.compile(optimiser, self._loss, jit_compile=keras.backend.backend() == "jax")

    def _loss(self, labels: Any, predictions: Any) -> Any:
        return ops.mean(ops.square(predictions - labels) * self._output_weights, axis=-1)

    def learn(self, batch: Batch) -> float:
        self._model.reset_metrics()
        return float(self._model.train_on_batch(batch.images, batch.labels, batch.weights))

    def validation_loss(self, batches: Iterable[Batch]) -> float:
        total = weight = 0.0
        for batch in batches:
            errors = np.square(self._model.predict_on_batch(batch.images) - batch.labels) * self._output_weights
            total, weight = total + float(errors.mean(axis=1) @ batch.weights), weight + float(batch.weights.sum())
        return total / weight

    def state(self) -> list[np.ndarray]:
        """Everything that the next update depends on."""
        return [ops.convert_to_numpy(variable) for variable in self._variables()]

    def restore(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self._variables(), state, strict=True):
            variable.assign(value)

    def _variables(self) -> list[Any]:
        metrics = {id(variable) for variable in self._model.metrics_variables}
        return [v for v in self._model.variables if id(v) not in metrics] + list(self._model.optimizer.variables)
