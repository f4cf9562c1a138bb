"""Settings files: YAML, checked on loading, with errors that name the key."""

import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from lapwise.core.errors import LapwiseError, suggest
from lapwise.core.files import read_text

CONFIGS = Path(__file__).parent.parent / "configs"
LARGEST_YAML_MB, DEEPEST_YAML, MOST_YAML_VALUES = 1, 32, 200_000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


SettingsT = TypeVar("SettingsT", bound=BaseModel)


def packaged(kind: str) -> dict[str, Path]:
    """The packaged files of a kind, such as "recipe", by name."""
    return {path.stem: path for path in sorted((CONFIGS / kind).glob("*.yaml"))}


def find_settings(name: str, kind: str, beside: Path = Path()) -> Path:
    if (beside / name).is_file():
        return beside / name
    if name in packaged(kind):
        return packaged(kind)[name]
    raise LapwiseError(f"'{name}' is neither a file nor a packaged {kind}. {suggest(name, packaged(kind))}")


def load_settings(
    model: type[SettingsT], name: str | Path, kind: str, overrides: Iterable[str] = (), **changes: Any
) -> SettingsT:
    """A packaged name or a file. `changes` that are given replace whole settings, and `overrides` come last."""
    values = read_with_bases(find_settings(str(name), kind), kind)
    values |= {key: value for key, value in changes.items() if value is not None}
    return validated(model, with_overrides(values, overrides), f"{kind.title()} {name}")


def read_mapping(path: Path) -> dict[str, Any]:
    values = parse_yaml(read_text(path, LARGEST_YAML_MB), str(path))
    if not isinstance(values, dict):
        raise LapwiseError(f"{path} should hold 'key: value' lines, but {'does not' if values else 'is empty'}.")
    return values


def read_with_bases(path: Path, kind: str, derived: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's values, laid over those of the file that it `extends`."""
    if path.resolve() in derived:
        raise LapwiseError(f"{path} extends itself.")
    values = read_mapping(path)
    if "extends" not in values:
        return values
    base = find_settings(str(values.pop("extends")), kind, path.parent)
    return merged(read_with_bases(base, kind, (*derived, path.resolve())), values)


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; anything else, and an empty mapping, replaces what was there."""
    result = dict(base)
    for key, value in changes.items():
        both_mappings = value and isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_mappings else value
    return result


def with_overrides(values: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """Apply `a.b=value` assignments, whose values are YAML."""
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise LapwiseError(f"'{override}' should be KEY=VALUE, as in training.epochs=3.")
        change = parse_yaml(text, f"The value of {key}")
        for part in reversed(key.strip().split(".")):
            change = {part: change}
        values = merged(values, change)
    return values


def validated(model: type[SettingsT], values: Any, source: str) -> SettingsT:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise LapwiseError(
            f"{source}: " + " ".join(_explain(model, problem) for problem in error.errors()[:3])
        ) from None


def _explain(model: type[BaseModel], problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"there is no setting '{key}'. {suggest(str(problem['loc'][-1]), _keys_at(model, problem['loc'][:-1]))}"
    if problem["type"] == "missing":
        return f"'{key}' is missing."
    if problem["type"] == "value_error":
        return f"{key + ': ' if key else ''}{problem['ctx']['error']}."
    return f"{repr(key) if key else 'it'} is {reprlib.repr(problem['input'])}. {problem['msg']}."


def _keys_at(model: type[BaseModel], location: tuple[Any, ...]) -> list[str]:
    for part in location:
        if part in model.model_fields:
            model = _model_within(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)


def parse_yaml(text: str, source: str) -> Any:
    try:
        _check_extent(text, source)
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError) as error:  # The last two for a date such as 2026-13-01, or a bad tag.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise LapwiseError(f"{source} is not valid YAML{where}: {getattr(error, 'problem', error)}.") from None


def _check_extent(text: str, source: str) -> None:
    """Before anything is built, since a few lines of aliases can stand for billions of values."""
    count, sizes = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MOST_YAML_VALUES  # Until it ends, an alias to it would be endless.
        count += sizes.get(event.anchor, 1) if isinstance(event, AliasEvent) else 1
        if len(opened) > DEEPEST_YAML or count > MOST_YAML_VALUES:
            raise LapwiseError(
                f"{source} is past the limits of {DEEPEST_YAML} levels and {MOST_YAML_VALUES:,} values, "
                "with its aliases."
            )
