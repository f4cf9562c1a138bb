import json

import h5py
import numpy as np
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.brains.importing import import_models
from lapwise.core.errors import LapwiseError
from lapwise.training.evaluation import evaluate
from tests.helpers import cli, sets

IMAGE = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
INPUT = ("InputLayer", {"batch_input_shape": [None, 4, 6, 3]}, [])
FLATTEN = ("Flatten", {}, [])


def save_model(path, *layers):
    """In the layout of Keras 2."""
    with h5py.File(path, "w") as file:
        configs = [
            {"class_name": kind, "config": {**config, "name": f"layer_{n}"}}
            for n, (kind, config, _) in enumerate(layers)
        ]
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": configs})
        for number, (_, _, weights) in enumerate(layers):
            group = file.create_group(f"model_weights/layer_{number}")
            group.attrs["weight_names"] = [f"w{index}:0".encode() for index in range(len(weights))]
            for index, array in enumerate(weights):
                group[f"w{index}:0"] = np.float32(array)
    return path


def mean_times(factor):
    return "Dense", {"units": 1, "activation": "linear"}, [np.full((72, 1), factor / 72), [0]]


def outputs_of(path, image=IMAGE):
    return load_brain(path).runtime().step(image=image)


def test_a_pair_becomes_one_brain_in_the_presets_ranges(tmp_path):
    pair = [
        save_model(tmp_path / f"net_{name}.h5", INPUT, FLATTEN, mean_times(factor))
        for name, factor in (("w", 3), ("v", 1))
    ]
    cli("import", *pair, "--preset", "jderobot-2021", *sets(["normalisation=unit"]), "--out", tmp_path / "net.onnx")
    mean = IMAGE.mean() / 255
    assert outputs_of(tmp_path / "net.onnx") == pytest.approx({"v": 13 * mean, "w": 6 * (3 * mean - 0.5)}, abs=1e-4)
    assert load_brain(tmp_path / "net.onnx").runtime().view.rows == (240, 480)


def test_an_imported_brain_can_be_fine_tuned_from_its_file(recording, tmp_path):
    pair = [save_model(tmp_path / f"net_{name}.h5", INPUT, FLATTEN, mean_times(1)) for name in "vw"]
    import_models(pair, tmp_path / "net.onnx", "jderobot-2021")
    for path in pair:
        path.unlink()
    quick = sets(["training={epochs: 1, batches_per_epoch: 150, learning_rate: 0.005}"])
    cli("train", "--from", tmp_path / "net.onnx", "--data", recording, *quick, "--out", tmp_path / "tuned")
    before, after = (evaluate(tmp_path / name, [recording]) for name in ("net.onnx", "tuned"))
    assert after["v"]["mae"] < before["v"]["mae"] / 2 and after["w"]["mae"] < before["w"]["mae"] / 2


def test_hard_sigmoid_keeps_the_slope_of_keras_2(tmp_path):
    settings = {"filters": 3, "kernel_size": [1, 1], "recurrent_activation": "hard_sigmoid", "return_sequences": False}
    lstm = "ConvLSTM2D", settings, [np.zeros((1, 1, 3, 12)), np.zeros((1, 1, 3, 12)), np.repeat([1, 0, 2, -1], 3)]
    model = save_model(
        tmp_path / "lstm.h5", INPUT, ("Reshape", {"target_shape": [1, 4, 6, 3]}, []), lstm, FLATTEN, mean_times(1)
    )
    import_models([model], tmp_path / "lstm.onnx", "raw")
    assert outputs_of(tmp_path / "lstm.onnx")["output_0"] == pytest.approx(0.3 * np.tanh(0.7 * np.tanh(2)), abs=1e-6)


def test_a_keras_1_lambda_is_never_run_and_can_be_stood_in_for(tmp_path):
    code = "Lambda", {**INPUT[1], "function": ["marshalled code", None, None]}, []
    old = {"nb_filter": 1, "nb_row": 4, "nb_col": 6, "subsample": [1, 1], "border_mode": "valid", "dim_ordering": "tf"}
    model = save_model(
        tmp_path / "model.h5", code, ("Convolution2D", old, [np.full((4, 6, 3, 1), 1 / 72), [0]]), FLATTEN
    )
    with pytest.raises(LapwiseError, match=r"never run.*lambdas=\[\[127.5, -1\]\]"):
        import_models([model], tmp_path / "model.onnx", "raw")
    import_models([model], tmp_path / "model.onnx", "raw", ["lambdas=[[127.5, -1]]"])
    assert outputs_of(tmp_path / "model.onnx")["output_0"] == pytest.approx(IMAGE.mean() / 127.5 - 1, abs=1e-5)


def test_what_cannot_be_imported_is_named(tmp_path):
    def refusal(*layers, preset="raw"):
        with pytest.raises(LapwiseError) as refused:
            import_models([save_model(tmp_path / "model.h5", *layers)], tmp_path / "model.onnx", preset)
        return str(refused.value)

    assert "is a TFOpLambda" in refusal(INPUT, ("TFOpLambda", {}, []))
    assert "1 outputs, but the settings name 2" in refusal(INPUT, FLATTEN, mean_times(1), preset="jderobot-2022")
    assert "--preset" in refusal(INPUT, preset=None)
    assert "not a whole Keras 2 model" in refusal(FLATTEN)


# What TensorFlow 2.12 gives for the image below, divided by 255.
@pytest.mark.parametrize(
    ("sample", "expected"),
    [("behaviormetrics-deepest-lstm", [0.593343, 0.574889, -0.005913]), ("briantoliveira-udacity", [0.125562])],
)
def test_real_models_give_the_outputs_of_tensorflow_2(reference, tmp_path, sample, expected):
    import_models(
        [reference / "samples/keras-h5" / sample / "model.h5"], tmp_path / "real.onnx", "raw", ["normalisation=unit"]
    )
    shape = load_brain(tmp_path / "real.onnx").runtime().view.shape
    image = (np.arange(np.prod(shape)) * 7 % 251).astype(np.uint8).reshape(shape)
    assert list(outputs_of(tmp_path / "real.onnx", image).values()) == pytest.approx(expected, abs=1e-4)
