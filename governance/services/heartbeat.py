"""Asking for a sweep, and telling whether one is running."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from governance.models import Heartbeat

SWEEP, CHORES = "sweep", "chores"


def soon() -> None:
    """Ask for a sweep within seconds, once the present transaction commits."""
    transaction.on_commit(lambda: Heartbeat.objects.filter(name=SWEEP).update(wanted=True))


def take_request() -> bool:
    wanted = Heartbeat.objects.filter(name=SWEEP, wanted=True)
    return wanted.exists() and bool(wanted.update(wanted=False))


def is_running() -> bool:
    recently = timezone.now() - timedelta(minutes=1)  # a sweep that was killed never finishes
    return Heartbeat.objects.filter(name=SWEEP, finished_at=None, started_at__gt=recently).exists()
