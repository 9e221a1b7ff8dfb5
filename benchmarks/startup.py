"""How soon `forewarn up` answers, and how much memory it holds. Linux only: `python benchmarks/startup.py`."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECONDS, MEGABYTES = 5, 200


def status(port: int, path: str) -> int | None:
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


def wait_for(server: subprocess.Popen[bytes], port: int, path: str) -> None:
    while status(port, path) != 200:
        if server.poll() is not None:
            sys.exit("forewarn up exited")
        time.sleep(0.02)


def measure(folder: str) -> tuple[float, float, float]:
    """Seconds to the first page, CPU seconds used by then, and peak resident megabytes after the first sweep."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "FOREWARN_DATA_DIR": folder}
    command = [sys.executable, "-m", "governance", "up", "--port", str(port)]
    started = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(server, port, "/sign-in/")
            seconds = time.monotonic() - started
            ticks = sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]))
            wait_for(server, port, "/readyz")
            peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0])
            return seconds, ticks / os.sysconf("SC_CLK_TCK"), peak / 1024
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = {"First start": measure(folder), "Later start": measure(folder)}
    for name, (seconds, cpu, megabytes) in results.items():
        print(f"{name}: answers in {seconds:.1f} s ({cpu:.1f} s of CPU), peak {megabytes:.0f} MB")
    if any(seconds > SECONDS or megabytes > MEGABYTES for seconds, _, megabytes in results.values()):
        sys.exit(f"The target is {SECONDS} s and {MEGABYTES} MB.")


if __name__ == "__main__":
    main()
