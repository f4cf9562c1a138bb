"""Files of routes: Behavior Metrics' Python suites, which are never run, and the same records as JSON or YAML."""

import ast
import json
import math
import re
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from lapwise.brains.runtime import COMMANDS
from lapwise.core.errors import LapwiseError, suggest
from lapwise.core.files import read_text
from lapwise.core.settings import LARGEST_YAML_MB, Settings, parse_yaml, validated
from lapwise.core.trace import Pose
from lapwise.simulator.towns.routes import MOST_TURNS, Route, plan_route, sample_routes
from lapwise.simulator.towns.town import Town

MOST_ROUTES = 1000
SUITE_NAME = "TEST_ROUTES"


class RouteEntry(Settings):
    """Poses are x, y, z, roll, pitch and yaw, as the host writes them, or just x, y and yaw. Angles are in degrees."""

    map: str | None = None
    start: list[float]
    end: list[float] | None = None
    distance: float | None = None  # The host's own note of its length, which we measure instead.
    commands: list[str] = Field(max_length=MOST_TURNS)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _poses_may_be_text(cls, pose: Any) -> Any:
        return re.findall(r"[^\s,;]+", pose) if isinstance(pose, str) else pose

    @field_validator("start", "end")
    @classmethod
    def _is_a_pose(cls, pose: list[float] | None, info: Any) -> list[float] | None:
        if pose is not None and len(pose) not in (3, 6, 2 if info.field_name == "end" else 3):
            raise ValueError(f"it has {len(pose)} numbers. Give 'x, y, yaw' or 'x, y, z, roll, pitch, yaw'")
        return pose

    @field_validator("commands", mode="before")
    @classmethod
    def _are_turns(cls, commands: Any) -> list[str]:
        turns = [word.title() for word in re.findall(r"\w+", str(commands or ""))]
        for unknown in (turn for turn in turns if turn not in COMMANDS[1:]):
            raise ValueError(f"'{unknown}' is no turn. {suggest(unknown, COMMANDS[1:]).rstrip('.')}")
        return turns

    def planned_in(self, town: Town) -> Route:
        start = Pose(self.start[0], self.start[1], math.radians(self.start[-1]))
        end = (self.end[0], self.end[1]) if self.end else None
        return plan_route(town, start, [COMMANDS.index(turn) for turn in self.commands], end)


def load_routes(routes: str, town: Town, seed: int = 0) -> list[Route]:
    """A file, or `random:COUNT` for new ones with two turns each. Of a file for several maps, those for this town."""
    if match := re.fullmatch(r"random:(\d{1,9})", routes):
        if not 0 < int(match[1]) <= MOST_ROUTES:
            raise LapwiseError(f"'{routes}' should ask for 1 to {MOST_ROUTES} routes.")
        return sample_routes(town, int(match[1]), seed)
    if not Path(routes).is_file():
        raise LapwiseError(f"There is no file of routes {routes}. Give one, or random:COUNT.")
    entries = _read_suite(Path(routes))
    maps, planned = {entry.map for entry in entries if entry.map}, []
    for number, entry in enumerate(entries, 1):
        is_for_another = entry.map and entry.map.casefold() != town.name.casefold()
        if is_for_another and len(maps) > 1:
            continue
        try:
            planned.append(entry.planned_in(town))
        except LapwiseError as error:
            hint = f" It was written for {entry.map}." if is_for_another else ""
            raise LapwiseError(f"{routes}, route {number}, cannot be driven: {error}.{hint}") from None
    if not planned:
        raise LapwiseError(f"{routes} has routes for {', '.join(sorted(maps))}, but none for {town.name}.")
    return planned


def suite_text(routes: list[Route], python: bool) -> str:
    """JSON, or the same as a suite that the host can import."""

    def pose(x: float, y: float, yaw: float) -> str:
        return f"{x:.2f}, {y:.2f}, 0.5, 0.0, 0.0, {math.degrees(math.remainder(yaw, math.tau)):.1f}"

    records = [
        {
            "map": route.town.name,
            "start": pose(*route.start),
            "end": pose(*route.end),
            "distance": round(route.length),
            "commands": route.turns,
        }
        for route in routes
    ]
    return f"{SUITE_NAME} = " * python + json.dumps(records, indent=4) + "\n"


def _read_suite(path: Path) -> list[RouteEntry]:
    text = read_text(path, LARGEST_YAML_MB)
    if re.match(r"\s*\d+\s+\d+\s+[\d.]+\s", text):
        raise LapwiseError(f"{path} names its starts by spawn number, which only a CARLA server knows. Give poses.")
    records = _assigned_literal(text, path) if path.suffix.lower() == ".py" else parse_yaml(text, str(path))
    if not isinstance(records, list | tuple) or not 0 < len(records) <= MOST_ROUTES:
        raise LapwiseError(f"{path} should hold a list of 1 to {MOST_ROUTES} routes, each with start and commands.")
    return [validated(RouteEntry, record, f"{path}, route {number}") for number, record in enumerate(records, 1)]


def _assigned_literal(text: str, path: Path) -> Any:
    try:
        module = ast.parse(text)
        uses = [node for node in ast.walk(module) if isinstance(node, ast.Name) and node.id == SUITE_NAME]
        for statement in module.body if len(uses) == 1 else ():
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value and uses[0] in ast.walk(statement):
                return ast.literal_eval(statement.value)
    except SyntaxError as error:
        raise LapwiseError(f"{path}, line {error.lineno}: {error.msg}.") from None
    except (ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise LapwiseError(f"{path} is never run, so it must set {SUITE_NAME} once, to a plain list of dictionaries.")
