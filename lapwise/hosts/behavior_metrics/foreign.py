"""Drives with an unmodified Behavior Metrics brain, in a process of its own that lasts one run."""

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import sha256_of
from lapwise.core.trace import Command
from lapwise.hosts.behavior_metrics import foreign_process
from lapwise.hosts.behavior_metrics.image_transforms import TRANSFORM_NAMES, transform_frame
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.simulation import BrainFailure, Driver, Sighting
from lapwise.simulator.vehicles import F1

SHARED_BYTES = 4096 * 2160 * 3
USUAL_PARAMETERS = {"ImageTranform": "", "GPU": False}  # Stock brains fail without these.
START_UP_PATIENCE = 3  # The first reply waits for imports and a model too.


@dataclass(frozen=True)
class ForeignBrain:
    path: Path
    python: str
    model: str | None
    parameters: dict[str, Any]
    timeout_s: float
    vehicle = F1

    @cached_property
    def fingerprint(self) -> str:
        return sha256_of(self.path)

    @contextmanager
    def driver(self, circuit: Circuit, rng: np.random.Generator) -> Iterator[Driver]:
        if not self.path.is_file():
            raise LapwiseError(f"{self.path} is not on this machine. Behavior Metrics brains must be on every worker.")
        with ExitStack() as stack:
            yield ForeignDriver(self, rng, stack)


class ForeignDriver:
    def __init__(self, brain: ForeignBrain, rng: np.random.Generator, stack: ExitStack) -> None:
        self._brain, self._rng = brain, rng
        self._stamp: float | None = None
        self._shape: tuple[int, ...] = ()
        self.remark = ""
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lapwise-")))
        self._shared = np.memmap(scratch / "frames", np.uint8, "w+", shape=SHARED_BYTES)
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        self._requests: BinaryIO = stack.enter_context(os.fdopen(requests, "wb", 0))
        self._replies: BinaryIO = stack.enter_context(os.fdopen(replies, "rb"))
        root = next((folder for folder in brain.path.parents if (folder / "driver_gazebo.py").is_file()), None)
        try:
            self._process = subprocess.Popen(
                [brain.python, foreign_process.__file__, str(their_requests), str(their_replies)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=root,  # Brains open their models by paths relative to the host.
                pass_fds=(their_requests, their_replies),
                start_new_session=True,
            )
        finally:
            os.close(their_requests)
            os.close(their_replies)
        stack.callback(self._end)
        config = {**USUAL_PARAMETERS, **brain.parameters}
        self._send(
            brain=str(brain.path),
            model=brain.model,
            config=config,
            frames=self._shared.filename,
            transforms=TRANSFORM_NAMES,
        )

    def command(self, sighting: Sighting) -> Command:
        patience_s = self._brain.timeout_s * (START_UP_PATIENCE if self._stamp is None else 1)
        if sighting.stamp != self._stamp:
            frame = sighting.photo.frame()
            self._shared[: frame.size], self._stamp, self._shape = frame.reshape(-1), sighting.stamp, frame.shape
        self._send(stamp=sighting.stamp, shape=self._shape, pose=sighting.pose)
        while "transform" in (reply := self._receive(patience_s)):
            image = self._shared[: int(np.prod(reply["shape"]))].reshape(reply["shape"])
            image[:] = transform_frame(np.array(image), reply["transform"], int(self._rng.integers(2**32)))
            self._send()
        if "error" in reply:
            needs_libraries = reply["error"].startswith(("ImportError", "ModuleNotFoundError"))
            hint = " Give --brain-python an interpreter that has the brain's libraries." if needs_libraries else ""
            raise BrainFailure(reply["error"] + hint)
        self.remark = reply["swallowed"] or self.remark
        return Command(reply["v"], reply["w"])

    def _send(self, **request: Any) -> None:
        with suppress(BrokenPipeError):  # The next read finds that it has gone, and why.
            self._requests.write(json.dumps(request, default=str).encode() + b"\n")

    def _receive(self, patience_s: float) -> dict[str, Any]:
        if not select.select([self._replies], [], [], patience_s)[0]:
            raise BrainFailure(f"it hung: no answer in {patience_s:g} s")
        line = self._replies.readline()
        if not line:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
            raise BrainFailure(f"its process exited with status {self._process.returncode}")
        return dict(json.loads(line))

    def _end(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
