"""Which notice each consumer of a deprecation is due, and writing it.

The question is always "what is due and unwritten", never "what is due today", so downtime loses nothing.
"""

from collections.abc import Iterable
from typing import NamedTuple

from governance.engine.standing import Status
from governance.engine.timeline import Stage
from governance.models import Consumer, Deprecation, Reply
from governance.notices import outbox
from governance.notices.kinds import STAGES, Kind
from governance.notices.message import Message
from governance.notices.texts import deprecations as texts
from governance.services.read_counts import ReadCounts
from governance.services.standings import Assessment, Party


class Due(NamedTuple):
    party: Party
    consumer: Consumer
    kind: Kind
    key: str


def due_to_consumers(assessment: Assessment, *, hold_unknown: bool = False) -> list[Due]:
    """At most one notice for each consumer: the latest stage that it has not had."""
    found = []
    for party in assessment.parties:
        if party.consumer and (kind := _due_kind(assessment, party, hold_unknown)):
            found.append(Due(party, party.consumer, kind, _key(assessment.deprecation, party, party.consumer, kind)))
    return found


def _due_kind(assessment: Assessment, party: Party, hold_unknown: bool) -> Kind | None:
    deprecation, stage = assessment.deprecation, assessment.stage
    heard = any(notice.kind in STAGES for notice in party.notices)
    if party.status.remains and not (hold_unknown and heard and party.status is Status.UNKNOWN):
        if stage >= Stage.FINAL and not _has(party, f"{_prefix(deprecation, Kind.FINAL)}{deprecation.revision}:"):
            return Kind.FINAL
        escalated = any(_has(party, _prefix(deprecation, kind)) for kind in (Kind.ESCALATION, Kind.FINAL))
        if stage == Stage.ESCALATED and not escalated:
            return Kind.ESCALATION
    if not heard:
        return Kind.ANNOUNCEMENT
    claim = party.undone_claim
    return Kind.RELAPSE if claim and not _has_heard_of(party, claim) else None


def _prefix(deprecation: Deprecation, kind: Kind) -> str:
    return f"deprecation:{deprecation.pk}:{kind}:{deprecation.round}:"


def _key(deprecation: Deprecation, party: Party, consumer: Consumer, kind: Kind) -> str:
    """A notice written after a claim was undone says so, and carries that claim's id so that it is said only once."""
    claim = party.undone_claim
    return f"{_prefix(deprecation, kind)}{deprecation.revision}:{consumer.pk}" + (
        f":undone-{claim.pk}" if claim else ""
    )


def _has(party: Party, prefix: str) -> bool:
    return any(notice.key.startswith(prefix) for notice in party.notices)


def _has_heard_of(party: Party, claim: Reply) -> bool:
    return any(notice.key.endswith(f":undone-{claim.pk}") for notice in party.notices)


def write(assessment: Assessment, dues: Iterable[Due]) -> None:
    """The caller holds the contract's lock."""
    dues, deprecation = list(dues), assessment.deprecation
    counts = ReadCounts((use for due in dues for use in due.party.uses), assessment.now)
    for due in dues:
        message = _message(deprecation, due, counts)
        if claim := due.party.undone_claim:
            message = texts.despite_claim(message, claim)
        outbox.tell_consumer(due.key, due.kind, message, due.consumer, deprecation.contract, deprecation)


def _message(deprecation: Deprecation, due: Due, counts: ReadCounts) -> Message:
    if due.kind is Kind.ANNOUNCEMENT:
        return texts.announcement(deprecation, due.consumer)
    party = due.party
    evidence = party.reading.last_evidence if party.reading else ""
    reads = texts.OwnReads(party.status is Status.ACTIVE, counts.total(party.uses), party.last_read_at, evidence)
    wording = {Kind.ESCALATION: texts.escalation, Kind.FINAL: texts.final, Kind.RELAPSE: texts.relapse}
    return wording[due.kind](deprecation, due.consumer, reads)
