"""Writes a Keras network as a brain file, and checks that the two agree."""

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.brain_file import Description, metadata_for
from lapwise.brains.framework import keras
from lapwise.brains.networks import build_network
from lapwise.brains.runtime import Runtime, named_outputs
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically

# The newest that ONNX Runtime 1.19, the last for Python 3.8, is known to load.
OPSET, IR_VERSION = 17, 8
TOLERANCE = 1e-4  # Of an output's range.


def export_weights(description: Description, weights: list[np.ndarray], path: Path) -> None:
    """Export a recipe's network. The converter needs TensorFlow, so other backends hand over to a new process."""
    if keras.backend.backend() == "tensorflow":
        assert description.network is not None
        network = build_network(description.network, description.view.build().shape, description.outputs)
        network.set_weights(weights)
        export_network(network, description, path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "weights.npz"), *weights)
        Path(scratch, "description.json").write_text(description.model_dump_json(), encoding="utf-8")
        command = [sys.executable, "-m", __name__, scratch, str(path)]
        subprocess.run(command, env={**os.environ, "KERAS_BACKEND": "tensorflow"}, check=True)


def export_network(network: Any, description: Description, path: Path) -> None:
    import onnx  # These load TensorFlow, which other backends can do without.
    import tensorflow as tf
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    given = list(description.network.wanted_inputs) if description.network else []
    states = {tensor.name: list(tensor.shape[1:]) for tensor in network.inputs[1 + len(given) :]}
    description = description.model_copy(update={"inputs": given, "states": states})
    signature = [tf.TensorSpec((1, *tensor.shape[1:]), tensor.dtype, tensor.name) for tensor in network.inputs]
    names = ["outputs", *(f"next_{name}" for name in states)]

    def step(*inputs: Any) -> dict[str, Any]:
        return dict(zip(names, keras.tree.flatten(network(list(inputs), training=False)), strict=True))

    model, _ = tf2onnx.convert.from_function(tf.function(step, autograph=False), signature, opset=OPSET)
    model.ir_version = IR_VERSION
    onnx.helper.set_model_props(model, metadata_for(description, network.get_weights()))
    content = model.SerializeToString()
    _check_agreement(network, Runtime(content), description)
    write_atomically(path, content)


def _check_agreement(network: Any, runtime: Runtime, description: Description) -> None:
    """Several frames in a row, so that the states are checked too."""
    states = [np.zeros((1, *shape), np.float32) for shape in description.states.values()]
    rng, specs = np.random.default_rng(0), [output.model_dump() for output in description.outputs]
    for image in rng.integers(0, 256, (4, *runtime.view.shape), np.uint8):
        given = {name: float(rng.integers(4)) for name in description.inputs}
        feed = [image[None], *(np.full((1, 1), value, np.float32) for value in given.values()), *states]
        values, *states = map(np.asarray, keras.tree.flatten(network(feed, training=False)))
        driven, expected = runtime.step(image, **given), named_outputs(values[0], specs)
        for output in description.outputs:
            name = output.name + "_hypotheses" * (output.hypotheses > 1)
            miss = np.abs(driven[name] - expected[name]).max()
            if not miss <= TOLERANCE * max(abs(output.high - output.low), np.abs(expected[name]).max(), 1):
                raise LapwiseError(f"The exported brain's {name} is {miss:g} from Keras', so it was not saved.")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with np.load(folder / "weights.npz") as saved:
        handed_over = Description.model_validate_json((folder / "description.json").read_bytes())
        export_weights(handed_over, list(saved.values()), Path(sys.argv[2]))
