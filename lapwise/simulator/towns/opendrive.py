"""Reads the driving lanes of an OpenDRIVE map. The town is flat, and its vehicles never change lanes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial.polynomial import polyval

from lapwise.core.errors import LapwiseError
from lapwise.core.polylines import at_distances, distances_along, interpolated, shifted_left, unit_vectors
from lapwise.simulator.towns.town import SPACING_M, Lane, Town

STEP_M = 0.25
MOST_ROAD_M = 200_000
FURTHEST_M = 1e7
WIDEST_LANE_M = 100


class Key(NamedTuple):
    road: str
    section: int
    lane: int


class Piece(NamedTuple):
    """One lane of one lane section, in driving order."""

    points: np.ndarray
    width: float
    junction: str | None
    exit: str  # The end of its road by which it leaves: "start" or "end".


End = tuple[Key, str]


def read_town(content: bytes, name: str, source: str) -> Town:
    try:
        root = ElementTree.fromstring(content.strip())
        roads = {road.attrib["id"]: road for road in root.iterfind("road")}
        if sum(abs(_number(part, "length")) for part in root.iterfind("road/planView/geometry")) > MOST_ROAD_M:
            raise LapwiseError(f"{source} has over {MOST_ROAD_M // 1000} km of road, which is the most that is read.")
        pieces = {key: piece for road in roads.values() for key, piece in _pieces(road)}
        if not pieces:
            raise LapwiseError(f"{source} is not an OpenDRIVE map with driving lanes.")
        joins = [*_joins_along_roads(roads), *_joins_into_junctions(root, roads)]
    except KeyError as error:
        raise LapwiseError(f"{source} is not a whole OpenDRIVE map: it lacks {error}.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise LapwiseError(f"{source} is not a readable OpenDRIVE map: {error}.") from None
    return Town(name, _lanes(pieces, joins))


def _number(element: Element, name: str) -> float:
    value = float(element.attrib[name])
    if not abs(value) < FURTHEST_M:
        raise ValueError(f"<{element.tag}> has {name}={element.attrib[name]}")
    return value


def _reference_line(road: Element) -> tuple[np.ndarray, np.ndarray]:
    """Stations, and rows of x, y and heading at them."""
    stations, rows = [], []
    for part in road.iterfind("planView/geometry"):
        along = np.linspace(0, _number(part, "length"), 2 + int(_number(part, "length") / STEP_M))
        local, turned = _shape(part, along)
        heading = _number(part, "hdg")
        points = (_number(part, "x"), _number(part, "y")) + local @ unit_vectors(heading + np.array([0, np.pi / 2]))
        stations.append(_number(part, "s") + along)
        rows.append(np.column_stack([points, heading + turned]))
    line = np.concatenate(rows)
    line[:, 2] = np.unwrap(line[:, 2])
    return np.maximum.accumulate(np.concatenate(stations)), line


def _shape(part: Element, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A geometry's points and headings in its own frame."""
    shape = next((child for child in part if child.tag != "userData"), part)
    if shape.tag == "paramPoly3":
        p = along if shape.get("pRange") == "arcLength" else np.linspace(0, 1, len(along))
        cubics = np.array([[_number(shape, term + axis) for axis in "UV"] for term in "abcd"])
        du, dv = polyval(p, cubics[1:] * [[1], [2], [3]])
        return polyval(p, cubics).T, np.arctan2(dv, du)
    names = {"line": (), "arc": ("curvature", "curvature"), "spiral": ("curvStart", "curvEnd")}
    if shape.tag not in names:
        raise ValueError(f"it has a <{shape.tag}> geometry, and only {', '.join(names)} and paramPoly3 are read")
    first, last = [_number(shape, name) for name in names[shape.tag]] or (0, 0)
    turned = first * along + (last - first) * along**2 / (2 * along[-1] or 1)
    steps = unit_vectors((turned[1:] + turned[:-1]) / 2) * np.diff(along)[:, None]
    return np.vstack([[0, 0], np.cumsum(steps, axis=0)]), turned


def _cubic(records: list[Element], origin: str, at: np.ndarray) -> np.ndarray:
    """A piecewise cubic, each of whose records holds from its `origin` on."""
    values = np.zeros(len(at))
    for record in records:
        past = at - _number(record, origin)
        values = np.where(past > -1e-9, polyval(past, [_number(record, term) for term in "abcd"]), values)
    if not (np.abs(values) < WIDEST_LANE_M).all():
        raise ValueError(f"a <{records[0].tag}> is over {WIDEST_LANE_M} m")
    return values


def _sections(road: Element) -> list[Element]:
    return road.findall("lanes/laneSection")


