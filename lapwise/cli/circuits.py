"""Commands for circuits."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from lapwise.cli.options import Circuit
from lapwise.core.errors import LapwiseError

app = Typer(help="List, fetch and look at circuits.", no_args_is_help=True)

FURTHEST_POSE = 1e6


@app.command("list")
def list_circuits() -> None:
    """Name the circuits that can be driven."""
    from lapwise.simulator.catalogue import available_circuits

    print(*(f"{name:20} {origin}" for name, origin in available_circuits().items()), sep="\n")


@app.command()
def fetch(source: Annotated[str | None, Option(metavar="URL", help="A mirror of the pinned files.")] = None) -> None:
    """Download JdeRobot's five circuits (18 MB)."""
    from lapwise.simulator.fetch import SOURCE, fetch_circuits

    print(f"The circuits are in {fetch_circuits(source or SOURCE)}")


@app.command()
def show(
    circuit: Circuit, out: Annotated[Path | None, Option(metavar="MAP.png", help="Also draw it from above.")] = None
) -> None:
    """Describe a circuit."""
    from lapwise.simulator.catalogue import load_circuit

    track = load_circuit(circuit)
    print(
        f"{track.name}\nlength: {track.line.length:.1f} m\ntightest bend: "
        f"{1 / abs(track.line.curvatures).max():.1f} m radius"
    )
    print("start: {:.3f},{:.3f},{:.3f}".format(*track.start))
    if out:
        from lapwise.reports.plots import plot_circuit

        plot_circuit(track, _image_path(out))


@app.command()
def view(
    circuit: Circuit,
    out: Annotated[Path, Option(metavar="FRAME.png")],
    pose: Annotated[str | None, Option(metavar="X,Y,YAW", help="Metres and radians. [default: the start]")] = None,
) -> None:
    """Save what the car's 640x480 camera sees."""
    from lapwise.core.files import write_atomically
    from lapwise.core.images import encode_image
    from lapwise.core.trace import Pose
    from lapwise.simulator.camera import Camera
    from lapwise.simulator.catalogue import load_circuit

    track = load_circuit(circuit)
    frame = Camera().frame(track.mesh, track.palette, Pose(*_three_numbers(pose)) if pose else track.start)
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
