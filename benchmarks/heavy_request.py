"""How long pages take on SQLite while the largest allowed batch is stored: `python benchmarks/heavy_request.py`.

It starts `forewarn up`. While each heavy request runs, one client asks for pages and API lists in turn, and another
makes a small write every half second. No answer may be an error, and no page may take a second.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from pathlib import Path
from threading import Event
from typing import Any

import requests

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.server import Server

TARGET = 1.0  # seconds
ROWS, COLUMNS = 200_000, 5_000
PAGES = ["/", "/contracts/", "/deprecations/", "/sources/", "/api/v1/contracts/", "/readyz"]
YESTERDAY = (datetime.now(UTC) - timedelta(days=1)).isoformat()
SIGN_IN = """
from django.test import Client
client = Client()
client.force_login(User.objects.get())
print(client.cookies["forewarn_session"].value)
"""


def document() -> str:
    table = {"name": "wide", "properties": [{"name": f"f{n}", "logicalType": "string"} for n in range(COLUMNS)]}
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "wide", "version": "1.0.0", "status": "active"}
    return json.dumps(head | {"schema": [table]})


def batch(name: str, reads: list[tuple[str, str]]) -> bytes:
    rows = [{"contract": "wide", "field": field, "reader": reader, "at": YESTERDAY} for field, reader in reads]
    return gzip.compress(json.dumps({"source": "warehouse", "batch": name, "reads": rows}).encode(), 1)


def repeat(call: Callable[[], requests.Response], pause: float, done: Event) -> float:
    """Gives the longest that an answer took."""
    longest = 0.0
    while True:
        started = time.perf_counter()
        answer = call()
        longest = max(longest, time.perf_counter() - started)
        if not answer.ok:
            raise SystemExit(f"{answer.url} answered {answer.status_code}: {answer.text[:300]}")
        if done.wait(pause):
            return longest


class Clients:
    def __init__(self, server: Server) -> None:
        self._server, self._pages, self._teams = server, cycle(PAGES), count()
        self._headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
        self._cookies = {"forewarn_session": server.manage("shell", "-c", SIGN_IN).split()[-1]}

    def call(self, method: str, path: str, **more: Any) -> requests.Response:
        with requests.Session() as http:
            http.trust_env = False
            sent = {"headers": self._headers, "cookies": self._cookies, "allow_redirects": False, "timeout": 600}
            return http.request(method, self._server.url + path, **sent, **more)

    def page(self) -> requests.Response:
        return self.call("GET", next(self._pages))

    def write(self) -> requests.Response:
        slug = f"team-{next(self._teams)}"
        return self.call("POST", "/api/v1/teams/", json={"slug": slug, "name": slug})

    def measure(self, name: str, status: int, method: str, route: str, data: bytes | None = None) -> float:
        done, started = Event(), time.perf_counter()
        with ThreadPoolExecutor() as pool:
            pages, writes = pool.submit(repeat, self.page, 0.05, done), pool.submit(repeat, self.write, 0.5, done)
            try:
                answer = self.call(method, f"/api/v1/{route}", data=data)
            finally:
                done.set()
            took = time.perf_counter() - started
        if answer.status_code != status:
            raise SystemExit(f"{name} answered {answer.status_code}: {answer.text[:300]}")
        print(f"{name}: {took:.1f} s. Slowest page {pages.result():.2f} s, slowest small write {writes.result():.2f} s")
        return pages.result()


def run(clients: Clients, rows: int) -> float:
    plain = batch("plain", [(f"wide.f{n % COLUMNS}", f"login{n // COLUMNS}") for n in range(rows)])
    stars = batch("stars", [("*", f"star{n}") for n in range(rows // COLUMNS)])
    too_many = batch("too-many", [("*", f"star{n}") for n in range(200)])
    for _ in PAGES:  # the first answer of each loads its templates
        clients.page()
    return max(
        clients.measure("200 reads of *, refused", 400, "POST", "usage/", too_many),
        clients.measure(f"{rows:,} reads", 201, "POST", "usage/", plain),
        clients.measure(f"{rows // COLUMNS} reads of *", 201, "POST", "usage/", stars),
        clients.measure("Taking the first back", 204, "DELETE", "sources/1/batches/plain/"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.post("teams/", slug="data", name="Data")
        server.post("contracts/", team="data", document=document())
        server.post("deprecations/", contract="wide", field="f0")
        slowest = run(Clients(server), rows)
        if "database is locked" in server.output:
            raise SystemExit(f"A job failed:\n{server.output}")
    print(f"The slowest page took {slowest:.2f} s. The target is {TARGET:.0f} s.")
    sys.exit(slowest >= TARGET)


if __name__ == "__main__":
    main()
