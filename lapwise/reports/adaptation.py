"""The report on a vehicle adaptation."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lapwise.core.episode import Episode
from lapwise.core.files import write_atomically
from lapwise.core.paths import FOCAL_LENGTH, FRAME_SIZE
from lapwise.reports import tables
from lapwise.reports.pages import embedded_figure, write_page
from lapwise.reports.plots import COLOURS

EXAMPLES = 6
NEAREST_DRAWN_M = 3.0
TITLES = {
    "before": "Before",
    "after": "After fine-tuning",
    "scratch": "From scratch",
    "constant_velocity": "Constant velocity",
    "original_before": "Before",
    "original_after": "After fine-tuning",
}
LINES = {"true": ("Driven", "#000000"), "before": ("Before", COLOURS[5]), "after": ("After", COLOURS[4])}


def write_adaptation_report(
    folder: Path,
    brain: str,
    errors: dict[str, dict[str, float]],
    curve: list[dict[str, float]],
    test: list[Episode],
    paths: dict[str, np.ndarray],
    camera_height_m: float,
) -> tables.Table:
    def row(vehicle: str, title: str, found: dict[str, float]) -> list[str]:
        return [vehicle, title, *(f"{found[metric]:.2f}" for metric in ("frechet", "ade", "fde"))]

    rows = []
    for name, found in errors.items():
        if name == "after":
            rows += [row("new", f"Fine-tuned on {point['minutes']:g} min", point) for point in curve]
        else:
            rows.append(row("original" if name.startswith("original") else "new", TITLES[name], found))
    table = tables.Table(["Vehicle", "Brain", "Frechet (m)", "ADE (m)", "FDE (m)"], rows, 2)
    write_atomically(folder / "summary.md", tables.markdown(table))
    write_page(
        folder / "report.html",
        "adaptation.html",
        title=f"Adapting {brain}",
        summary=table,
        errors=errors,
        minutes=curve[-1]["minutes"],
        curve=embedded_figure(_curve(errors, curve)),
        examples=embedded_figure(_examples(test, paths, camera_height_m)),
    )
    return table


def _curve(errors: dict[str, dict[str, float]], curve: list[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    points = [(0, errors["before"]["frechet"]), *((point["minutes"], point["frechet"]) for point in curve)]
    axes.plot(*np.transpose(points), "o-", color=COLOURS[0], label="Fine-tuned")
    axes.plot(points[-1][0], errors["scratch"]["frechet"], "s", color=COLOURS[1], label=TITLES["scratch"])
    axes.axhline(errors["constant_velocity"]["frechet"], ls=":", color="grey", label=TITLES["constant_velocity"])
    axes.set(xlabel="minutes of the new vehicle's driving", ylabel="Frechet distance (m)", ylim=(0, None))
    axes.legend()
    return figure


def _examples(test: list[Episode], paths: dict[str, np.ndarray], camera_height_m: float) -> Figure:
    """Evenly spaced through the test, so that they are not chosen for how they look."""
    frames = [(episode.frames, number) for episode in test for number in episode.table["frame"].tolist()]
    whole = np.flatnonzero(np.isfinite(paths["true"]).all(axis=(1, 2)))
    figure = Figure(figsize=(13, 1.6 * EXAMPLES), layout="constrained")
    grid = figure.subplots(EXAMPLES // 2, 4, width_ratios=(2, 1, 2, 1)).reshape(-1, 2)
    for (ahead, above), row in zip(
        grid, whole[((np.arange(EXAMPLES) + 0.5) / EXAMPLES * len(whole)).astype(int)], strict=True
    ):
        ahead.imshow(frames[row][0].frame(frames[row][1]))
        ahead.set(xticks=[], yticks=[], autoscale_on=False)
        for name, (label, colour) in LINES.items():
            x, y = paths[name][row].T
            scale = FOCAL_LENGTH / np.where(x > NEAREST_DRAWN_M, x, np.nan)
            ahead.plot(FRAME_SIZE[0] / 2 - y * scale, FRAME_SIZE[1] / 2 + camera_height_m * scale, color=colour)
            above.plot(-y, x, color=colour, label=label)
        above.set_aspect("equal", "datalim")
    grid[0, 1].legend(fontsize=8)
    return figure
