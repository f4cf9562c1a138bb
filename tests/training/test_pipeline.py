"""Each pipeline's properties, on episodes whose pixels say which frame they are."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapwise.core.episode import TWIST, UDACITY, Episode
from lapwise.core.errors import LapwiseError
from lapwise.datasets.augmentation import Augmentation
from lapwise.datasets.balancing import Balancer, Balancing
from lapwise.datasets.samples import Samples, Window
from lapwise.datasets.splitting import split_episodes
from lapwise.training.pipeline import Pipeline
from lapwise.training.recipe import load_recipe

PLAIN = ["augmentation={}", "sequences.blind_frames=0"]
SIX = ["RandomBrightnessContrast", "HueSaturationValue", "FancyPCA", "RandomGamma", "GaussianBlur", "GaussNoise"]


class NumberedFrames:
    """Red and green hold the frame's number. Blue marks the left edge."""

    def view(self, index, view):
        image = np.zeros(view.shape, np.uint8)
        image[..., :2], image[:, 0, 2] = divmod(index, 256), 255
        return image


class OneFrame:
    def view(self, index, view):
        return np.random.default_rng(0).integers(40, 200, view.shape, np.uint8)


def episode(first, length, frames=None, **columns):
    numbers = np.arange(first, first + length)
    labels = {"v": 5 + numbers / 1000, "w": np.sin(numbers / 40) * 0.9, **columns}
    return Episode(frames or NumberedFrames(), {"frame": numbers, **labels}, TWIST)


def numbers_in(images):
    return images[:, 0, 0, 0].astype(int) * 256 + images[:, 0, 0, 1]


def one_pass(pipeline):
    return [pipeline.batch(number) for number in range(pipeline.batches_per_pass)]


@pytest.mark.parametrize(("name", "size"), [("pilotnet", (200, 66)), ("deepest-lstm", (100, 50))])
def test_both_recipes_crop_at_the_horizon_and_use_the_six_augmentations(name, size):
    recipe, frame = load_recipe(name), np.zeros((480, 640, 3), np.uint8)
    frame[:240] = 255
    seen = recipe.view.build().apply(frame)
    assert seen.shape == (size[1], size[0], 3) and not seen.any()
    assert [type(transform).__name__ for transform in Augmentation(recipe.augmentation).transforms] == SIX


@pytest.mark.parametrize("name", ["pilotnet", "deepest-lstm"])
def test_labels_follow_their_frames_and_mirrors_negate_w(name):
    source = episode(0, 1000)
    pipeline, mirrored_share = Pipeline(load_recipe(name, PLAIN), [source]), []
    for images, labels, *_ in one_pass(pipeline):
        numbers, mirrored = numbers_in(images), images[:, 0, -1, 2] == 255
        v, w = (
            output.low + labels[:, index] * (output.high - output.low) for index, output in enumerate(pipeline.outputs)
        )
        assert v == pytest.approx(source.table["v"][numbers], abs=1e-5)
        assert w == pytest.approx(np.where(mirrored, -1, 1) * source.table["w"][numbers], abs=1e-5)
        mirrored_share.append(mirrored.mean())
    assert np.mean(mirrored_share) == pytest.approx(0.5, abs=0.06)


def test_ranges_are_fitted_unless_fixed_and_a_narrow_one_is_refused():
    episodes = [episode(0, 500, w=np.linspace(-0.5, 2, 500))]
    v, w = Pipeline(load_recipe("pilotnet"), episodes).outputs
    assert (v.low, v.high, w.low, w.high) == pytest.approx((5, 5.499, -2, 2))
    assert Pipeline(load_recipe("pilotnet", ["outputs.v.range=[0, 13]"]), episodes).outputs[0].high == 13
    with pytest.raises(LapwiseError, match=r"outputs.w.range=\[-2.0, 2.0\]"):
        Pipeline(load_recipe("pilotnet", ["outputs.w.range=[-1, 1]"]), episodes)


@pytest.mark.parametrize(("name", "copies"), [("pilotnet", [1, 2, 3, 2, 4]), ("pilotnet-2021", [1, 16, 21, 11, 31])])
def test_pilotnet_oversamples_by_tier(name, copies):
    source = episode(0, 5, v=np.array([5, 5, 5, 1, 1]), w=np.array([0.5, -1.5, 2.5, 0, -2.5]))
    rng = np.random.default_rng(0)
    drawn = Balancer(Samples([source], Window()), load_recipe(name).balancing, rng).draw(rng)
    assert np.bincount(drawn).tolist() == copies


@pytest.mark.parametrize(("name", "copies"), [("deepest-lstm", [1, 2, 1]), ("deepest-lstm-2021", [1, 7, 1])])
def test_the_lstm_oversamples_whole_extreme_sequences(name, copies):
    w = np.zeros(170)
    w[60:63] = 2.5
    rng = np.random.default_rng(0)
    drawn = Balancer(Samples([episode(0, 170, w=w)], Window(50)), load_recipe(name).balancing, rng).draw(rng)
    assert np.bincount(drawn).tolist() == copies


def test_pilotnet_shuffles_frames_anew_in_each_pass():
    pipeline = Pipeline(load_recipe("pilotnet", PLAIN), [episode(0, 1000)])
    first, again = (numbers_in(pipeline.batch(number).images) for number in (0, pipeline.batches_per_pass))
    assert (np.abs(np.diff(first)) == 1).mean() < 0.2
    assert first.tolist() != again.tolist()


