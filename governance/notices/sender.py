"""The delivery loop: claim one delivery, commit, send it outside any transaction, and mark it.

Messages leave one at a time, so a crash repeats at most one. Only when a destination is slow to answer does its
message carry on in the background, while the loop serves the others.
"""

import logging
import time
import traceback
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Thread

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from governance.models import Delivery
from governance.notices import leases, routing
from governance.notices.failures import NotSent, Temporary
from governance.notices.letter import Letter
from governance.notices.transports import TRANSPORTS

PATIENCE = 2.0  # seconds before a destination counts as slow
SLOW_PER_KIND = 3  # so that a mail server that hangs on every address leaves room for Slack

Outcome = NotSent | None
log = logging.getLogger(__name__)


class Sender:
    def __init__(self) -> None:
        self.accepted = 0
        self._flying: dict[Future[Outcome], Delivery] = {}

    @property
    def busy(self) -> bool:
        return bool(self._flying)

    def send_next(self) -> bool:
        """Send the next due delivery. False if there is none that may start now."""
        kinds = Counter(delivery.kind for delivery in self._flying.values())
        delivery = leases.claim(
            except_kinds=[kind for kind, count in kinds.items() if count >= SLOW_PER_KIND],
            except_ids=[delivery.pk for delivery in self._flying.values()],
        )
        if delivery is None:
            return False
        if delivery.channel and delivery.channel.archived_at:  # it was routed just as its channel was removed
            with transaction.atomic():
                routing.route_again(delivery, "The channel was removed.")
            return True
        future = start(delivery)
        self._flying[future] = delivery
        wait([future], timeout=PATIENCE)
        self._collect()
        return True

    def wait_for_slow_ones(self) -> None:
        wait(self._flying, timeout=PATIENCE, return_when=FIRST_COMPLETED)
        self._collect()

    def _collect(self) -> None:
        for future, delivery in list(self._flying.items()):
            if not future.done():
                leases.renew(delivery)
                continue
            del self._flying[future]
            if failure := future.result():
                leases.reject(delivery, failure)
            else:
                leases.accept(delivery)
                self.accepted += 1


def start(delivery: Delivery) -> Future[Outcome]:
    """Send a claimed delivery in a thread, which is a daemon so that a hanging destination cannot delay a shutdown."""
    future: Future[Outcome] = Future()
    if settings.FOREWARN_DEMO:
        future.set_result(None)
        return future
    letter, kind, pause = Letter.of(delivery), delivery.kind, _pause(delivery)
    Thread(target=lambda: future.set_result(_attempt(letter, kind, pause)), name="send", daemon=True).start()
    return future


def _attempt(letter: Letter, kind: str, pause: float) -> Outcome:
    time.sleep(pause)
    try:
        TRANSPORTS[kind].send(letter)
    except NotSent as failure:
        return failure
    except Exception as error:
        # Its text might quote a secret URL, so only its type and place are kept.
        place = "".join(traceback.format_tb(error.__traceback__))
        log.error("The %s transport raised %s\n%s", kind, type(error).__name__, place)
        return Temporary(f"Forewarn could not send it ({type(error).__name__}). The server's log has the details.")
    return None


def _pause(delivery: Delivery) -> float:
    """What is left of the gap that the destination wants. The lease keeps other workers off it meanwhile."""
    gap = TRANSPORTS[delivery.kind].pause
    if not gap:
        return 0
    finished = Delivery.objects.filter(destination=delivery.destination, finished_at__isnull=False)
    last = finished.order_by("-finished_at").values_list("finished_at", flat=True).first()
    return min(max(gap - (timezone.now() - last).total_seconds(), 0), gap) if last else 0
