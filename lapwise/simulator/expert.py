"""A driver that knows the line, and so can label any pose."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field, NonNegativeFloat

from lapwise.core.settings import Settings
from lapwise.core.trace import Command, Pose
from lapwise.simulator.line import Line
from lapwise.simulator.simulation import Sighting

STEEPEST_APPROACH_RAD = 0.8


class Style(Settings):
    """How the expert drives. It should use nothing further ahead than its student can see."""

    top_speed: float = Field(13.0, gt=0, le=100)
    top_turn_rate: float = Field(3.0, gt=0, le=100)
    cornering_rate: float = Field(2.2, gt=0)  # The turn rate that it plans bends for; the rest is for corrections.
    foresight_m: float = Field(3.5, gt=0, le=50)  # How far ahead a bend slows it.
    delay_s: float = Field(0.11, ge=0, le=2)  # From a frame to the middle of its command's effect.
    spread_s: float = Field(0.06, ge=0, le=2)  # How far either side of that moment it averages the bend.
    natural_frequency: float = Field(3.2, gt=0)  # Of its return to the line, in rad/s. The delay limits it.
    damping: float = Field(0.7, gt=0)
    caution: float = Field(1.0, ge=0)  # How much its own error slows it.
    tolerance: float = Field(0.0, ge=0)  # The error, roughly in square metres, that does not.
    # How long each of its last commands, oldest first, will still act after a frame is taken. Knowing them, it plans
    # from where they lead, and can correct twice as hard. Its student needs them too: see `network.last_commands`.
    in_flight_s: tuple[NonNegativeFloat, ...] = ()


class Expert:
    def __init__(self, line: Line, style: Style | None = None) -> None:
        self._line, self._style = line, style or Style()
        self._along: float | None = None
        ahead = max(1, round(self._style.foresight_m / line.spacing))
        sharpness = np.abs(line.curvatures)
        windows = np.lib.stride_tricks.sliding_window_view(np.resize(sharpness, len(sharpness) + ahead - 1), ahead)
        # The far end counts for less, so that a bend slows the label gradually as it comes into sight.
        sharpest = (windows * np.minimum(1, np.linspace(2, 0, ahead))).max(axis=1)
        self._speeds = np.minimum(
            self._style.top_speed, self._style.cornering_rate / np.maximum(sharpest, 1e-6)
        ).tolist()
        self._headings = line.headings.tolist()

    def command(self, sighting: Sighting) -> Command:
        """Drive: like `label`, but it keeps to the stretch that it was on."""
        self._along = self._line.locate(sighting.pose.x, sighting.pose.y, self._along).along
        return self.label(sighting.pose, self._along)

    def label(self, pose: Pose, near: float | None = None, issued: Sequence[Command] = ()) -> Command:
        style = self._style
        if style.in_flight_s:
            pose = _carried_on(pose, issued, style.in_flight_s)
        along, left = self._line.locate(pose.x, pose.y, near)
        turn = math.remainder(pose.yaw - self._heading(along), math.tau)
        # Where the present heading leads matters more than where the car is.
        error = max(0, (left + 2.0 * math.sin(turn)) ** 2 + 4 * turn**2 + left**2 - style.tolerance)
        v = self._speeds[self._line.index(along)] / math.sqrt(1 + 4 * style.caution * error * (1 + error))
        # The bend where the command will act, averaged over the spread of the host's delays.
        middle, half = along + v * style.delay_s, 0.2 + style.spread_s * v
        curvature = math.remainder(self._heading(middle + half) - self._heading(middle - half), math.tau) / (2 * half)
        gain = 2 * style.damping * style.natural_frequency
        approach = math.atan(style.natural_frequency**2 / gain * left / max(v, 3.0))
        approach = min(max(approach, -STEEPEST_APPROACH_RAD), STEEPEST_APPROACH_RAD)
        w = v * curvature - gain * (turn + approach)
        return Command(v, min(max(w, -style.top_turn_rate), style.top_turn_rate))

    def _heading(self, along: float) -> float:
        index, share = divmod(along / self._line.spacing, 1)
        here, after = (
            self._headings[int(index) % len(self._headings)],
            self._headings[int(index + 1) % len(self._headings)],
        )
        return float(here + share * math.remainder(after - here, math.tau))


def _carried_on(pose: Pose, issued: Sequence[Command], durations: Sequence[float]) -> Pose:
    x, y, yaw = pose
    for (v, w), seconds in reversed(list(zip(reversed(issued), reversed(durations), strict=False))):
        heading = yaw + w * seconds / 2
        x, y, yaw = x + v * seconds * math.cos(heading), y + v * seconds * math.sin(heading), yaw + w * seconds
    return Pose(x, y, yaw)
