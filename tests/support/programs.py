"""Finding and starting the real programs that tests run against."""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest


def require_program(*names, also_in=()):
    """The path of the first program found. Without one the test skips, except in CI, where it fails."""
    path = os.pathsep.join([*map(str, also_in), os.environ.get("PATH", "")])
    for name in names:
        if found := shutil.which(name, path=path):
            return Path(found)
    if os.environ.get("CI"):
        raise AssertionError(f"{names[0]} must be installed in CI")
    raise pytest.skip.Exception(f"{names[0]} is not installed")


def require_tool(name):
    """A program from tests/tools.txt, which `make test` installs into an environment inside this one."""
    return require_program(name, also_in=[Path(sys.prefix, "tools", "bin")])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    """Poll until `condition()` is true, and return its value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result
