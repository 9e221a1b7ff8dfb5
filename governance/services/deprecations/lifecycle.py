"""Starting a deprecation, and what its owner can do to it afterwards."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from hashlib import sha256

from django.db import transaction
from django.utils import timezone

from governance.engine import timeline
from governance.engine.changes.result import Change
from governance.engine.limits import MAX_SUNSET_DAYS
from governance.engine.paths import FieldPath, contains, format_path
from governance.engine.timeline import Stage, written
from governance.models import Consumer, Contract, Deprecation, Event, Proposal, Track, User, Version
from governance.notices import outbox
from governance.notices.kinds import DOWNSTREAM, Kind
from governance.notices.message import Message
from governance.notices.texts import deprecations as texts
from governance.notices.texts.stakes import Stake
from governance.services import audit
from governance.services.deprecations import assessments, downstream_notices, reminders, replacing, stakes
from governance.services.errors import Invalid, Refused, require_reason
from governance.services.locks import lock_contracts
from governance.services.permissions import require_owner
from governance.services.tracks import resolve_field, served_track

LONGEST_NOTICE = timedelta(days=MAX_SUNSET_DAYS)


def earliest_sunset(notice_days: int) -> date:
    return timeline.earliest_sunset(timezone.now(), notice_days, timezone.get_default_timezone())


def latest_sunset() -> date:
    return timezone.localdate() + LONGEST_NOTICE


def digest(change_key: str) -> str:
    return sha256(change_key.encode()).hexdigest() if change_key else ""


@transaction.atomic
def deprecate(
    contract: Contract,
    *,
    actor: User,
    field: str = "",
    major: int | None = None,
    sunset: date | None = None,
    replacement: Sequence[str] = (),
    replacement_to_come: bool | None = None,
    reason: str = "",
    guide: str = "",
) -> Deprecation:
    """Announce that a field or a table goes away or, with no field, a whole major (the newest by default).

    `replacement_to_come` says whether a replacement may be one that is not published yet. Left out, it may, unless it
    looks like a misspelling.
    """
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    track = served_track(contract, major)
    path = resolve_field(track, field) if field else ()
    replacements = [replacing.replacement_path(track.current.parsed, path, text) for text in replacement]
    if path:
        replacing.require_dual_write(track.current.parsed, path, replacements)
        replacing.require_meant(track.current.parsed, path, replacements, replacement_to_come)
    successor = None if path else contract.tracks.filter(retired_at=None, major__gt=track.major).last()
    return start(
        track,
        path,
        actor=actor,
        sunset=sunset,
        replacements=replacements,
        successor=successor,
        reason=reason,
        guide=guide,
    )


def start(
    track: Track,
    path: FieldPath,
    *,
    actor: User,
    sunset: date | None = None,
    change: Change | None = None,
    replacements: Sequence[FieldPath] = (),
    successor: Track | None = None,
    proposal: Proposal | None = None,
    reason: str = "",
    guide: str = "",
) -> Deprecation:
    """Open a deprecation and announce it. The caller has checked the actor and dual-writing, and holds the lock."""
    current = track.current.parsed
    kind = Deprecation.Kind.CHANGE if change else Deprecation.Kind.FIELD if path else Deprecation.Kind.VERSION
    deprecation = Deprecation(
        contract=track.contract,
        track=track,
        kind=kind,
        field=format_path(path),
        change_key=change.key if change else "",
        change_digest=digest(change.key if change else ""),
        change_message=change.message if change else "",
        replacements=list(dict.fromkeys(map(format_path, replacements))),
        successor=successor,
        proposal=proposal,
        reason=reason,
        guide=guide,
        announced_by=actor,
        announced_at=timezone.now(),
        escalate_at_percent=current.policy.escalate_at_percent,
    )
    _require_unannounced(deprecation)
    _schedule(deprecation, _full_notice(sunset, current.policy.notice_days))
    deprecation.save()
    assessment = assessments.assess(deprecation)
    reminders.write(assessment, reminders.due_to_consumers(assessment))
    downstream_notices.write(assessment, list(downstream_notices.due(assessment)))
    told = [party.name for party in assessment.parties if party.consumer]
    summary = f"deprecated {deprecation.subject}, with its sunset on {written(deprecation.sunset)}"
    audit.record(
        actor,
        "deprecation.announced",
        summary,
        reason=reason,
        deprecation=deprecation,
        proposal=proposal,
        data={"consumers": told, "downstream": [consumer.slug for consumer in assessment.downstream]},
    )
    return deprecation


def _require_unannounced(new: Deprecation) -> None:
    same = new.track.deprecations.filter(state=Deprecation.State.OPEN, field=new.field, change_digest=new.change_digest)
    if existing := same.first():
        raise Refused(f"{new.subject} is already deprecated, with its sunset on {written(existing.sunset)}.")


def _full_notice(sunset: date | None, notice_days: int) -> date:
    earliest = earliest_sunset(notice_days)
    if sunset and sunset < earliest:
        message = f"This contract promises {notice_days} days of notice, so the earliest sunset is {written(earliest)}."
        raise Invalid(message, field="sunset")
    return sunset or earliest


def _schedule(deprecation: Deprecation, sunset: date) -> None:
    if sunset > latest_sunset():
        raise Invalid("A sunset can be at most ten years away.", field="sunset")
    zone = timezone.get_default_timezone()
    plan = timeline.plan(deprecation.announced_at, sunset, deprecation.escalate_at_percent, zone)
    deprecation.sunset, deprecation.sunset_at = sunset, plan.sunset_at
    deprecation.escalate_at, deprecation.final_at = plan.escalate_at, plan.final_at


def hold_open(deprecation: Deprecation) -> None:
    """Lock its contract, read it again, and insist that it is still open."""
    lock_contracts([deprecation.contract_id])
    deprecation.refresh_from_db(from_queryset=assessments.deprecations())
    if not deprecation.is_open:
        raise Refused(f"The deprecation of {deprecation.subject} is {deprecation.state}.")


@transaction.atomic
def extend(deprecation: Deprecation, *, actor: User, sunset: date, reason: str = "") -> None:
    """Move the sunset later and tell everyone affected."""
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    if sunset <= deprecation.sunset or sunset < timezone.localdate():
        message = f"Choose a date to come, after {written(deprecation.sunset)}. An earlier one is an override."
        raise Invalid(message, field="sunset")
    _move(deprecation, sunset, Kind.EXTENDED, actor, reason)


@transaction.atomic
def shorten(deprecation: Deprecation, *, actor: User, sunset: date, reason: str) -> None:
    """Bring the sunset forward. That breaks a promise, so it goes on the record as an override."""
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    if not timezone.localdate() <= sunset < deprecation.sunset:
        raise Invalid(f"Choose a date from today, and before {written(deprecation.sunset)}.", field="sunset")
    _move(deprecation, sunset, Kind.SHORTENED, actor, require_reason(reason))


def _move(deprecation: Deprecation, sunset: date, kind: Kind, actor: User, reason: str) -> None:
    was = deprecation.sunset
    _schedule(deprecation, sunset)
    stage = deprecation.timeline.stage(timezone.now())
    if kind is Kind.EXTENDED and stage == Stage.ANNOUNCED:
        deprecation.round += 1
    deprecation.revision += 1
    deprecation.stage_told = min(deprecation.stage_told, stage)
    deprecation.override_reason, deprecation.overridden_by, deprecation.overridden_at = "", None, None
    deprecation.save()
    _tell(deprecation, kind, _consumers(deprecation), partial(texts.moved, deprecation, was=was, reason=reason))
    summary = f"{kind} the notice for {deprecation.subject} from {written(was)} to {written(sunset)}"
    data = {"from": was.isoformat(), "to": sunset.isoformat(), "override": kind is Kind.SHORTENED}
    audit.record(actor, f"deprecation.{kind}", summary, reason=reason, deprecation=deprecation, data=data)


@transaction.atomic
def cancel(deprecation: Deprecation, *, actor: User, reason: str = "") -> None:
    """Call it off and tell everyone affected, and everyone who was ever told of it."""
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    deprecation.state, deprecation.closed_at = Deprecation.State.CANCELLED, timezone.now()
    deprecation.save()
    deprecation.kept_queries.all().delete()
    other = _still_ending_it(deprecation)
    consumers = _consumers(deprecation)
    _tell(deprecation, Kind.CANCELLED, consumers, lambda each, _: texts.cancelled(deprecation, each, reason, other))
    summary = f"cancelled the deprecation of {deprecation.subject}"
    audit.record(actor, "deprecation.cancelled", summary, reason=reason, deprecation=deprecation)


def _still_ending_it(cancelled: Deprecation) -> Deprecation | None:
    """Another notice under which the field goes all the same: its table's or its major's, or the next major's own."""
    running = cancelled.contract.deprecations.filter(state=Deprecation.State.OPEN, change_key="")
    running = running.filter(track__major__gte=cancelled.track.major).select_related("contract", "track")
    return next((each for each in running if contains(each.path, cancelled.path)), None)


