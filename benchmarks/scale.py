"""Pages, a check, an idle sweep and an upload in a large company and a tenth of it: `python benchmarks/scale.py`.

Linux only. It starts its own PostgreSQL. Requests go through the whole WSGI application in this process.
"""

import argparse
import cProfile
import json
import math
import os
import pstats
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.postgres import Postgres

LARGE, SMALL = 5_000, 500
PAGE_SECONDS, SLOWDOWN, SWEEP_SECONDS, UPLOAD_RATE = 0.2, 2, 1, 10_000
SWEEP, CHECK = "Sweep with nothing due", "`POST checks/`"
PAGES = {
    "Home": "/",
    "Contracts": "/contracts/",
    "Contract: Fields": "/contracts/{contract}/",
    "Contract: Consumers": "/contracts/{contract}/consumers/",
    "Contract: Versions": "/contracts/{contract}/versions/",
    "Contract: Usage": "/contracts/{contract}/usage/",
    "Contract: Health": "/contracts/{contract}/health/",
    "Contract: Activity": "/contracts/{contract}/activity/",
    "Deprecations": "/deprecations/",
    "Deprecations at risk": "/deprecations/?at_risk=1",
    "Deprecation": "/deprecations/{deprecation}/",
    "Usage": "/usage/",
    "Consumers": "/consumers/",
    "Consumer": "/consumers/{consumer}/",
    "Search for a contract": "/search/?q={contract}",
    "Search for a field that all have": "/search/?q=amount",
    "Proposals": "/proposals/",
    "Incidents": "/incidents/",
    "Inbox": "/inbox/",
}
# Timed, with no target: reports on the whole company, and Usage between an import of consumers and the next sweep.
REPORTS = {"Readers": "/readers/", "Sources": "/sources/", "Scorecard": "/scorecard/"}
COLD = "Usage, with nothing cached"

_connections: dict[int, Any] = {}


def use(size: int) -> None:
    """Turn to the company of this size. Each has its own connection."""
    from django.db import connections

    if size not in _connections:
        connections["default"] = _connections[size] = connections["default"].copy()
        _connect(size)
    connections["default"] = _connections[size]


def _connect(size: int) -> None:
    """Loads the company, unless the server has it."""
    import company
    from django.core.management import call_command
    from django.db import connection

    def connect(name: str) -> Any:
        connection.close()
        connection.settings_dict.update(NAME=name, CONN_MAX_AGE=None)
        return connection.cursor()

    name, cursor = f"forewarn_scale_{size}", connect("postgres")
    cursor.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
    if not cursor.fetchone():
        began = time.perf_counter()
        cursor.execute(f"CREATE DATABASE {name}")
        cursor = connect(name)
        call_command("migrate", verbosity=0)
        company.load(size)
        cursor.execute("CHECKPOINT")
        os.sync()  # or writing it all out would slow the first requests
        print(f"Loaded in {time.perf_counter() - began:.0f} s: {company.census()}.", flush=True)
    connect(name)


