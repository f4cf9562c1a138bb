import os
from pathlib import Path

import pytest
from hypothesis import settings

from lapwise.datasets.record import record

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Nothing that the user has cached or installed reaches the tests, and they leave nothing behind."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAPWISE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("LAPWISE_ASSETS", raising=False)
        yield


@pytest.fixture
def reference(monkeypatch):
    """The folder of JdeRobot's circuits, Gazebo's frames and public samples, which cannot be redistributed."""
    if not os.environ.get("LAPWISE_REFERENCE_DATA"):
        pytest.skip("LAPWISE_REFERENCE_DATA does not name the folder of reference data")
    folder = Path(os.environ["LAPWISE_REFERENCE_DATA"]).absolute()
    monkeypatch.setenv("LAPWISE_ASSETS", str(folder / "jderobot" / "gazebo"))
    return folder


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """A lap of `meadow`, as `lapwise record` writes it."""
    folder = tmp_path_factory.mktemp("recording")
    record("meadow", 1, folder)
    return folder


@pytest.fixture
def host(tmp_path):
    """As much of a Behavior Metrics checkout as Lapwise looks at."""
    folder = tmp_path / "behavior metrics"
    for name in ("brains/gazebo/f1", "utils", "configs/gazebo"):
        (folder / name).mkdir(parents=True)
    (folder / "driver_gazebo.py").touch()
    return folder
