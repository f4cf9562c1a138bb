"""Against a client that follows the Unity simulator's protocol, with the built-in simulator behind it."""

import base64
import json
import subprocess
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosedOK
from websockets.sync.client import connect

from lapwise.core.errors import LapwiseError
from lapwise.core.images import encode_image
from lapwise.simulator.car import BuiltInCar
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.steward import Goal, Steward
from lapwise.simulator.vehicles import MPH, UDACITY, steered
from tests.helpers import LAPWISE, cli, running, sets

pytestmark = pytest.mark.xdist_group("udacity")
FRAME_MS, TOP_SPEED, ACCELERATION = 70, 30.2 * MPH, 8.0
SMALLER = [
    "view.size=[100, 33]",
    "network.convolutions=[{filters: 12, kernel: 5, stride: 2}, {filters: 16, kernel: 5, stride: 2}]",
]


class Unity:
    """It never sends `40`, sends the pings itself, and reads numbers in its own locale."""

    def __init__(self, socket, circuit, decimal_mark="."):
        self.socket, self.mark = socket, decimal_mark
        self.car, self.steward = BuiltInCar(circuit, UDACITY.camera), Steward(circuit.line, Goal(), circuit.start)
        self.steering = self.throttle = self.speed = self.seconds = 0.0
        self.speeds, self.pongs = [], 0

    def send_telemetry(self):
        numbers = {"steering_angle": 25 * self.steering, "throttle": max(self.throttle, 0), "speed": self.speed / MPH}
        fields = {name: f"{value:.4f}".replace(".", self.mark) for name, value in numbers.items()}
        image = base64.b64encode(encode_image(self.car.photograph().frame(), ".jpg")).decode()
        self.socket.send("42" + json.dumps(["telemetry", {**fields, "image": image}]))

    def number(self, text):
        assert isinstance(text, str)
        return float(text.replace({".": ",", ",": "."}[self.mark], "").replace(",", "."))

    def lap(self):
        self.send_telemetry()
        self.socket.send("2")
        while not self.steward.outcome:
            packet = self.socket.recv(10)
            self.pongs += packet == "3"
            if packet.startswith("42"):
                name, command = json.loads(packet[2:])
                assert name == "steer"
                self.steering, self.throttle = self.number(command["steering_angle"]), self.number(command["throttle"])
                self.advance(FRAME_MS // 3)  # Three requests stay in flight, and are answered within one frame.
            if packet.startswith(("42", "0")):
                self.send_telemetry()
        self.socket.send("41")
        with suppress(ConnectionClosedOK):  # The server may have hung up at the first goodbye.
            self.socket.send("1")
        return self.steward.outcome

    def advance(self, milliseconds):
        self.speed += ACCELERATION * (self.throttle - self.speed / TOP_SPEED) * milliseconds / 1000
        self.seconds += milliseconds / 1000
        command = steered(self.steering, self.speed)
        pose, touched = self.car.drive(command, milliseconds)
        self.steward.observe(self.seconds, pose, command, touched)
        self.speeds.append(self.speed / MPH)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("udacity")
    cli("record", "--circuit", "serpent", "--format", "udacity", "--out", folder / "log")
    settings = sets([*SMALLER, "training.epochs=1", "training.batches_per_epoch=400"])
    cli("train", "udacity", "--data", folder / "log", *settings, "--out", folder / "brain")
    with running(
        *LAPWISE, "drive", folder / "brain", "--udacity", "--port", 0, "--speed", 14, stdout=subprocess.PIPE
    ) as server:
        listening = server.stdout.readline().split()[2].rstrip(".")
        assert listening.startswith("127.0.0.1:")
        yield f"ws://{listening}/socket.io/?EIO=4&transport=websocket"


@pytest.mark.parametrize("decimal_mark", [".", ","])
def test_a_cloned_brain_finishes_an_unseen_circuit_at_the_target_speed(address, decimal_mark):
    with connect(address, proxy=None, max_queue=None) as socket:
        unity = Unity(socket, load_circuit("meadow"), decimal_mark)
        assert unity.lap() == "finished"
    assert unity.pongs == 1
    assert unity.speeds[-500:] == pytest.approx([14] * 500, abs=0.3)


def test_every_telemetry_is_answered_however_broken(address):
    with connect(address, proxy=None) as socket:
        assert "sid" in json.loads(socket.recv(10)[1:])
        assert socket.recv(10) == "40" and "steer" in socket.recv(10)
        for packet, answer in (
            ('42["telemetry",null]', '42["manual",{}]'),
            (
                '42["telemetry",{"speed":"9,0000","image":"no"}]',
                '42["steer",{"steering_angle":"0,0000","throttle":"-1,0000"}]',
            ),
            ("42[", '42["steer",{"steering_angle":"0,0000","throttle":"0,0000"}]'),
        ):
            socket.send(packet)
            assert socket.recv(10) == answer


def test_a_brain_for_another_car_is_refused():
    with pytest.raises(LapwiseError, match="This needs steering"):
        cli("drive", "pilotnet", "--udacity", "--port", 0)
