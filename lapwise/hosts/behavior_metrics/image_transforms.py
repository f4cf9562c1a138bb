"""The weather and lighting that Behavior Metrics can lay over a frame, with today's albumentations."""

from functools import cache
from typing import Any, Literal, get_args

import numpy as np

TransformName = Literal["rain", "night", "shadow", "snow", "fog", "sunflare", "daytime", "affine"]
TRANSFORM_NAMES = get_args(TransformName)


def transform_frame(frame: np.ndarray, name: str, seed: int) -> np.ndarray:
    transform = _transforms()[name]
    transform.set_random_seed(seed)
    return np.asarray(transform(image=frame, force_apply=True)["image"])


@cache
def _transforms() -> dict[str, Any]:
    import albumentations  # Slow to import, and most runs use no transform.

    from lapwise.hosts.behavior_metrics.fog import RandomFog

    def brightness(shift: float) -> Any:
        return albumentations.RandomBrightnessContrast(brightness_limit=(shift, shift), contrast_limit=(0, 0))

    return {
        "rain": albumentations.RandomRain(drop_length=20, blur_value=7, rain_type="torrential"),
        "night": brightness(-0.5),
        "shadow": albumentations.RandomShadow(),
        "snow": albumentations.RandomSnow(),
        "fog": RandomFog(),
        "sunflare": albumentations.RandomSunFlare(),
        "daytime": brightness(0.3),
        "affine": albumentations.Affine(translate_percent={"x": (-0.1, -0.1), "y": (0, 0)}),
    }
