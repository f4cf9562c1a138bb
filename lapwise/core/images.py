"""RGB arrays to and from PNG and JPEG."""

import warnings
from pathlib import Path

import cv2
import numpy as np

from lapwise import MOST_PIXELS


def decode_image(encoded: bytes | np.ndarray) -> np.ndarray | None:
    """None if the image is broken."""
    try:
        return cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:  # Empty, or over `MOST_PIXELS`.
        return None


def is_too_large(path: Path) -> bool:
    """By its header."""
    from PIL import Image  # Only an image that could not be read is asked about.

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            return image.width * image.height > MOST_PIXELS
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        return isinstance(error, Image.DecompressionBombError)


def as_picture(image: np.ndarray) -> np.ndarray:
    """RGB, whether it has one channel, three, or three more of segmentation, which go below."""
    if image.shape[2] == 6:
        return np.vstack(np.dsplit(image, 2))
    return np.ascontiguousarray(np.broadcast_to(image, (*image.shape[:2], 3)))


def encode_image(rgb: np.ndarray, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
