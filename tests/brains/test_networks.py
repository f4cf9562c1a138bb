from typing import get_args

import albumentations
import numpy as np
import onnx
import pytest

from lapwise.benchmarks.conditions import Condition
from lapwise.benchmarks.drivers import BrainEntrant
from lapwise.benchmarks.run import Run, Venue
from lapwise.brains.brain_file import load_brain, shipped_brains
from lapwise.brains.framework import keras
from lapwise.brains.networks import build_network, normalised
from lapwise.brains.settings import Output
from lapwise.core.errors import LapwiseError
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.looks import Look
from lapwise.simulator.steward import Goal
from lapwise.training.recipe import load_recipe


def network_of(name, steps=1):
    recipe = load_recipe(name)
    return build_network(
        recipe.network, recipe.view.build().shape, [Output(name=name, low=0, high=1) for name in recipe.outputs], steps
    )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("deepest-lstm-2021", 62_470), ("pilotnet-2021", 17_016_206), ("udacity", 252_219), ("tiny", 63)],
)
def test_published_networks_have_their_published_size(name, parameters):
    assert network_of(name).count_params() == parameters


@pytest.mark.parametrize("name", ["pilotnet-2021", "deepest-lstm-2021"])
def test_the_2021_recipes_hold_the_published_settings_and_no_memory(name):
    recipe = load_recipe(name)
    assert (recipe.training.batch_size, recipe.training.epochs, recipe.training.learning_rate) == (50, 100, 1e-4)
    assert not recipe.network.is_recurrent


def test_the_normalisation_is_albumentations():
    image = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    ours = keras.ops.convert_to_numpy(normalised(image[None], "imagenet"))[0]
    assert ours == pytest.approx(albumentations.Normalize()(image=image)["image"], abs=1e-5)


def views_of_a_bend(view, count):
    circuit = load_circuit("serpent")
    return [
        Camera().view(circuit.mesh, circuit.palette, circuit.line.pose_at(30 + step), view) for step in range(count)
    ]


def test_driving_step_by_step_is_what_was_trained_through_time():
    brain, network = load_brain("deepest-lstm"), network_of("deepest-lstm", steps=8)
    network.set_weights(brain.weights())
    runtime, w = brain.runtime(), brain.description.outputs[1]
    images = views_of_a_bend(runtime.view, 8)
    scaled = np.asarray(network([np.array(images), *np.zeros((6, 1, 440), np.float32)])[0])[:, 1]
    assert [runtime.step(image=image)["w"] for image in images] == pytest.approx(
        w.low + scaled * (w.high - w.low), abs=1e-4
    )


def test_the_lstm_depends_on_earlier_frames_until_it_is_reset():
    runtime = load_brain("deepest-lstm").runtime()
    *earlier, last = views_of_a_bend(runtime.view, 10)

    def after(history):
        runtime.reset()
        return [runtime.step(image=np.ascontiguousarray(image)) for image in (*history, last)][-1]["w"]

    assert abs(after(earlier) - after([image[:, ::-1] for image in earlier])) > 0.05
    assert after([]) == after([]) != after(earlier)


def test_the_lstm_stays_sound_over_ten_laps():
    venue = Venue("serpent", "serpent", None, Goal(10))
    result = Run("lstm", BrainEntrant(load_brain("deepest-lstm")), venue).perform()
    assert result.row["outcome"] == "finished"
    line = load_circuit("serpent").line
    along, left = line.follow(result.trace.xy)
    lap_times = np.diff(np.interp(np.arange(11) * line.length, along, result.trace.t))
    assert np.ptp(lap_times) < 0.05 * lap_times.mean()
    assert np.abs(left[along > 8 * line.length]).mean() < 1.25 * np.abs(left[along < 2 * line.length]).mean()


@pytest.mark.parametrize("name", shipped_brains())
def test_shipped_brains_come_from_their_recipes_and_suit_old_runtimes(name):
    brain, recipe = load_brain(name), load_recipe(name)
    provenance, model = brain.description.provenance, onnx.load_from_string(brain.content)
    assert provenance["data"] == recipe.data.generated_name
    assert type(recipe)(**provenance["recipe"]) == recipe
    assert model.ir_version == 8 and not any(node.op_type == "Loop" for node in model.graph.node)
    assert len(brain.content) < (4_000_000 if name == "planner" else 3_000_000)


def test_a_brain_from_a_newer_lapwise_is_refused_by_its_version(tmp_path):
    content = load_brain("deepest-lstm").content.replace(b'"format_version": 1', b'"format_version": 7')
    (tmp_path / "newer.onnx").write_bytes(content)
    with pytest.raises(LapwiseError, match="format version 7"):
        load_brain(tmp_path / "newer.onnx")


def test_the_racer_is_told_its_own_last_commands_as_it_was_in_training():
    brain, network = load_brain("racer"), network_of("racer")
    network.set_weights(brain.weights())
    runtime = brain.runtime()
    images = views_of_a_bend(runtime.view, 3)
    *earlier, last = (list(runtime.step(image=image).values()) for image in images)
    told = np.float32([[value for v, w in earlier for value in (v / 12 - 1, w / 7.1)]])
    scaled = np.clip(network([images[-1][None], told])[0][0], 0, 1)
    assert last == pytest.approx([24 * scaled[0], 14.2 * scaled[1] - 7.1], abs=1e-3)


@pytest.mark.parametrize("look", get_args(Look))
def test_the_racer_laps_a_tight_unseen_circuit_in_every_look(look):
    venue = Venue("gauntlet", "gauntlet", None, Goal(1, 70 if "no_line" in look else 40))
    assert (
        Run("racer", BrainEntrant(load_brain("racer")), venue, look, Condition(look=look)).perform().row["outcome"]
        == "finished"
    )
