import json
import re

import numpy as np
import pandas as pd
import pytest
from rosbags import rosbag1

from lapwise.benchmarks.scoring import score
from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Trace
from lapwise.simulator.catalogue import load_circuit
from tests.helpers import cli

LAPS = {
    "explicit-simple.csv": ("finished", 75.05),
    "opencv-nurburgring.csv": ("finished", 57.9),
    "fast-montmelo.csv": ("finished", 34.85),
    "two-laps-simple.csv": ("finished", 19.6),
    "reversed-simple.csv": ("finished", 19.6),
    "crash-simple.csv": ("hit_wall", None),
}


@pytest.mark.parametrize("name", LAPS)
def test_gazebo_laps_get_the_hosts_scores(reference, name):
    theirs = json.loads((reference / "gazebo/laps/host_scores.json").read_text())[name]
    lap = reference / "jderobot/perfect_bags" / theirs["perfect_lap"]
    ours = json.loads(
        cli("score", reference / "gazebo/laps" / name, "--circuit", theirs["circuit"], "--perfect-lap", lap, "--json")
    )
    assert (ours["outcome"], ours["lap_seconds"]) == (LAPS[name][0], pytest.approx(LAPS[name][1], abs=0.2))
    for metric in ("completed_distance", "percentage_completed"):
        assert ours["host"][metric] == pytest.approx(theirs[metric], rel=0.005)
    if "reversed" in name:
        assert ours["orientation_mae_deg"] < 5 and ours["host"]["position_deviation_total_err"] > 3000
    elif ours["outcome"] == "finished":
        for metric in ("position_deviation_mae", "position_deviation_total_err"):
            assert ours["host"][metric] == pytest.approx(theirs[metric], rel=0.03)


def trace_file(path, distances, left=0.0):
    line = load_circuit("meadow").line
    places = zip(distances, np.broadcast_to(left, len(distances)), strict=True)
    Trace(np.array([(step * 0.05, *line.pose_at(*place), 0, 0) for step, place in enumerate(places)])).save(path)
    return path


@pytest.mark.parametrize(
    ("distances", "left", "outcome", "percentage"),
    [
        (np.zeros(200), 0, "stalled", 0),
        (np.zeros(1), 0, "stalled", 0),
        (np.arange(0, 165, 0.5), 0, "incomplete", 50),
        (np.arange(0, 660, 0.5), 0.1, "finished", 200.4),
        (np.arange(0, 400, 0.5), np.where(np.arange(800) > 700, 1.4, 0), "hit_wall", 106.5),
    ],
    ids=["never moves", "one sample", "half a lap", "two laps", "a crash after a lap"],
)
def test_outcomes_of_traces(tmp_path, distances, left, outcome, percentage):
    (result,) = score(trace_file(tmp_path / "run.csv", distances, left), "meadow")
    assert (result.row["outcome"], result.row["percentage_completed"]) == (outcome, pytest.approx(percentage, abs=0.2))
    assert result.row["lap_seconds"] == pytest.approx(32.9 if percentage > 100 else np.nan, abs=0.02, nan_ok=True)


def test_a_reference_lap_stands_in_for_the_circuit(tmp_path):
    cli("circuits", "reference", "meadow", "--out", tmp_path / "lap.bag")
    (result,) = score(trace_file(tmp_path / "run.csv", np.arange(0, 340, 0.5), 0.1), perfect_lap=tmp_path / "lap.bag")
    assert result.row["lap_seconds"] == pytest.approx(32.9, abs=0.05)
    assert result.row["host_position_deviation_mae"] == pytest.approx(1000**0.1, rel=0.01)


def test_a_folder_of_bags_gives_the_benchmarks_table_and_loses_no_run(tmp_path):
    runs = ["--brain", "expert", "--circuit", "meadow", "--repetitions", 2]
    cli("bench", *runs, "--bags", "--workers", 1, "--out", tmp_path / "bench")
    bags = tmp_path / "bench" / "bags"
    with rosbag1.Reader(bags / "000000.bag") as whole, rosbag1.Writer(bags / "crashed.bag") as crashed:
        (link,) = whole.topics["/F1ROS/odom"].connections
        copy = crashed.add_connection(link.topic, link.msgtype, msgdef=link.msgdef.data, md5sum=link.digest)
        for _, time, raw in list(whole.messages([link]))[:100]:
            crashed.write(copy, time, raw)
    (bags / "cut.bag").write_bytes((bags / "000000.bag").read_bytes()[:9000])
    assert "expert" in cli("score", bags, "--circuit", "meadow", "--out", tmp_path / "scored")
    driven, scored = (pd.read_csv(tmp_path / name / "runs.csv") for name in ("bench", "scored"))
    assert scored["brain"].tolist() == ["expert", "expert", "unknown", "unknown"]
    assert scored["outcome"].tolist() == ["finished", "finished", "incomplete", "unreadable"]
    assert set(driven.columns) <= set(scored.columns)
    figures = ["lap_seconds", "orientation_mae_deg", "position_mae_m", "host_percentage_completed"]
    pd.testing.assert_frame_equal(scored[figures][:2], driven[figures], atol=1e-3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("t,x,y\n0,1,2\n", "needs a header with t, x, y, yaw"),
        ("t,x,y,yaw\n0,38,0,0\n1,,0,0\n", "line 3: t, x, y, yaw must be finite"),
        ("t,x,y,yaw\n1,38,0,0\n0,39,0,0\n", "line 3: time runs backwards"),
        ("t,x,y,yaw\n0,500,500,0\n", "Is that its circuit"),
    ],
)
def test_a_bad_trace_names_its_fault(tmp_path, content, cause):
    (tmp_path / "run.csv").write_text(content)
    with pytest.raises(LapwiseError, match=cause):
        score(tmp_path / "run.csv", "meadow")


def test_a_bag_whose_index_was_appended_by_another_library_is_read(tmp_path):
    cli("bench", "--brain", "expert", "--circuit", "meadow", "--repetitions", 1, "--bags", "--out", tmp_path)
    bag = tmp_path / "bags" / "000000.bag"
    content = bag.read_bytes()
    *_, last = re.finditer(rb"(\t\0\0\0conn=.{4})(\n\0\0\0count=.{4})", content, re.DOTALL)
    bag.write_bytes(content[: last.start()] + last[2] + last[1] + content[last.end() :])
    assert score(bag)[0].row["outcome"] == "finished"
