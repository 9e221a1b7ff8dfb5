"""A delivery as plain values. Transports get nothing else, so they can run in a thread that has no database."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Self
from urllib.parse import urlencode

from django.conf import settings
from django.utils import timezone

from governance.engine.timeline import distance, written
from governance.models import Delivery, Notice, User
from governance.notices.message import Message

RELATED = ("team", "consumer", "contract", "deprecation")


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    id: int
    kind: str
    message: Message
    created_at: datetime
    url: str
    team: str | None
    consumer: str | None
    contract: str | None
    deprecation: int | None
    dedup_key: str

    @classmethod
    def of(cls, notice: Notice, sent_on: date | None = None) -> Self:
        message = _as_of(notice, sent_on or timezone.localdate())
        return cls(
            id=notice.pk,
            kind=notice.kind,
            message=message,
            created_at=notice.created_at,
            url=settings.FOREWARN_URL + (message.link or notice.get_absolute_url()),
            team=notice.team.slug if notice.team else None,
            consumer=notice.consumer.slug if notice.consumer else None,
            contract=notice.contract.slug if notice.contract else None,
            deprecation=notice.deprecation_id,
            dedup_key=notice.dedup_key or notice.key,
        )


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Letter:
    id: str
    entries: tuple[Entry, ...]
    recipient: str
    sealed: str
    team: str  # the name of the team that it concerns, if any
    created_at: datetime
    account_url: str = ""  # where a named contact who has no account gets one

    @classmethod
    def of(cls, delivery: Delivery) -> Self:
        sent_on = timezone.localdate(delivery.finished_at)
        notices = list(delivery.notices.select_related(*RELATED).order_by("id"))
        return cls(
            id=delivery.uid.hex,
            entries=tuple(Entry.of(notice, sent_on) for notice in notices),
            recipient=delivery.recipient,
            sealed=delivery.channel.sealed if delivery.channel else "",
            team=delivery.team.name if delivery.team else "",
            created_at=delivery.created_at,
            account_url=_account_url(delivery.recipient, notices),
        )

    @property
    def subject(self) -> str:
        """One line, whatever the notices hold."""
        first = clip(" ".join(self.entries[0].message.subject.split()), 250)
        return first if len(self.entries) == 1 else f"{first} (and {len(self.entries) - 1} more)"


def _account_url(recipient: str, notices: list[Notice]) -> str:
    theirs = [each for each in notices if each.consumer and each.consumer.contact.lower() == recipient.lower()]
    if not recipient or not theirs or User.objects.filter(email__iexact=recipient).exists():
        return ""
    query = urlencode({"email": recipient, "next": theirs[0].message.get("link") or "/"})
    return f"{settings.FOREWARN_URL}/first-visit/?{query}"


def _as_of(notice: Notice, day: date) -> Message:
    """A notice that leaves on a later day gives the true days left, and says when it was written."""
    message, written_on = Message.from_json(notice.message), timezone.localdate(notice.created_at)
    if day <= written_on:
        return message
    if notice.deprecation:
        sunset = notice.deprecation.sunset
        then, now = (f"{written(sunset)}, {distance(sunset, today)}" for today in (written_on, day))
        facts = tuple((label, now if value == then else value) for label, value in message.facts)
        message = replace(message, lead=message.lead.replace(then, now), facts=facts)
    return replace(message, facts=(*message.facts, ("Written", written(written_on))))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
