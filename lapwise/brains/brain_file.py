"""The brain file: one ONNX model that describes itself, and keeps its original weights for fine-tuning."""

import base64
import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.runtime import FORMAT_VERSION, METADATA_KEY, BrainFileError, Runtime
from lapwise.brains.settings import NetworkSettings, Output, ViewSettings
from lapwise.core.errors import LapwiseError, suggest
from lapwise.core.files import read_bytes
from lapwise.core.settings import Settings, validated

WEIGHTS_KEY = "lapwise_weights"
LARGEST_BRAIN_MB = 1000
BRAIN_FILE = "brain.onnx"
SHIPPED = Path(__file__).parent / "shipped"


class Description(Settings):
    format_version: int = FORMAT_VERSION
    name: str
    view: ViewSettings
    controls: str
    outputs: list[Output]
    inputs: list[str] = []
    states: dict[str, list[int]] = {}
    blind_frames: int = 0  # How many blank frames in a row it was trained to drive through.
    network: NetworkSettings | None = None  # Models that were imported at format version 1 have none.
    provenance: dict[str, Any] = {}


@dataclass(frozen=True)
class BrainFile:
    """A brain file's bytes, checked, under the name that the user knows it by."""

    name: str
    content: bytes
    description: Description

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def runtime(self) -> Runtime:
        return Runtime(self.content)

    def weights(self) -> list[np.ndarray]:
        import onnx  # Driving should not wait for it.

        metadata = {entry.key: entry.value for entry in onnx.load_from_string(self.content).metadata_props}
        try:
            with np.load(io.BytesIO(base64.b64decode(metadata[WEIGHTS_KEY])), allow_pickle=False) as arrays:
                return list(arrays.values())
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile):
            raise LapwiseError(f"{self.name} can drive, but the weights that fine-tuning needs are damaged.") from None


def metadata_for(description: Description, weights: list[np.ndarray]) -> dict[str, str]:
    packed = io.BytesIO()
    np.savez(packed, *weights)
    return {
        METADATA_KEY: json.dumps(description.model_dump()),
        WEIGHTS_KEY: base64.b64encode(packed.getvalue()).decode(),
    }


def shipped_brains() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.onnx"))}


def load_brain(brain: str | Path) -> BrainFile:
    """A shipped brain's name, a brain file or a training folder."""
    path = shipped_brains().get(str(brain), Path(brain))
    if path.is_dir():
        if not (path / BRAIN_FILE).is_file():
            raise LapwiseError(
                f"{path} holds no {BRAIN_FILE}. If its training was interrupted, run that command again."
            )
        path = path / BRAIN_FILE
    if not path.is_file():
        raise LapwiseError(f"'{brain}' is neither a file nor a shipped brain. {suggest(str(brain), shipped_brains())}")
    content = read_bytes(path, LARGEST_BRAIN_MB)
    try:
        description = validated(Description, Runtime(content).description, str(path))
    except BrainFileError as error:
        hint = " Convert Keras models with 'lapwise import'." if path.suffix == ".h5" else ""
        raise LapwiseError(f"{path} cannot be driven: {error}.{hint}") from None
    return BrainFile(path.absolute().parent.name if path.name == BRAIN_FILE else path.stem, content, description)
