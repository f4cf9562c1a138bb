import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.helpers import LAPWISE, free_port, is_listening, running, wait_until


@pytest.fixture
def ros(tmp_path, monkeypatch):
    """A ROS master of the test's own, on loopback. Gives a function that starts `lapwise serve` on it."""
    if not shutil.which("rosmaster"):
        assert not os.environ.get("CI"), ".ci/run installs ROS"
        pytest.skip("ROS is not installed: see .ci/run for Debian's packages")
    port = free_port()
    monkeypatch.delenv("ROS_IP", raising=False)
    for name, value in {
        "ROS_MASTER_URI": f"http://localhost:{port}",
        "ROS_HOSTNAME": "localhost",
        "ROS_HOME": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    with ExitStack() as stack:
        stack.enter_context(running("rosmaster", "--core", "-p", port))
        wait_until(lambda: is_listening(port))

        def serve(circuit, real_time_factor=1):
            command = [*LAPWISE, "serve", "--circuit", circuit, "--real-time-factor", real_time_factor]
            server = stack.enter_context(running(*command, stderr=subprocess.PIPE))
            said = server.stderr.readline()
            assert said.startswith("Serving"), said
            return server

        yield serve
