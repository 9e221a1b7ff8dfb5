"""The order of a log's records. Cloud consoles export the newest first, and a query with no ORDER BY in any order."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from enum import Enum, auto


class Order(Enum):
    OLDEST_FIRST = auto()
    NEWEST_FIRST = auto()
    MIXED = auto()


def order_of(statements: Sequence[tuple[datetime, Hashable]]) -> Order:
    """Takes the time and session of each. It is judged within each session, since sessions overlap in any log."""
    latest: dict[Hashable, datetime] = {}
    forward = backward = 0
    for at, session in statements:
        before, latest[session] = latest.get(session, at), at
        forward += at > before
        backward += at < before
    if backward > forward * 10:
        return Order.NEWEST_FIRST
    if backward * 10 > forward:
        return Order.MIXED
    is_falling = not forward and statements[0][0] > statements[-1][0]
    return Order.NEWEST_FIRST if is_falling else Order.OLDEST_FIRST
