"""Builds the network that a recipe describes.

Its inputs are `image`, as bytes, and any recurrent states. Its outputs are the scaled controls, then the next states.
For training through time, the frames of whole sequences are folded into the batch.
"""

from typing import Any

import numpy as np

from lapwise.brains.framework import keras
from lapwise.brains.runtime import LAST_COMMANDS
from lapwise.brains.settings import Convolution, NetworkSettings
from lapwise.core.errors import LapwiseError

layers, ops = keras.layers, keras.ops

# The mean and the deviation, as fractions of white. "imagenet" is albumentations' Normalize.
NORMALISATIONS = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "symmetric": (0.5, 0.5),
    "unit": (0.0, 1.0),
    "none": (0.0, 1 / 255),
}
MOST_PARAMETERS = 100_000_000


def keras_2_hard_sigmoid(x: Any) -> Any:
    """Keras 3 gave this name another slope; published models were trained with this one."""
    return ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def normalised(image: Any, normalisation: str) -> Any:
    mean, deviation = np.array(NORMALISATIONS[normalisation])
    # Constants as wide as a row: broadcasting over three channels alone takes a third of PilotNet's time.
    scale, offset = (
        np.broadcast_to(term, image.shape[2:]).astype(np.float32) for term in (1 / (255 * deviation), -mean / deviation)
    )
    return ops.cast(image, "float32") * scale + offset


class ConvLSTMCell(keras.layers.Layer):
    """One step of a ConvLSTM, with one convolution for all four gates: several times faster than Keras' own.

    Its input and state are flat, because that is what `keras.layers.RNN` carries.
    """

    def __init__(self, shape: tuple[int, int, int], layer: Convolution, gates: str) -> None:
        super().__init__()
        self._shape, self._filters = shape, layer.filters
        self._gate = ops.sigmoid if gates == "sigmoid" else keras_2_hard_sigmoid
        self.output_size = shape[0] * shape[1] * layer.filters
        self.state_size = [self.output_size] * 2
        forget_nothing = np.repeat([0.0, 1.0, 0.0, 0.0], layer.filters)
        self.convolution = layers.Conv2D(
            4 * layer.filters,
            layer.kernel,
            padding="same",
            bias_initializer=keras.initializers.Constant(forget_nothing),
        )

    def build(self, _: Any) -> None:
        self.convolution.build((None, *self._shape[:2], self._shape[2] + self._filters))

    def call(self, inputs: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        hidden, cell = (ops.reshape(state, (-1, *self._shape[:2], self._filters)) for state in states)
        joined = ops.concatenate([ops.reshape(inputs, (-1, *self._shape)), hidden], axis=-1)
        admit, keep, candidate, reveal = ops.split(self.convolution(joined), 4, axis=-1)
        cell = self._gate(keep) * cell + self._gate(admit) * ops.tanh(candidate)
        hidden = ops.reshape(self._gate(reveal) * ops.tanh(cell), (-1, self.output_size))
        return hidden, [hidden, ops.reshape(cell, (-1, self.output_size))]


def build_network(settings: NetworkSettings, image_shape: tuple[int, int, int], outputs: int, steps: int = 1) -> Any:
    """The network for sequences of `steps` frames. Its weights fit the same network with any other `steps`."""
    common = {
        "activation": settings.activation,
        "kernel_regularizer": keras.regularizers.L2(settings.l2) if settings.l2 else None,
    }
    image = keras.Input(image_shape, dtype="uint8", name="image")
    x = normalised(image, settings.normalisation)
    if settings.input_batch_norm:
        x = layers.BatchNormalization()(x)
    for layer in settings.convolutions:
        if settings.padding == "valid" and layer.kernel > min(x.shape[1:3]):
            raise LapwiseError("The view is too small for the network's convolutions. Enlarge view.size.")
        x = layers.Conv2D(layer.filters, layer.kernel, layer.stride, settings.padding, **common)(x)
    if settings.pool:
        x = layers.MaxPooling2D(settings.pool)(x)
    if settings.dropout:
        x = layers.Dropout(settings.dropout)(x)
    x, states, next_states = _remember(x, settings, steps if settings.memory else 1)
    if settings.dense and x.shape[1] * settings.dense[0] > MOST_PARAMETERS:
        raise LapwiseError(
            f"The network would have over {MOST_PARAMETERS:,} parameters. Shrink view.size or network.dense."
        )
    told = [keras.Input((settings.last_commands * outputs,), name=LAST_COMMANDS)] if settings.last_commands else []
    for units in settings.dense:
        x = layers.Dense(units, **common)(x)
        x = ops.concatenate([x, *told], axis=1) if told else x
    # Starting in the middle of the scaled range spares the first updates from killing units to get there.
    controls = layers.Dense(
        outputs,
        kernel_initializer=keras.initializers.RandomNormal(stddev=0.02),
        bias_initializer=keras.initializers.Constant(0.5),
    )(x)
    # They run from -1 to 1, oldest first, so that the zeros of a fresh start mean the middle of each range.
    told_next = [ops.concatenate([last, 2 * ops.clip(controls, 0, 1) - 1], axis=1)[:, outputs:] for last in told]
    return keras.Model([image, *states, *told], [controls, *next_states, *told_next])


def _remember(x: Any, settings: NetworkSettings, steps: int) -> tuple[Any, list[Any], list[Any]]:
    """The ConvLSTM layers. Gives their flat output for each frame, their state inputs and their next states."""
    states: list[Any] = []
    next_states: list[Any] = []
    shape = tuple(x.shape[1:])
    for number, layer in enumerate(settings.conv_lstms):
        cell = ConvLSTMCell(shape, layer, settings.gates)
        given = [keras.Input((cell.output_size,), name=f"{part}_{number}") for part in ("hidden", "cell")]
        recurrence = layers.RNN(cell, return_sequences=True, return_state=True, unroll=steps == 1)
        x = ops.reshape(x, (-1, steps, int(np.prod(shape))))
        x, *reached = recurrence(x, initial_state=given if settings.memory else None)
        if settings.memory:
            states, next_states = states + given, next_states + reached
        shape = (*shape[:2], layer.filters)
    return ops.reshape(x, (-1, int(np.prod(shape)))), states, next_states
