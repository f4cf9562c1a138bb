"""Train end-to-end driving brains, drop them into Behavior Metrics, and compare them over repeated laps."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Importing albumentations would otherwise ask the internet for news.
# Flower would report its use, ask for news, and install whatever an app lists.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = os.environ["FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION"] = "1"