@transaction.atomic
def override(deprecation: Deprecation, *, actor: User, reason: str) -> None:
    """After the sunset, stop waiting for the consumers that remain, and tell them."""
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    if timezone.localdate() <= deprecation.sunset:
        raise Refused(f"An override is possible only after the sunset on {written(deprecation.sunset)}.")
    assessment = assessments.assess(deprecation)
    if assessment.ready:
        raise Refused(f"Nothing blocks {deprecation.subject}, so there is nothing to override.")
    dependents = [doubt for doubt in assessment.open_doubts if doubt.is_dependent]
    if {doubt.message for doubt in dependents} == set(assessment.blockers):
        reasons = ["An override only ends the wait for readers.", *assessment.explained_blockers]
        raise Refused(f"Only what depends on it in the database blocks {deprecation.subject}.", reasons)
    deprecation.override_reason = require_reason(reason)
    deprecation.overridden_by, deprecation.overridden_at = actor, assessment.now
    deprecation.ready_told_at = None if dependents else assessment.now
    deprecation.save()
    remaining = stakes.of_remaining(assessment)
    _tell(deprecation, Kind.OVERRIDDEN, remaining, partial(texts.overridden, deprecation))
    data = {"override": True, "blockers": assessment.blockers}
    summary = f"overrode what blocked {deprecation.subject}"
    audit.record(actor, "deprecation.overridden", summary, reason=reason, deprecation=deprecation, data=data)


