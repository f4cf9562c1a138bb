"""Reads Gazebo's `.launch`, `.world` and model files down to placed meshes, a start pose and the lighting."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_bytes
from lapwise.core.trace import Pose

MOST_MODELS, LARGEST_WORLD_MB = 10_000, 50
DEEPEST_INCLUDE = 16
STOCK_MODELS = ("sun", "ground_plane")  # Gazebo brings these itself, so a world's folder may lack them.


@dataclass(frozen=True)
class PlacedMesh:
    path: Path
    transform: np.ndarray


@dataclass
class World:
    """The lighting starts as Gazebo's default."""

    visuals: list[PlacedMesh] = field(default_factory=list)
    collisions: list[PlacedMesh] = field(default_factory=list)
    start: Pose | None = None
    ambient: np.ndarray = field(default_factory=lambda: np.full(3, 0.4))
    sunlight: np.ndarray = field(default_factory=lambda: np.zeros(3))
    sun: np.ndarray = field(default_factory=lambda: np.array([0.5, -0.5, 1.0]))


def world_path(path: Path) -> Path:
    """The `.world` that a `.launch` names, or the path itself."""
    if path.suffix != ".launch":
        return path
    argument = _parse(path).find(".//arg[@name='world_name']")
    if argument is None:
        raise LapwiseError(f"{path} has no 'world_name' argument. Give the .world file instead.")
    named = Path(re.sub(r"^\$\(.*?\)/?", "", argument.get("value") or argument.get("default", "")))
    home = path.resolve().parent
    for candidate in (home / named, home.parent / named, home.parent / "worlds" / named.name, home / named.name):
        if candidate.is_file():
            return candidate
    raise LapwiseError(f"{path} names the world '{named}', which is neither beside it nor in {home.parent / 'worlds'}.")


def model_folders(world: Path, elsewhere: list[Path]) -> list[Path]:
    home = world.resolve().parent
    gazebo_path = [Path(entry) for entry in os.environ.get("GAZEBO_MODEL_PATH", "").split(os.pathsep) if entry]
    return [home.parent / "models", home / "models", home, *gazebo_path, *(root / "models" for root in elsewhere)]


def read_world(path: Path, folders: list[Path]) -> World:
    root = _parse(path).find("world")
    if root is None:
        raise LapwiseError(f"{path} has no <world> element. Give a Gazebo .world or .launch file.")
    world = World()
    world.ambient = _numbers(root, "scene/ambient", world.ambient)
    for count, (element, placement) in enumerate(_contents(root, np.eye(4), folders, depth=0)):
        if count > MOST_MODELS:
            raise LapwiseError(f"{path} holds over {MOST_MODELS:,} models, with those that they include.")
        if element.tag == "light":
            if element.get("type") == "directional":
                world.sunlight = _numbers(element, "diffuse", np.ones(3))
                world.sun = -_numbers(element, "direction", -world.sun)
        elif _is_car(element):
            yaw = float(np.arctan2(placement[1, 0], placement[0, 0]))
            world.start = world.start or Pose(float(placement[0, 3]), float(placement[1, 3]), yaw)
        else:
            for link in element.findall("link"):
                world.visuals += _meshes(link, "visual", placement @ _pose(link), folders)
                world.collisions += _meshes(link, "collision", placement @ _pose(link), folders)
    world.sun = world.sun / np.linalg.norm(world.sun)
    return world


def _contents(
    parent: Element, frame: np.ndarray, folders: list[Path], depth: int
) -> Iterator[tuple[Element, np.ndarray]]:
    """Every model and light under `parent`, with includes followed, and where it stands."""
    if depth > DEEPEST_INCLUDE:
        raise LapwiseError(f"Models are nested more than {DEEPEST_INCLUDE} deep. Does one include itself?")
    for child in parent:
        for element in _included(child, folders) if child.tag == "include" else [child]:
            if element.tag in ("model", "light"):
                placement = frame @ _pose(child if child.find("pose") is not None else element)
                yield element, placement
                if not _is_car(element):
                    yield from _contents(element, placement, folders, depth + 1)


def _included(include: Element, folders: list[Path]) -> list[Element]:
    uri = include.findtext("uri", "").strip()
    name = uri.removeprefix("model://")
    if name in STOCK_MODELS and not any((folder / name).is_dir() for folder in folders):
        stock_sun = "<light type='directional'><diffuse>0.8 0.8 0.8</diffuse></light>"
        return [ElementTree.fromstring(stock_sun)] if name == "sun" else []
    return list(_parse(_resolve(uri, folders) / "model.sdf"))


def _is_car(model: Element) -> bool:
    return model.find(".//sensor[@type='camera']") is not None


def _meshes(link: Element, kind: str, frame: np.ndarray, folders: list[Path]) -> list[PlacedMesh]:
    return [
        PlacedMesh(
            _resolve(mesh.findtext("uri", "").strip(), folders),
            frame @ _pose(shape) @ np.diag([*_numbers(mesh, "scale", np.ones(3)), 1]),
        )
        for shape in link.findall(kind)
        for mesh in shape.findall("geometry/mesh")
    ]


def _resolve(uri: str, folders: list[Path]) -> Path:
    relative = re.sub(r"^(model|file)://", "", uri)
    for folder in folders:
        if (folder / relative).exists():
            return folder / relative
    raise LapwiseError(f"The world needs {uri}, which is not in {folders[0]}. Add its folder to GAZEBO_MODEL_PATH.")


def _pose(element: Element) -> np.ndarray:
    x, y, z, roll, pitch, yaw = _numbers(element, "pose", np.zeros(6))
    matrix = np.eye(4)
    for angle, (a, b) in ((yaw, (0, 1)), (pitch, (2, 0)), (roll, (1, 2))):
        turn = np.eye(4)
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        matrix = matrix @ turn
    matrix[:3, 3] = x, y, z
    return matrix


def _numbers(element: Element, tag: str, default: np.ndarray) -> np.ndarray:
    words = (element.findtext(tag) or "").split()
    try:
        return np.array(words[: len(default)], float).reshape(default.shape) if words else default
    except ValueError:
        raise LapwiseError(f"<{tag}> needs {len(default)} numbers, but holds '{' '.join(words)}'.") from None


def _parse(path: Path) -> Element:
    try:
        # Gazebo accepts blank lines before the XML declaration, which a strict parser does not.
        return ElementTree.fromstring(read_bytes(path, LARGEST_WORLD_MB).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LapwiseError(f"{path} is not well-formed XML: {error}.") from None
