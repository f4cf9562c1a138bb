"""Drives the Udacity simulator, which connects to us.

It asks for Engine.IO 4 but speaks 3 and never joins a namespace, so current Socket.IO servers leave its car standing.
A plain WebSocket server needs only the few packets below.
"""

import base64
import json
import math
import uuid
from contextlib import suppress
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import Server, ServerConnection, serve

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import Runtime
from lapwise.core.errors import LapwiseError
from lapwise.core.images import decode_image
from lapwise.simulator.car import TakenPhoto
from lapwise.simulator.vehicles import CRUISE_MPH, UDACITY, vehicle_for

PORT = 4567
LARGEST_MESSAGE_BYTES = 4_000_000
PING, PONG, EVENT, GOODBYES = "2", "3", "42", ("1", "41")
PROPORTIONAL_GAIN, INTEGRAL_GAIN = 0.1, 0.002  # Throttle for each mph of error; the second, in each message.


def udacity_server(
    brain: BrainFile, speed_mph: float = CRUISE_MPH, host: str = "127.0.0.1", port: int = PORT
) -> Server:
    """A listening server. Call its `serve_forever`."""
    vehicle_for(brain, only=UDACITY)

    def converse(connection: ServerConnection) -> None:
        session = Session(brain.runtime(), speed_mph)
        with suppress(ConnectionClosed):
            connection.send(
                "0" + json.dumps({"sid": uuid.uuid4().hex, "upgrades": [], "pingInterval": 25000, "pingTimeout": 60000})
            )
            connection.send("40")
            connection.send(_event("steer", steering_angle="0", throttle="0"))  # Whole numbers suit any locale.
            for packet in connection:
                if packet in GOODBYES:
                    break
                if isinstance(packet, str) and (reply := session.answer(packet)):
                    connection.send(reply)

    try:
        return serve(converse, host, port, compression=None, ping_interval=None, max_size=LARGEST_MESSAGE_BYTES)
    except OSError as error:
        raise LapwiseError(f"Cannot listen on {host}:{port}: {error.strerror}. Is another driver running?") from None


class Session:
    def __init__(self, runtime: Runtime, target_mph: float) -> None:
        self._runtime, self._target_mph = runtime, target_mph
        self._decimal_mark, self._integral = ".", 0.0
        self._image, self._steering = "", math.nan

    def answer(self, packet: str) -> str | None:
        """Every telemetry is answered, however broken: the simulator sends no more until it is."""
        if not packet.startswith(EVENT):
            return PONG + packet[1:] if packet.startswith(PING) else None
        try:
            name, telemetry = json.loads(packet.removeprefix(EVENT))
            if name != "telemetry":
                return None
            if not telemetry:  # A person has taken the wheel.
                self._runtime.reset()
                return _event("manual")
            steering, throttle = self._drive(telemetry)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            steering = throttle = 0.0
        steering_text, throttle_text = (
            f"{value:.4f}".replace(".", self._decimal_mark) for value in (steering, throttle)
        )
        return _event("steer", steering_angle=steering_text, throttle=throttle_text)

    def _drive(self, telemetry: dict[str, str]) -> tuple[float, float]:
        # It parses our numbers in its own locale, which shows in the numbers that it sends.
        self._decimal_mark = "," if "," in telemetry["speed"] else "."
        speed = float(telemetry["speed"].replace(",", "."))
        if telemetry["image"] != self._image:  # Several requests can be in flight for one frame.
            self._image, self._steering = telemetry["image"], self._steer(telemetry["image"])
        if not math.isfinite(self._steering + speed):
            return 0.0, -1.0 if speed > 1 else 0.0  # Braking a car that stands would reverse it.
        error = self._target_mph - speed
        throttle = PROPORTIONAL_GAIN * error + self._integral
        if abs(throttle) < 1:
            self._integral += INTEGRAL_GAIN * error
        return min(max(self._steering, -1), 1), min(max(throttle, -1), 1)

    def _steer(self, encoded: str) -> float:
        try:
            image = TakenPhoto(decode_image(base64.b64decode(encoded))).view(self._runtime.view)
        except ValueError:
            image = None
        return math.nan if image is None else self._runtime.step(image=image)["steering"]


def _event(name: str, **payload: Any) -> str:
    return EVENT + json.dumps([name, payload], separators=(",", ":"))
