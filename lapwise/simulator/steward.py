"""Follows a car round a circuit, keeps its trace, and says when and why its run is over."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from lapwise.core.trace import Command, Pose, Trace, wrap_angle
from lapwise.simulator.line import Line

OFF_TRACK_M = 2.5
WRONG_WAY_M = 10.0
STALL_SECONDS, STALL_M = 5.0, 0.5
PAST_THE_LINE_M = 0.01  # Kept of the last step, so that a saved and rounded trace still crosses.


class Outcome(StrEnum):
    FINISHED = "finished"
    HIT_WALL = "hit_wall"
    OFF_TRACK = "off_track"
    WRONG_WAY = "wrong_way"
    STALLED = "stalled"
    TIMEOUT = "timeout"
    BRAIN_ERROR = "brain_error"


@dataclass(frozen=True)
class Goal:
    """`laps` within `seconds`; or with no `laps`, to keep going for `seconds` and complete at least one."""

    laps: float | None = 1
    seconds: float = 600.0


class Steward:
    def __init__(self, line: Line, goal: Goal, start: Pose) -> None:
        self._line, self._goal = line, goal
        self.fix = line.locate(start.x, start.y)
        self._origin = self.fix.along
        self._milestone = (0.0, 0.0)  # The last clear progress, and its time.
        self._rows: list[tuple[float, ...]] = [(0.0, *start, 0.0, 0.0)]
        self._latest = self._rows[0]
        self.outcome: Outcome | None = None

    @property
    def progress(self) -> float:
        return self.fix.along - self._origin

    def observe(self, seconds: float, pose: Pose, command: Command, touched_wall: bool, keep: bool = True) -> None:
        """Judge a new pose. It joins the trace if `keep` is set or it ends the run."""
        before, earlier = self.progress, self._latest
        self.fix = self._line.locate(pose.x, pose.y, self.fix.along)
        self._latest = (seconds, *pose, *command)
        if self.progress > self._milestone[0] + STALL_M:
            self._milestone = self.progress, seconds
        self.outcome = self._judge(seconds, touched_wall)
        if self.outcome == Outcome.FINISHED and self._goal.laps:
            share = (self._goal.laps * self._line.length + PAST_THE_LINE_M - before) / (self.progress - before)
            step = np.subtract(self._latest, earlier)
            step[3] = wrap_angle(step[3])
            self._latest = (*(earlier + share * step)[:4], *command)
        if keep or self.outcome:
            self._rows.append(self._latest)

    def _judge(self, seconds: float, touched_wall: bool) -> Outcome | None:
        laps = (self.progress - PAST_THE_LINE_M) / self._line.length
        if touched_wall:
            return Outcome.HIT_WALL
        if abs(self.fix.left) > OFF_TRACK_M:
            return Outcome.OFF_TRACK
        if self._goal.laps and laps >= self._goal.laps:
            return Outcome.FINISHED
        if self.progress < self._milestone[0] - WRONG_WAY_M:
            return Outcome.WRONG_WAY
        if seconds > self._milestone[1] + STALL_SECONDS:
            return Outcome.STALLED
        if seconds >= self._goal.seconds:
            return Outcome.FINISHED if self._goal.laps is None and laps >= 1 else Outcome.TIMEOUT
        return None

    def trace(self) -> Trace:
        return Trace(np.array(self._rows))
