"""The recipe: everything that decides what brain a training gives."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from lapwise.brains.settings import NetworkSettings, ViewSettings
from lapwise.core.paths import FRAME_SIZE, LAYOUTS
from lapwise.core.settings import Settings, find_settings, read_with_bases, validated, with_overrides
from lapwise.datasets.balancing import Balancing
from lapwise.datasets.fleet_rollouts import FleetData
from lapwise.datasets.road_rollouts import RoadData
from lapwise.datasets.rollouts import SimulatedData
from lapwise.datasets.town_rollouts import TownData


class DataSettings(Settings):
    paths: list[Path] = []  # Recorded datasets. With none, the simulator supplies the data.
    simulator: SimulatedData | None = None
    towns: TownData | None = None
    roads: RoadData | None = None
    fleet: FleetData | None = None
    exclude: Path | None = None  # A list of frames to leave out.
    least_speed: float | None = None
    side_camera_offset: float | None = Field(None, ge=0)
    mirror: bool = True
    turn_deg: float = Field(0, ge=0, le=10)  # The spread of random turns of the camera and its paths.
    validation_share: float = Field(0.1, gt=0, le=0.5)

    @model_validator(mode="after")
    def _has_one_generator(self) -> Self:
        if sum(source is not None for source in (self.simulator, self.towns, self.roads, self.fleet)) > 1:
            raise ValueError("it takes only one of simulator, towns, roads and fleet. Set the others to null")
        return self

    @property
    def generated(self) -> SimulatedData | TownData | RoadData | FleetData | None:
        return self.simulator or self.towns or self.roads or self.fleet

    @property
    def generated_name(self) -> str:
        return "random towns" if self.towns else "random roads" if self.roads or self.fleet else "random circuits"


class OutputSettings(Settings):
    range: tuple[float, float] | None = None  # Fitted to the data if not given.
    weight: float = Field(1, gt=0)  # In the loss.
    hypotheses: int = Field(1, ge=1, le=32)  # Of a path.

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError(f"the range {list(self.range)} must run from low to high")
        return self


class SequenceSettings(Settings):
    length: int = Field(1, ge=1, le=1000)
    warm_up: int = Field(0, ge=0)  # Frames at the start of a sequence that count for little in the loss.
    blind_frames: int = Field(0, ge=0, le=20)  # The longest run of blank frames that it learns to drive through.


class TrainingSettings(Settings):
    batch_size: int = Field(ge=1, le=65_536)  # In frames.
    epochs: int = Field(ge=1, le=100_000)
    batches_per_epoch: int | None = Field(None, ge=1)  # One pass over the data if not given.
    learning_rate: float = Field(gt=0, le=1)
    loss: Literal["mse", "mae"] = "mse"
    schedule: Literal["constant", "cosine"] = "constant"
    gradient_clip: float | None = Field(None, gt=0)
    frozen_layers: int = Field(0, ge=0)  # How many of the first layers with weights are not trained.
    patience: int | None = Field(None, ge=1)  # Epochs with no better validation loss before it stops.
    validation_frames: int | None = Field(None, ge=1)  # The most that are scored after each epoch.
    validation_laps: int = Field(0, ge=0, le=1000)  # Driven after each epoch. If any, they choose the best one.


class DaggerSettings(Settings):
    """After an epoch, the student drives in the simulator and the expert labels what it saw."""

    frames: int = Field(ge=100, le=10_000_000)  # In each round.
    after_epochs: list[PositiveInt] | None = None  # After every one but the last, if not given.


class Recipe(Settings):
    name: str
    seed: int = Field(0, ge=0, lt=2**32)
    data: DataSettings = DataSettings()
    view: ViewSettings
    outputs: dict[str, OutputSettings | None]
    sequences: SequenceSettings = SequenceSettings()
    balancing: Balancing = Balancing()
    augmentation: dict[str, dict[str, object] | None] = {}
    network: NetworkSettings
    training: TrainingSettings
    dagger: DaggerSettings | None = None

    @property
    def wanted_outputs(self) -> dict[str, OutputSettings]:
        """Less those that a derived recipe has set to null."""
        return {name: output for name, output in self.outputs.items() if output is not None}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        length = self.sequences.length
        if not self.wanted_outputs:
            raise ValueError("outputs must name at least one label, as in 'w: {}'")
        if self.training.batch_size % length:
            raise ValueError(
                f"training.batch_size counts frames, so it must be a multiple of sequences.length, {length}"
            )
        if self.network.is_recurrent and length == 1:
            raise ValueError("a network with memory needs sequences.length above 1; or set network.memory=false")
        if self.sequences.warm_up >= length:
            raise ValueError("sequences.warm_up must be less than sequences.length")
        if self.view.colour == "saturation" and self.network.normalisation == "imagenet":
            raise ValueError("a saturation view has one channel, so network.normalisation cannot be imagenet")
        if self.network.last_commands and (length > 1 or not self.network.dense):
            raise ValueError("network.last_commands needs a dense layer, and single frames rather than sequences")
        if self.data.turn_deg and not (self.predicts_paths and self.view.frame_size == FRAME_SIZE):
            raise ValueError(f"data.turn_deg is for brains that predict paths from {list(FRAME_SIZE)} frames")
        if self.network.gru and not self.network.dense:
            raise ValueError("network.gru follows the first dense layer, so it needs one")
        if self.view.segmentation and self.network.normalisation == "imagenet":
            raise ValueError("a view with segmentation has six channels, so network.normalisation cannot be imagenet")
        if self.dagger and not (self.data.simulator or self.data.towns):
            raise ValueError("dagger drives in the simulator, so it needs data.simulator or data.towns")
        if self.training.validation_laps and self.data.simulator is None:
            raise ValueError("training.validation_laps are driven on circuits, so they need data.simulator")
        for name, output in self.wanted_outputs.items():
            if (name in LAYOUTS) != self.predicts_paths or (self.predicts_paths and self.network.last_commands):
                raise ValueError(
                    f"the paths ({', '.join(LAYOUTS)}) do not go with other outputs, or with last_commands"
                )
            if output.hypotheses > 1 and not self.predicts_paths:
                raise ValueError(f"'{name}' is no path, so it cannot have hypotheses")
        return self

    def without_files(self) -> Self:
        """For whatever is shared, such as a brain file, which must not say where its data is kept."""
        return self.model_copy(update={"data": self.data.model_copy(update={"paths": [], "exclude": None})})

    @property
    def predicts_paths(self) -> bool:
        return any(name in LAYOUTS for name in self.wanted_outputs)

    @property
    def needs_driving_order(self) -> bool:
        return self.sequences.length > 1 or self.network.last_commands > 0

    @property
    def blind_frames(self) -> int:
        return self.sequences.blind_frames if self.network.is_recurrent else 0


def load_recipe(recipe: str | Path, overrides: Iterable[str] = (), data: Iterable[str | Path] = ()) -> Recipe:
    """A packaged recipe's name or a YAML file, with `KEY=VALUE` overrides, and datasets in place of its own."""
    path = find_settings(str(recipe), "recipe")
    return checked_recipe({**read_with_bases(path, "recipe"), "name": path.stem}, overrides, data, f"Recipe {recipe}")


def checked_recipe(values: dict[str, Any], overrides: Iterable[str], data: Iterable[str | Path], source: str) -> Recipe:
    loaded = validated(Recipe, with_overrides(values, overrides), source)
    paths = [Path(entry) for entry in data]
    return loaded.model_copy(update={"data": loaded.data.model_copy(update={"paths": paths})}) if paths else loaded
