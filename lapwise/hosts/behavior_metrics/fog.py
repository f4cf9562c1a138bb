"""Albumentations' fog, many times faster: each blob is blended where it lies, instead of over the whole frame."""

from typing import Any

import albumentations
import cv2
import numpy as np


class RandomFog(albumentations.RandomFog):
    def apply(self, img: np.ndarray, particle_positions: Any, radiuses: Any, intensity: float, **_: Any) -> np.ndarray:
        foggy, opacity = img.copy(), self.alpha_coef * intensity
        for (x, y), radius in zip(particle_positions, radiuses, strict=True):
            left, top = max(0, x - radius), max(0, y - radius)
            patch = foggy[top : y + radius + 1, left : x + radius + 1]
            blob = cv2.circle(patch.copy(), (x - left, y - top), radius, (255, 255, 255), cv2.FILLED)
            patch[:] = cv2.addWeighted(blob, opacity, patch, 1 - opacity, 0)
        blur = max(3, min(img.shape[:2]) // 30) | 1
        return cv2.GaussianBlur(foggy, (blur, blur), 0)
