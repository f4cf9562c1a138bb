"""Headless Chromium, with no way out of the machine."""

import itertools
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from tests.helpers import running, wait_until


def chromium(scratch):
    browser = shutil.which("chromium")
    if not browser:
        assert not os.environ.get("CI"), ".ci/run installs Chromium"
        pytest.skip("Chromium is not installed")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={scratch}", "--enable-logging=stderr", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    return [browser, *flags]


def opened_in_chromium(page, scratch):
    """The page's DOM, after checking that it logged nothing. Its policy makes any request for a resource an error."""
    command = [*chromium(scratch), "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "CONSOLE" not in shown.stderr
    assert "default-src 'none'" in shown.stdout and set(re.findall(r'(?:src|href)="(\w+)', shown.stdout)) == {"data"}
    return shown.stdout


class Tab:
    """As much of the DevTools protocol as it takes to move a real mouse over a page."""

    def __init__(self, socket, page):
        self._socket, self._numbers, self._session = socket, itertools.count(), {}
        target = self.call("Target.createTarget", url=page.as_uri())
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        wait_until(lambda: self.value("location.protocol + document.readyState") == "file:complete")

    def call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **self._session}))
        return next(reply for reply in map(json.loads, self._socket) if reply.get("id") == number).get("result")

    def value(self, expression):
        found = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        return found and found["result"].get("value")


@contextmanager
def tab_on(page, scratch):
    address = scratch / "DevToolsActivePort"
    with running(*chromium(scratch), "--remote-debugging-port=0", "--window-size=1300,900", stderr=subprocess.DEVNULL):
        wait_until(lambda: address.exists() and len(address.read_text().split()) == 2)
        with connect("ws://127.0.0.1:{}{}".format(*address.read_text().split()), max_size=None, proxy=None) as socket:
            yield Tab(socket, page)