def _pieces(road: Element) -> Iterator[tuple[Key, Piece]]:
    stations, line = _reference_line(road)
    junction = None if road.get("junction", "-1") == "-1" else road.get("junction")
    starts = [min(max(_number(section, "s"), stations[0]), stations[-1]) for section in _sections(road)]
    for number, (section, start, stop) in enumerate(
        zip(_sections(road), starts, [*starts[1:], stations[-1]], strict=False)
    ):
        at = np.linspace(start, stop, 2 + int(abs(stop - start) / STEP_M))
        reference = interpolated(at, stations, line)
        for side, leftward in (("left", 1), ("right", -1)):
            edge = _cubic(road.findall("lanes/laneOffset"), "s", at)
            for lane in sorted(section.iterfind(f"{side}/lane"), key=lambda lane: abs(int(lane.attrib["id"]))):
                width = _cubic(lane.findall("width"), "sOffset", at - start)
                points = shifted_left(reference[:, :2], reference[:, 2], edge + leftward * width / 2)
                edge = edge + leftward * width
                if lane.get("type") == "driving":
                    forward = (side == "right") != (road.get("rule") == "LHT")
                    yield (
                        Key(road.attrib["id"], number, int(lane.attrib["id"])),
                        Piece(
                            points if forward else points[::-1], width.max(), junction, "end" if forward else "start"
                        ),
                    )


def _end_of(roads: dict[str, Element], road: str, contact: str, lane: str) -> End:
    last = len(_sections(roads[road])) - 1 if road in roads else 0  # Maps cut from larger ones link to absent roads.
    return Key(road, 0 if contact == "start" else last, int(lane)), contact


def _joins_along_roads(roads: dict[str, Element]) -> Iterator[tuple[End, End]]:
    for name, road in roads.items():
        sections = _sections(road)
        for tag, own_end, other_end, step in (("predecessor", "start", "end", -1), ("successor", "end", "start", 1)):
            onward = road.find(f"link/{tag}[@elementType='road']")
            for number, section in enumerate(sections):
                for lane in section.iterfind("*/lane"):
                    here = Key(name, number, int(lane.attrib["id"])), own_end
                    for other in (link.attrib["id"] for link in lane.iterfind(f"link/{tag}")):
                        if 0 <= number + step < len(sections):
                            yield here, (Key(name, number + step, int(other)), other_end)
                        elif onward is not None:
                            yield here, _end_of(roads, onward.attrib["elementId"], onward.attrib["contactPoint"], other)


def _joins_into_junctions(root: Element, roads: dict[str, Element]) -> Iterator[tuple[End, End]]:
    for connection in root.iterfind("junction/connection[@connectingRoad]"):
        inner, contact = connection.attrib["connectingRoad"], connection.attrib["contactPoint"]
        back = roads[inner].find(f"link/{'predecessor' if contact == 'start' else 'successor'}[@contactPoint]")
        for link in connection.iterfind("laneLink") if back is not None else ():
            yield (
                _end_of(roads, connection.attrib["incomingRoad"], back.attrib["contactPoint"], link.attrib["from"]),  # type: ignore[union-attr]
                _end_of(roads, inner, contact, link.attrib["to"]),
            )


def _lanes(pieces: dict[Key, Piece], joins: list[tuple[End, End]]) -> tuple[Lane, ...]:
    """Pieces with no choice between them become one lane, from junction to junction or through one."""
    after: dict[Key, set[Key]] = defaultdict(set)
    before: dict[Key, set[Key]] = defaultdict(set)
    for (a, a_end), (b, b_end) in (pair for join in joins for pair in (join, join[::-1])):
        if a in pieces and b in pieces and pieces[a].exit == a_end and pieces[b].exit != b_end:
            after[a].add(b)
            before[b].add(a)
    continued = {
        a: b
        for a in pieces
        for b in after[a]
        if len(after[a]) == len(before[b]) == 1 and pieces[a].junction == pieces[b].junction
    }
    chains, unused, followers = [], set(pieces), set(continued.values())
    for head in sorted(pieces, key=followers.__contains__):  # What is left at the end are rings.
        chain, key = [], head
        while key in unused:
            unused.remove(key)
            chain.append(key)
            key = continued.get(key, head)
        if chain:
            chains.append(chain)
    numbers = {chain[0]: number for number, chain in enumerate(chains)}
    return tuple(
        Lane(
            _evenly_spaced(np.concatenate([pieces[key].points for key in chain])),
            float(np.median([pieces[key].width for key in chain])),
            chain[-1].road,
            pieces[chain[0]].junction,
            tuple(sorted(numbers[key] for key in after[chain[-1]])),
        )
        for chain in chains
    )


def _evenly_spaced(points: np.ndarray) -> np.ndarray:
    length = distances_along(points)[-1]
    return at_distances(points, np.linspace(0, length, 1 + max(1, math.ceil(length / SPACING_M))))
