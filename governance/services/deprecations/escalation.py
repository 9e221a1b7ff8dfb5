"""The sweep over open deprecations. It tells people things; it never removes anything."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.db.models.functions import Left
from django.utils import timezone

from governance.engine.deprecations.coverage import SourceCoverage
from governance.engine.policy import RemoveWhen
from governance.engine.timeline import Stage
from governance.models import Deprecation, Notice
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.silences import PREFIX_LENGTH, key_prefix
from governance.notices.texts import deprecations as texts
from governance.notices.texts import doubts as doubt_texts
from governance.services import audit
from governance.services.deprecations import assessment_cache, assessments, downstream_notices, reminders
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.locks import lock_contracts

SILENCE_HOLD = timedelta(days=1)

log = logging.getLogger(__name__)


def sweep(now: datetime | None = None) -> None:
    """Look at everything without a lock, then lock and look again only where something is due."""
    now = now or timezone.now()
    running = Deprecation.objects.filter(state=Deprecation.State.OPEN).select_related("track")
    assessed = assessments.assess_all(running, now)
    silences = _silences_told(assessed)
    failures = []
    for assessment in assessed:
        try:
            if _has_work(assessment, silences):
                _advance(assessment.deprecation, now)
        except Exception as error:  # one bad deprecation must not keep the others' notices back
            log.exception("Could not advance deprecation %s", assessment.deprecation.pk)
            failures.append(error)
    assessment_cache.keep(assessed, now)
    if failures:
        raise ExceptionGroup("Some deprecations could not be advanced", failures)


def catch_up(track_ids: Iterable[int]) -> None:
    """Tell at once whoever has just joined or read. The caller holds the contracts' locks."""
    affected = assessments.deprecations().filter(track__in=list(track_ids), state=Deprecation.State.OPEN)
    tell_newly_due(assessments.assess_all(affected))


def tell_newly_due(assessed: Iterable[Assessment]) -> None:
    """Consumers that have already heard and are merely unknown wait for the sweep: more logs may be on their way."""
    for assessment in assessed:
        if dues := reminders.due_to_consumers(assessment, hold_unknown=True):
            _write_and_record(assessment, dues)
        _tell_downstream(assessment)


def _has_work(assessment: Assessment, silences: dict[str, datetime]) -> bool:
    deprecation = assessment.deprecation
    return (
        assessment.stage > deprecation.stage_told
        or assessment.ready != (deprecation.ready_told_at is not None)
        or any(not _told_at(assessment, source, silences) for source in assessment.coverage.silent(assessment.now))
        or bool(reminders.due_to_consumers(assessment, hold_unknown=_holds(assessment, silences)))
        or any(downstream_notices.due(assessment))
    )


@transaction.atomic
def _advance(stale: Deprecation, now: datetime) -> None:
    lock_contracts([stale.contract_id])
    deprecation = assessments.deprecations().get(pk=stale.pk)
    if not deprecation.is_open:
        return
    assessment = assessments.assess(deprecation, now)
    _tell_owner_of_silence(assessment)
    held = _holds(assessment, _silences_told([assessment]))
    _write_and_record(assessment, reminders.due_to_consumers(assessment, hold_unknown=held))
    _tell_downstream(assessment)
    _tell_owner_of_stage(assessment)
    _tell_owner_of_readiness(assessment)
    deprecation.save(update_fields=["stage_told", "ready_told_at"])


def _write_and_record(assessment: Assessment, dues: list[reminders.Due]) -> None:
    reminders.write(assessment, dues)
    deprecation = assessment.deprecation
    phrases = {
        Kind.ANNOUNCEMENT: ("deprecation.told", "wrote the announcement of {} for {}"),
        Kind.ESCALATION: ("deprecation.escalated", "wrote the escalation of {} for {}"),
        Kind.FINAL: ("deprecation.final_notice", "wrote the final notice of {} for {}"),
        Kind.RELAPSE: ("deprecation.relapsed", "saw {} read again by {}"),
    }
    for kind, (action, phrase) in phrases.items():
        if consumers := [due.consumer for due in dues if due.kind is kind]:
            summary = phrase.format(deprecation.subject, ", ".join(map(str, consumers)))
            data = {"consumers": [consumer.slug for consumer in consumers]}
            audit.record(None, action, summary, deprecation=deprecation, data=data)


def _tell_downstream(assessment: Assessment) -> None:
    if dues := list(downstream_notices.due(assessment)):
        downstream_notices.write(assessment, dues)
        deprecation, consumers = assessment.deprecation, [due.consumer for due in dues]
        summary = f"wrote to {', '.join(map(str, consumers))}, downstream of {deprecation.subject}"
        data = {"consumers": [consumer.slug for consumer in consumers]}
        audit.record(None, "deprecation.told_downstream", summary, deprecation=deprecation, data=data)


