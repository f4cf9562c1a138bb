"""A Lapwise brain as Behavior Metrics expects one. `lapwise install` copies this file, so it runs on Python 3.8."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.runtime import Pilot, Runtime, View

TRIMMED_BY_HOST = 20  # The host drops the first and last ten inference times, then divides by what is left.
SUDDENNESS_RANGES = ((6.5, 24.0), (-7.1, 7.1))
TELEPORT_M = 3.0  # Further than the car drives between two frames.


class InstalledBrain:
    """What the host asks of any brain."""

    own_model: Path  # Set by each installed brain, because the host's first construction names no model.
    gpu_inference = False

    def _warmed_up(self, runtime: Runtime) -> Runtime:
        started = time.perf_counter()
        runtime.step(np.zeros(runtime.view.shape, np.uint8), **dict.fromkeys(runtime.inputs, 0.0))
        self._warm_up_seconds = time.perf_counter() - started  # The first call is the slow one.
        self._inference_times: list[float] = []
        return runtime

    @property
    def inference_times(self) -> list[float]:
        """A very short run's times are repeated, since too short a list would lose the host all its results."""
        times = self._inference_times or [self._warm_up_seconds]
        return times if len(times) > TRIMMED_BY_HOST else times * (TRIMMED_BY_HOST // len(times) + 1)

    @inference_times.setter
    def inference_times(self, times: list[float]) -> None:
        self._inference_times = times

    def _find_model(self, model: Any) -> Path:
        """Another brain file, if the experiment names one. A Keras model there was meant for another brain."""
        if not isinstance(model, str) or not model.endswith(".onnx"):
            return self.own_model
        beside = self.own_model.parent / model
        return beside if beside.is_file() else self.own_model.parent.parent / model


class HostBrain(InstalledBrain):
    def __init__(
        self, sensors: Any, actuators: Any, model: Any = None, handler: Any = None, config: Any = None
    ) -> None:
        self._camera, self._motors, self._handler = (
            sensors.get_camera("camera_0"),
            actuators.get_motor("motors_0"),
            handler,
        )
        self._transform = (config or {}).get("ImageTranform")  # The host's spelling.
        runtime = Runtime(self._find_model(model or getattr(handler, "model", None)))
        self._odometry = _odometry_of(sensors) if runtime.remembers_frames else None
        self._position: tuple[float, float] | None = None
        self._scaled_command: list[float] | None = None
        self._suddenness: list[float] = []
        self.first_image: np.ndarray | None = None
        self._pilot = Pilot(self._warmed_up(runtime))

    @property
    def suddenness_distance(self) -> list[float]:
        return self._suddenness or [0.0]

    def execute(self) -> None:
        command: tuple[float, ...] = Pilot.STOP
        try:
            command = self._decide()
        finally:  # An exception ends the host's loop, which would leave the car on its last command.
            self._motors.sendV(command[0])
            self._motors.sendW(command[1])
        scaled = [
            min(max((value - low) / (high - low), 0), 1) for value, (low, high) in zip(command, SUDDENNESS_RANGES)
        ]
        if self._scaled_command is not None:
            self._suddenness.append(math.dist(scaled, self._scaled_command))
        self._scaled_command = scaled

    def _decide(self) -> tuple[float, ...]:
        image = self._camera.getImage()
        if image is None:
            return Pilot.STOP
        if self._odometry is not None:
            self._forget_if_moved(self._odometry.getPose3d())
        self._seen_at: float | None = None
        command = self._pilot.command(image.timeStamp, lambda view: self._look(image.data, view))
        if self._seen_at is not None:
            self._inference_times.append(time.perf_counter() - self._seen_at)
        return command

    def _look(self, frame: Any, view: View) -> np.ndarray | None:
        if not view.fits(frame):
            return None
        if self.first_image is None:
            self.first_image = frame.copy()
        if self._handler is not None:
            if self._transform:
                frame = self._handler.transform_image(frame, self._transform)
            self._handler.update_frame("frame_0", np.ascontiguousarray(frame))
        self._seen_at = time.perf_counter()
        return view.apply(frame)

    def _forget_if_moved(self, pose: Any) -> None:
        """The GUI's Reset moves the car and tells nobody. The pose is used for nothing else."""
        if self._position is not None and math.dist(self._position, (pose.x, pose.y)) > TELEPORT_M:
            self._pilot.reset()
        self._position = pose.x, pose.y


def _odometry_of(sensors: Any) -> Any:
    """The pose sensor, if the experiment lists one. The host raises or returns a sentence where it does not."""
    try:
        sensor = sensors.get_pose3d("pose3d_0")
    except AttributeError:
        return None
    return sensor if hasattr(sensor, "getPose3d") else None
