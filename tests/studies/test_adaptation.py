import json
from dataclasses import replace

from lapwise.simulator.vehicles import TRUCK
from tests.browser import opened_in_chromium
from tests.drives import true_track, write_track, write_video
from tests.helpers import cli, sets


def test_adapting_to_the_simulated_truck_helps_and_resumes(tmp_path):
    quick = [
        "minutes=[2]",
        "test_minutes=0.5",
        "roads.episode_frames=100",
        "recipe.training={epochs: 1, batches_per_epoch: 150}",
    ]
    printed = cli("adapt", "truck", *sets(quick), "--out", tmp_path)
    found = json.loads((tmp_path / "summary.json").read_text())
    assert found["frechet_after"] < min(found[f"frechet_{name}"] for name in ("before", "scratch", "constant_velocity"))
    assert found["frechet_original_after"] > found["frechet_original_before"]
    assert "What was forgotten" in opened_in_chromium(tmp_path / "report.html", tmp_path / "browser")
    assert cli("adapt", "truck", *sets(quick), "--out", tmp_path) == printed


def test_adapting_to_ones_own_video_holds_out_its_end(tmp_path):
    track = true_track(50)
    write_video(tmp_path / "cab.mp4", track, replace(TRUCK.camera, frame_size=(320, 240)))
    write_track(tmp_path / "cab.csv", track)
    (tmp_path / "cab.yaml").write_text("pitch_deg: 0\n")
    quick = sets(["test_minutes=0.1", "recipe.training={epochs: 1, batches_per_epoch: 2}"])
    cli("adapt", "truck", "--data", tmp_path / "cab.mp4", *quick, "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert [point["minutes"] for point in found["curve"]] == [0.46] and found["frechet_before"] > 0
    errors = json.loads(cli("evaluate", tmp_path / "out", "--data", tmp_path / "cab.mp4", "--json"))
    assert set(errors) == {"path"} and errors["path"]["fde"] > errors["path"]["ade"] > 0
    cli("data", "report", tmp_path / "cab.mp4", "--brain", "planner", "--out", tmp_path / "report")