def test_the_lstm_shuffles_sequences_but_never_their_frames_nor_across_episodes():
    pipeline = Pipeline(load_recipe("deepest-lstm", PLAIN), [episode(1000 * number, 175) for number in range(12)])
    sequences = np.concatenate([numbers_in(batch.images) for batch in one_pass(pipeline)]).reshape(-1, 50)
    assert (np.diff(sequences) == 1).all()
    assert (sequences % 1000 < 175).all()
    assert (np.diff(sequences[:, 0]) < 0).mean() > 0.3


def test_each_pilotnet_image_has_its_own_augmentation_draw():
    images = Pipeline(load_recipe("pilotnet", ["data.mirror=false"]), [episode(0, 300, OneFrame())]).batch(0).images
    assert len({image.tobytes() for image in images}) >= len(images) - 2


def test_one_augmentation_draw_serves_a_whole_sequence():
    always = [f"augmentation.{name}.p=1" for name in SIX]
    recipe = load_recipe("deepest-lstm", [*always, "data.mirror=false", "sequences.blind_frames=0"])
    images = Pipeline(recipe, [episode(0, 600, OneFrame())]).batch(0).images
    sequences = images.reshape(-1, 50, *images.shape[1:])
    assert (sequences == sequences[:, :1]).all()
    assert len({sequence.tobytes() for sequence in sequences}) == len(sequences)


@pytest.mark.parametrize("name", ["pilotnet", "deepest-lstm"])
def test_no_copy_or_neighbour_of_a_training_frame_is_in_validation(name):
    pipeline = Pipeline(load_recipe(name, PLAIN), [episode(0, 2000, w=np.sin(np.arange(2000) / 9) * 3)])
    trained = np.unique(np.concatenate([numbers_in(batch.images) for batch in one_pass(pipeline)]))
    validated = np.concatenate([numbers_in(batch.images) for batch in pipeline.validation_batches()])
    assert len(validated) == len(set(validated)) >= 100
    assert np.abs(validated[:, None] - trained).min() > 20


@given(st.lists(st.integers(15, 900), min_size=2, max_size=6), st.floats(0.05, 0.5), st.integers(0, 99))
def test_any_split_keeps_its_sides_apart(lengths, share, seed):
    episodes = [episode(1000 * number, length) for number, length in enumerate(lengths)]
    sides = split_episodes(episodes, share, 1, np.random.default_rng(seed))
    trained, validated = (np.concatenate([part.table["frame"] for part in side]) for side in sides)
    assert len(set(trained)) == len(trained) > len(validated) / 4
    assert np.abs(validated[:, None] - trained).min() > 2


def test_a_supplied_split_is_used_as_it_is():
    train, test = (
        replace(episode(n, 100), split=split, in_order=False) for n, split in ((0, "train"), (100, "validation"))
    )
    assert split_episodes([train, test], 0.1, 1, np.random.default_rng(0)) == ([train], [test])
    with pytest.raises(LapwiseError, match="shuffled"):
        Pipeline(load_recipe("deepest-lstm"), [train, test])


def test_side_cameras_steer_back_to_the_middle():
    table = {
        "frame": np.array([0]),
        "left_frame": np.array([1]),
        "right_frame": np.array([2]),
        "steering": np.array([0.1]),
    }
    samples = Samples([Episode(NumberedFrames(), table, UDACITY)], Window(1, True, 0.25))
    images = samples.images(np.arange(6), load_recipe("pilotnet").view.build())[:, 0]
    assert numbers_in(images).tolist() == [0, 0, 1, 1, 2, 2]
    assert samples.column("steering")[:, 0] == pytest.approx([0.1, -0.1, 0.35, -0.35, -0.15, 0.15])


def test_resampling_flattens_each_pass_and_loses_no_frame_for_good():
    rng = np.random.default_rng(0)
    w = np.concatenate([np.zeros(600), rng.uniform(-1, 1, 400)])
    samples = Samples([episode(0, 1000, w=w)], Window())

    def passes(method):
        balancer = Balancer(samples, Balancing(flatten=method), rng)
        return [balancer.draw(rng) for _ in range(200)]

    resampled, discarded = passes("resample"), passes("discard")
    counts = np.histogram(w[resampled[0]], 23, (w.min(), w.max()))[0]
    assert counts.max() < 1.5 * counts.min()
    assert len(Counter(np.concatenate(resampled))) == 1000
    assert len(Counter(np.concatenate(discarded))) < 500


def test_any_batch_can_be_made_again():
    first, second = (Pipeline(load_recipe("deepest-lstm"), [episode(0, 900, OneFrame())]) for _ in range(2))
    first.batch(0)
    assert np.array_equal(first.batch(11).images, second.batch(11).images)


def test_a_network_is_told_the_two_commands_before_its_frame():
    source = episode(0, 400, v=np.full(400, 6.0), issued_v=np.arange(400) / 20, issued_w=np.full(400, 3.55))
    batch = Pipeline(load_recipe("racer", [*PLAIN, "data.mirror=true"]), [source]).batch(0)
    numbers, mirrored = numbers_in(batch.images), batch.images[:, 0, -1, 2] == 255
    known = batch.last_commands.all(axis=1)
    assert known.mean() > 0.9
    assert (batch.last_commands[known][:, ::2] + 1) * 12 * 20 == pytest.approx(numbers[known, None] - [2, 1], abs=1e-3)
    assert batch.last_commands[known, 3] == pytest.approx(np.where(mirrored[known], -0.5, 0.5))
