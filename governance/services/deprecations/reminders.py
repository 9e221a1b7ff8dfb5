"""Which notice each consumer of a deprecation is due, and writing it.

The question is always "what is due and unwritten", never "what is due today", so downtime loses nothing.
"""

from collections.abc import Iterable
from typing import NamedTuple

from governance.engine.deprecations.statuses import Status
from governance.engine.timeline import Stage
from governance.models import Consumer, Deprecation, Reply
from governance.notices import outbox
from governance.notices.kinds import STAGES, Kind
from governance.notices.message import Message
from governance.notices.texts import deprecations as texts
from governance.notices.texts.stakes import Stake
from governance.services.deprecations import stakes
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.receipts import was_dropped
from governance.services.deprecations.usage_rows import NoticeRecord, UsageRow
from governance.services.usage.read_counts import ReadCounts


class Due(NamedTuple):
    party: UsageRow
    consumer: Consumer
    kind: Kind
    key: str


class StageDue(NamedTuple):
    """The notice that the clock has made due to whoever remains."""

    kind: Kind
    met_by: tuple[str, ...]  # how the keys of the notices that count as it begin


def due_to_consumers(assessment: Assessment, *, hold_unknown: bool = False) -> list[Due]:
    """At most one notice for each consumer: the latest stage that it has not had."""
    deprecation, found = assessment.deprecation, []
    stage_due = _stage_due(deprecation, assessment.stage)
    for party in assessment.parties:
        if party.consumer and (kind := _due_kind(party, stage_due, hold_unknown)):
            found.append(Due(party, party.consumer, kind, _key(deprecation, party, party.consumer, kind)))
    return found


def _stage_due(deprecation: Deprecation, stage: Stage) -> StageDue | None:
    final = _prefix(deprecation, Kind.FINAL)
    if stage >= Stage.FINAL:
        return StageDue(Kind.FINAL, (f"{final}{deprecation.revision}:",))
    if stage == Stage.ESCALATED:
        return StageDue(Kind.ESCALATION, (_prefix(deprecation, Kind.ESCALATION), final))
    return None


def _due_kind(party: UsageRow, stage_due: StageDue | None, hold_unknown: bool) -> Kind | None:
    heard = any(notice.kind in STAGES for notice in _standing(party))
    chased = party.status.remains and not (hold_unknown and heard and party.status is Status.UNKNOWN)
    if stage_due and chased and not any(notice.key.startswith(stage_due.met_by) for notice in _standing(party)):
        return stage_due.kind
    if not heard:
        return Kind.ANNOUNCEMENT
    claim = party.undone_claim
    return Kind.RELAPSE if claim and not _has_heard_of(party, claim) else None


def _standing(party: UsageRow) -> list[NoticeRecord]:
    """One that went out of date before it arrived is as good as unwritten, so it is due again with today's facts."""
    return [notice for notice in party.notices if not was_dropped(notice)]


def _prefix(deprecation: Deprecation, kind: Kind) -> str:
    return f"deprecation:{deprecation.pk}:{kind}:{deprecation.round}:"


def _key(deprecation: Deprecation, party: UsageRow, consumer: Consumer, kind: Kind) -> str:
    """A notice written after a claim was undone says so, and carries that claim's id so that it is said only once."""
    key = f"{_prefix(deprecation, kind)}{deprecation.revision}:{consumer.pk}"
    if dropped := sum(map(was_dropped, party.notices)):
        key += f":again-{dropped}"
    if claim := party.undone_claim:
        key += f":undone-{claim.pk}"
    return key


def _has_heard_of(party: UsageRow, claim: Reply) -> bool:
    return any(notice.key.endswith(f":undone-{claim.pk}") for notice in _standing(party))


def write(assessment: Assessment, dues: Iterable[Due]) -> None:
    """The caller holds the contract's lock."""
    dues, deprecation = list(dues), assessment.deprecation
    counts = ReadCounts((use for due in dues for use in due.party.uses), assessment.now)
    by_consumer = stakes.of_parties(deprecation, [due.party for due in dues])
    for due in dues:
        message = _message(deprecation, due, counts, by_consumer[due.consumer])
        if claim := due.party.undone_claim:
            message = texts.despite_claim(message, claim, due.party.feeds)
        outbox.tell_consumer(due.key, due.kind, message, due.consumer, deprecation.contract, deprecation)


def _message(deprecation: Deprecation, due: Due, counts: ReadCounts, stake: Stake) -> Message:
    party = due.party
    if due.kind is Kind.ANNOUNCEMENT and (party.subscribed or party.uses):
        return texts.announcement(deprecation, due.consumer, stake)
    if due.kind is Kind.ANNOUNCEMENT:
        return texts.possible_announcement(deprecation, due.consumer)
    evidence = party.reading.last_evidence if party.reading else ""
    reads = texts.OwnReads(party.status is Status.ACTIVE, counts.total(party.uses), party.last_read_at, evidence)
    wording = {Kind.ESCALATION: texts.escalation, Kind.FINAL: texts.final, Kind.RELAPSE: texts.relapse}
    return wording[due.kind](deprecation, due.consumer, reads, stake)
