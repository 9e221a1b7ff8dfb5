"""The Celery application: `celery -A governance worker` and `celery -A governance beat`.

The broker holds no truth. A message only says "look at the database now", so any of them may be lost or repeated.
"""

import os
from datetime import UTC, datetime
from typing import Any

from celery import Celery
from celery.beat import ScheduleEntry, Scheduler
from celery.signals import setup_logging
from kombu.exceptions import ChannelError
from kombu.transport import virtual

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "governance.settings")

EVERY = {"sweep": 60, "deliver": 2, "uploads": 2, "sync": 2}  # seconds
LONGEST_QUEUE = 10

# No message needs putting back when a connection closes, and trying that on a dead Redis ends a busy worker.
virtual.Channel.do_restore = False


class Beat(Scheduler):
    """Keeps no file, runs every job at start, and adds nothing to a queue that no worker is emptying."""

    def setup_schedule(self) -> None:
        super().setup_schedule()
        self.merge_inplace(self.app.conf.beat_schedule)
        self._start_over()

    def tick(self, *args: Any, **kwargs: Any) -> Any:
        # After the clock is set back, Celery would wait for it to reach the last run again.
        if any(entry.last_run_at > self.app.now() for entry in self.schedule.values()):
            self._start_over()
        return super().tick(*args, **kwargs)

    def _start_over(self) -> None:
        for entry in self.schedule.values():
            entry.last_run_at = datetime(2000, 1, 1, tzinfo=UTC)
        self._heap = None

    def apply_async(self, entry: ScheduleEntry, producer: Any = None, advance: bool = True, **kwargs: Any) -> Any:
        if self._waiting(entry.options["queue"]) < LONGEST_QUEUE:
            return super().apply_async(entry, producer=producer, advance=advance, **kwargs)
        return None

    def _waiting(self, queue: str) -> int:
        try:
            return int(self.connection.default_channel.queue_declare(queue, passive=True).message_count)
        except ChannelError:  # Redis has no key for an empty queue
            return 0


app = Celery("forewarn", include=["governance.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.add_defaults(
    {
        "beat_scheduler": "governance.celery:Beat",
        "beat_schedule": {
            job: {"task": f"forewarn.{job}", "schedule": seconds, "options": {"queue": f"forewarn.{job}"}}
            for job, seconds in EVERY.items()
        },
        # A queue for each, which a worker reads in turn: no job waits behind another.
        "task_queues": {f"forewarn.{job}": {"routing_key": f"forewarn.{job}"} for job in EVERY},
        "task_routes": {f"forewarn.{job}": {"queue": f"forewarn.{job}"} for job in EVERY},
        "task_default_queue": "forewarn.sweep",
        "task_ignore_result": True,
        "result_expires": None,  # or beat would schedule a cleanup of results that are never stored
        # The sweep, its long steps and the uploads take a slot each at most, and syncs two. That leaves two to deliver.
        "worker_concurrency": 7,
        "worker_prefetch_multiplier": 1,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
    }
)


@setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery sets up its own only where nothing listens here, and would then log every two-second task."""
