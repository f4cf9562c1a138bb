"""Random towns, written as OpenDRIVE so that they take the same way in as any other map."""

import itertools
import math
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from lapwise.core.polylines import unit_vectors

BLOCK_M = (42, 105)
SETBACK_M = (6.5, 12.0)  # From a crossing's middle to where its streets end.
LANE_WIDTH_M = (3.6, 4.3)

Node = tuple[int, int]


class Mouth(NamedTuple):
    """Where a street meets a crossing."""

    street: int
    contact: str  # Which of the street's ends this is.
    outward: float  # The street's heading away from the crossing.
    setback: float

    def lane(self, inbound: bool) -> int:
        return -1 if inbound == (self.contact == "end") else 1


def random_map(seed: int) -> bytes:
    """A grid of two-way streets with some left out, so that it has bends, T junctions and crossroads."""
    rng = np.random.default_rng(seed)
    xs, ys = (np.cumsum(rng.uniform(*BLOCK_M, rng.integers(3, 6))) for _ in range(2))
    skew_m, width = rng.choice([0, 0, 4]), rng.uniform(*LANE_WIDTH_M)
    places = {
        (i, j): np.array([x, y]) + rng.uniform(-skew_m, skew_m, 2) for i, x in enumerate(xs) for j, y in enumerate(ys)
    }
    usual_setbacks = {node: rng.uniform(*SETBACK_M) for node in places}
    root = Element("OpenDRIVE")
    SubElement(root, "header", revMajor="1", revMinor="4", name=f"town:{seed}")
    mouths: dict[Node, list[Mouth]] = {node: [] for node in places}
    roads = []
    for number, (a, b) in enumerate(_streets(list(places), rng)):
        heading = math.atan2(*(places[b] - places[a])[::-1])
        first, last = (usual_setbacks[node] + rng.uniform(0, 1.5) for node in (a, b))
        straight = math.dist(places[a], places[b]) - first - last
        roads.append(_road(root, places[a] + first * unit_vectors(heading), heading, [(straight, 0)], width))
        mouths[a].append(Mouth(number, "start", heading, first))
        mouths[b].append(Mouth(number, "end", heading + math.pi, last))
    for number, (node, around) in enumerate(mouths.items()):
        if len(around) == 2:
            _join_by_bend(root, roads, places[node], around, width)
        elif around:
            _join_by_junction(root, roads, places[node], around, width, str(1000 + number), rng)
    root[1:] = sorted(root[1:], key=lambda element: element.tag == "junction")
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _streets(nodes: list[Node], rng: np.random.Generator) -> list[tuple[Node, Node]]:
    """The outer ring stays, and no inner street is left to end nowhere."""
    streets = [(a, b) for a, b in itertools.combinations(nodes, 2) if math.dist(a, b) == 1]
    inner = {(i, j) for i, j in nodes if 0 < i < nodes[-1][0] and 0 < j < nodes[-1][1]}
    for index in rng.permutation(len(streets))[: len(streets) // 2]:
        ends = streets[index]
        degrees = [sum(node in street for street in streets) for node in ends]
        if inner.intersection(ends) and min(degrees) > 2 and max(degrees) > 3:
            streets[index] = (-1, -1), (-1, -1)
    return [street for street in streets if street[0] != street[1]]


def _road(
    root: Element,
    start: np.ndarray,
    heading: float,
    parts: list[tuple[float, float]],
    width: float,
    junction: str = "-1",
) -> Element:
    """`parts` are lengths and curvatures. A road in a junction has only its right lane."""
    name, length = str(len(root.findall("road"))), sum(length for length, _ in parts)
    road = SubElement(root, "road", id=name, name=f"Road {name}", length=repr(float(length)), junction=junction)
    SubElement(road, "link")
    plan, along = SubElement(road, "planView"), 0.0
    for length, curvature in (part for part in parts if part[0] > 1e-6):
        place = {"s": along, "x": start[0], "y": start[1], "hdg": heading, "length": length}
        geometry = SubElement(plan, "geometry", {key: repr(float(value)) for key, value in place.items()})
        SubElement(geometry, *(("arc", {"curvature": repr(float(curvature))}) if curvature else ("line", {})))
        turn = length * curvature
        start = start + length * np.sinc(turn / math.tau) * unit_vectors(heading + turn / 2)
        heading, along = heading + turn, along + length
    section = SubElement(SubElement(road, "lanes"), "laneSection", s="0")
    for side, number in (("left", 1), ("center", 0), ("right", -1))[junction != "-1" :]:
        lane = SubElement(SubElement(section, side), "lane", id=str(number), type="driving" if number else "none")
        if number:
            SubElement(lane, "link")
            SubElement(lane, "width", sOffset="0", a=repr(float(width)), b="0", c="0", d="0")
    return road


def _fillet(a: Mouth, b: Mouth, roundness: float) -> list[tuple[float, float]]:
    """A line, an arc and a line from one mouth to another."""
    turn, tangent = math.remainder(b.outward - a.outward - math.pi, math.tau), roundness * min(a.setback, b.setback)
    if abs(turn) < 1e-6:
        return [(a.setback + b.setback, 0)]
    curvature = math.tan(turn / 2) / tangent
    return [(a.setback - tangent, 0), (turn / curvature, curvature), (b.setback - tangent, 0)]


def _link(road: Element, contact: str, lanes: dict[int, int], **target: str) -> None:
    tag = "predecessor" if contact == "start" else "successor"
    SubElement(road[0], tag, target)
    for own, other in lanes.items():
        for links in road.iterfind(f".//lane[@id='{own}']/link"):
            SubElement(links, tag, id=str(other))


def _join_by_bend(root: Element, streets: list[Element], place: np.ndarray, ends: list[Mouth], width: float) -> None:
    a, b = ends
    bend = _road(root, place + a.setback * unit_vectors(a.outward), a.outward + math.pi, _fillet(a, b, 1), width)
    for mouth, contact in ((a, "start"), (b, "end")):
        lanes = {-1: mouth.lane(inbound=mouth is a), 1: mouth.lane(inbound=mouth is b)}
        _link(bend, contact, lanes, elementType="road", elementId=str(mouth.street), contactPoint=mouth.contact)
        back = {other: own for own, other in lanes.items()}
        target = {"elementType": "road", "elementId": bend.attrib["id"], "contactPoint": contact}
        _link(streets[mouth.street], mouth.contact, back, **target)


def _join_by_junction(
    root: Element,
    streets: list[Element],
    place: np.ndarray,
    mouths: list[Mouth],
    width: float,
    name: str,
    rng: np.random.Generator,
) -> None:
    junction, roundness = SubElement(root, "junction", id=name, name=f"Junction {name}"), rng.uniform(0.85, 1)
    for mouth in mouths:
        _link(streets[mouth.street], mouth.contact, {}, elementType="junction", elementId=name)
    for number, (a, b) in enumerate(itertools.permutations(mouths, 2)):
        start = place + a.setback * unit_vectors(a.outward)
        road = _road(root, start, a.outward + math.pi, _fillet(a, b, roundness), width, name)
        for mouth, contact in ((a, "start"), (b, "end")):
            target = {"elementType": "road", "elementId": str(mouth.street), "contactPoint": mouth.contact}
            _link(road, contact, {-1: mouth.lane(inbound=mouth is a)}, **target)
        roads = {"incomingRoad": str(a.street), "connectingRoad": road.attrib["id"], "contactPoint": "start"}
        connection = SubElement(junction, "connection", roads, id=str(number))
        SubElement(connection, "laneLink", {"from": str(a.lane(inbound=True)), "to": "-1"})
