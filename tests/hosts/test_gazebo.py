import os

import pytest

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import load_experiment
from lapwise.core.errors import LapwiseError


@pytest.mark.skipif(not os.environ.get("LAPWISE_GAZEBO"), reason="LAPWISE_GAZEBO does not name an install of Gazebo 11")
def test_gazebo_agrees_with_the_built_in_simulator(reference, tmp_path):
    def drive(simulator):
        settings = {"brains": ["deepest-lstm"], "circuits": ["simple_circuit"], "repetitions": 1, "timeout": 6}
        return bench(load_experiment(simulator=simulator, **settings), tmp_path / simulator).runs.iloc[0]

    real, built_in = drive("gazebo"), drive("builtin")
    assert real["outcome"] == "timeout"
    assert real["completed_distance"] == pytest.approx(built_in["completed_distance"], rel=0.05)


def test_a_missing_gazebo_gets_a_message_that_says_how_to_get_it(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("LAPWISE_GAZEBO", str(tmp_path))
    with pytest.raises(LapwiseError, match="conda-forge"):
        bench(load_experiment(simulator="gazebo", circuits=["simple_circuit"]), tmp_path / "out")
