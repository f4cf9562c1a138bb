"""The shapes of circuits: polygons with rounded corners, drawn or random."""

import numpy as np

from lapwise.core.trace import wrap_angle
from lapwise.simulator.line import Line

TIGHTEST_BEND_M = 2.0
CLEARANCE_M = 5.5  # Between stretches, so that the widest walls never cross.

# Corners in driving order, as (x, y, radius) in metres. The start is halfway from the last to the first.
BUILT_IN = {
    "meadow": [(90, 0, 16), (100, 62, 14), (52, 52, 22), (14, 78, 12), (-22, 44, 16), (-14, 0, 12)],
    "serpent": [
        (62, 0, 6), (66, 22, 6), (44, 20, 5), (42, 40, 5), (70, 42, 6), (68, 66, 7), (46, 58, 8), (30, 72, 6),
        (18, 52, 7), (26, 30, 5), (6, 24, 5), (2, 50, 6), (-16, 62, 5), (-28, 40, 8), (-14, 22, 7), (-24, 0, 5),
    ],
    "gauntlet": [
        (170, 0, 3), (168, 14, 3), (130, 16, 5), (128, 44, 4), (176, 52, 9), (172, 92, 12), (118, 82, 20),
        (96, 106, 2.2), (84, 50, 2.4), (66, 92, 2.2), (52, 72, 6), (38, 74, 3), (36, 84, 3), (-30, 90, 2.5),
        (10, 48, 5), (-24, 30, 4), (-20, 0, 2.5),
    ],
}  # fmt: skip


def rounded_polygon(corners: np.ndarray) -> Line:
    """The line round `(x, y, radius)` corners."""
    points, radii = corners[:, :2], corners[:, 2]
    headings, turns, _ = _edges(points)
    pieces = [(points[-1:] + points[:1]) / 2]
    for point, radius, heading, turn in zip(points, radii, headings, turns, strict=True):
        entry = point - radius * np.tan(abs(turn) / 2) * np.array([np.cos(heading), np.sin(heading)])
        angles = heading + np.linspace(0, turn, 2 + int(abs(turn) * radius / 0.1))
        arc = np.column_stack([np.sin(angles) - np.sin(heading), np.cos(heading) - np.cos(angles)])
        pieces.append(entry + np.sign(turn) * radius * arc)
    return Line.through(np.vstack(pieces))


def random_line(rng: np.random.Generator) -> Line:
    """A closed line with straights, sweeps, chicanes and hairpins, in either direction."""
    while True:
        side, cell_m = rng.integers(4, 7), rng.uniform(10, 26)
        cells = rng.choice(side**2, rng.integers(side**2 // 2, side**2 * 3 // 4), replace=False)
        points = _untangled((np.column_stack(divmod(cells, side)) + rng.uniform(-0.3, 0.3, (len(cells), 2))) * cell_m)
        while len(points) > 4 and _widest_radii(points).min() < TIGHTEST_BEND_M:
            points = np.delete(points, np.argmin(_widest_radii(points)), axis=0)
        radii = np.minimum(_widest_radii(points), TIGHTEST_BEND_M * np.exp(rng.uniform(0, 2.8, len(points))))
        line = rounded_polygon(np.roll(np.column_stack([points, radii]), -np.argmax(_edges(points)[2]), axis=0))
        if radii.min() >= TIGHTEST_BEND_M and keeps_clear_of_itself(line):
            return line


def _untangled(points: np.ndarray) -> np.ndarray:
    """A short tour of the points, by 2-opt, which leaves no crossing."""
    while True:
        apart = np.linalg.norm(points[:, None] - points, axis=-1)
        edges = np.diag(np.roll(apart, -1, axis=1))
        saving = np.triu(edges[:, None] + edges - apart - np.roll(apart, (-1, -1), axis=(0, 1)), 1)
        first, last = np.unravel_index(np.argmax(saving), saving.shape)
        if saving[first, last] < 1e-6:
            return points
        points = np.vstack([points[: first + 1], points[last:first:-1], points[last + 1 :]])


def _widest_radii(points: np.ndarray) -> np.ndarray:
    """A corner may use half of each of its edges, so that neighbouring bends can meet but not overlap."""
    _, turns, lengths = _edges(points)
    return np.asarray(np.minimum(lengths, np.roll(lengths, -1)) / 2 / np.maximum(np.tan(np.abs(turns) / 2), 1e-3))


def keeps_clear_of_itself(line: Line) -> bool:
    x, y = line.points[::20].T
    along = np.arange(len(x)) * 20 * line.spacing
    apart = np.abs(along[:, None] - along)
    elsewhere = np.minimum(apart, line.length - apart) > 3 * CLEARANCE_M
    return bool(((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)[elsewhere].min() > CLEARANCE_M**2)


def _edges(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each corner: the heading into it, its turn, and the length of the edge into it."""
    into = points - np.roll(points, 1, axis=0)
    headings = np.arctan2(into[:, 1], into[:, 0])
    return headings, wrap_angle(np.roll(headings, -1) - headings), np.hypot(*into.T)
