"""The car in a Gazebo server of our own, which moves only when asked."""

import math
import os
import select
import signal
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Command, Pose, wrap_angle
from lapwise.hosts.gazebo.toolchain import gazebo_prefix, lockstep_program
from lapwise.simulator.car import TakenPhoto
from lapwise.simulator.catalogue import asset_roots, find_world
from lapwise.simulator.simulation import TICK_MS
from lapwise.simulator.world_file import model_folders, world_path

PLACE, DRIVE_AND_RENDER, DRIVE = range(3)
FRAME = (480, 640, 3)
PATIENCE_S = 120
# Free of the walls, the car follows its command to a fraction of a millimetre in a tick.
SLIP_M, TWIST_RAD, TIPPED_RAD = 0.004, 0.004, 0.2
# Gazebo listens on every interface, so it gets a network of its own, and a display that exists only there.
LAUNCH = """ip link set lo up && exec 9<&0 &&
Xvfb -displayfd 1 -screen 0 640x480x24 -nolisten unix -nolisten tcp | { read n; DISPLAY=:$n "$@" <&9 >&2; kill 0; }"""


@contextmanager
def gazebo_car(circuit: str) -> Iterator["GazeboCar"]:
    world, prefix, program = world_path(find_world(circuit)), gazebo_prefix(), lockstep_program()
    replies, their_end = os.pipe()
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log, os.fdopen(replies, "rb", 0) as answers:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "GAZEBO_IP": "127.0.0.1",
            "IGN_IP": "127.0.0.1",
            "GAZEBO_MASTER_URI": "http://127.0.0.1:11345",
            "GAZEBO_MODEL_DATABASE_URI": "",
            "GAZEBO_MODEL_PATH": os.pathsep.join(str(path.absolute()) for path in model_folders(world, asset_roots())),
            "GAZEBO_RESOURCE_PATH": str(prefix / "share" / "gazebo-11"),
            "OGRE_RESOURCE_PATH": str(prefix / "lib" / "OGRE"),
            "LIBGL_ALWAYS_SOFTWARE": "1",
        }
        command = [
            "unshare",
            "--net",
            "--map-root-user",
            "sh",
            "-c",
            LAUNCH,
            "sh",
            str(program),
            str(world.absolute()),
            str(their_end),
        ]
        with subprocess.Popen(
            command,
            0,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            pass_fds=[their_end],
            start_new_session=True,
        ) as server:
            os.close(their_end)
            try:
                assert server.stdin is not None
                yield GazeboCar(server.stdin, answers, log)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


class GazeboCar:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], log: IO[bytes]) -> None:
        self._requests, self._replies, self._log = requests, replies, log
        self._pose = Pose(0, 0, 0)

    def place(self, pose: Pose) -> Pose:
        self._pose, _ = self._ask(PLACE, *pose)
        self._read(math.prod(FRAME))
        return self._pose

    def drive(self, command: Command, milliseconds: int) -> tuple[Pose, bool]:
        for done in range(0, milliseconds, TICK_MS):
            step_ms, before = min(TICK_MS, milliseconds - done), self._pose
            self._pose, tilt = self._ask(DRIVE, *command, step_ms)
            if tilt > TIPPED_RAD or _was_pushed(before, self._pose, command, step_ms / 1000):
                return self._pose, True
        return self._pose, False

    def photograph(self) -> TakenPhoto:
        self._ask(DRIVE_AND_RENDER, 0, 0, 0)
        return TakenPhoto(np.frombuffer(self._read(math.prod(FRAME)), np.uint8).reshape(FRAME))

    def _ask(self, *request: float) -> tuple[Pose, float]:
        with suppress(BrokenPipeError):  # The read below reports it, with Gazebo's log.
            self._requests.write(struct.pack("4d", *request))
        _, x, y, _, roll, pitch, yaw = struct.unpack("7d", self._read(56))
        return Pose(x, y, yaw), max(abs(roll), abs(pitch))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            chunk = (
                self._replies.read(size - len(data)) if select.select([self._replies], [], [], PATIENCE_S)[0] else b""
            )
            if not chunk:
                self._log.seek(0)
                raise LapwiseError(
                    f"Gazebo stopped answering. It said:\n{self._log.read()[-1500:].decode(errors='replace')}"
                )
            data += chunk
        return data


def _was_pushed(before: Pose, after: Pose, command: Command, seconds: float) -> bool:
    heading, metres = before.yaw + command.w * seconds / 2, command.v * seconds
    slip = math.hypot(after.x - before.x - metres * math.cos(heading), after.y - before.y - metres * math.sin(heading))
    return bool(slip > SLIP_M or abs(wrap_angle(after.yaw - before.yaw - command.w * seconds)) > TWIST_RAD)
