"""Setting the demo up, and putting it back as it was."""

import gc
import sqlite3
from contextlib import closing
from typing import Any

from celery.signals import task_postrun, task_prerun
from django.conf import settings
from django.db import connection, transaction
from django.utils.crypto import salted_hmac

from governance.demo import clock, days, story


def build() -> None:
    """Fill the empty database, and keep a copy of it for `reset`."""
    gc.freeze()  # or the collector walks all of Django again and again
    with transaction.atomic():
        days.pass_until(clock.real_now(), since=clock.at(story.FOUNDED), scripted=story.happenings())
    with _pristine() as copy:
        connection.connection.backup(copy)
    task_prerun.connect(_before_job)
    task_postrun.connect(_after_job)


def reset() -> None:
    connection.ensure_connection()
    with _pristine() as copy:
        copy.backup(connection.connection)
    days.pass_until(clock.real_now())


def secret() -> str:
    return salted_hmac("demo", "sign-in", algorithm="sha256").hexdigest()[:32]


def link() -> str:
    return f"{settings.FOREWARN_URL}/demo/enter/{secret()}/"


def _pristine() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(settings.DATA_DIR / "pristine.sqlite3"))


def _before_job(**_: Any) -> None:
    clock.turn.acquire()
    days.keep_up()


def _after_job(**_: Any) -> None:
    clock.turn.release()
