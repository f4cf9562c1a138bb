"""Input past a stated limit is refused without being built, and damaged input is either read or refused."""

import json
import struct
import subprocess
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.core.trace import read_trace
from lapwise.datasets.breaks import listed_breaks
from lapwise.datasets.readers import donkey, jderobot_csv, jderobot_json, udacity, zod
from lapwise.datasets.track_files import read_fixes
from lapwise.hosts.udacity import Session
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.routes import sample_routes
from lapwise.simulator.towns.suites import load_routes, suite_text
from lapwise.training.recipe import load_recipe
from tests.helpers import LAPWISE

MEMORY_CAP = 1500 * 10**6
TOWN = load_town("town:1")


def aliases(last):
    """Nine lines that stand for a billion values."""
    return "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {last([f'*a{n}'] * 10)}\n" for n in range(9)).replace(
        "'", ""
    )


def huge_png(path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0))
    path.with_name("0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6))))
    path.write_text("image_name,v,w\n0.png,1,0\n")


def sparse(path):
    with path.open("wb") as file:
        file.truncate(10**10)


def world_with_mesh(path):
    sparse(path.with_name("big.dae"))
    mesh = "<visual><geometry><mesh><uri>big.dae</uri></mesh></geometry></visual>"
    path.write_text(
        f"<sdf><world><model><sensor type='camera'/></model><model><link>{mesh}</link></model></world></sdf>"
    )


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
LONG_ROAD = '<OpenDRIVE><road id="1"><planView><geometry length="9e6"><line/></geometry></planView></road></OpenDRIVE>'
TRAIN, SHOW = ["train", "--out", "out"], ["circuits", "show"]


@pytest.mark.parametrize(
    ("command", "name", "content", "message"),
    [
        (TRAIN, "a.yaml", aliases(str), "past the limits"),
        (TRAIN, "a.yaml", aliases(lambda earlier: f"{{<<: {earlier}}}"), "past the limits"),
        (TRAIN, "a.yaml", "a: &a [*a]", "past the limits"),
        (TRAIN, "a.yaml", "a: " + "[" * 100_000, "past the limits"),
        (TRAIN, "a.yaml", sparse, "limit of 1 MB"),
        (["data", "report", "--brain", "pilotnet", "--out", "out"], "data.csv", huge_png, "over 67,108,864 pixels"),
        (["data", "info"], "data.csv", sparse, "limit of 500 MB"),
        (["bench", "--out", "out", "--brain"], "a.onnx", sparse, "limit of 1000 MB"),
        (SHOW, "a.world", world_with_mesh, "limit of 200 MB"),
        (SHOW, "a.xodr", f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><a>&e9;</a>', "amplification"),
        (SHOW, "a.xodr", LONG_ROAD, "over 200 km"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, command, name, content, message):
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_text(content)
    capped = ["prlimit", f"--data={MEMORY_CAP}", *LAPWISE, *command, name]
    result = subprocess.run(capped, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2 and message in result.stderr, result.stderr


TUB = [["cam"], ["image_array"], {}, {}, {"paths": ["manifest.json"], "deleted_indexes": [1]}]
PARSERS = {
    "trace.csv": (read_trace, "t,x,y,yaw\n0,1.5,2,0.1\n0.1,1.6,2,0.1\n"),
    "data.csv": (jderobot_csv.read, "image_name,v,w,timestamp\n0.png,1.5,0.25,0\n1.png,2,-1,0.05\n"),
    "data.json": (jderobot_json.read, '{"iter": 1, "v": 3, "w": -0.5}{"iter": 2, "v": 4, "w": 0}'),
    "driving_log.csv": (
        udacity.read,
        "IMG/center_2016_12_01_13_30_48_287.jpg, IMG/left_1.jpg, IMG/right_1.jpg, 0.1, 1, 0, 22.1\n",
    ),
    "manifest.json": (donkey.read, "\n".join(map(json.dumps, TUB))),
    "trainval-frames-mini.json": (zod.read, '{"train": [{"id": "000001", "metadata_path": "a"}], "val": []}'),
    "breaks.txt": (lambda path: listed_breaks(path.parent, 100), "5, 20 # a comment\n70\n"),
    "track.csv": (read_fixes, "time,lat,lon\n" + "".join(f"12:00:0{n},48.000{n},9\n" for n in range(7))),
    "track.gpx": (
        read_fixes,
        "<gpx>"
        + "".join(f'<trkpt lat="1" lon="2.000{n}"><time>2026-01-01T00:00:0{n}Z</time></trkpt>' for n in range(6))
        + "</gpx>",
    ),
    "routes.py": (lambda path: load_routes(str(path), TOWN), suite_text(sample_routes(TOWN, 1, 0), True)),
    "routes.json": (lambda path: load_routes(str(path), TOWN), suite_text(sample_routes(TOWN, 1, 0), False)),
    "recipe.yaml": (load_recipe, "extends: tiny\nview: {size: [32, 16]}\noutputs: {w: {range: [-1, 1]}}\n"),
}
SPLINTERS = ["", *"0-,;.\"'[]{}:#\n\0é<&*!", "nan", "inf", "1e999", "9" * 30, "null", "2026-13-01", "\u00b2"]


@pytest.mark.parametrize("name", PARSERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path, name, data):
    read, text = PARSERS[name]
    path = tmp_path / name
    path.write_text(text)
    assert read(path) is not None
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        text = (
            text[:start]
            + data.draw(st.sampled_from(SPLINTERS))
            + text[start + data.draw(st.sampled_from([0, 1, 4, 999])) :]
        )
    path.write_text(text)
    with suppress(LapwiseError, FileNotFoundError):
        read(path)


JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=5), lambda inner: st.lists(inner, max_size=3), max_leaves=5
)


@given(st.dictionaries(st.sampled_from(["speed", "image"]), JSON, min_size=1))
def test_any_telemetry_gets_a_command_that_can_be_obeyed(telemetry):
    reply = Session(load_brain("racer").runtime(), 15).answer("42" + json.dumps(["telemetry", telemetry]))
    _, command = json.loads(reply[2:])
    assert np.abs([float(value.replace(",", ".")) for value in command.values()]).max() <= 1
