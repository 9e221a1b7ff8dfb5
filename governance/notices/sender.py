"""Sending one delivery: claim it, commit, send it outside any transaction, and mark it.

A sender claims nothing more until it has marked what it holds, so a crash repeats one message at most. While one
waits for a slow destination, the worker's other slots serve the rest.
"""

import logging
import time
import traceback
from concurrent.futures import Future, wait
from threading import Thread

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from governance.models import Delivery, leavers
from governance.notices import leases, overtaken, routing, vault
from governance.notices.failures import NotSent, Permanent, Temporary
from governance.notices.letter import Letter
from governance.notices.transports import TRANSPORTS

# In seconds.
PATIENCE = 3.0  # before a destination counts as slow
LONGEST_SEND = 120.0  # a socket's timeout never ends an answer that trickles in
LONGEST_OUTAGE = 60.0  # that an outcome is kept for a database that is away

Outcome = NotSent | None
log = logging.getLogger(__name__)
# Kinds whose latest message was slow go last, so a mail server that hangs on every address leaves room for Slack.
_slow_kinds: set[str] = set()


def claim_next() -> Delivery | None:
    slow = list(_slow_kinds)
    return leases.claim(except_kinds=slow) or (leases.claim() if slow else None)


def send(delivery: Delivery) -> bool:
    """Send a claimed delivery, write down how it went, and return whether it was accepted."""
    if overtaken.drop_from(delivery):
        return False
    if why := why_misdirected(delivery):
        with transaction.atomic():
            routing.route_again(delivery, why)
        return False
    began = time.monotonic()
    failure = _outcome(delivery, start(delivery), deadline=began + LONGEST_SEND)
    (_slow_kinds.add if time.monotonic() - began > PATIENCE else _slow_kinds.discard)(delivery.kind)
    _record_outcome(delivery, failure)
    return failure is None


def why_misdirected(delivery: Delivery) -> str:
    """Why its destination, which was right when it was routed, must not get it now; or ""."""
    if delivery.channel and delivery.channel.archived_at:
        return "The channel was removed."
    if delivery.recipient.lower() in leavers.deactivated_addresses():
        return "The account with this address was deactivated."
    return ""


def start(delivery: Delivery) -> Future[Outcome]:
    """Send a claimed delivery in a thread, which is a daemon so that a hanging destination cannot delay a shutdown."""
    future: Future[Outcome] = Future()
    if settings.FOREWARN_DEMO:
        future.set_result(None)
        return future
    try:
        letter, kind, pause = Letter.of(delivery), delivery.kind, _pause(delivery)
    except (DatabaseError, InterfaceError):
        raise
    except Exception as error:  # or it would be claimed for ever, with no failure counted and no alarm
        future.set_result(_fault(delivery.kind, error))
        return future
    Thread(target=lambda: future.set_result(_attempt(letter, kind, pause)), name="send", daemon=True).start()
    return future


def _outcome(delivery: Delivery, sending: Future[Outcome], deadline: float) -> Outcome:
    while not wait([sending], timeout=leases.length().total_seconds() / 4).done:
        if time.monotonic() > deadline:
            return Temporary("The destination did not finish its answer in time.")
        try:
            leases.renew(delivery)
        except (OperationalError, InterfaceError):
            connection.close()  # the message is on its way regardless, and the next query connects again
    return sending.result()


def _record_outcome(delivery: Delivery, failure: Outcome) -> None:
    """Waits for a database that is restarting: to forget that a message arrived is to send it again."""
    deadline = time.monotonic() + LONGEST_OUTAGE
    while True:
        try:
            return leases.reject(delivery, failure) if failure else leases.accept(delivery)
        except (OperationalError, InterfaceError):
            if connection.in_atomic_block or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.25)


def _attempt(letter: Letter, kind: str, pause: float) -> Outcome:
    time.sleep(pause)
    try:
        if problem := TRANSPORTS[kind].why_unusable(vault.unseal(letter.sealed)):
            return Permanent(problem)
        TRANSPORTS[kind].send(letter)
    except NotSent as failure:
        return failure
    except Exception as error:
        return _fault(kind, error)
    return None


def _fault(kind: str, error: Exception) -> Temporary:
    """The error's text might quote a secret URL, so only its type and place are kept."""
    log.error(
        "Sending by %s raised %s\n%s", kind, type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    )
    return Temporary(f"Forewarn could not send it ({type(error).__name__}). The server's log has the details.")


def _pause(delivery: Delivery) -> float:
    """What is left of the gap that the destination wants. The lease keeps other workers off it meanwhile."""
    gap = TRANSPORTS[delivery.kind].pause
    if not gap:
        return 0
    finished = Delivery.objects.filter(destination=delivery.destination, finished_at__isnull=False)
    last = finished.order_by("-finished_at").values_list("finished_at", flat=True).first()
    return min(max(gap - (timezone.now() - last).total_seconds(), 0), gap) if last else 0
