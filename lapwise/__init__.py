"""Train end-to-end driving brains, drop them into Behavior Metrics, and compare them over repeated laps."""

import os

MOST_PIXELS = 2**26  # In an image: eight times a frame of ZOD, the largest that is known to come.

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Importing albumentations would otherwise ask the internet for news.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MOST_PIXELS))
# Flower would report its use, ask for news, and install whatever an app lists.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = os.environ["FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION"] = "1"

# glibc hands freed memory back at once unless it has seen a larger block freed. Without this one, every full frame is
# drawn on fresh pages, which takes longer than the drawing.
bytes(2**24)
