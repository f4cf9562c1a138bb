import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
from typer.testing import CliRunner

from lapwise.cli.main import app
from lapwise.core.images import encode_image

LAPWISE = [sys.executable, "-m", "lapwise"]
QUICK = [
    "data.simulator.frames=1500",
    "training.epochs=2",
    "training.batches_per_epoch=3",
    "training.validation_frames=100",
]


def cli(*arguments):
    """Run a command in this process, and give what it printed. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def sets(overrides):
    return [word for override in overrides for word in ("--set", override)]


@contextmanager
def running(*command, **options):
    """A process that is killed, with its children, when the block ends."""
    # A test run in the background would otherwise pass on its deafness to Ctrl-C.
    words = ["env", "--default-signal=INT", *map(str, command)]
    with subprocess.Popen(words, start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_shade(path, level, size=(64, 48)):
    """An image whose level says which frame it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(np.full((size[1], size[0], 3), level, np.uint8), path.suffix.lower()))


def column(dataset, name):
    return np.concatenate([episode.table[name] for episode in dataset.episodes]).tolist()


def shades(dataset):
    return [int(e.frames.frame(number)[0, 0, 0]) for e in dataset.episodes for number in e.table["frame"]]
