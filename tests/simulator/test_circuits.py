import functools
import hashlib
import http.server
import re
import shutil
import threading

import numpy as np
import pytest

from lapwise.core.errors import LapwiseError
from lapwise.simulator.catalogue import JDEROBOT_CIRCUITS, available_circuits, load_circuit
from lapwise.simulator.fetch import fetch_circuits
from lapwise.simulator.layouts import BUILT_IN, keeps_clear_of_itself
from lapwise.simulator.scene import Part
from tests.helpers import cli


@pytest.mark.parametrize("name", [*BUILT_IN, *(f"random:{seed}" for seed in range(12))])
def test_generated_circuits_are_closed_smooth_and_repeatable(name):
    line = load_circuit(name).line
    assert np.hypot(*(line.points[-1] - line.points[0])) == pytest.approx(0.1, abs=0.01)
    assert abs(line.curvatures.sum() * line.spacing) == pytest.approx(2 * np.pi, abs=0.01)
    assert np.abs(line.curvatures).max() < 1 / 1.9
    assert keeps_clear_of_itself(line)
    assert load_circuit(name).fingerprint == load_circuit(name).fingerprint


def test_random_circuits_differ_in_shape_and_colour():
    first, second = load_circuit("random:1"), load_circuit("random:2")
    assert first.line.length != second.line.length
    assert not np.allclose(first.palette.ambient, second.palette.ambient)


@pytest.mark.parametrize("name", JDEROBOT_CIRCUITS)
def test_an_imported_line_runs_along_the_paint(reference, name):
    circuit = load_circuit(str(reference / "jderobot" / "gazebo" / "launch" / f"{name}.launch"))
    along, left = circuit.line.follow(
        np.loadtxt(reference / "jderobot/centre_lines" / f"{name}.csv", delimiter=",", skiprows=1)
    )
    assert np.abs(left).max() < 0.03
    assert along[-1] - along[0] == pytest.approx(circuit.line.length, abs=0.3)
    assert {Part.LINE, Part.ROAD, Part.WALL} <= set(circuit.palette.parts)


def test_a_moved_world_with_a_white_line_is_imported(reference, tmp_path):
    assets = reference / "jderobot" / "gazebo"
    shutil.copytree(
        assets / "models" / "many_curves", tmp_path / "models" / "many_curves", copy_function=shutil.copyfile
    )
    mesh = tmp_path / "models" / "many_curves" / "meshes" / "circuit_curve.dae"
    mesh.write_text(mesh.read_text().replace('"diffuse">1 0 0 1', '"diffuse">1 1 1 1'))
    world = (assets / "worlds" / "many_curves.world").read_text().replace("0 0 0 0 0 0", "10 20 0 0 0 1.5708")
    (tmp_path / "moved.world").write_text(re.sub(r"0.01 -0.02 0 0 0 -1.73", "10.02 20.01 0 0 0 -0.16", world))
    original, moved = load_circuit("many_curves"), load_circuit(str(tmp_path / "moved.world"))
    turned = original.line.points @ np.array([[0, 1], [-1, 0]]) + (10, 20)
    assert np.abs(moved.line.follow(turned)[1]).max() < 0.03


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not well-formed XML"),
        ("<sdf/>", "no <world>"),
        ("<sdf><world/></sdf>", "no car"),
        ("<sdf><world><include><uri>model://gone</uri></include></world></sdf>", "needs model://gone"),
    ],
)
def test_a_bad_world_names_its_fault(tmp_path, content, cause):
    (tmp_path / "bad.world").write_text(content)
    with pytest.raises(LapwiseError, match=cause):
        load_circuit(str(tmp_path / "bad.world"))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Gives a function that serves a folder on loopback."""
    monkeypatch.setenv("LAPWISE_CACHE", str(tmp_path / "cache"))
    servers = []

    def serve(folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def test_fetch_keeps_only_the_pinned_bytes(mirror, tmp_path):
    (tmp_path / "worlds").mkdir()
    (tmp_path / "worlds" / "oval.world").write_text("tampered")
    (tmp_path / "pins").write_text(f"worlds/oval.world {hashlib.sha256(b'genuine').hexdigest()}\n")
    source = mirror(tmp_path)
    with pytest.raises(LapwiseError, match="not the pinned file"):
        fetch_circuits(source, tmp_path / "pins")
    assert "oval" not in available_circuits()
    (tmp_path / "worlds" / "oval.world").write_text("genuine")
    fetch_circuits(source, tmp_path / "pins")
    assert "oval" in available_circuits()


def test_the_pinned_files_make_the_five_circuits(reference, mirror, monkeypatch):
    monkeypatch.delenv("LAPWISE_ASSETS")
    folder = fetch_circuits(mirror(reference / "jderobot" / "gazebo"))
    assert {path.stem for path in folder.glob("worlds/*")} == set(JDEROBOT_CIRCUITS)
    assert load_circuit("simple_circuit").line.length == pytest.approx(428.7, abs=0.1)


def test_fetch_brings_carlas_towns_too(reference, mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("LAPWISE_CACHE", str(tmp_path))
    sources = mirror(reference / "jderobot" / "gazebo"), mirror(reference / "samples" / "opendrive")
    cli("circuits", "fetch", "--source", sources[0], "--town-source", sources[1])
    assert "junctions: 8" in cli("circuits", "show", "Town02", "--out", tmp_path / "map.png")
