"""A recipe's augmentations, with one draw for each image, or for each sequence."""

import inspect
import random
from typing import Any

import albumentations
import numpy as np

from lapwise.core.errors import LapwiseError, suggest
from lapwise.datasets.transforms import OWN_TRANSFORMS

TransformSettings = dict[str, dict[str, Any] | None]


def known_transforms() -> dict[str, type]:
    """Only those that leave the geometry alone, since the others would falsify the labels."""
    stock = {
        name: value
        for name, value in vars(albumentations).items()
        if isinstance(value, type) and issubclass(value, albumentations.ImageOnlyTransform) and name != "Normalize"
    }
    return {**stock, **OWN_TRANSFORMS}


class Augmentation:
    def __init__(self, settings: TransformSettings) -> None:
        self.transforms = [_transform(name, arguments) for name, arguments in settings.items() if arguments is not None]

    def apply(self, sequences: np.ndarray, rng: np.random.Generator) -> None:
        """Change RGB `sequences`, shaped (sequence, frame, row, column, channel), in place."""
        if not self.transforms:
            return
        if sequences.shape[-1] == 6:  # Segmentation keeps its colours, and says what stays black.
            rgb = np.ascontiguousarray(sequences[..., :3])
            self.apply(rgb, rng)
            sequences[..., :3] = rgb * sequences[..., 3:].any(axis=-1, keepdims=True)
            return
        draw = random.Random(int(rng.integers(2**63)))
        for transform in self.transforms:
            transform.set_random_state(rng, draw)
        for frames in sequences:
            target = {"image": frames[0]} if len(frames) == 1 else {"images": frames}
            for transform in self.transforms:
                target = transform(**target)
            (frames[:],) = target.values()


def _transform(name: str, arguments: dict[str, Any]) -> Any:
    known = known_transforms()
    if name not in known:
        raise LapwiseError(f"augmentation: there is no image-only transform '{name}'. {suggest(name, known)}")
    accepted = [key for key in inspect.signature(known[name].__init__).parameters if key != "self"]  # type: ignore[misc]
    for key in arguments.keys() - accepted:
        raise LapwiseError(f"augmentation: {name} has no setting '{key}'. {suggest(key, accepted)}")
    try:
        transform = known[name](**arguments)
        transform(image=np.zeros((32, 32, 3), np.uint8), force_apply=True)
    except (ValueError, TypeError) as error:
        raise LapwiseError(f"augmentation: {name} refuses {arguments}: {' '.join(str(error).split())[:200]}") from None
    return transform
