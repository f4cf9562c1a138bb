"""The settings that define a brain: what it sees, its network and its outputs."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lapwise.brains.runtime import View
from lapwise.core.settings import Settings

Pixels = Annotated[int, Field(ge=4, le=4096)]
Units = Annotated[int, Field(ge=1, le=8192)]


class ViewSettings(Settings):
    """The fields of `View`, checked."""

    size: tuple[Pixels, Pixels]
    rows: tuple[int, int] | None = None
    frame_size: tuple[Pixels, Pixels] = (640, 480)
    blur: Literal[0, 3, 5, 7] = 0
    interpolation: Literal["linear", "area"] = "linear"
    colour: Literal["rgb", "bgr", "yuv", "saturation"] = "rgb"

    @model_validator(mode="after")
    def _rows_lie_in_the_frame(self) -> Self:
        if self.rows and not 0 <= self.rows[0] < self.rows[1] <= self.frame_size[1]:
            raise ValueError(f"rows {list(self.rows)} must rise and lie within the frame's {self.frame_size[1]} rows")
        return self

    def build(self) -> View:
        return View(**self.model_dump())


class Convolution(Settings):
    filters: Units
    kernel: int = Field(ge=1, le=15)
    stride: int = Field(1, ge=1, le=15)


class NetworkSettings(Settings):
    """Convolutions, then optional pooling, dropout and ConvLSTM layers, then dense layers."""

    normalisation: Literal["imagenet", "symmetric", "unit"] = "imagenet"
    input_batch_norm: bool = False
    convolutions: list[Convolution] = Field(max_length=64)
    padding: Literal["valid", "same"] = "valid"
    pool: int = Field(0, ge=0)
    dropout: float = Field(0, ge=0, lt=1)
    conv_lstms: list[Convolution] = Field([], max_length=16)
    memory: bool = True  # If false, the ConvLSTMs start afresh at every frame, as the published ones do.
    gates: Literal["sigmoid", "hard_sigmoid"] = "sigmoid"
    last_commands: int = Field(0, ge=0, le=16)  # How many of its own last outputs the dense layers are told.
    dense: list[Units] = Field([], max_length=64)
    activation: Literal["relu", "elu"] = "relu"
    l2: float = Field(0, ge=0)

    @property
    def is_recurrent(self) -> bool:
        return self.memory and bool(self.conv_lstms)


class Output(Settings):
    """The network gives 0 for `low` and 1 for `high`."""

    name: str
    low: float
    high: float
    clip: bool = True

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return (values - self.low) / ((self.high - self.low) or 1)
