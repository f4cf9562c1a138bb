"""Drives with a brain file: named inputs in, named outputs out.

`lapwise install` copies this file into Behavior Metrics, so it runs on Python 3.8 and imports nothing from Lapwise.
"""

from __future__ import annotations

import json
import math
import os
from collections import deque
from typing import Any, Callable, NamedTuple

import cv2
import numpy as np

FORMAT_VERSION = 2
METADATA_KEY = "lapwise"
LAST_COMMANDS = "last_commands"  # A state that holds the last few outputs, and nothing of what was seen.
# The values of a route follower's inputs `command` and `light`, which are Behavior Metrics' own.
COMMANDS = ("LaneFollow", "Left", "Right", "Straight")
LANE_FOLLOW, LEFT, RIGHT, STRAIGHT = range(4)
NO_LIGHT, RED, GREEN, YELLOW = range(4)


# CARLA's colours for the classes that a route follower is shown.
SHOWN_CLASSES = {
    "road": (128, 64, 128),
    "road_line": (157, 234, 50),
    "traffic_light": (250, 170, 30),
    "pedestrian": (220, 20, 60),
    "rider": (255, 0, 0),
    "car": (0, 0, 142),
    "truck": (0, 0, 70),
    "bus": (0, 60, 100),
    "train": (0, 80, 100),
    "motorcycle": (0, 0, 230),
    "bicycle": (119, 11, 32),
}
_IS_SHOWN = np.zeros(2**24, np.uint8)  # By packed colour. Only the pages that are touched take memory.
_IS_SHOWN[[red | green << 8 | blue << 16 for red, green, blue in SHOWN_CLASSES.values()]] = 1


class BrainFileError(Exception):
    """The file is not a brain that this runtime can drive."""


class View(NamedTuple):
    """What a network sees of a frame: crop, blur, resize, then colour. Training and driving both use this."""

    size: tuple[int, int]  # Width and height.
    rows: tuple[int, int] | None = None  # The first row kept, and the one after the last.
    frame_size: tuple[int, int] = (640, 480)  # The camera that `rows` was chosen for.
    blur: int = 0
    interpolation: str = "linear"
    colour: str = "rgb"
    segmentation: bool = False  # Three more channels. Both images are black outside `SHOWN_CLASSES`.

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> View:
        fields: dict[str, Any] = {key: tuple(it) if isinstance(it, list) else it for key, it in settings.items()}
        return cls(**fields)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size[1], self.size[0], 1 if self.colour == "saturation" else self.frame_channels

    @property
    def frame_channels(self) -> int:
        return 6 if self.segmentation else 3

    def rows_of(self, height: int) -> tuple[int, int]:
        """The rows to keep of a frame, which may be a scaled copy of the camera's."""
        top, bottom = self.rows or (0, self.frame_size[1])
        return round(top * height / self.frame_size[1]), round(bottom * height / self.frame_size[1])

    def fits(self, frame: Any) -> bool:
        """Whether this is a frame with the camera's channels and proportions."""
        is_bytes = isinstance(frame, np.ndarray) and frame.dtype == np.uint8
        return is_bytes and frame.shape[2:] == (self.frame_channels,) and self.takes(frame.shape[1], frame.shape[0])

    def takes(self, width: int, height: int) -> bool:
        return height >= 16 and abs(width * self.frame_size[1] / (height * self.frame_size[0]) - 1) < 0.02

    def apply(self, frame: np.ndarray) -> np.ndarray:
        top, bottom = self.rows_of(len(frame))
        image = _without_hidden_classes(frame[top:bottom]) if frame.shape[2] == 6 else frame[top:bottom]
        if self.blur:
            image = cv2.GaussianBlur(image, (self.blur, self.blur), 0)
        interpolation = cv2.INTER_AREA if self.interpolation == "area" else cv2.INTER_LINEAR
        return self.recolour(cv2.resize(image, self.size, interpolation=interpolation))

    def recolour(self, rgb: np.ndarray) -> np.ndarray:
        if self.colour == "saturation":
            return cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1:2]
        if self.colour == "rgb":
            return rgb
        return cv2.cvtColor(rgb, {"yuv": cv2.COLOR_RGB2YUV, "bgr": cv2.COLOR_RGB2BGR}[self.colour])


def _without_hidden_classes(frame: np.ndarray) -> np.ndarray:
    packed = np.ascontiguousarray(frame[..., 2:]).view("<u4")[..., 0] >> 8
    return cv2.copyTo(frame, _IS_SHOWN.take(packed))


