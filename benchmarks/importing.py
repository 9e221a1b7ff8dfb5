"""Bulk import and search, on a scratch SQLite file. Prints CPU seconds."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import django

CONTRACTS, FIELDS, ROWS, SEARCHED_FIELDS = 200, 25, 2_000, 100_000
QUERIES = ("column_17", "set042 amount", "e", "nothing-like-it")


@contextmanager
def timed(label: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{label:45} {time.process_time() - started:6.2f} s")


def contract(number: int) -> bytes:
    head = f"apiVersion: v3.2.0\nkind: DataContract\nid: set{number:03}\nversion: 1.0.0\nstatus: active\n"
    fields = (f"      - {{name: column_{n}, logicalType: string, description: An amount}}\n" for n in range(FIELDS))
    return f"{head}schema:\n  - name: set{number:03}\n    properties:\n{''.join(fields)}".encode()


def sheet() -> bytes:
    rows = (f"job{n},job{n}_ro,set{n % CONTRACTS:03},column_1;column_2\n" for n in range(ROWS))
    return f"consumer,logins,contract,fields\n{''.join(rows)}".encode()


def measure_imports() -> None:
    from governance.engine.files.uploads import consumer_list
    from governance.engine.formats import uploaded
    from governance.models import Team, User
    from governance.services.importing import consumers, contracts

    actor, team = User.objects.create(email="a@example.com", is_admin=True), Team.objects.create(slug="t", name="T")
    files = [(f"{number}.yaml", contract(number)) for number in range(CONTRACTS)]
    for step, dry_run in (("preview", True), ("import", False)):
        with timed(f"{step} of {CONTRACTS} contracts"):
            assert contracts.run(uploaded.gather(files), actor=actor, team=team, dry_run=dry_run).changes == CONTRACTS
    for step, dry_run in (("preview", True), ("import", False)):
        with timed(f"{step} of {ROWS:,} consumers"):
            assert consumers.run(consumer_list.read(sheet()), actor=actor, team=team, dry_run=dry_run).changes == ROWS


def measure_search() -> None:
    from governance.models import FieldEntry, Track
    from governance.services.reports.search import search

    meaning = "the price, with tax"
    FieldEntry.objects.bulk_create(
        FieldEntry(
            track=track,
            path=f"{track.contract}.extra_{n}",
            name=f"extra_{n}",
            meaning=meaning,
            folded=f"{track.contract}.extra_{n} {meaning}",
        )
        for track in Track.objects.select_related("contract")
        for n in range(SEARCHED_FIELDS // CONTRACTS - FIELDS)
    )
    for query in QUERIES:
        with timed(f"search of {SEARCHED_FIELDS:,} fields for {query}"):
            search(query)


def main() -> None:
    from django.core.management import call_command

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(FOREWARN_DATA_DIR=folder, DATABASE_URL="", DJANGO_SETTINGS_MODULE="governance.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        measure_imports()
        measure_search()


if __name__ == "__main__":
    main()
