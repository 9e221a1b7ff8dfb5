"""How long a connection's syncs take, and pages meanwhile. Linux only: `python benchmarks/sync.py`.

It fills a PostgreSQL with tables, views and statements, and runs the server's own job in this process, on SQLite.
"""

import argparse
import cProfile
import json
import os
import pstats
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.postgres import COUNTING, Postgres, Watched

MOST_SECONDS, MOST_MEGABYTES, MOST_PAGE_SECONDS = 30, 300, 0.2
MOST_SHARED_PAGE_SECONDS = 1  # under `forewarn up`, as in heavy_request.py
COLUMNS, LOGINS = 20, [f"login{number}" for number in range(10)]
PAGES = ["/", "/contracts/", "/deprecations/", "/discovery/", "/connections/"]
QUERIES = [
    "SELECT c{a}, c{b} FROM {table} WHERE id = 1",
    "SELECT c{a}, count(*), sum(c{b}) FROM {table} WHERE c0 > 5 GROUP BY c{a} ORDER BY 2 DESC LIMIT 10",
    "SELECT one.c{a}, other.c{b} FROM {table} one JOIN {other} other ON other.id = one.c0 WHERE one.c1 IN (1, 2, 3)",
    "WITH recent AS (SELECT id, c{a} FROM {table} WHERE c2 > 7) SELECT max(c{a}) FROM recent WHERE id IN "
    "(SELECT c{b} FROM {other})",
    "UPDATE {table} SET c{a} = c{b} + 1 WHERE id = 1",
]


def table(number: int) -> str:
    return f"s{number % 10}.t{number}"


def fill(database: Watched, size: int) -> None:
    """One view for every ten tables, and as many statements as tables."""
    columns = ", ".join(f"c{number} int" for number in range(COLUMNS - 1))
    database.add_logins(*LOGINS, can_use_tables=True)
    database.run(
        *(f"CREATE SCHEMA s{number}" for number in range(10)),
        *(f"CREATE TABLE {table(number)} (id int PRIMARY KEY, {columns})" for number in range(size)),
        *(f"CREATE VIEW {table(n)}_open AS SELECT id, c1, c2 FROM {table(n)} WHERE c3 > 0" for n in range(0, size, 10)),
        "SELECT pg_stat_statements_reset()",
        "ANALYZE pg_class, pg_attribute, pg_constraint, pg_index, pg_depend, pg_type, pg_rewrite, pg_namespace",
    )
    read(database, range(size), size)


def read(database: Watched, numbers: range, size: int) -> None:
    for index, login in enumerate(LOGINS):
        database.run(*(_query(number, size) for number in numbers[index :: len(LOGINS)]), user=login)


def _query(number: int, size: int) -> str:
    names = {"table": table(number), "other": table((number * 7 + 1) % size), "a": number % 17, "b": number % 13}
    return QUERIES[number // 10 % len(QUERIES)].format(**names)


def document(number: int, database: str) -> str:
    columns = [{"name": name, "physicalType": "int"} for name in ["id", *(f"c{n}" for n in range(COLUMNS - 1))]]
    server = {"server": "production", "type": "postgres", "database": database, "schema": f"s{number % 10}"}
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": f"t{number}", "version": "1.0.0", "status": "active"}
    return json.dumps(head | {"servers": [server], "schema": [{"name": f"t{number}", "properties": columns}]})


def set_up(database: Watched, size: int) -> Any:
    """A contract for one table in 49, and a deprecation in one contract of ten. Gives the administrator."""
    import governance.wsgi  # noqa: F401  It sets Django up as `forewarn up` does.

    sys.setswitchinterval(0.0005)  # as governance.embedded does
    from django.core.management import call_command

    from governance.models import Team, User
    from governance.services import documents
    from governance.services.contracts import registry
    from governance.services.deprecations import lifecycle

    call_command("migrate", verbosity=0)
    admin, team = User.objects.create(email="admin@example.com", is_admin=True), Team.objects.create(slug="data")
    for index, number in enumerate(range(0, size, 49)):
        written = documents.read(document(number, database.name))
        contract = registry.register(actor=admin, team=team, document=written).contract
        if index % 10 == 0:
            lifecycle.deprecate(contract, actor=admin, field="c1")
    return admin


def sync(name: str) -> None:
    from governance.models import Connection
    from governance.services.connections import registry, syncs

    connections = Connection.objects.filter(source__name=name)
    registry.sync_soon(connections)
    syncs.run_due()
    found = connections.get()
    if problems := [*filter(None, [found.failure]), *found.troubles.values_list("message", flat=True)]:
        sys.exit(f"The sync failed: {problems}")


def cpu_seconds(server: Postgres) -> float:
    """Of this process, and of the database's sessions that have ended."""
    time.sleep(0.2)  # for the last of them to end
    pid = (server.data / "postmaster.pid").read_text().split()[0]
    stat = Path(f"/proc/{pid}/stat").read_text().split()
    return time.process_time() + (int(stat[15]) + int(stat[16])) / os.sysconf("SC_CLK_TCK")


def measure(label: str, server: Postgres, *, is_profiled: bool) -> dict[str, float]:
    cpu, own, wall, profile = cpu_seconds(server), time.process_time(), time.perf_counter(), cProfile.Profile()
    if is_profiled:
        profile.runcall(sync, "shop")
        pstats.Stats(profile).sort_stats("cumtime").print_stats("governance", 45)
    else:
        sync("shop")
    wall, own, cpu = time.perf_counter() - wall, time.process_time() - own, cpu_seconds(server) - cpu
    print(f"{label}: {wall:.2f} s by the clock, {cpu:.2f} s of CPU ({own / cpu:.0%} in Forewarn)")
    return {"wall": wall, "cpu": cpu}


def sync_in_another_process(name: str) -> None:
    code = f"import governance.wsgi; from benchmarks.sync import sync; sync({name!r})"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).resolve().parent.parent, check=True)