class Runtime:
    """A loaded brain file, with its recurrent state."""

    def __init__(self, model: str | os.PathLike[str] | bytes) -> None:
        import onnxruntime  # Code that only needs a View should not wait for it.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # These networks are too small to gain from threads, which the host needs.
        options.log_severity_level = 4
        source = model if isinstance(model, bytes) else os.fspath(model)
        try:
            self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BrainFileError(f"it is not a readable ONNX model ({str(error).splitlines()[0]})") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise BrainFileError("it is an ONNX model without Lapwise's description of its view and outputs")
        try:
            self._read_description(metadata[METADATA_KEY])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BrainFileError("its description is damaged") from None

    def _read_description(self, text: str) -> None:
        self.description: dict[str, Any] = json.loads(text)
        if self.description["format_version"] > FORMAT_VERSION:
            raise BrainFileError(
                f"it has format version {self.description['format_version']}, and this Lapwise reads up to "
                f"{FORMAT_VERSION}; upgrade Lapwise"
            )
        self.view = View.from_settings(self.description["view"])
        self._states: dict[str, list[int]] = self.description["states"]
        self.inputs: list[str] = self.description.get("inputs", [])  # What `step` needs beside the image.
        described = {"image": list(self.view.shape), **{name: [1] for name in self.inputs}, **self._states}
        if described != {given.name: given.shape[1:] for given in self._session.get_inputs()}:
            raise BrainFileError("its description does not match its network")
        self._fetches = ["outputs"] + ["next_" + name for name in self._states]
        self.reset()

    @property
    def is_recurrent(self) -> bool:
        return bool(self._states)

    @property
    def remembers_frames(self) -> bool:
        return any(name != LAST_COMMANDS for name in self._states)

    def reset(self) -> None:
        """Forget every earlier frame."""
        self._state = {name: np.zeros((1, *shape), np.float32) for name, shape in self._states.items()}

    def step(self, image: np.ndarray, **inputs: float) -> dict[str, Any]:
        """Advance by one frame, given as `view` gives it. Inputs and outputs are in their own units.

        A path is an array. Of several hypotheses it is the most probable, and `NAME_hypotheses` and
        `NAME_probabilities` hold them all.
        """
        feed = {name: np.full((1, 1), inputs[name], np.float32) for name in self.inputs}
        scaled, *state = self._session.run(self._fetches, {"image": image[None], **feed, **self._state})
        self._state = dict(zip(self._states, state))
        return named_outputs(scaled[0], self.description["outputs"])


def named_outputs(values: np.ndarray, specs: list[dict[str, Any]]) -> dict[str, Any]:
    """Each output has its values in turn: one number, or its hypotheses followed by their logits."""
    outputs: dict[str, Any] = {}
    for spec in specs:
        name, shape, count = spec["name"], spec.get("shape"), spec.get("hypotheses", 1)
        if not shape:
            outputs[name], values = _unscale(float(values[0]), spec), values[1:]
            continue
        size = count * math.prod(shape)
        hypotheses, values = values[:size].reshape(count, *shape), values[size:]
        outputs[name] = hypotheses[0]
        if count > 1:
            odds, values = np.exp(values[:count] - values[:count].max()), values[count:]
            outputs[name] = hypotheses[odds.argmax()]
            outputs[name + "_hypotheses"], outputs[name + "_probabilities"] = hypotheses, odds / odds.sum()
    return outputs


def _unscale(scaled: float, output: dict[str, Any]) -> float:
    if output["clip"] and math.isfinite(scaled):
        scaled = min(max(scaled, 0.0), 1.0)
    return float(output["low"] + scaled * (output["high"] - output["low"]))


def is_blank(image: np.ndarray) -> bool:
    """Whether every pixel has the same colour, as from a covered or dead camera."""
    levels = image.reshape(-1)
    return bool(levels[image.shape[2] :].tobytes() == levels[: -image.shape[2]].tobytes())


def twist_of(outputs: dict[str, Any]) -> tuple[float, float]:
    return outputs["v"], outputs["w"]


def pedals_of(outputs: dict[str, Any]) -> tuple[float, float, float]:
    """Throttle, steer and brake. A trace of braking is noise, and would drag the car."""
    return outputs["throttle"], outputs["steer"], outputs["brake"] if outputs["brake"] >= 0.05 else 0.0


FULL_BRAKE = (0.0, 0.0, 1.0)


class Pilot:
    """Turns a camera's frames into commands, and into `stop` whenever they cannot be trusted."""

    STOP = (0.0, 0.0)
    LEAST_PATIENCE = 5  # Cycles with the same frame before the camera counts as frozen.

    def __init__(
        self,
        runtime: Runtime,
        command_of: Callable[[dict[str, Any]], tuple[float, ...]] = twist_of,
        stop: tuple[float, ...] = STOP,
    ) -> None:
        self._stop = stop
        self.runtime, self._command_of = runtime, command_of
        self._cycles_per_frame: deque[int] = deque([1], maxlen=5)
        self._cycles = 0
        self._command = stop
        self.reset()

    def reset(self) -> None:
        self._stamp: float | None = None
        self._blind_frames_left = 0
        self._halt()

    def command(self, stamp: float, look: Callable[[View], np.ndarray | None], **inputs: float) -> tuple[float, ...]:
        """One cycle. `look` gives the frame of that time in the brain's view, or None if it is unusable."""
        if stamp == self._stamp:
            self._cycles += 1
            # A slow simulator repeats every frame, so patience follows what has been usual.
            usual = sorted(self._cycles_per_frame)[len(self._cycles_per_frame) // 2]
            return self._halt() if self._cycles > max(self.LEAST_PATIENCE, 3 * usual) else self._command
        if self._stamp is not None:
            self._cycles_per_frame.append(self._cycles)
            if stamp < self._stamp:  # The simulator has restarted.
                self.reset()
        self._stamp, self._cycles = stamp, 1
        image = look(self.runtime.view)
        if image is None:
            return self._halt()
        if not is_blank(image):
            self._blind_frames_left = self.runtime.description["blind_frames"]
        elif self._blind_frames_left:
            self._blind_frames_left -= 1
        else:
            return self._halt()
        outputs = self.runtime.step(image, **inputs)
        if not all(math.isfinite(it if isinstance(it, float) else it.sum()) for it in outputs.values()):
            return self._halt()
        self._command = self._command_of({**inputs, **outputs})
        return self._command

    def _halt(self) -> tuple[float, ...]:
        """Stop, and drop a memory that no longer follows the road."""
        self.runtime.reset()
        self._command = self._stop
        return self._command