def _silence_prefix(assessment: Assessment, source: SourceCoverage) -> str:
    return key_prefix(assessment.deprecation.contract_id, source.name)


def _silences_told(assessed: list[Assessment]) -> dict[str, datetime]:
    """When the owner last heard of each source, by `_silence_prefix`."""
    contracts = {each.deprecation.contract_id for each in assessed if each.coverage.silent(each.now)}
    told = Notice.objects.filter(kind=Kind.SOURCE_SILENT, contract__in=contracts).order_by()
    told = told.exclude(overtaken_at__isnull=False, sent_at=None)  # it went out of date before it arrived
    return dict(told.annotate(prefix=Left("key", PREFIX_LENGTH)).values_list("prefix").annotate(Max("created_at")))


def _told_at(assessment: Assessment, source: SourceCoverage, silences: dict[str, datetime]) -> datetime | None:
    """When the owner heard of this silence. It is a new one only once logs have caught up with the last notice.

    Otherwise logs that keep arriving late would start a new silence, and a new hold, with every upload.
    """
    told_at = silences.get(_silence_prefix(assessment, source))
    return told_at if told_at and (source.until is None or source.until < told_at) else None


def _tell_owner_of_silence(assessment: Assessment) -> None:
    deprecation, silences = assessment.deprecation, _silences_told([assessment])
    for source in assessment.coverage.silent(assessment.now):
        if not _told_at(assessment, source, silences):
            key = f"{_silence_prefix(assessment, source)}:{assessment.now.timestamp()}"
            message = texts.source_silent(deprecation, source.name, source.until)
            outbox.tell_owner(key, Kind.SOURCE_SILENT, message, deprecation.contract, deprecation)


def _holds(assessment: Assessment, silences: dict[str, datetime]) -> bool:
    """Whether the owner has had less than a day to mend a silent source. The marks themselves are never held."""
    now = assessment.now
    if assessment.stage > assessment.deprecation.stage_told:
        return False
    told = (_told_at(assessment, source, silences) or now for source in assessment.coverage.silent(now))
    return any(now < told_at + SILENCE_HOLD for told_at in told)


def _tell_owner(deprecation: Deprecation, kind: Kind, occasion: object, message: Message) -> None:
    key = f"deprecation:{deprecation.pk}:{kind}:{deprecation.revision}:{occasion}"
    outbox.tell_owner(key, kind, message, deprecation.contract, deprecation)


def _tell_owner_of_stage(assessment: Assessment) -> None:
    deprecation, stage = assessment.deprecation, assessment.stage
    if stage <= deprecation.stage_told:
        return
    deprecation.stage_told = stage
    if stage < Stage.SUNSET:
        lines = [_describe(party) for party in assessment.remaining]
        message = doubt_texts.with_doubts(texts.remaining(deprecation, lines), assessment.open_doubts, alone=not lines)
        _tell_owner(deprecation, Kind.REMAINING, stage.value, message)
    elif assessment.blockers:
        deprecation.ready_told_at = None  # this says that it is no longer ready, if it was
        _tell_owner(deprecation, Kind.SUNSET, stage.value, texts.sunset(deprecation, assessment.explained_blockers))
    else:
        deprecation.ready_told_at = None  # ready early or not, the owner hears at the sunset


def _tell_owner_of_readiness(assessment: Assessment) -> None:
    deprecation, occasion = assessment.deprecation, assessment.now.timestamp()
    if assessment.ready == (deprecation.ready_told_at is not None):
        return
    if assessment.ready:
        deprecation.ready_told_at = assessment.now
        message = doubt_texts.with_doubts(texts.ready(deprecation), assessment.open_doubts, alone=False)
        _tell_owner(deprecation, Kind.READY, occasion, message)
        return
    deprecation.ready_told_at = None
    if not _waits_for_its_date(assessment):  # which follows from an extension that the owner made
        message = doubt_texts.no_longer_ready(deprecation, assessment.explained_blockers)
        _tell_owner(deprecation, Kind.NO_LONGER_READY, occasion, message)


def _waits_for_its_date(assessment: Assessment) -> bool:
    needs_date = assessment.deprecation.track.remove_when in (RemoveWhen.DATE, RemoveWhen.BOTH)
    return needs_date and assessment.stage < Stage.SUNSET


def _describe(party: UsageRow) -> str:
    team = party.consumer.team.name if party.consumer and not party.consumer.unclaimed else "nobody to tell"
    return f"{party.label} ({team}): {party.status}, last read {texts.moment(party.last_read_at)}"