def time_pages(admin: Any, where: str, work: Callable[[], None]) -> float:
    """During a first sync. Gives the 95th percentile."""
    from django.test import Client

    client, times = Client(headers={"Host": "localhost"}), []
    client.force_login(admin)
    for page in PAGES:  # The first answer of each loads its templates.
        client.get(page)
    with ThreadPoolExecutor() as pool:
        syncing, pages = pool.submit(work), cycle(PAGES)
        while not syncing.done():
            started, answer = time.perf_counter(), client.get(page := next(pages))
            times.append(time.perf_counter() - started)
            if answer.status_code != 200:
                sys.exit(f"{page} answered {answer.status_code}.")
            time.sleep(0.1)
        syncing.result()
    median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"Pages, {where}: median {median:.2f} s, 95th percentile {high:.2f} s, slowest {max(times):.2f} s")
    return high


def run(database: Watched, given: argparse.Namespace) -> bool:
    admin, size = set_up(database, given.size), given.size
    from governance.services.connections import registry

    def timed(label: str) -> float:
        return measure(label, database.server, is_profiled=given.profile)[given.clock]

    registry.add(actor=admin, name="shop", url=database.url)
    first = timed("The first sync")
    read(database, range(0, size, 99), size)
    later = timed("1% of the statements ran again")
    read(database, range(0, size, 99), size)
    database.run(
        f"ALTER TABLE {table(0)} ADD COLUMN added int",
        "CREATE TABLE s0.added (id int)",
        f"CREATE VIEW s0.also_added AS SELECT c1 FROM {table(0)}",
    )
    later = max(later, timed("The same, and a column, a table and a view were added"))
    read(database, range(size), size)
    timed("Every statement ran again")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory: {megabytes:.0f} MB")
    registry.add(actor=admin, name="apart", url=database.url)
    apart = time_pages(admin, "with a worker of its own", lambda: sync_in_another_process("apart"))
    registry.add(actor=admin, name="together", url=database.url)
    together = time_pages(admin, "in the same process", lambda: sync("together"))
    pages_keep_up = (apart < MOST_PAGE_SECONDS and together < MOST_SHARED_PAGE_SECONDS) or given.clock == "cpu"
    return first < MOST_SECONDS and later < MOST_SECONDS / 10 and megabytes < MOST_MEGABYTES and pages_keep_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5_000, help="How many tables, and how many statements.")
    parser.add_argument("--clock", choices=["cpu", "wall"], default="wall", help="Which is held to the targets.")
    parser.add_argument("--profile", action="store_true")
    given = parser.parse_args()
    with Postgres(**COUNTING, **{"pg_stat_statements.max": 20_000}) as server, tempfile.TemporaryDirectory() as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(FOREWARN_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="governance.settings")
        database = Watched(server)
        fill(database, given.size)
        if not run(database, given):
            sys.exit("A target in docs/benchmarks.md was missed.")


if __name__ == "__main__":
    main()
