"""Rows a second through `POST usage/`, on PostgreSQL. Linux only: `python benchmarks/usage_upload.py`.

The request goes through the whole WSGI application in this process: middleware, token, gzip, JSON, checks and commit.
"""

import argparse
import cProfile
import gzip
import json
import os
import pstats
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.postgres import Postgres

TARGET = 10_000
CONTRACTS, FIELDS = 50, 20
MIDNIGHT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def set_up() -> Any:
    """A client for a server with contracts, one open deprecation in ten, and an administrator's token."""
    import django

    django.setup()
    from django.core.management import call_command
    from django.test import Client

    from governance.models import Team, User
    from governance.services import documents
    from governance.services.accounts import tokens
    from governance.services.contracts import registry as contracts
    from governance.services.deprecations import lifecycle

    call_command("migrate", verbosity=0)
    admin, team = User.objects.create(email="admin@example.com", is_admin=True), Team.objects.create(slug="data")
    for number in range(CONTRACTS):
        contract = contracts.register(actor=admin, team=team, document=documents.read(document(number))).contract
        if number % 10 == 0:
            lifecycle.deprecate(contract, actor=admin, field="f0")
    secret = tokens.create(name="benchmark", scopes=["usage"], actor=admin)[1]
    return Client(headers={"Authorization": f"Bearer {secret}", "Host": "localhost"})


def document(number: int) -> str:
    table = {"name": f"t{number}", "properties": [{"name": f"f{n}", "logicalType": "string"} for n in range(FIELDS)]}
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": f"c{number}", "version": "1.0.0", "status": "active"}
    return json.dumps(head | {"schema": [table]})


def body(batch: str, rows: int, days_back: int, *, pushed: bool = False) -> bytes:
    """One day, with each row for another field or reader, so that each also writes a summary."""
    day, reads = MIDNIGHT - timedelta(days=days_back), []
    for number in range(rows):
        rest, field = divmod(number, FIELDS)
        reader, contract = divmod(rest, CONTRACTS)
        at = (day + timedelta(seconds=number % 80_000 + 4)).isoformat()
        read = {"contract": f"c{contract}", "field": f"t{contract}.f{field}", "reader": f"login{reader}", "at": at}
        scanned = {"major": 1, "first_at": day.isoformat(), "times": f"0 0 1 1 1 1 1 1 1 {number + 3996} 1"}
        reads.append(read | {"count": 5} | (scanned if pushed else {}))
    span = {"from": day.isoformat(), "to": (day + timedelta(days=1)).isoformat()}
    covers = span | {"contracts": [f"c{number}" for number in range(CONTRACTS)]}
    sent = {"source": "warehouse", "batch": batch, "covers": covers, "reads": reads, "merge": pushed}
    return gzip.compress(json.dumps(sent).encode(), 1)


def cpu_seconds() -> float:
    """Of this process and of its PostgreSQL backend."""
    from django.db import connection

    stat = Path(f"/proc/{connection.connection.info.backend_pid}/stat").read_text().split()
    return time.process_time() + (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")


def measure(client: Any, name: str, data: bytes, rows: int) -> tuple[float, float]:
    cpu, own, wall = cpu_seconds(), time.process_time(), time.perf_counter()
    answer = client.post("/api/v1/usage/", data, content_type="application/json")
    cpu, own, wall = cpu_seconds() - cpu, time.process_time() - own, time.perf_counter() - wall
    if answer.status_code != 201 or answer.json()["rows"] != rows:
        sys.exit(answer.text[:500])
    print(f"{name}: {rows / cpu:,.0f} rows a CPU second ({own / cpu:.0%} in Python), {rows / wall:,.0f} by the clock")
    return cpu, wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--clock", choices=["cpu", "wall"], default="wall", help="Which is held to the target.")
    parser.add_argument("--profile", action="store_true")
    given = parser.parse_args()
    with Postgres(fsync="on") as database, tempfile.TemporaryDirectory() as folder:
        os.environ.update(DATABASE_URL=database.url(), FOREWARN_DATA_DIR=folder)
        os.environ["DJANGO_SETTINGS_MODULE"] = "governance.settings"
        client, rows, profile = set_up(), given.rows, cProfile.Profile()
        client.get("/api/v1/usage/catalog/")  # loads the routes
        bodies = {
            "New readers": body("monday", rows, 4),
            "The next day": body("tuesday", rows, 3),
            "A batch sent again": body("tuesday", rows, 3),
            "A pushed log": body("wednesday", rows, 2, pushed=True),
        }
        if given.profile:
            profile.enable()
        seconds = [measure(client, name, data, rows)[given.clock == "wall"] for name, data in bodies.items()]
        if given.profile:
            pstats.Stats(profile).sort_stats("tottime").print_stats(30)
    if rows / max(seconds) < TARGET:
        sys.exit(f"The target is {TARGET:,} rows a second.")


if __name__ == "__main__":
    main()
