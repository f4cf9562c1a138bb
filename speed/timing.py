import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lapwise.core.errors import LapwiseError


def seconds_of(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def lapwise_seconds(*arguments: object) -> float:
    """The whole process of one command."""

    def run() -> None:
        result = subprocess.run(
            [Path(sys.executable).with_name("lapwise"), *map(str, arguments)], capture_output=True, text=True
        )
        if result.returncode:
            raise LapwiseError(result.stderr.strip().splitlines()[-1])

    return seconds_of(run)
