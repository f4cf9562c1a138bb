import numpy as np
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.training.evaluation import evaluate
from tests.helpers import cli, sets


def test_a_brain_file_alone_is_enough_and_frozen_layers_stay(recording, tmp_path):
    quick = sets(["training={epochs: 1, batches_per_epoch: 3, frozen_layers: 2}"])
    cli("train", "--from", "racer", "--data", recording, *quick, "--out", tmp_path)
    before, after = load_brain("racer").weights(), load_brain(tmp_path).weights()
    assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [True] * 4 + [False] * 10


def test_a_wider_range_leaves_the_commands_as_they_were(recording, tmp_path):
    changes = ["training={epochs: 1, batches_per_epoch: 1, learning_rate: 1.0e-9}", "outputs.v.range=[-5, 40]"]
    cli("train", "--from", "pilotnet", "--data", recording, *sets(changes), "--out", tmp_path)
    assert evaluate(tmp_path, [recording])["v"]["mae"] == pytest.approx(
        evaluate("pilotnet", [recording])["v"]["mae"], abs=0.1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what to train"),
        (["--from", "pilotnet", "--set", "training.frozen_layers=9"], "none of 9 layers"),
        (["--from", "navigator"], "needs segmentation"),
    ],
)
def test_what_cannot_be_fine_tuned_is_refused(recording, tmp_path, arguments, message):
    with pytest.raises(LapwiseError, match=message):
        cli("train", *arguments, "--data", recording, "--out", tmp_path)
