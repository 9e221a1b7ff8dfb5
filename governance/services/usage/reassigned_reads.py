"""Telling a team that reads which were its consumer's now count for another team's.

A tag or an application name outranks a login, so anyone's claim can make a consumer look quiet, and end its warnings.
"""

from collections import defaultdict
from collections.abc import Collection

from governance.models import Consumer, Reader
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.services import audit

Link = tuple[int, int]  # the ids of a reader and a consumer
MOST_LISTED = 20


def tell(lost: Collection[Link], gained: Collection[Link]) -> None:
    moved = {reader for reader, _ in lost} & {reader for reader, _ in gained}
    live = Consumer.objects.filter(archived_at=None).select_related("team")
    consumers = live.in_bulk({consumer for reader, consumer in (*lost, *gained) if reader in moved})
    takers = defaultdict(list)
    for reader, consumer in gained:
        takers[reader].append(consumer)
    taken = defaultdict(list)
    for reader, loser in lost:
        for taker in takers[reader] if loser in consumers else ():
            if consumers[taker].team_id != consumers[loser].team_id:
                taken[consumers[loser], consumers[taker]].append(reader)
    for (poorer, richer), reader_ids in taken.items():
        _tell(poorer, richer, reader_ids)


def _tell(consumer: Consumer, taker: Consumer, reader_ids: list[int]) -> None:
    cause = audit.record(None, "consumer.lost_reads", f"moved reads from {consumer} to {taker}", consumer=consumer)
    listed = Reader.objects.filter(pk__in=reader_ids[:MOST_LISTED])
    message = Message(
        subject=f"Reads of {consumer} now count for {taker}",
        lead=f"{taker.team} claimed a query tag or an application name for {taker}, and those come before logins.",
        action=f"If these reads are {consumer}'s, claim the same name for it, or it may look quiet and miss warnings.",
        items=tuple(", ".join(filter(None, (each.login, each.application, *each.tags))) for each in listed),
        link=consumer.get_absolute_url(),
        link_label="Open the consumer",
    )
    people = [consumer.contact_address] if consumer.contact_address else []
    outbox.notify(
        f"lost-reads:{cause.pk}", Kind.LOST_READS, message, team=consumer.team, people=people, consumer=consumer
    )