@transaction.atomic
def amend(
    deprecation: Deprecation,
    *,
    actor: User,
    guide: str | None = None,
    replacement: Sequence[str] | None = None,
    replacement_to_come: bool | None = None,
) -> None:
    """Rewrite the migration guide, or name other replacements. Consumers hear of either."""
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    replacements, current = deprecation.replacements, deprecation.track.current.parsed
    if replacement is not None and deprecation.kind == Deprecation.Kind.FIELD:
        paths = [replacing.replacement_path(current, deprecation.path, text) for text in replacement]
        replacing.require_dual_write(current, deprecation.path, paths)
        added = [path for path in paths if format_path(path) not in replacements]
        replacing.require_meant(current, deprecation.path, added, replacement_to_come)
        if set(map(format_path, paths)) != set(replacements):
            replacing.require_proposed_name(deprecation, paths)
        deprecation.replacements = list(dict.fromkeys(map(format_path, paths)))
    if guide is not None and differs(guide, deprecation.guide):
        deprecation.guide = guide
        _save_amended(deprecation, actor, own_guide=not _share_guide_with_proposal(deprecation))
    elif deprecation.replacements != replacements:
        _save_amended(deprecation, actor)


def _share_guide_with_proposal(deprecation: Deprecation) -> bool:
    """A proposal with this one deprecation has the same guide. Returns whether there is such a proposal."""
    proposal = deprecation.proposal
    if proposal is None or proposal.deprecations.filter(state=Deprecation.State.OPEN).count() > 1:
        return False
    proposal.guide = deprecation.guide
    proposal.save(update_fields=["guide"])
    return True


