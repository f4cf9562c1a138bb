"""A network with its optimiser, on any Keras backend."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lapwise.brains.framework import keras, training_precision
from lapwise.brains.networks import build_network
from lapwise.brains.settings import Output
from lapwise.core.errors import LapwiseError
from lapwise.training.losses import loss_for
from lapwise.training.pipeline import Batch
from lapwise.training.recipe import Recipe

ops = keras.ops
FRESH_STARTS = 0.25
WARM_UP_SHARE = 0.03


class OnSequences(keras.Model):
    """Trains a network with memory, starting most sequences from the state in which the last batch ended.

    So the network meets states as old as those of a long drive, and learns to recover from a memory of somewhere else.
    """

    def __init__(self, network: Any, sequences: int, steps: int) -> None:
        super().__init__()
        self.network, self._steps = network, steps
        self._seeds = keras.random.SeedGenerator()
        self.carried = [
            self.add_weight(shape=(sequences, *state.shape[1:]), initializer="zeros", trainable=False)
            for state in network.outputs[1:]
        ]
        self.built = True

    def call(self, inputs: list[Any], training: bool = False) -> Any:
        if not training:
            states = [ops.zeros((ops.shape(inputs[0])[0] // self._steps, state.shape[1])) for state in self.carried]
            return self.network([*inputs, *states])[0]
        kept = keras.random.uniform((self.carried[0].shape[0], 1), seed=self._seeds) > FRESH_STARTS
        outputs, *reached = self.network(
            [*inputs, *(ops.where(kept, state.value, 0.0) for state in self.carried)], training=True
        )
        for variable, state in zip(self.carried, reached, strict=True):
            variable.assign(ops.stop_gradient(state))
        return outputs


class OnFrames(keras.Model):
    """Trains a network without memory, on the parts of a batch side by side, which keeps a processor's cores busier."""

    def __init__(self, network: Any, parts: int) -> None:
        super().__init__()
        self.network, self._parts = network, parts
        self.built = True

    def call(self, inputs: list[Any], training: bool = False) -> Any:
        parts = zip(*(ops.split(tensor, self._parts if training else 1) for tensor in inputs), strict=True)
        return ops.concatenate([keras.tree.flatten(self.network(list(part), training=training))[0] for part in parts])


class Learner:
    def __init__(
        self, recipe: Recipe, outputs: Sequence[Output], total_batches: int | None, proximal_mu: float = 0.0
    ) -> None:
        """With no `total_batches`, the rate is the caller's to set. `proximal_mu` is FedProx's pull to the start."""
        keras.utils.set_random_seed(recipe.seed)
        settings, steps, backend = recipe.training, recipe.sequences.length, keras.backend.backend()
        self.network = build_network(recipe.network, recipe.view.build().shape, outputs, steps, training_precision())
        _freeze(self.network, settings.frozen_layers)
        if recipe.network.is_recurrent:
            self._model = OnSequences(self.network, settings.batch_size // steps, steps)
        else:
            divisible = settings.batch_size % 2 == 0 and not recipe.network.input_batch_norm
            self._model = OnFrames(self.network, 2 if divisible and backend == "tensorflow" else 1)
        self._loss = loss_for(recipe)
        self._anchors = [(one, _anchored(one, proximal_mu)) for one in self.network.trainable_weights if proximal_mu]
        rate = settings.learning_rate
        if settings.schedule == "cosine" and total_batches:
            warm_up = int(WARM_UP_SHARE * total_batches)
            rate = keras.optimizers.schedules.CosineDecay(
                rate / 20, total_batches - warm_up, alpha=0.01, warmup_target=rate, warmup_steps=warm_up
            )
        optimiser = keras.optimizers.Adam(rate, global_clipnorm=settings.gradient_clip)
        optimiser.build(self._model.trainable_variables)
        # XLA's convolutions are several times slower than TensorFlow's own on a processor.
        self._model.compile(optimiser, self._loss, jit_compile=backend == "jax")

    def start_afresh(self, learning_rate: float, seed: int) -> None:
        """Keep the weights, and nothing else of what went before."""
        weights = {id(variable) for variable in self.network.weights}
        for variable in (one for one in self._variables() if id(one) not in weights):
            is_seed = "seed" in variable.name
            variable.assign(np.full(variable.shape, seed if is_seed else 0, variable.dtype))
        self._model.optimizer.learning_rate = learning_rate
        for variable, anchor in self._anchors:
            anchor.assign(variable.value)

    def learn(self, batch: Batch) -> float:
        self._model.reset_metrics()
        return float(self._model.train_on_batch(_inputs(batch), batch.labels, batch.weights))

    def validation_loss(self, batches: Iterable[Batch]) -> float:
        total = weight = 0.0
        for batch in batches:
            losses = ops.convert_to_numpy(self._loss(batch.labels, self._model.predict_on_batch(_inputs(batch))))
            total, weight = total + float(losses @ batch.weights), weight + float(batch.weights.sum())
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


def _inputs(batch: Batch) -> list[np.ndarray]:
    return [batch.images, *batch.inputs, *([batch.last_commands] if batch.last_commands.size else [])]


def _anchored(variable: Any, strength: float) -> Any:
    """Add to the loss for straying from the variable that this gives."""
    anchor, own = keras.Variable(ops.zeros(variable.shape), trainable=False), variable.regularizer or (lambda _: 0.0)
    variable.regularizer = lambda value: own(value) + strength / 2 * ops.sum(ops.square(value - anchor))
    return anchor


def _freeze(network: Any, count: int) -> None:
    """Hold the first layers that have weights as they are."""
    weighted = [layer for layer in network.layers if layer.weights]
    if count >= len(weighted):
        raise LapwiseError(f"training.frozen_layers is {count}, which leaves none of {len(weighted)} layers to train.")
    for layer in weighted[:count]:
        layer.trainable = False
