"""Builds the network that a recipe describes.

It takes `image` as bytes, the inputs that the recipe names, and any states. It gives one vector, then the next states.
For training through time, the frames of whole sequences are folded into the batch.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lapwise.brains.framework import keras
from lapwise.brains.runtime import LAST_COMMANDS
from lapwise.brains.settings import Convolution, Input, NetworkSettings, Output
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import LAYOUTS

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
    scaled = ops.cast(image, "float32") * scale
    return scaled + offset if offset.any() else scaled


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


def build_network(
    settings: NetworkSettings,
    image_shape: tuple[int, int, int],
    outputs: Sequence[Output],
    steps: int = 1,
    precision: str = "float32",
) -> Any:
    """The network for sequences of `steps` frames, whose convolutions follow the Keras dtype policy `precision`.

    Its weights fit the same network with any other `steps` or `precision`.
    """
    if settings.imported:
        from lapwise.brains.keras2 import imported_network  # It builds on this module.

        return imported_network(settings, image_shape)
    common = {
        "activation": settings.activation,
        "kernel_regularizer": keras.regularizers.L2(settings.l2) if settings.l2 else None,
    }
    image = keras.Input(image_shape, dtype="uint8", name="image")
    features = ops.cast(_convolve(image, settings, {**common, "dtype": precision}), "float32")
    x, states, next_states = _remember(features, settings, steps if settings.memory else 1)
    _check_size(sum(a * b for a, b in itertools.pairwise([x.shape[1], *settings.dense])))
    given = {name: keras.Input((1,), name=name) for name in settings.wanted_inputs}
    told = [_encoded(given[name], kind) for name, kind in settings.wanted_inputs.items()]
    x = ops.concatenate([x, *told], axis=1) if told else x
    last = [keras.Input((settings.last_commands * len(outputs),), name=LAST_COMMANDS)] if settings.last_commands else []
    for number, units in enumerate(settings.dense):
        joined = [layers.Dense(units, **common)(x), *told, *last]
        if settings.gru and number == 0:
            states.append(keras.Input((settings.gru,), name="gru"))
            recurrence = _recurrence(layers.GRUCell(settings.gru), steps)
            recalled, reached = recurrence(ops.reshape(joined[0], (-1, steps, units)), initial_state=[states[-1]])
            joined.append(ops.reshape(recalled, (-1, settings.gru)))
            next_states.append(reached)
        x = ops.concatenate(joined, axis=1) if len(joined) > 1 else joined[0]
    if outputs[0].shape:
        values = ops.concatenate([part for one in outputs for part in _path_head(x, one, given.get("speed"))], axis=1)
    else:
        # Starting in the middle of the scaled range spares the first updates from killing units to get there.
        values = _head(len(outputs), keras.initializers.Constant(0.5))(x)
    # They run from -1 to 1, oldest first, so that the zeros of a fresh start mean the middle of each range.
    next_states += [ops.concatenate([old, 2 * ops.clip(values, 0, 1) - 1], axis=1)[:, len(outputs) :] for old in last]
    return keras.Model([image, *given.values(), *states, *last], [values, *next_states])


def _check_size(parameters: int) -> None:
    if parameters > MOST_PARAMETERS:
        raise LapwiseError(
            f"The network would have over {MOST_PARAMETERS:,} parameters. Shrink view.size or its layers."
        )


def _convolve(image: Any, settings: NetworkSettings, common: dict[str, Any]) -> Any:
    x = normalised(image, settings.normalisation)
    if settings.input_batch_norm:
        x = layers.BatchNormalization()(x)
    for layer in settings.convolutions:
        padding = "same" if layer.skip else settings.padding
        if padding == "valid" and layer.kernel > min(x.shape[1:3]):
            raise LapwiseError("The view is too small for the network's convolutions. Enlarge view.size.")
        if layer.skip and (layer.stride, layer.filters) != (1, x.shape[3]):
            raise LapwiseError("A convolution with a skip needs a stride of 1, and as many filters as the one before.")
        _check_size(layer.kernel**2 * x.shape[3] * layer.filters)
        convolved = layers.Conv2D(layer.filters, layer.kernel, layer.stride, padding, **common)(x)
        x = x + convolved if layer.skip else convolved
    if settings.pool > min(x.shape[1:3]):
        raise LapwiseError(f"network.pool is larger than the {x.shape[2]}x{x.shape[1]} that the convolutions leave.")
    if settings.pool:
        x = layers.MaxPooling2D(settings.pool)(x)
    return layers.Dropout(settings.dropout)(x) if settings.dropout else x


def _encoded(value: Any, kind: Input) -> Any:
    if kind.range:
        low, high = kind.range
        return ops.clip((value - low) / (high - low), 0, 1) * 4 - 2  # Wide, so that it is heard among so many others.
    one_hot = ops.relu(1 - ops.abs(value - np.arange(kind.classes or 0, dtype=np.float32)))
    if not kind.embedding:
        return one_hot
    vectors = layers.Dense(kind.embedding, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 1))
    return vectors(one_hot)


def _head(units: int, bias: Any = "zeros") -> Any:
    return layers.Dense(units, kernel_initializer=keras.initializers.RandomNormal(stddev=0.02), bias_initializer=bias)


def _path_head(x: Any, output: Output, speed: Any) -> list[Any]:
    """The hypotheses in metres, and their logits if there are several."""
    usual, per_speed, spread, _ = (np.tile(part.ravel(), output.hypotheses) for part in LAYOUTS[output.name])
    paths = _head(len(usual))(x) * spread + usual
    if speed is not None and per_speed.any():
        paths = paths + speed * per_speed
    return [paths, _head(output.hypotheses)(x)] if output.hypotheses > 1 else [paths]


def _recurrence(cell: Any, steps: int) -> Any:
    """Short sequences are unrolled, which trains faster, and exports a single step with no loop."""
    return layers.RNN(cell, return_sequences=True, return_state=True, unroll=steps <= 8)


def _remember(x: Any, settings: NetworkSettings, steps: int) -> tuple[Any, list[Any], list[Any]]:
    """The ConvLSTM layers. Gives their flat output for each frame, their state inputs and their next states."""
    states: list[Any] = []
    next_states: list[Any] = []
    shape = tuple(x.shape[1:])
    for number, layer in enumerate(settings.conv_lstms):
        _check_size(layer.kernel**2 * (shape[2] + layer.filters) * 4 * layer.filters)
        cell = ConvLSTMCell(shape, layer, settings.gates)
        given = [keras.Input((cell.output_size,), name=f"{part}_{number}") for part in ("hidden", "cell")]
        recurrence = _recurrence(cell, steps)
        x = ops.reshape(x, (-1, steps, int(np.prod(shape))))
        x, *reached = recurrence(x, initial_state=given if settings.memory else None)
        if settings.memory:
            states, next_states = states + given, next_states + reached
        shape = (*shape[:2], layer.filters)
    return ops.reshape(x, (-1, int(np.prod(shape)))), states, next_states
