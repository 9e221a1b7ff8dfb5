"""The words of the weekly digest."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from governance.engine.timeline import distance, written
from governance.models import Comment, Consumer, Delivery, Deprecation, Incident, Notice, Proposal
from governance.notices.message import Message

MOST_LINES = 15  # of each part


class Part(NamedTuple):
    one: str
    many: str
    lines: list[str]

    @property
    def counted(self) -> str:
        return f"{len(self.lines):,} {self.one if len(self.lines) == 1 else self.many}"

    @property
    def shown(self) -> list[str]:
        left_out = len(self.lines) - MOST_LINES
        return self.lines[:MOST_LINES] + ([f"And {left_out:,} more of the {self.many}."] if left_out > 0 else [])


def digest(parts: Sequence[Part]) -> Message:
    return Message(
        subject=f"Your week in Forewarn: {', '.join(part.counted for part in parts[:2])}",
        lead=f"You have {', '.join(part.counted for part in parts)}.",
        action="Open Forewarn to deal with them. You can turn this digest off under Your account, Notifications.",
        items=tuple(line for part in parts for line in part.shown),
        link="/",
    )


def migrations(found: Iterable[tuple[Deprecation, str, str]], today: date) -> Part:
    lines = [f"{name} ({status}) depends on {each.subject}: {_sunset(each, today)}." for each, name, status in found]
    return Part("migration to finish", "migrations to finish", lines)


def sunsets(found: Iterable[tuple[Deprecation, Sequence[str]]], today: date) -> Part:
    lines = [f"Your {each.subject}: {_sunset(each, today)}. {' '.join(why) or 'It is ready.'}" for each, why in found]
    return Part("deprecation of yours that is due or ready", "deprecations of yours that are due or ready", lines)


def incidents(found: Iterable[Incident]) -> Part:
    return Part("open incident", "open incidents", [f"{each.track}: {each.summary}" for each in found])


def reviews(found: Iterable[Proposal]) -> Part:
    lines = [f'Review "{each}", for {each.contract}.' for each in found]
    return Part("proposal to review", "proposals to review", lines)


def votes(found: Iterable[tuple[Proposal, Consumer]]) -> Part:
    lines = [f'Answer "{each}" for {consumer}.' for each, consumer in found]
    return Part("proposal to answer", "proposals to answer", lines)


def objections(found: Iterable[Comment]) -> Part:
    lines = [f'{each.consumer} is waiting for an answer on "{each.proposal}".' for each in found]
    return Part("objection to answer", "objections to answer", lines)


def failures(found: Iterable[Delivery]) -> Part:
    lines = [f"A message to {each.recipient or each.team} did not arrive." for each in found]
    return Part("message that did not arrive", "messages that did not arrive", lines)


def news(found: Iterable[Notice]) -> Part:
    return Part("unread notice", "unread notices", [each.subject for each in found])


def _sunset(deprecation: Deprecation, today: date) -> str:
    day = deprecation.sunset
    return f"the sunset {'was' if day < today else 'is'} {written(day)}, {distance(day, today)}"
