"""Train end-to-end driving brains, drop them into Behavior Metrics, and compare them over repeated laps."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Importing albumentations would otherwise ask the internet for news.
