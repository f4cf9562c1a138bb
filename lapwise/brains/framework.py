"""Keras, set up before its first import. Everything that needs Keras takes it from here."""

import os
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from lapwise.core.files import usable_cores

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on older processors, where it gains most.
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

__all__ = ["keras", "training_precision"]


def training_precision() -> str:
    """Convolutions are faster in bfloat16 where oneDNN runs them on instructions made for it, and slower elsewhere."""
    uses_onednn = keras.backend.backend() == "tensorflow" and os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    has_instructions = keras.distribution.list_devices() == ["cpu:0"] and get_host_cpu_features().get("avx512bf16")
    return "mixed_bfloat16" if uses_onednn and has_instructions else "float32"
