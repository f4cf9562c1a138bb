"""Milliseconds for a whole `execute()`: an installed brain, and the same network as the host's Keras brain runs it.

python -m speed.inference
"""

import contextlib
import io
import itertools
import json
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import albumentations
import cv2
import numpy as np

from lapwise.brains.brain_file import load_brain
from lapwise.hosts.behavior_metrics.install import install
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from lapwise.training.recipe import load_recipe
from speed.training import ordinary_network


def installed_execute(frame: np.ndarray) -> Callable[[], None]:
    stamps = itertools.count()
    host = SimpleNamespace(getImage=lambda: SimpleNamespace(data=frame, timeStamp=next(stamps)))
    host.get_camera = host.get_motor = lambda _: host
    host.sendV = host.sendW = host.update_frame = lambda *_: None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "driver_gazebo.py").touch()
        brain = runpy.run_path(str(Path(folder, install(["pilotnet"], folder).brains[0])))["Brain"]
        return brain(host, host, handler=host).execute


def ordinary_executes(frame: np.ndarray) -> dict[str, Callable[[], Any]]:
    import tensorflow as tf

    model, normalise = ordinary_network(load_recipe("pilotnet")), albumentations.Compose([albumentations.Normalize()])
    model.set_weights(load_brain("pilotnet").weights())
    with contextlib.redirect_stdout(io.StringIO()):
        lite = tf.lite.Interpreter(model_content=tf.lite.TFLiteConverter.from_keras_model(model).convert())
    lite.allocate_tensors()
    source, result = lite.get_input_details()[0]["index"], lite.get_output_details()[0]["index"]

    def prepared() -> np.ndarray:
        return normalise(image=cv2.resize(frame[240:480], (200, 66)))["image"][None]

    def through_lite() -> np.ndarray:
        lite.set_tensor(source, prepared())
        lite.invoke()
        return lite.get_tensor(result)

    return {"predict": lambda: model.predict(prepared(), verbose=0), "lite": through_lite}


def median_ms(call: Callable[[], Any]) -> float:
    call()
    times, deadline = [], time.perf_counter() + 1.5
    while (started := time.perf_counter()) < deadline:
        call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    circuit = load_circuit("meadow")
    seen = Camera().frame(circuit.mesh, circuit.palette, circuit.start)
    calls = {"lapwise": installed_execute(seen), **ordinary_executes(seen)}
    print(json.dumps({name: median_ms(call) for name, call in calls.items()}))