def differs(one: str, other: str) -> bool:
    """A browser sends text back with its own line endings, which is no reason to write to anyone."""
    return one.strip().splitlines() != other.strip().splitlines()


def has_own_guide(deprecation: Deprecation) -> bool:
    """Whether its guide was rewritten on its own page, so that approving its proposal again must leave it."""
    return Event.objects.filter(deprecation=deprecation, action="deprecation.amended", data__own_guide=True).exists()


def reword(deprecation: Deprecation, *, actor: User, guide: str, reason: str | None = None) -> None:
    """Take its proposal's words. The caller holds the contract's lock."""
    if reason is not None:
        deprecation.reason = reason
        deprecation.save(update_fields=["reason"])
    if differs(guide, deprecation.guide):
        deprecation.guide = guide
        _save_amended(deprecation, actor)


def redirect(deprecation: Deprecation, target: Track | Sequence[FieldPath] | None, *, actor: User) -> None:
    """Send its consumers to other fields, or to another major or none. The caller holds the contract's lock."""
    before = (deprecation.replacements, deprecation.successor)
    if isinstance(target, Sequence):
        deprecation.replacements = list(dict.fromkeys(map(format_path, target)))
    else:
        deprecation.successor = target
    if (deprecation.replacements, deprecation.successor) != before:
        _save_amended(deprecation, actor)


def _save_amended(deprecation: Deprecation, actor: User, *, own_guide: bool = False) -> None:
    deprecation.save()
    summary = f"amended the notice for {deprecation.subject}"
    event = audit.record(actor, "deprecation.amended", summary, deprecation=deprecation, data={"own_guide": own_guide})
    for consumer, stake in _in_order(_consumers(deprecation)):
        key, message = _keyed(f"event:{event.pk}:{consumer.pk}", stake), texts.amended(deprecation, consumer, stake)
        _correct_waiting_reminders(deprecation, consumer, message)
        outbox.tell_consumer(key, Kind.ANNOUNCEMENT, message, consumer, deprecation.contract, deprecation)


def _correct_waiting_reminders(deprecation: Deprecation, consumer: Consumer, amended: Message) -> None:
    """They must not bring back the old guide, and to drop them would lose an escalation."""
    waiting = deprecation.notices.filter(consumer=consumer, sent_at=None, overtaken_at=None)
    for notice in waiting.filter(kind__in=(Kind.ESCALATION, Kind.FINAL, Kind.RELAPSE)).order_by("id"):
        notice.message["detail"] = amended.detail
        notice.save(update_fields=["message"])


def complete(deprecation: Deprecation, *, actor: User, version: Version | None = None) -> None:
    """Close a deprecation whose change has taken effect. The caller has been through the gate."""
    deprecation.state, deprecation.closed_at = Deprecation.State.COMPLETED, timezone.now()
    deprecation.completed_in = version
    deprecation.save()
    deprecation.kept_queries.all().delete()
    summary = f"completed the deprecation of {deprecation.subject}" + (f" in {version}" if version else "")
    audit.record(actor, "deprecation.completed", summary, deprecation=deprecation)


def _consumers(deprecation: Deprecation) -> dict[Consumer, Stake]:
    told = Consumer.objects.filter(notices__deprecation=deprecation, archived_at=None).distinct()
    return stakes.of_everyone(assessments.assess(deprecation), told)


def _tell(
    deprecation: Deprecation,
    kind: Kind,
    consumers: Mapping[Consumer, Stake],
    wording: Callable[[Consumer, Stake], Message],
) -> None:
    for consumer, stake in _in_order(consumers):
        key = _keyed(f"deprecation:{deprecation.pk}:{kind}:{deprecation.revision}:{consumer.pk}", stake)
        outbox.tell_consumer(key, kind, wording(consumer, stake), consumer, deprecation.contract, deprecation)


def _in_order(consumers: Mapping[Consumer, Stake]) -> list[tuple[Consumer, Stake]]:
    return sorted(consumers.items(), key=lambda each: str(each[0]))


def _keyed(key: str, stake: Stake) -> str:
    return key + DOWNSTREAM if stake.is_downstream else key
