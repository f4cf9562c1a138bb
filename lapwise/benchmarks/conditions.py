"""What a run is put through: its start, the circuit's look, the camera's faults and the host's timing."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from pydantic import Field

from lapwise.brains.runtime import View
from lapwise.core.trace import Pose
from lapwise.hosts.behavior_metrics.image_transforms import TransformName, transform_frame
from lapwise.simulator.camera import CameraMove
from lapwise.simulator.car import Photo, TakenPhoto
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.looks import Look, with_look
from lapwise.simulator.simulation import CAMERA_MS, Sighting, Timing

START_OFFSET_M, START_TURN_RAD = 0.1, 0.03  # Repetitions start up to this far from the circuit's own start.
# Stored runs have a hash of these. Any other setting joins it only where it is set, so that old and new runs compare.
ALWAYS_HASHED = (
    *("latency_ms", "pilot_ms", "publisher_ms", "real_time_factor", "reverse", "random_start", "look", "transform"),
    *("camera_shift_m", "camera_raise_m", "camera_pitch_rad", "pixel_noise", "dropped_frames", "blacked_out_frames"),
)


class Condition(CameraMove, Timing):
    reverse: bool = False
    random_start: bool = False
    look: Look = "standard"
    transform: TransformName | None = None
    pixel_noise: float = Field(0, ge=0, le=255)  # Its standard deviation, in levels.
    dropped_frames: float = Field(0, ge=0, le=1)  # The share that never arrives.
    blacked_out_frames: float = Field(0, ge=0, le=1)  # The share that arrives black.

    def circuit(self, circuit: Circuit) -> Circuit:
        return with_look(circuit.reversed() if self.reverse else circuit, self.look)

    def start(self, circuit: Circuit, rng: np.random.Generator) -> Pose:
        share, left, turn = rng.random(), *rng.uniform(-1, 1, 2)
        along = share * circuit.line.length if self.random_start else circuit.line.locate(*circuit.start[:2]).along
        return circuit.line.pose_at(along, left * START_OFFSET_M, turn * START_TURN_RAD)

    @property
    def signature(self) -> str:
        """The same for equal conditions, however their numbers were typed."""
        settings = Condition(**self.model_dump())
        names = dict.fromkeys([*ALWAYS_HASHED, *self.model_dump(exclude_defaults=True)])
        return f"Condition({', '.join(f'{name}={getattr(settings, name)!r}' for name in names)})"

    @property
    def spoils_frames(self) -> bool:
        return bool(self.transform or self.pixel_noise or self.dropped_frames or self.blacked_out_frames)

    @property
    def changes_the_world(self) -> bool:
        """Only the built-in simulator can do these."""
        return self.look != "standard" or bool(self.camera_shift_m or self.camera_raise_m or self.camera_pitch_rad)


@dataclass(frozen=True)
class SpoiltPhoto:
    """Whole-frame effects need the whole frame, so there is no drawing straight into the view."""

    original: Photo
    condition: Condition
    seed: int

    @cached_property
    def _spoilt(self) -> TakenPhoto:
        frame = self.original.frame()
        if self.condition.transform:
            frame = transform_frame(frame, self.condition.transform, self.seed)
        if self.condition.pixel_noise:
            noise = np.empty(frame.shape, np.int16)
            cv2.setRNGSeed(self.seed)
            cv2.randn(noise, np.zeros(3), np.full(3, float(self.condition.pixel_noise)))
            frame = cv2.add(frame, noise, dtype=cv2.CV_8U)
        return TakenPhoto(frame)

    def frame(self) -> np.ndarray:
        return self._spoilt.frame()

    def view(self, view: View) -> np.ndarray | None:
        return self._spoilt.view(view)


class FaultyCamera:
    """Spoils frames by their number, so that every brain meets the same faults at the same times."""

    def __init__(self, condition: Condition, seed: int, frame_size: tuple[int, int]) -> None:
        self._condition, self._seed = condition, seed
        self._black = TakenPhoto(np.zeros((frame_size[1], frame_size[0], 3), np.uint8))
        self._delivered: Sighting | None = None

    def deliver(self, sighting: Sighting) -> Sighting:
        condition = self._condition
        if not condition.spoils_frames:
            return sighting
        rng = np.random.default_rng([self._seed, round(sighting.stamp * 1000 / CAMERA_MS)])
        dropped, blacked_out = rng.random(2) < (condition.dropped_frames, condition.blacked_out_frames)
        if self._delivered is None or not (dropped or sighting.stamp == self._delivered.stamp):
            photo = sighting.photo
            if condition.transform or condition.pixel_noise:
                photo = SpoiltPhoto(photo, condition, int(rng.integers(2**31)))
            self._delivered = sighting._replace(photo=self._black if blacked_out else photo)
        return self._delivered
