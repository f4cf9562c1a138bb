"""ROS bags and image messages, without a ROS install."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.images import decode_image
from lapwise.core.settings import read_mapping

# Each encoding's channels, and its conversion to RGB.
ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
}


@contextmanager
def open_bag(path: Path) -> Iterator[Any]:
    from rosbags import highlevel, rosbag1, rosbag2, typesys  # Slow to import, and most commands meet no bag.

    class AppendedBag(rosbag1.Reader):
        """Behavior Metrics records in C++ and appends in Python, which order an index's fields differently."""

        def read_index_data(self, *arguments: Any) -> None:
            self.index_data_header_offsets = None  # rosbags would assume the first record's order throughout.
            super().read_index_data(*arguments)

    if path.is_dir():
        read_mapping(path / "metadata.yaml")  # For its limits, which rosbags does not have.
    try:
        reader = highlevel.AnyReader(
            [path], default_typestore=typesys.get_typestore(typesys.Stores.LATEST) if path.is_dir() else None
        )
        if path.is_file():
            reader.readers = [AppendedBag(path)]
        with reader:
            yield reader
    except (
        highlevel.AnyReaderError,
        rosbag1.ReaderError,
        rosbag2.ReaderError,
        UnicodeDecodeError,
        AssertionError,
    ) as error:
        raise LapwiseError(
            f"{path} is not a readable bag ({str(error).rstrip('.')}). If its recording was cut short, "
            "run 'rosbag reindex'."
        ) from None


def message_pixels(message: Any) -> np.ndarray | None:
    """An `Image` or `CompressedImage` as RGB, or None if it is broken or in an unknown encoding."""
    if not hasattr(message, "encoding"):
        return decode_image(message.data)
    channels, conversion = ENCODINGS.get(message.encoding, (0, None))
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < message.width * channels <= message.step or not 0 < len(data) == message.height * message.step:
        return None
    pixels = data.reshape(message.height, -1)[:, : message.width * channels].reshape(message.height, -1, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def yaw_of(quaternion: Any) -> float:
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    return float(np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z))
