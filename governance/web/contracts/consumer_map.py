"""The geometry of changes/consumer_map.html: a contract on the left, joined to each of its consumers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from governance.services.usage.dependents import Member

ROW = 58
MOST_NODES = 12
_URGENCY = ("bad", "warn", "info", "ok", "neutral")


class Box(NamedTuple):
    name: str
    note: str
    tone: str
    subscribed: bool = True
    team: str = ""  # apart from the note, since a phone has no room for it

    def __str__(self) -> str:
        return f"{self.name}: {' · '.join(filter(None, (self.note, self.team)))}"


@dataclass(frozen=True)
class Picture:
    nodes: list[Box]  # all of them, for the text equivalent
    placed: list[tuple[int, Box]]  # each with the height of its middle
    height: int

    @property
    def middle(self) -> int:
        return self.height // 2


def node(member: Member, tone: str, *notes: str) -> Box:
    team = member.consumer.team.name if member.consumer else "unregistered login"
    return Box(member.label, " · ".join(filter(None, notes)), tone, bool(member.subscribed), team)


def draw(nodes: Iterable[Box]) -> Picture:
    """The most urgent come first, so that they are never among those left out."""
    every = shown = sorted(nodes, key=lambda each: _URGENCY.index(each.tone))
    if len(every) > MOST_NODES:
        rest = every[MOST_NODES - 1 :]
        shown = [*every[: MOST_NODES - 1], Box(f"and {len(rest)} more", "", rest[0].tone)]
    return Picture(every, [(ROW * at + ROW // 2, each) for at, each in enumerate(shown)], ROW * len(shown))
