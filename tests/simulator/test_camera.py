import numpy as np
import pandas as pd
import pytest

from lapwise.brains.runtime import View
from lapwise.core.images import decode_image
from lapwise.core.trace import Pose
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import JDEROBOT_CIRCUITS, load_circuit
from lapwise.simulator.looks import with_look
from tests.helpers import cli

VIEWS = [
    View((200, 66), (240, 480)),
    View((100, 50), (240, 480)),
    View((160, 40), (208, 288), interpolation="area", colour="yuv"),
]


def red(image):
    return image[..., 0].astype(int) - image[..., 1:].max(axis=-1) > 60


@pytest.mark.parametrize("name", JDEROBOT_CIRCUITS)
def test_frames_match_gazebo(reference, name):
    circuit, folder = load_circuit(name), reference / "gazebo" / "frames" / name
    for row in pd.read_csv(folder / "poses.csv").itertuples():
        real = decode_image((folder / row.image).read_bytes())[240:]
        ours = Camera().frame(circuit.mesh, circuit.palette, Pose(row.x, row.y, row.yaw))[240:]
        assert (red(real) & red(ours)).sum() >= 0.9 * (red(real) | red(ours)).sum()
        assert np.abs(real.astype(int) - ours).mean() <= 12


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["gauntlet", "random:3", "random:4"])
def test_the_direct_view_matches_the_full_frame_cropped_and_resized(name, view):
    circuit, rng = load_circuit(name), np.random.default_rng(0)
    for along in np.linspace(0, circuit.line.length, 15):
        scene = circuit.mesh, circuit.palette, circuit.line.pose_at(along, *rng.uniform(-0.5, 0.5, 2))
        assert np.abs(Camera().view(*scene, view).astype(int) - view.apply(Camera().frame(*scene))).mean() <= 3


def test_a_car_left_of_the_line_sees_it_on_the_right(tmp_path):
    pose = ",".join(map(str, load_circuit("meadow").line.pose_at(5, left=0.2)))
    cli("circuits", "view", "meadow", f"--pose={pose}", "--out", tmp_path / "frame.png")
    frame = decode_image((tmp_path / "frame.png").read_bytes())
    assert frame.shape == (480, 640, 3)
    rows, columns = np.nonzero(red(frame))
    assert columns.min() > 320 and 237 < rows.min() < 245


def test_looks_change_only_what_they_name():
    def seen(look):
        circuit = with_look(load_circuit("meadow"), look)
        frame = Camera().frame(circuit.mesh, circuit.palette, circuit.line.pose_at(5, left=-0.04))
        return {
            part: tuple(frame[at]) for part, at in {"line": (470, 320), "road": (470, 10), "wall": (220, 5)}.items()
        }

    standard = seen("standard")
    assert seen("no_line") == {**standard, "line": standard["road"]}
    assert seen("white_line") == {**standard, "line": (215, 215, 215)}
    assert seen("white_road") == {**standard, "road": (215, 215, 215)}
    assert seen("white_road_no_line") == {**standard, "road": (215, 215, 215), "line": (215, 215, 215)}
    assert seen("no_walls")["wall"] != standard["wall"]
    assert len(with_look(load_circuit("meadow"), "no_line_no_walls").walls) == 0
