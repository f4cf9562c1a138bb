"""The loss of each frame, for outputs that are controls or paths."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lapwise.brains.framework import keras
from lapwise.core.paths import LAYOUTS
from lapwise.training.recipe import Recipe

ops = keras.ops
Loss = Callable[[Any, Any], Any]
CHOICE_WEIGHT = 0.1  # Metres that one nat of doubt about the hypothesis costs.


def loss_for(recipe: Recipe) -> Loss:
    return _path_loss(recipe) if recipe.predicts_paths else _control_loss(recipe)


def _control_loss(recipe: Recipe) -> Loss:
    weights = np.array([output.weight for output in recipe.wanted_outputs.values()], np.float32)

    def loss(labels: Any, predictions: Any) -> Any:
        errors = predictions - labels
        if recipe.training.loss == "mse":
            return ops.mean(ops.square(errors) * weights, axis=-1)
        # Outputs are clipped when driving, so going past an end of the range is no error where the label lies there.
        errors = ops.where(labels >= 1, ops.minimum(errors, 0), errors)
        errors = ops.where(labels <= 0, ops.maximum(errors, 0), errors)
        return ops.mean(ops.abs(errors) * weights, axis=-1)

    return loss


def _path_loss(recipe: Recipe) -> Loss:
    """In metres. Of several hypotheses, only the one closest to the label is trained, and made more probable.

    Values that are not known, such as those past the end of a track, are NaN and count for nothing.
    """
    size_of = ops.square if recipe.training.loss == "mse" else ops.abs

    def loss(labels: Any, predictions: Any) -> Any:
        total = 0.0
        for name, output in recipe.wanted_outputs.items():
            weights, count = LAYOUTS[name].weights.ravel(), output.hypotheses
            size = len(weights)
            label, labels = labels[:, None, :size], labels[:, size:]
            guesses, predictions = predictions[:, : count * size], predictions[:, count * size :]
            errors = ops.reshape(guesses, (-1, count, size)) - ops.nan_to_num(label)
            misses = ops.mean(size_of(ops.where(ops.isnan(label), 0.0, errors)) * weights, axis=-1)
            if count == 1:
                total += output.weight * misses[:, 0]
                continue
            logits, predictions = predictions[:, :count], predictions[:, count:]
            closest = ops.one_hot(ops.argmin(misses, axis=-1), count)
            total += output.weight * ops.sum(closest * (misses - CHOICE_WEIGHT * ops.log_softmax(logits)), axis=-1)
        return total

    return loss
