import json

from tests.helpers import cli, sets


def test_a_sweep_trains_each_variant_and_seed_once_and_benchmarks_them(tmp_path):
    quick = ["common.data.simulator.frames=200", "common.training={epochs: 1, batches_per_epoch: 2}", "variants={}"]
    quick += ["recipes=[tiny]", "variants.flat={balancing: {flatten: resample}}", "benchmark.repetitions=1"]
    arguments = ["sweep", "balancing", *sets(quick), "--workers", 1, "--out", tmp_path]
    assert "flat" in cli(*arguments)
    brains = {path: path.stat().st_mtime_ns for path in tmp_path.glob("brains/*/brain.onnx")}
    assert len({path.read_bytes() for path in brains}) == 2
    assert [row["runs"] for row in json.loads((tmp_path / "summary.json").read_text())] == [4]
    cli(*arguments)
    assert all(path.stat().st_mtime_ns == written for path, written in brains.items())
