"""Which notices reached a consumer, and by which channels."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from governance.models import Delivery
from governance.models.compiled import compiled
from governance.notices.transports import TRANSPORTS
from governance.services.deprecations.usage_rows import NoticeRecord, UsageRow

ARRIVED = (Delivery.State.SENT, Delivery.State.CAPTURED)
NAMES = {
    "announcement": "Announced",
    "escalation": "Escalated",
    "final": "Final notice",
    "relapse": "Read again",
    "declined": "More time declined",
}


@dataclass(frozen=True, slots=True)
class Receipt:
    name: str
    written_at: datetime
    arrived_at: datetime | None
    ways: list[str]
    failed: bool  # on some channel, whether or not another took it
    overtaken: bool  # it was out of date before it could arrive


def was_dropped(notice: NoticeRecord) -> bool:
    """It went out of date before it reached anybody."""
    return bool(notice.overtaken_at) and not (notice.sent_at or notice.read_at)


class Receipts:
    """The deliveries behind some parties' notices, fetched in one query."""

    def __init__(self, parties: Iterable[UsageRow]) -> None:
        self._deliveries: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
        for notice_id, kind, state in _deliveries({notice.id for party in parties for notice in party.notices}):
            self._deliveries[notice_id].append((kind, state))

    def of(self, party: UsageRow) -> list[Receipt]:
        """The latest first."""
        return [self._receipt(notice) for notice in reversed(party.notices)]

    def _receipt(self, notice: NoticeRecord) -> Receipt:
        deliveries = self._deliveries[notice.id]
        ways = [TRANSPORTS[kind].name for kind, state in deliveries if state in ARRIVED]
        return Receipt(
            name=NAMES.get(notice.kind, notice.kind.capitalize()),
            written_at=notice.created_at,
            arrived_at=notice.sent_at or notice.read_at,
            ways=list(dict.fromkeys(ways)) + (["inbox"] if notice.read_at else []),
            failed=any(state == Delivery.State.FAILED for _, state in deliveries),
            overtaken=was_dropped(notice),
        )


@compiled
def _deliveries(notice_ids: Collection[int]) -> QuerySet[Delivery, Any]:
    return Delivery.objects.filter(notices__in=notice_ids).order_by("kind").values_list("notices", "kind", "state")
