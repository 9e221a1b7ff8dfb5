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
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from pathlib import Path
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
# Timed, with no target: reports on the whole company, and Usage while the sweep is stopped and its rosters have lapsed.
REPORTS = {"Readers": "/readers/", "Sources": "/sources/", "Scorecard": "/scorecard/"}
COLD = "Usage, with no roster stored"


def use(size: int) -> None:
    """Connect to the company of this size, loading it unless the server has it."""
    import company
    from django.core.management import call_command
    from django.db import connection

    def connect(name: str) -> Any:
        connection.close()
        connection.settings_dict["NAME"] = name
        return connection.cursor()

    name, cursor = f"forewarn_scale_{size}", connect("postgres")
    cursor.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
    if not cursor.fetchone():
        began = time.perf_counter()
        cursor.execute(f"CREATE DATABASE {name}")
        cursor = connect(name)
        call_command("migrate", verbosity=0)
        company.load(size)
        print(f"Loaded in {time.perf_counter() - began:.0f} s: {company.census()}.", flush=True)
    connect(name)


def visitors(count: int) -> list[tuple[Any, dict[str, Any]]]:
    """Signed-in owners of deprecations from all over the company, each with what it looks at."""
    from django.test import Client

    from governance.models import Deprecation
    from governance.services import tokens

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
    from governance.models import StoredRoster

    StoredRoster.objects.all().delete()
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
    from governance.services import tokens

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


def percentile_95(action: Callable[..., None], people: list[Any], clock: Callable[[], float]) -> float:
    from governance.models.contracts import parse

    action(*people[-1])  # compiles templates and imports modules
    seconds = []
    for each in people:
        parse.cache_clear()
        began = clock()
        action(*each)
        seconds.append(clock() - began)
    return sorted(seconds)[math.ceil(len(seconds) * 0.95) - 1]


def measure(size: int, actions: dict[str, Callable[..., None]], given: argparse.Namespace) -> dict[str, float]:
    from governance.models import Notice

    use(size)
    people, clock = visitors(given.requests), cpu_seconds if given.clock == "cpu" else time.perf_counter
    sweep()
    notices, profile = Notice.objects.count(), cProfile.Profile()
    with profile if given.profile and size == LARGE else ExitStack():
        few = (sweep, get_cold)
        found = {name: percentile_95(do, people[: 5 if do in few else None], clock) for name, do in actions.items()}
    if profile.getstats():
        pstats.Stats(profile).sort_stats("cumtime").print_stats("governance", 45)
    if Notice.objects.count() != notices:
        sys.exit("Something fell due during the run. Run it again.")
    return found


def report(large: dict[str, float], small: dict[str, float]) -> bool:
    print("| Request | Whole company | A tenth | Ratio | Target |\n|---|---|---|---|---|")
    verdicts = []
    for name, seconds in large.items():
        ratio = seconds / small[name]
        met = seconds < SWEEP_SECONDS if name == SWEEP else seconds <= PAGE_SECONDS and ratio <= SLOWDOWN
        verdicts.append("None" if name in (*REPORTS, COLD) else "Met" if met else "Missed")
        print(f"| {name} | {seconds * 1000:.0f} ms | {small[name] * 1000:.0f} ms | {ratio:.1f} | {verdicts[-1]} |")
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
        small, large = (measure(size, actions, given) for size in (SMALL, LARGE))
        uploads_met = bool(given.addresses) or upload_rate() >= UPLOAD_RATE
    sys.exit(not (report(large, small) and uploads_met))


if __name__ == "__main__":
    main()
