"""Albumentations transforms of our own, and faster subclasses of the slow stock ones, with the same distributions."""

from functools import cache
from typing import Any

import albumentations
import cv2
import numpy as np

LEVELS = np.arange(256)


class Pointwise(albumentations.ImageOnlyTransform):
    """A change of colours, which can treat a sequence as one tall image."""

    def apply_to_images(self, images: np.ndarray, **params: Any) -> np.ndarray:
        return np.reshape(self.apply(images.reshape(-1, *images.shape[2:]), **params), images.shape)


class HueSaturationValue(Pointwise, albumentations.HueSaturationValue):
    def apply(self, img: np.ndarray, hue_shift: float, sat_shift: float, val_shift: float, **_: Any) -> np.ndarray:
        table = np.empty((1, 256, 3), np.uint8)
        table[0, :, 0] = (LEVELS + hue_shift) % 180
        table[0, :, 1:] = np.clip(LEVELS[:, None] + (int(sat_shift), int(val_shift)), 0, 255)
        table[0, 0, 1] = 0  # Grey stays grey.
        return cv2.cvtColor(cv2.LUT(cv2.cvtColor(img, cv2.COLOR_RGB2HSV), table), cv2.COLOR_HSV2RGB)


class FancyPCA(Pointwise, albumentations.FancyPCA):
    """The stock transform's arithmetic, as one colour matrix, with the covariance taken from a lattice of pixels."""

    def apply(self, img: np.ndarray, alpha_vector: np.ndarray, **_: Any) -> np.ndarray:
        pixels = img.reshape(-1, 3)
        sample = pixels[:: len(pixels) // 1024 | 1].astype(np.float32)
        covariance, mean = cv2.calcCovarMatrix(sample, np.empty(0), cv2.COVAR_NORMAL | cv2.COVAR_ROWS | cv2.COVAR_SCALE)
        _solved, variances, axes = cv2.eigen(covariance / 255**2)
        change = axes.T * (alpha_vector * variances[:, 0])
        return cv2.transform(img, np.column_stack([np.eye(3) + change, -change @ mean[0]]))


class GaussNoise(albumentations.GaussNoise):
    """Cuts its noise from one long stored run, at a random place, instead of drawing every pixel anew."""

    def get_params_dependent_on_data(self, params: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
        if not self.per_channel or self.noise_scale_factor != 1:
            return dict(super().get_params_dependent_on_data(params, data))
        size = int(np.prod(params["shape"]))
        stored = _unit_noise(size)
        start = self.py_random.randrange(len(stored) - size)
        sigma, mean = self.py_random.uniform(*self.std_range), self.py_random.uniform(*self.mean_range)
        noise = stored[start : start + size] * (255 * sigma) + 255 * mean
        return {"noise_map": noise.astype(np.int16).reshape(params["shape"])}

    def apply(self, img: np.ndarray, noise_map: np.ndarray, **_: Any) -> np.ndarray:
        return cv2.add(img, noise_map, dtype=cv2.CV_8U)


@cache
def _unit_noise(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(size + 2**20, np.float32)


class SideShadow(albumentations.ImageOnlyTransform):
    """Darkens everything on one side of a random column."""

    def __init__(self, strength: tuple[float, float] = (0.6, 0.8), p: float = 0.5) -> None:
        super().__init__(p=p)
        self.strength = strength

    def get_params(self) -> dict[str, Any]:
        draw = self.py_random
        return {"edge": draw.random(), "on_left": draw.random() < 0.5, "factor": draw.uniform(*self.strength)}

    def apply(self, img: np.ndarray, edge: float, on_left: bool, factor: float, **_: Any) -> np.ndarray:
        column = int(edge * img.shape[1])
        side = slice(0, column) if on_left else slice(column, None)
        shaded = img.copy()
        shaded[:, side] = img[:, side] * np.float32(factor)
        return shaded


class HorizonShift(albumentations.ImageOnlyTransform):
    """Moves the row at `horizon` up or down by up to `limit`, as a hill would. Both are fractions of the height."""

    def __init__(self, horizon: float = 0.4, limit: float = 0.125, p: float = 0.5) -> None:
        super().__init__(p=p)
        self.horizon, self.limit = horizon, limit

    def get_params(self) -> dict[str, Any]:
        return {"shift": self.py_random.uniform(-self.limit, self.limit)}

    def apply(self, img: np.ndarray, shift: float, **_: Any) -> np.ndarray:
        height, width = img.shape[:2]
        stretch = (1 - self.horizon - shift) / (1 - self.horizon)
        about_the_bottom = np.array([[1, 0, 0], [0, stretch, (height - 1) * (1 - stretch)]])
        return cv2.warpAffine(img, about_the_bottom, (width, height), borderMode=cv2.BORDER_REPLICATE)


OWN_TRANSFORMS = {
    transform.__name__: transform for transform in (HueSaturationValue, FancyPCA, GaussNoise, SideShadow, HorizonShift)
}
