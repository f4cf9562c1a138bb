"""Makes a brain file of a Keras 2 model, given what the model's file does not say: its view and its label ranges."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from lapwise.brains.brain_file import Description
from lapwise.brains.settings import NetworkSettings, Normalisation, Output, ViewSettings
from lapwise.core.errors import LapwiseError
from lapwise.core.files import sha256_of
from lapwise.core.settings import Settings, find_settings, packaged, read_with_bases, validated, with_overrides


class Preset(Settings):
    view: dict[str, Any] = {}  # Its size is the model's.
    normalisation: Normalisation
    controls: Literal["twist", "udacity", "donkey", "other"] = "twist"
    outputs: dict[str, tuple[float, float]] = {}  # What the model's 0 and 1 stand for.
    lambdas: list[tuple[Annotated[float, Field(gt=0)], float]] = []  # (A, B) for each Lambda that is x / A + B.


def import_models(
    paths: Sequence[str | Path], out: str | Path, preset: str | None = None, overrides: Iterable[str] = ()
) -> None:
    """Import one model, or a `_v` and `_w` pair with one output each."""
    values = with_overrides(read_with_bases(find_settings(preset, "preset"), "preset") if preset else {}, overrides)
    if not values:
        raise LapwiseError(
            "A Keras file does not say how frames were cropped or labels scaled. "
            f"Add --preset {' or '.join(packaged('preset'))}, and change it with --set."
        )
    settings, target = validated(Preset, values, f"Preset {preset or 'from --set'}"), Path(out)
    if target.suffix != ".onnx" or target.exists():
        raise LapwiseError(f"--out {target} must be a new file whose name ends in .onnx.")
    from lapwise.brains.export import export_network
    from lapwise.brains.keras2 import SavedModel, imported_network

    models = [SavedModel(path) for path in sorted(map(Path, paths), key=lambda path: path.stem.lower().endswith("_w"))]
    height, width, channels = models[0].image_shape
    view = validated(ViewSettings, {"size": (width, height), **settings.view}, "view")
    for model in models:
        if model.image_shape != view.build().shape:
            raise LapwiseError(
                f"{model.path} takes images shaped {model.image_shape}, but the view gives {view.build().shape}."
            )
    if channels != 3 and settings.normalisation == "imagenet":
        raise LapwiseError("The imagenet normalisation needs three channels. Set another.")
    layers = [model.layers(iter(settings.lambdas)) for model in models]
    structure = NetworkSettings(normalisation=settings.normalisation, convolutions=[], imported=layers)
    network = imported_network(structure, models[0].image_shape, models)
    count = network.outputs[0].shape[1]
    ranges = settings.outputs or {f"output_{index}": (0, 1) for index in range(count)}
    if len(ranges) != count:
        raise LapwiseError(
            f"The model has {count} outputs, but the settings name {len(ranges)}: {', '.join(ranges)}. "
            "Give both files of a pair, or name the outputs with --set 'outputs={}' --set 'outputs={a: [0, 1], ...}'."
        )
    description = Description(
        name=target.stem,
        view=view,
        controls=settings.controls,
        outputs=[Output(name=name, low=low, high=high, clip=False) for name, (low, high) in ranges.items()],
        network=structure,
        provenance={
            "imported_from": {model.path.name: sha256_of(model.path) for model in models},
            **settings.model_dump(),
        },
    )
    export_network(network, description, target)
