"""Rebuilds a Keras 1 or 2 `.h5` model, layer by layer, from its JSON and its arrays. Nothing in the file is run."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lapwise.brains.framework import keras
from lapwise.brains.networks import ConvLSTMCell, keras_2_hard_sigmoid, normalised
from lapwise.brains.settings import Convolution, NetworkSettings
from lapwise.core.errors import LapwiseError
from lapwise.core.hdf5 import stored_within

Layer = tuple[str, dict[str, Any]]  # Its kind and its settings.

ACTIVATIONS = ("linear", "relu", "elu", "selu", "tanh", "sigmoid", "softmax", "softplus", "softsign", "swish", "gelu")
POOLING = ("pool_size", "strides", "padding")
# The layers that mean the same in Keras 3, with the settings that affect what they compute.
KEPT = {
    "Conv2D": ("filters", "kernel_size", "strides", "padding", "dilation_rate", "groups", "activation", "use_bias"),
    "Dense": ("units", "activation", "use_bias"),
    "BatchNormalization": ("axis", "epsilon", "center", "scale"),
    "MaxPooling2D": POOLING,
    "AveragePooling2D": POOLING,
    "GlobalAveragePooling2D": ("keepdims",),
    "Cropping2D": ("cropping",),
    "ZeroPadding2D": ("padding",),
    "Flatten": (),
    "Reshape": ("target_shape",),
    "Rescaling": ("scale", "offset"),
    "Activation": ("activation",),
    "ELU": ("alpha",),
    "ReLU": ("max_value", "negative_slope", "threshold"),
    "LeakyReLU": ("negative_slope",),
}
IDLE_WHEN_DRIVING = ("InputLayer", "Dropout", "SpatialDropout2D", "GaussianNoise", "GaussianDropout")
KERAS_1_NAMES = {
    "nb_filter": "filters",
    "subsample": "strides",
    "border_mode": "padding",
    "output_dim": "units",
    "bias": "use_bias",
    "dim_ordering": "data_format",
}


class SavedModel:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise LapwiseError(f"There is no model file {path}.")
        try:
            with h5py.File(path, "r") as file:
                self._layers = [(*_modernised(layer), _weights(file, layer)) for layer in self._layer_list(file)]
            self.image_shape = tuple(self._layers[0][1]["batch_input_shape"][1:])
        except (OSError, KeyError, ValueError, TypeError, IndexError) as error:
            raise LapwiseError(f"{path} is not a whole Keras 2 model ({type(error).__name__}: {error}).") from None
        if len(self.image_shape) != 3 or None in self.image_shape:
            raise LapwiseError(
                f"{path} takes inputs shaped {self.image_shape}. Only models of one image can be imported."
            )

    def _layer_list(self, file: h5py.File) -> list[dict[str, Any]]:
        beside = self.path.with_suffix(".json")
        if "model_config" not in file.attrs and not beside.is_file():
            raise LapwiseError(f"{self.path} holds only weights. Put the model's JSON beside it, as {beside.name}.")
        text = file.attrs["model_config"] if "model_config" in file.attrs else beside.read_bytes()
        config = json.loads(text)["config"]
        layers = config if isinstance(config, list) else config["layers"]
        for before, layer in itertools.pairwise(layers):
            sources = [link[0] for node in layer.get("inbound_nodes", []) for link in node]
            if sources not in ([], [before["config"]["name"]]):
                raise LapwiseError(
                    f"{self.path} branches at '{layer['config']['name']}'. Only a chain of layers can be imported."
                )
        return list(layers)

    @property
    def weights(self) -> list[list[np.ndarray]]:
        return [weights for _, _, weights in self._layers]

    def layers(self, lambdas: Iterator[tuple[float, float]]) -> list[Layer]:
        """Each `Lambda` is replaced by the next (A, B) of x / A + B."""
        return [
            ("Rescaling", _stand_in(f"{self.path}: layer '{config['name']}'", lambdas))
            if kind == "Lambda"
            else (kind, config)
            for kind, config, _ in self._layers
        ]


def imported_network(settings: NetworkSettings, image_shape: tuple[int, ...], models: Sequence[SavedModel] = ()) -> Any:
    """The models side by side, with their outputs joined. They get their weights if their files are given."""
    image, outputs = keras.Input(image_shape, dtype="uint8", name="image"), []
    try:
        for layers, model in itertools.zip_longest(settings.imported, models):
            x = normalised(image, settings.normalisation)
            for (kind, config), weights in itertools.zip_longest(layers, model.weights if model else ()):
                x = _apply(
                    f"{model.path if model else 'The brain'}: layer '{config.get('name')}'", kind, config, weights, x
                )
            outputs.append(keras.layers.Flatten()(x))
    except (ValueError, KeyError, TypeError) as error:
        raise LapwiseError(f"The model's layers and weights do not fit together: {str(error)[:300]}") from None
    return keras.Model([image], keras.ops.concatenate(outputs, axis=1))


def _apply(where: str, kind: str, config: dict[str, Any], weights: list[np.ndarray] | None, x: Any) -> Any:
    if config.get("data_format") in ("th", "channels_first"):
        raise LapwiseError(f"{where} has its channels first, which cannot be imported.")
    if kind in IDLE_WHEN_DRIVING:
        return x
    if kind == "ConvLSTM2D":
        return _conv_lstm(where, x, config, weights)
    if kind not in KEPT:
        raise LapwiseError(f"{where} is a {kind}. These can be imported: {', '.join([*KEPT, 'ConvLSTM2D'])}.")
    layer = getattr(keras.layers, kind)(
        **{key: _setting(where, key, config[key]) for key in KEPT[kind] if key in config}
    )
    x = layer(x)
    if weights is not None:
        layer.set_weights(weights)
    return x


def _modernised(layer: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    kind = {"Convolution2D": "Conv2D"}.get(layer["class_name"], layer["class_name"])
    config = {KERAS_1_NAMES.get(key, key): value for key, value in layer["config"].items()}
    if "nb_row" in config:
        config["kernel_size"] = config["nb_row"], config["nb_col"]
    if kind == "LeakyReLU":
        config["negative_slope"] = config["alpha"]
    return kind, config


def _weights(file: h5py.File, layer: dict[str, Any]) -> list[np.ndarray]:
    name = layer["config"]["name"]
    root = stored_within(file, "model_weights") if "model_weights" in file else file
    if name not in root:
        return []
    group = stored_within(root, name)
    return [np.asarray(stored_within(group, key)) for key in np.asarray(group.attrs["weight_names"]).astype(str)]


def _setting(where: str, key: str, value: Any) -> Any:
    if key == "axis":
        return value[0] if isinstance(value, list) else value
    if key != "activation" or value in ACTIVATIONS:
        return value
    if value != "hard_sigmoid":
        raise LapwiseError(f"{where} has the activation '{value}', which cannot be imported.")
    return keras_2_hard_sigmoid


def _stand_in(where: str, lambdas: Iterator[tuple[float, float]]) -> dict[str, float]:
    found = next(lambdas, None)
    if found is None:
        raise LapwiseError(
            f"{where} is a Lambda, which is stored as code and is never run. "
            "Look up what it does in your training script. "
            "If it is x / A + B, add --set 'lambdas=[[A, B]]': for x / 127.5 - 1, that is "
            "--set 'lambdas=[[127.5, -1]]'."
        )
    return {"scale": 1 / found[0], "offset": found[1]}


def _conv_lstm(where: str, x: Any, config: dict[str, Any], weights: list[np.ndarray] | None) -> Any:
    usual = {
        "padding": "same",
        "strides": [1, 1],
        "dilation_rate": [1, 1],
        "activation": "tanh",
        "use_bias": True,
        "stateful": False,
        "go_backwards": False,
    }
    odd = [key for key, value in usual.items() if config.get(key, value) != value]
    rows, columns = config["kernel_size"]
    if odd or rows != columns or config["recurrent_activation"] not in ("sigmoid", "hard_sigmoid"):
        raise LapwiseError(f"{where} differs from Deepest LSTM's in its {', '.join(odd) or 'kernel or gates'}.")
    steps, height, width, channels = x.shape[1:]
    cell = ConvLSTMCell(
        (height, width, channels), Convolution(filters=config["filters"], kernel=rows), config["recurrent_activation"]
    )
    every_step = config["return_sequences"]
    x = keras.layers.RNN(cell, return_sequences=every_step, unroll=True)(keras.layers.Reshape((steps, -1))(x))
    if weights is not None:
        kernel, recurrent_kernel, bias = weights
        cell.set_weights([np.concatenate([kernel, recurrent_kernel], axis=2), bias])
    return keras.layers.Reshape((*([steps] if every_step else []), height, width, config["filters"]))(x)
