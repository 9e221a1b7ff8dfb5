"""The job that notices what the clock has made due. Each step takes `now`, and is safe to repeat."""

import logging
from collections.abc import Callable, Mapping
from datetime import datetime

from django.utils import timezone

from governance.models import Heartbeat
from governance.services import disk, submissions
from governance.services.connections import overdue
from governance.services.deprecations import escalation
from governance.services.heartbeat import CHORES, SWEEP
from governance.services.importing import pending
from governance.services.ingest import retention, uploads
from governance.services.locks import alone
from governance.services.messaging import channels, deliveries
from governance.services.quality import objectives
from governance.services.reports import digests

Steps = Mapping[str, Callable[[datetime], object]]  # by the label that /readyz shows

STEPS: Steps = {
    "channels.sweep": channels.sweep,
    "connections.overdue.sweep": overdue.sweep,
    "deliveries.sweep": deliveries.sweep,
    "escalation.sweep": escalation.sweep,
    "objectives.sweep": objectives.sweep,
}
# Work that can take minutes, such as importing contracts. The next sweep does not wait for it.
LONG_STEPS: Steps = {
    "uploads.tidy": uploads.tidy,
    "retention.prune": retention.prune,
    "importing.pending.sweep": pending.sweep,
    "submissions.prune": submissions.prune,
    "digests.sweep": digests.sweep,
}

log = logging.getLogger(__name__)


def run() -> list[str]:
    """Run every step, and return the names of those that failed."""
    return _run(SWEEP, STEPS) + _run(CHORES, LONG_STEPS)


def read_uploads() -> list[str]:
    """A job of its own, so that a large upload delays nothing else."""
    if not uploads.any_unfinished():
        return []
    return _run("uploads", {"uploads.process": uploads.process})


def _run(name: str, steps: Steps) -> list[str]:
    with alone(name) as is_alone:
        if not is_alone:
            return []
        Heartbeat.objects.update_or_create(name=name, defaults={"started_at": timezone.now(), "finished_at": None})
        failed = [label for label, step in steps.items() if not _succeeds(label, step)]
        now = timezone.now()
        outcome = {} if failed else {"succeeded_at": now}
        Heartbeat.objects.filter(name=name).update(finished_at=now, failed_steps=failed, **outcome)
        return failed


def _succeeds(label: str, step: Callable[[datetime], object]) -> bool:
    try:
        step(timezone.now())
    except Exception as error:
        log.exception("The sweep's step %s failed. %s", label, disk.FULL if disk.explains(error) else "")
        return False
    return True
