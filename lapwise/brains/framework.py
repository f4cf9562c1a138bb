"""Keras, set up before its first import. Everything that needs Keras takes it from here."""

import os
from pathlib import Path

from lapwise.core.files import usable_cores

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AMD processors, where it nearly doubles speed.
# These networks' operations are too small to share out well, so cores are better spent on running several at once.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, usable_cores() // 2)))

# TensorFlow's libraries announce themselves on standard error as they load, before any log level applies.
_stderr = os.dup(2)
try:
    with Path(os.devnull).open("wb") as _nowhere:
        os.dup2(_nowhere.fileno(), 2)
        import keras
finally:
    os.dup2(_stderr, 2)
    os.close(_stderr)

__all__ = ["keras"]
