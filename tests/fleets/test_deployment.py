import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from lapwise.brains.brain_file import load_brain
from tests.fleets.zod_fixture import write_zod
from tests.helpers import cli, free_port, is_listening, running, sets, wait_until


def test_a_superlink_and_two_supernodes_finish_two_rounds(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FLWR_HOME", str(tmp_path))
    assert os.environ["FLWR_TELEMETRY_ENABLED"] == "0" and os.environ["FLWR_DISABLE_UPDATE_CHECK"] == "1"
    port, app = free_port(), tmp_path / "app"
    cli("flower-app", "zod", *sets(["federation={rounds: 2, local_epochs: 1, timeout_s: 200}"]), "--out", app)
    (tmp_path / "config.toml").write_text(f'[superlink.here]\naddress = "127.0.0.1:{port}"\ninsecure = true\n')
    with ExitStack() as stack:
        stack.enter_context(running("flower-superlink", "--insecure", "--host", "127.0.0.1", "--port", port))
        wait_until(lambda: is_listening(port))
        for car, count in enumerate((6, 50)):
            write_zod(tmp_path / f"car{car}", count, first=10 * car)
            own = ["--port", free_port(), "--node-config", f'data="{tmp_path}/car{car}"']
            stack.enter_context(running("flower-supernode", "--insecure", "--superlink", f"127.0.0.1:{port}", *own))
        subprocess.run(["flwr", "run", app, "here", "--stream"], check=True, timeout=400)
    log = pd.read_csv(app / "training" / "log.csv")
    assert log["clients"].tolist() == [2, 2] and log["samples"].tolist() == [32 + 64] * 2
    assert load_brain(app / "training").description.provenance["federation"]["rounds"] == 2
