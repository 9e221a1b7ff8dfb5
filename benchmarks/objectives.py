"""What a sweep costs when no objective is due: `python benchmarks/objectives.py`. It uses a throwaway SQLite file."""

import os
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

CONTRACTS, SECONDS = 5_000, 0.5


def populate() -> None:
    from django.utils import timezone

    from governance.engine.quality.service_levels.objectives import Kind, Terms
    from governance.models import Contract, Objective, Team, Track, User

    team, owner = Team.objects.create(slug="data", name="Data"), User.objects.create(email="owner@example.com")
    contracts = Contract.objects.bulk_create(Contract(slug=f"c{n}", team=team, owner=owner) for n in range(CONTRACTS))
    tracks = Track.objects.bulk_create(Track(contract=each, major=1) for each in contracts)
    due = timezone.now() + timedelta(hours=1)
    Objective.objects.bulk_create(
        Objective(
            track=track, key=kind, spec=asdict(Terms(kind=kind, target=60)), due_at=due if kind.is_timed else None
        )
        for track in tracks
        for kind in Kind
    )


def measure() -> tuple[float, float]:
    import django
    from django.core.management import call_command

    django.setup()
    from governance.services import sweep

    call_command("migrate", verbosity=0)
    populate()
    sweep.run()  # imports its steps
    wall, cpu = time.perf_counter(), time.process_time()
    if failed := sweep.run():
        sys.exit(f"These steps failed: {failed}")
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="governance.settings", FOREWARN_DATA_DIR=folder)
        os.environ.update(DATABASE_URL=f"sqlite:///{folder}/forewarn.sqlite3", REDIS_URL="", EMAIL_URL="")
        seconds, cpu = measure()
    print(f"Sweep of {CONTRACTS:,} contracts, nothing due: {seconds * 1000:.0f} ms ({cpu * 1000:.0f} ms of CPU)")
    sys.exit(seconds > SECONDS)
