"""The process in which somebody's Behavior Metrics brain runs. It needs only Python 3.8 and NumPy.

It plays the host's sensors, actuators and handler. Requests and replies are lines of JSON; frames pass through a
shared file.
"""

from __future__ import annotations

import importlib.util
import json
import math
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import numpy as np


class Host:
    """The camera, the pose sensor, the motors and the handler, in one object."""

    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self._requests, self._replies = requests, replies
        self.setup = self.receive()
        self.model, self.config = self.setup["model"], self.setup["config"]
        self.brain_path = self.setup["brain"]
        self.sensors = self.actuators = self.controller = self
        self._shared = np.memmap(self.setup["frames"], np.uint8, "r+")
        self.v = self.w = 0.0
        self.total_frames, self._stamp = 0, None

    def receive(self) -> Any:
        line = self._requests.readline()
        if not line:
            os._exit(0)  # The brain may have left threads running.
        return json.loads(line)

    def send(self, **reply: Any) -> None:
        self._replies.write(json.dumps(reply) + "\n")
        self._replies.flush()

    def show(self, sighting: dict[str, Any]) -> None:
        if sighting["stamp"] != self._stamp:
            self._stamp, self.total_frames = sighting["stamp"], self.total_frames + 1
            frame, stamp = self._read_frame(sighting["shape"]), 1 + sighting["stamp"]
            self._image = SimpleNamespace(
                data=frame, height=frame.shape[0], width=frame.shape[1], format="RGB8", timeStamp=stamp
            )
            x, y, yaw = sighting["pose"]
            quaternion = [math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)]
            self._pose = SimpleNamespace(
                x=x, y=y, z=0.0, h=1, yaw=yaw, pitch=0.0, roll=0.0, q=quaternion, timeStamp=stamp
            )

    def _read_frame(self, shape: Any) -> np.ndarray:
        return np.array(self._shared[: int(np.prod(shape))]).reshape(shape)

    def get_camera(self, name: str) -> Host:
        return self

    get_motor = get_motors = get_pose3d = get_camera

    def getImage(self) -> SimpleNamespace:
        return self._image

    def get_image(self, name: str) -> SimpleNamespace:
        return self._image

    def getPose3d(self) -> SimpleNamespace:
        return self._pose

    def sendV(self, v: Any) -> None:
        self.v = np.asarray(v, float).item()

    def sendW(self, w: Any) -> None:
        self.w = np.asarray(w, float).item()

    sendVX, sendAZ = sendV, sendW

    def getMaxV(self) -> float:
        return 3.0  # What the host's experiments state, and do not enforce.

    def getMaxW(self) -> float:
        return 0.3

    def update_frame(self, frame_id: str, data: Any) -> None:
        """There is no window to show it in."""

    def update_pose3d(self, pose: Any) -> None:
        """Nor this."""

    def transform_image(self, image: np.ndarray, option: Any) -> np.ndarray:
        if option not in self.setup["transforms"]:
            return image
        self._shared[: image.size] = image.reshape(-1)
        self.send(transform=option, shape=image.shape)
        self.receive()
        return self._read_frame(image.shape)


def load_brain(host: Host) -> Any:
    path = Path(host.brain_path)
    root = next(
        (folder for folder in path.parents if (folder / "brains").is_dir() and (folder / "utils").is_dir()), path.parent
    )
    sys.path[0] = str(root)  # In place of this file's folder, so that the host's `utils` is found and nothing of ours.
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Brain(host, host, handler=host, config=host.config, **({"model": host.model} if host.model else {}))


def serve(host: Host) -> None:
    host.show(host.receive())  # Some brains fail on the host's placeholder image, so they start on a real frame.
    brain = load_brain(host)
    while True:
        swallowed = ""
        try:
            brain.execute()
        except AttributeError as error:  # The host logs this one and carries on.
            swallowed = describe(error)
        host.send(v=host.v, w=host.w, swallowed=swallowed)
        host.show(host.receive())


def describe(error: BaseException) -> str:
    place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__][-1:]
    where = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in place)
    return f"{type(error).__name__}: {error}{where}"


def follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=follow_parent, args=(os.getppid(),), daemon=True).start()
    host = Host(os.fdopen(int(sys.argv[1])), os.fdopen(int(sys.argv[2]), "w"))
    del sys.argv[1:]
    try:
        serve(host)
    except BaseException as error:
        host.send(error=describe(error))
    os._exit(1)


if __name__ == "__main__":
    main()
