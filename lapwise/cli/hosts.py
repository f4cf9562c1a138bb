"""Commands that connect brains to other systems."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lapwise.cli.options import BRAIN_HELP, CIRCUIT_HELP, Brain
from lapwise.core.errors import LapwiseError

app = Typer()


@app.command()
def install(
    brains: Annotated[list[str], Argument(metavar="BRAIN...", help=BRAIN_HELP)],
    into: Annotated[Path, Option(metavar="HOST", help="The folder that holds driver_gazebo.py.")],
    name: Annotated[str | None, Option(help="The brain's name in the host.")] = None,
    circuit: Annotated[list[str] | None, Option(help="A JdeRobot name or a .launch file. Repeatable.")] = None,
    repetitions: Annotated[int, Option(min=1, help="Of the script experiment.")] = 3,
) -> None:
    """Drop brains into Behavior Metrics, with experiments to run them."""
    from lapwise.hosts.behavior_metrics.install import DEFAULT_CIRCUITS, install

    installed = install(brains, into, name, circuit or DEFAULT_CIRCUITS, repetitions)
    print(*(f"Installed {path}" for path in installed.brains), sep="\n")
    print("\nIn Behavior Metrics' folder and Python, after 'pip install onnxruntime', run any of:")
    commands = [f"driver_gazebo.py -c {path} -g" for path in installed.gui_experiments]
    commands += [f"driver_gazebo.py -c {installed.script_experiment} -s"] if installed.script_experiment else []
    commands += [f"driver_carla.py -c {path} -s" for path in installed.carla_experiments]
    print(*(f"  python3 {command}" for command in commands), sep="\n")


@app.command()
def drive(
    brain: Brain,
    ros: Annotated[bool, Option("--ros", help="Drive whatever publishes Behavior Metrics' topics.")] = False,
    udacity: Annotated[bool, Option("--udacity", help="Drive the Udacity simulator.")] = False,
    seconds: Annotated[float, Option(min=0, show_default="until Ctrl-C", help="With --ros: when to stop.")] = math.inf,
    speed: Annotated[float, Option(min=0, max=100, help="With --udacity: the speed to hold, in mph.")] = 15,
    host: Annotated[str, Option(help="With --udacity: the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="With --udacity.")] = 4567,
) -> None:
    """Drive a live simulator with a brain."""
    if ros == udacity:
        raise LapwiseError("Say what to drive: either --ros or --udacity.")
    from lapwise.brains.brain_file import load_brain

    with _until_stopped():
        if ros:
            from lapwise.hosts.ros.drive import drive_ros

            drive_ros(load_brain(brain), seconds)
            return
        from lapwise.hosts.udacity import udacity_server

        with udacity_server(load_brain(brain), speed, host, port) as server:
            print(
                f"Listening on {host}:{server.socket.getsockname()[1]}. Start the simulator's autonomous mode.",
                flush=True,
            )
            server.serve_forever()


@app.command()
def serve(
    circuit: Annotated[str, Option(help=CIRCUIT_HELP)],
    real_time_factor: Annotated[float, Option(min=0.01, max=20)] = 1,
) -> None:
    """Put the built-in simulator on Behavior Metrics' ROS topics and services."""
    from lapwise.hosts.ros.serve import Server
    from lapwise.simulator.catalogue import load_circuit

    with _until_stopped():
        Server(load_circuit(circuit)).run(real_time_factor)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C is how these commands end. `kill` and a closed terminal end them the same way, with the car stopped."""
    for request in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
