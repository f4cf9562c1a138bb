"""Training frames a second: Lapwise's loop, or the same network, batch and augmentations written the ordinary way.

Each is run in a process of its own, since TensorFlow reads its settings once:

    python -m speed.training pilotnet lapwise|ordinary
"""

import sys
import time
from typing import Any

import numpy as np

from lapwise.core.parallel import map_ahead
from lapwise.training.pipeline import Pipeline
from lapwise.training.recipe import Recipe, load_recipe
from lapwise.training.sources import load_episodes

WARM_UP_BATCHES, TIMED_BATCHES = 3, 75
BATCHES = WARM_UP_BATCHES + TIMED_BATCHES
STORED_FRAMES = 2000


def lapwise_rate(recipe: Recipe) -> float:
    """Frames are drawn by the simulator as it goes, which the baseline is spared."""
    from lapwise.training.learner import Learner

    pipeline = Pipeline(recipe, load_episodes(recipe))
    learner, ends = Learner(recipe, pipeline.outputs, 1000), []
    for batch in map_ahead(pipeline.batch, range(BATCHES), threads=1):
        learner.learn(batch)
        ends.append(time.perf_counter())
    return _rate(ends, recipe)


def ordinary_network(recipe: Recipe, steps: int | None = None) -> Any:
    import keras

    layers, network = keras.layers, recipe.network
    each_frame = layers.TimeDistributed if steps else lambda layer: layer
    return keras.Sequential(
        [
            keras.Input((*([steps] if steps else []), *recipe.view.build().shape)),
            *(
                each_frame(layers.Conv2D(c.filters, c.kernel, c.stride, activation=network.activation))
                for c in network.convolutions
            ),
            *(
                layers.ConvLSTM2D(c.filters, c.kernel, padding="same", return_sequences=True)
                for c in network.conv_lstms
            ),
            layers.Reshape((steps, -1)) if steps else layers.Flatten(),
            *(layers.Dense(units, network.activation) for units in network.dense),
            layers.Dense(2),
        ]
    )


def ordinary_rate(recipe: Recipe) -> float:
    """`model.fit`, fed from memory by stock albumentations image by image, with one draw replayed over a sequence."""
    import albumentations
    import keras

    steps, batch_size = recipe.sequences.length, recipe.training.batch_size
    pipeline = Pipeline(recipe, load_episodes(recipe))
    stored = pipeline.training.images(np.arange(STORED_FRAMES // steps), recipe.view.build())
    transforms = [getattr(albumentations, name)(**settings) for name, settings in recipe.augmentation.items()]
    compose = (albumentations.ReplayCompose if steps > 1 else albumentations.Compose)(
        [*transforms, albumentations.Normalize()]
    )
    rng = np.random.default_rng(0)

    def augmented(frames: np.ndarray) -> np.ndarray:
        first = compose(image=frames[0])
        if steps == 1:
            return first["image"]
        return np.array(
            [first["image"], *(compose.replay(first["replay"], image=frame)["image"] for frame in frames[1:])]
        )

    class Batches(keras.utils.PyDataset):
        def __len__(self) -> int:
            return BATCHES

        def __getitem__(self, _: int) -> tuple[np.ndarray, np.ndarray]:
            images = np.array(
                [augmented(stored[index]) for index in rng.integers(len(stored), size=batch_size // steps)]
            )
            return images, rng.random((*images.shape[:-3], 2), np.float32)

    model = ordinary_network(recipe, steps if steps > 1 else None)
    model.compile(keras.optimizers.Adam(recipe.training.learning_rate), "mse")
    ends: list[float] = []
    stopwatch = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(Batches(), verbose=0, callbacks=[stopwatch])
    return _rate(ends, recipe)


def _rate(ends: list[float], recipe: Recipe) -> float:
    """From the times at which batches ended, so that neither tracing nor start-up counts."""
    return TIMED_BATCHES * recipe.training.batch_size / (ends[-1] - ends[WARM_UP_BATCHES - 1])


if __name__ == "__main__":
    chosen = load_recipe(sys.argv[1], [f"data.simulator.frames={2 * STORED_FRAMES}"])
    print({"lapwise": lapwise_rate, "ordinary": ordinary_rate}[sys.argv[2]](chosen))