def visitors(count: int) -> list[tuple[Any, dict[str, Any]]]:
    """Signed-in owners of deprecations from all over the company, each with what it looks at."""
    from django.test import Client

    from governance.models import Deprecation
    from governance.services.accounts import tokens

    found, running = [], list(Deprecation.objects.order_by("id"))
    for number in range(count):
        deprecation = running[number * len(running) // count]
        contract = deprecation.contract
        secret = tokens.create(name="benchmark", scopes=["check"], actor=contract.owner)[1]
        client = Client(headers={"Host": "localhost"})
        client.force_login(contract.owner)
        consumer, source = contract.team.consumers.first(), contract.bindings.get().source_id
        names = {"contract": contract, "deprecation": deprecation.pk, "consumer": consumer, "source": source}
        found.append((client, names | {"secret": secret}))
    return found


def get(address: str, client: Any, names: dict[str, Any]) -> None:
    if (status := client.get(address.format(**names)).status_code) != 200:
        sys.exit(f"{address} answered {status}.")


def get_cold(client: Any, names: dict[str, Any]) -> None:
    from governance.models import CachedAssessment

    CachedAssessment.objects.all().delete()
    get(PAGES["Usage"], client, names)


def check(client: Any, names: dict[str, Any]) -> None:
    """Drops the deprecated field and one that is not, so the gate must look at consumers and logs."""
    import company

    body = {"document": company.document(names["contract"].slug, "2.0.0", company.FIELDS[2:])}
    headers = {"Authorization": f"Bearer {names['secret']}"}
    answer = client.post("/api/v1/checks/", body, content_type="application/json", headers=headers)
    if answer.status_code != 200 or answer.json()["verdict"] != "blocked":
        sys.exit(f"The check should have been blocked: {answer.text[:500]}")


def sweep(*_: Any) -> None:
    from governance.services import sweep

    if failed := sweep.run():
        sys.exit(f"These steps failed: {failed}")


def upload_rate() -> float:
    """Rows a second, for one batch that holds today's reads of everyone who read yesterday."""
    import company
    from django.test import Client

    from governance.models import FieldUse, User
    from governance.services.accounts import tokens

    use(LARGE)
    now = datetime.now(UTC).isoformat()
    daily = FieldUse.objects.filter(last_read_at__gte=company.TODAY - timedelta(days=1))
    reads = [
        {"contract": contract, "field": field, "reader": login, "at": now, "count": 5}
        for contract, field, login in daily.values_list("track__contract__slug", "field", "reader__login")
    ]
    body = json.dumps({"source": "warehouse-0", "batch": now, "reads": reads})
    secret = tokens.create(name="benchmark", scopes=["usage"], actor=User.objects.get(is_admin=True))[1]
    client, began = Client(headers={"Host": "localhost", "Authorization": f"Bearer {secret}"}), time.perf_counter()
    answer = client.post("/api/v1/usage/", body, content_type="application/json")
    rate = len(reads) / (time.perf_counter() - began)
    if answer.status_code != 201 or answer.json()["rows"] != len(reads):
        sys.exit(f"The upload failed: {answer.text[:500]}")
    print(f"An upload of {len(reads):,} rows to the whole company: {rate:,.0f} rows a second.")
    return rate


def cpu_seconds() -> float:
    """Of this process and of its PostgreSQL backend."""
    from django.db import connection

    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat").read_text()
    return time.process_time() + int(backend.split()[0]) / 1e9


def timed(action: Callable[..., None], visitor: Any, clock: Callable[[], float]) -> float:
    from governance.models.contracts import parse

    parse.cache_clear()
    began = clock()
    action(*visitor)
    return clock() - began


def measure(actions: dict[str, Callable[..., None]], given: argparse.Namespace) -> dict[tuple[str, int], list[float]]:
    """Requests and sizes take turns, so that a slow spell of the machine falls on all alike."""
    from governance.models import Notice

    clock, people, notices = cpu_seconds if given.clock == "cpu" else time.perf_counter, {}, {}
    for size in (SMALL, LARGE):
        use(size)
        sweep()
        people[size], notices[size] = visitors(given.requests), Notice.objects.count()
    seconds, profile = defaultdict(list), cProfile.Profile()
    # Turn -1 compiles templates and queries, and is not counted.
    for turn, (name, action), size in product(range(-1, given.requests), actions.items(), people):
        use(size)
        with profile if given.profile and size == LARGE and turn >= 0 else ExitStack():
            took = timed(action, people[size][turn], clock)
        seconds[name, size] += [took] if turn >= 0 else []
        if action is get_cold:
            sweep()
    if profile.getstats():
        pstats.Stats(profile).sort_stats("cumtime").print_stats("governance", 45)
    for size, count in notices.items():
        use(size)
        if Notice.objects.count() != count:
            sys.exit("Something fell due during the run. Run it again.")
    return seconds


def percentile_95(seconds: list[float]) -> float:
    return sorted(seconds)[math.ceil(len(seconds) * 0.95) - 1]


def report(names: Iterable[str], seconds: dict[tuple[str, int], list[float]]) -> bool:
    print(
        "| Request | Median | 95th percentile | The same, small company | Ratio | Target |\n|---|---|---|---|---|---|"
    )
    verdicts = []
    for name in names:
        large, small = (percentile_95(seconds[name, size]) for size in (LARGE, SMALL))
        met = large < SWEEP_SECONDS if name == SWEEP else large <= PAGE_SECONDS and large / small <= SLOWDOWN
        verdicts.append("None" if name in (*REPORTS, COLD) else "Met" if met else "Missed")
        times = " | ".join(f"{each * 1000:,.0f} ms" for each in (median(seconds[name, LARGE]), large, small))
        print(f"| {name} | {times} | {large / small:.1f} | {verdicts[-1]} |")
    return "Missed" not in verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("addresses", nargs="*", help="Time only these: names from the table, or paths.")
    parser.add_argument("--requests", type=int, default=40, help="For each page and size.")
    parser.add_argument("--clock", choices=["cpu", "wall"], default="wall")
    parser.add_argument("--server", help="The URL of a scratch PostgreSQL on this machine, which keeps the companies.")
    parser.add_argument("--profile", action="store_true")
    given = parser.parse_args()
    actions = {name: partial(get, address) for name, address in PAGES.items()} | {CHECK: check, SWEEP: sweep}
    actions |= {name: partial(get, address) for name, address in REPORTS.items()} | {COLD: get_cold}
    actions = {name: actions.get(name) or partial(get, name) for name in given.addresses} or actions
    with ExitStack() as stack:
        url = given.server or stack.enter_context(Postgres(shared_buffers="512MB", max_wal_size="4GB")).url()
        os.environ.update(DATABASE_URL=url, FOREWARN_DATA_DIR=stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(DJANGO_SETTINGS_MODULE="governance.settings", REDIS_URL="", EMAIL_URL="")
        import_module("governance.wsgi")
        met = report(actions, measure(actions, given))
        uploads_met = bool(given.addresses) or median(upload_rate() for _ in range(3)) >= UPLOAD_RATE
    sys.exit(not (met and uploads_met))


if __name__ == "__main__":
    main()
