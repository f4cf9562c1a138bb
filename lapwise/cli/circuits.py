"""Commands for circuits."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import TOWN_HELP, Circuit
from lapwise.core.errors import LapwiseError

app = Typer(help="List, fetch and look at circuits.", no_args_is_help=True)

FURTHEST_POSE = 1e6


@app.command("list")
def list_circuits() -> None:
    """Name the circuits that can be driven."""
    from lapwise.simulator.catalogue import available_circuits

    print(*(f"{name:20} {origin}" for name, origin in available_circuits().items()), sep="\n")


@app.command()
def fetch(
    source: Annotated[str | None, Option(metavar="URL", help="A mirror of the pinned circuits.")] = None,
    town_source: Annotated[str | None, Option(metavar="URL", help="One of the towns, which --source skips.")] = None,
) -> None:
    """Download JdeRobot's five circuits (18 MB), and CARLA's Town01 and Town02 (1 MB)."""
    from lapwise.simulator.fetch import SOURCE, TOWN_SOURCE, fetch_circuits, fetch_towns

    print(f"The circuits are in {fetch_circuits(source or SOURCE)}")
    if town_source or not source:
        print(f"The towns are in {fetch_towns(town_source or TOWN_SOURCE)}")


@app.command()
def show(
    circuit: Circuit, out: Annotated[Path | None, Option(metavar="MAP.png", help="Also draw it from above.")] = None
) -> None:
    """Describe a circuit or a town."""
    from lapwise.simulator.catalogue import is_town, load_circuit

    if is_town(circuit):
        _show_town(circuit, out)
        return
    track = load_circuit(circuit)
    print(
        f"{track.name}\nlength: {track.line.length:.1f} m\ntightest bend: "
        f"{1 / abs(track.line.curvatures).max():.1f} m radius"
    )
    print("start: {:.3f},{:.3f},{:.3f}".format(*track.start))
    if out:
        from lapwise.reports.plots import plot_circuit

        plot_circuit(track, _image_path(out))


def _show_town(name: str, out: Path | None) -> None:
    from lapwise.simulator.towns.catalogue import load_town

    town = load_town(name)
    print(f"{town.name}\nlanes: {sum(lane.length for lane in town.lanes):.0f} m")
    print(f"junctions: {len({lane.junction for lane in town.lanes} - {None})}")
    if out:
        from lapwise.reports.plots import plot_town

        plot_town(town, _image_path(out))


@app.command()
def routes(
    town: Annotated[str, Argument(help=TOWN_HELP)],
    out: Annotated[Path, Option(metavar="FILE.json|FILE.py", help="A .py file is a suite for Behavior Metrics.")],
    count: Annotated[int, Option(min=1, max=1000)] = 12,
    turns: Annotated[int, Option(min=0, max=100)] = 2,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Sample routes through a town."""
    from lapwise.core.files import write_atomically
    from lapwise.simulator.towns.catalogue import load_town
    from lapwise.simulator.towns.routes import sample_routes
    from lapwise.simulator.towns.suites import suite_text

    if out.exists():
        raise LapwiseError(f"{out} exists. Choose another --out.")
    write_atomically(out, suite_text(sample_routes(load_town(town), count, seed, turns), out.suffix == ".py"))
    print(out)


@app.command()
def view(
    circuit: Circuit,
    out: Annotated[Path, Option(metavar="FRAME.png")],
    pose: Annotated[str | None, Option(metavar="X,Y,YAW", help="Metres and radians. [default: the start]")] = None,
) -> None:
    """Save what the car's camera sees. In a town, its segmentation goes below."""
    from lapwise.core.files import write_atomically
    from lapwise.core.images import as_picture, encode_image
    from lapwise.core.trace import Pose
    from lapwise.simulator.catalogue import is_town, load_circuit
    from lapwise.simulator.vehicles import usual_vehicle

    place = Pose(*_three_numbers(pose)) if pose else None
    if is_town(circuit):
        from lapwise.simulator.towns.catalogue import load_town
        from lapwise.simulator.towns.scenery import empty_street

        frame = as_picture(empty_street(load_town(circuit), place).frame())
    else:
        track = load_circuit(circuit)
        frame = usual_vehicle(circuit).camera.frame(track.mesh, track.palette, place or track.start)
    write_atomically(out, encode_image(frame, _image_path(out).suffix))


@app.command()
def reference(circuit: Circuit, out: Annotated[Path, Option(metavar="LAP.bag")]) -> None:
    """Write a circuit's line as a perfect lap for Behavior Metrics."""
    from lapwise.hosts.behavior_metrics.bags import write_reference_lap
    from lapwise.simulator.catalogue import load_circuit

    if out.exists():
        raise LapwiseError(f"{out} exists. Choose another --out.")
    write_reference_lap(load_circuit(circuit).line, out)


def _three_numbers(text: str) -> tuple[float, float, float]:
    try:
        x, y, yaw = map(float, text.split(","))
    except ValueError:
        x = y = yaw = math.nan
    if not math.hypot(x, y, yaw) < FURTHEST_POSE:
        raise LapwiseError(f"--pose={text} should be three numbers, as in --pose=53.4,-10.7,-1.57.")
    return x, y, yaw


def _image_path(path: Path) -> Path:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise LapwiseError(f"--out {path} should end in .png or .jpg.")
    return path
