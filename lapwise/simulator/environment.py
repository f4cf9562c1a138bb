"""The built-in simulator as a Gymnasium environment, registered as `lapwise/FollowLine-v0`."""

from typing import Any

import gymnasium
import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.trace import Command
from lapwise.simulator.car import BuiltInCar, DrawnPhoto
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.simulation import CAMERA_MS, Simulation, Timing
from lapwise.simulator.steward import Goal, Outcome

ENVIRONMENT_ID = "lapwise/FollowLine-v0"


class FollowLine(gymnasium.Env[np.ndarray, np.ndarray]):
    """A step is one cycle of the host's pilot. The action is (v, w), and the reward the metres gained along the line.

    `circuit="random"` draws a new circuit at each reset. With a `view`, observations are drawn straight into it.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000 // CAMERA_MS}

    def __init__(
        self,
        circuit: str = "meadow",
        view: View | None = None,
        latency_ms: int = 20,
        laps: float = 1,
        seconds: float = 600,
        render_mode: str | None = None,
    ) -> None:
        self._fixed_circuit = None if circuit == "random" else load_circuit(circuit)
        self._view, self._timing, self._goal = view, Timing(latency_ms=latency_ms), Goal(laps, seconds)
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, view.shape if view else (480, 640, 3), np.uint8)
        self.action_space = gymnasium.spaces.Box(np.array([-1, -7.1], "float32"), np.array([24, 7.1], "float32"))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.circuit = self._fixed_circuit or load_circuit(f"random:{self.np_random.integers(2**32)}")
        car = BuiltInCar(self.circuit)
        self._simulation = Simulation(
            car, self.circuit.line, self.circuit.start, self._goal, self._timing, self.np_random
        )
        return self._observation(), self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        before = self._simulation.steward.progress
        self._simulation.step(Command(float(action[0]), float(action[1])))
        outcome = self._simulation.outcome
        terminated, truncated = outcome not in (None, Outcome.TIMEOUT), outcome == Outcome.TIMEOUT
        return self._observation(), self._simulation.steward.progress - before, terminated, truncated, self._info()

    def render(self) -> Any:
        return self._simulation.sighting.photo.frame() if self.render_mode else None

    def _observation(self) -> np.ndarray:
        photo = self._simulation.sighting.photo
        assert isinstance(photo, DrawnPhoto)
        return photo.view(self._view) if self._view else photo.frame()

    def _info(self) -> dict[str, Any]:
        simulation = self._simulation
        return {
            "pose": np.array(simulation.sighting.pose),
            "seconds": simulation.seconds,
            "progress_m": simulation.steward.progress,
            "outcome": str(simulation.outcome or ""),
        }


gymnasium.register(ENVIRONMENT_ID, entry_point=f"{__name__}:FollowLine")
