import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.helpers import LAPWISE, cli


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["circuits", "show", "medow"], "Did you mean 'meadow'?"),
        (["circuits", "view", "meadow", "--pose=1,2", "--out", "frame.png"], "three numbers"),
        (["train", "pilotnt", "--out", "out"], "Did you mean 'pilotnet'?"),
        (["bench", "--brain", "text.onnx", "--out", "out"], "not a readable ONNX model"),
        (["install", "pilotnet", "--into", "."], "driver_gazebo.py"),
        (["record", "--circuit", "meadow", "--laps", "0.01", "--out", "text.onnx/below"], "Not a directory"),
        (["data", "info", "."], "holds no dataset"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_bad_input_gets_one_message_and_status_2(tmp_path, arguments, cause):
    (tmp_path / "text.onnx").write_text("not a model")
    result = subprocess.run([*LAPWISE, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["text.onnx"]


def test_help_loads_nothing_heavy():
    script = "import sys, lapwise.cli.main; print(sorted({'numpy', 'pydantic', 'keras'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert cli("--version") == f"lapwise {project['version']}\n"


def test_circuits_are_listed_and_described(tmp_path):
    assert {"meadow", "serpent", "gauntlet", "simple_circuit"} <= set(cli("circuits", "list").split())
    assert "length: 329.0 m" in cli("circuits", "show", "meadow", "--out", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
