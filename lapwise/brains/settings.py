"""The settings that define a brain: what it sees, its network and its outputs."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lapwise.brains.runtime import View
from lapwise.core.settings import Settings

Pixels = Annotated[int, Field(ge=4, le=4096)]
Normalisation = Literal["imagenet", "symmetric", "unit", "none"]
Units = Annotated[int, Field(ge=1, le=8192)]


class ViewSettings(Settings):
    """The fields of `View`, checked."""

    size: tuple[Pixels, Pixels]
    rows: tuple[int, int] | None = None
    frame_size: tuple[Pixels, Pixels] = (640, 480)
    blur: Literal[0, 3, 5, 7] = 0
    interpolation: Literal["linear", "area"] = "linear"
    colour: Literal["rgb", "bgr", "yuv", "saturation"] = "rgb"
    segmentation: bool = False

    @model_validator(mode="after")
    def _rows_lie_in_the_frame(self) -> Self:
        if self.rows and not 0 <= self.rows[0] < self.rows[1] <= self.frame_size[1]:
            raise ValueError(f"rows {list(self.rows)} must rise and lie within the frame's {self.frame_size[1]} rows")
        if self.segmentation and (self.colour != "rgb" or self.blur):
            raise ValueError("a view with segmentation is rgb, with no blur")
        return self

    def build(self) -> View:
        return View(**self.model_dump())


class Convolution(Settings):
    filters: Units
    kernel: int = Field(ge=1, le=15)
    stride: int = Field(1, ge=1, le=15)
    skip: bool = False  # Add the layer's input to its output.


class Input(Settings):
    """Something that the dense layers are told: a quantity within `range`, or one of some `classes`."""

    range: tuple[float, float] | None = None
    classes: int | None = Field(None, ge=2, le=1000)
    embedding: Units | None = None  # The length of each class's learnt vector. One-hot if not given.

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        is_quantity = self.range and self.range[0] < self.range[1] and not (self.classes or self.embedding)
        if not (is_quantity or (self.classes and not self.range)):
            raise ValueError("an input has either a rising range, or classes")
        return self


class NetworkSettings(Settings):
    """Convolutions, then optional pooling, dropout and ConvLSTM layers, then dense layers."""

    normalisation: Normalisation = "imagenet"
    input_batch_norm: bool = False
    convolutions: list[Convolution] = Field(max_length=64)
    padding: Literal["valid", "same"] = "valid"
    pool: int = Field(0, ge=0)
    dropout: float = Field(0, ge=0, lt=1)
    conv_lstms: list[Convolution] = Field([], max_length=16)
    memory: bool = True  # If false, the ConvLSTMs start afresh at every frame, as the published ones do.
    gates: Literal["sigmoid", "hard_sigmoid"] = "sigmoid"
    last_commands: int = Field(0, ge=0, le=16)  # How many of its own last outputs the dense layers are told.
    inputs: dict[Literal["speed", "command", "light"], Input | None] = {}
    dense: list[Units] = Field([], max_length=64)
    gru: int = Field(0, ge=0, le=2048)  # The units of a recurrent state, which joins the first dense layer's output.
    activation: Literal["relu", "elu"] = "relu"
    l2: float = Field(0, ge=0)
    imported: list[list[tuple[str, dict[str, Any]]]] = []  # In place of all the above: the layers of Keras 2 models.

    @property
    def is_recurrent(self) -> bool:
        return (self.memory and bool(self.conv_lstms)) or self.gru > 0

    @property
    def wanted_inputs(self) -> dict[str, Input]:
        """Less those that a derived recipe has set to null."""
        return {name: settings for name, settings in self.inputs.items() if settings is not None}


class Output(Settings):
    """The network gives 0 for `low` and 1 for `high`. A path has a `shape`, and comes in metres."""

    name: str
    low: float
    high: float
    clip: bool = True
    shape: tuple[int, ...] = ()
    hypotheses: int = 1

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return (values - self.low) / ((self.high - self.low) or 1)
