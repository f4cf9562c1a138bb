"""RGB arrays to and from PNG and JPEG."""

import cv2
import numpy as np


def decode_image(encoded: bytes | np.ndarray) -> np.ndarray | None:
    """None if the image is broken."""
    try:
        return cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:  # Empty, or past OpenCV's limit on size.
        return None


def encode_image(rgb: np.ndarray, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
