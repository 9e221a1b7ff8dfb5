"""What consumers and owners are told about a deprecation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from django.utils import timezone

from governance.engine.timeline import distance, written
from governance.models import Consumer, Deprecation, Reply
from governance.notices.message import Message
from governance.notices.texts.stakes import NO_STAKE, Stake, in_a_line

Facts = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class OwnReads:
    """What the logs say of the consumer that a message goes to."""

    active: bool
    count: int
    last_read_at: datetime | None
    evidence: str


def when(day: date) -> str:
    return f"{written(day)}, {distance(day, timezone.localdate())}"


def moment(at: datetime | None) -> str:
    return when(timezone.localdate(at)) if at else "never seen"


def name_of(deprecation: Deprecation) -> str:
    slug, subject = deprecation.contract.slug, deprecation.subject
    return subject if not deprecation.field or deprecation.path[0] == slug else f"{subject} ({slug})"


def _fate(deprecation: Deprecation) -> str:
    verb = {"field": "be removed", "change": "change", "version": "be retired"}[deprecation.kind]
    if deprecation.sunset < timezone.localdate():
        return f"may {verb} at any time: its sunset was {when(deprecation.sunset)}"
    return f"will {verb} after {when(deprecation.sunset)}"


def _replacement(deprecation: Deprecation) -> str:
    if deprecation.successor:
        return f"{deprecation.contract.slug} v{deprecation.successor.major}"
    return " and ".join(deprecation.replacements)


def _task(deprecation: Deprecation, stake: Stake) -> str:
    replacement = _replacement(deprecation)
    if stake.is_downstream:
        step = in_a_line(stake.steps) or "what builds the tables that you read"
        ask = "Ask whoever maintains that whether what you read will stay."
        return f"You have nothing to change yet. The change belongs in {step}. {ask}"
    if deprecation.field_stays:
        return "Prepare for the change, then mark it as ready."
    if stake.places.only_through_views:
        change = f"move it to {replacement}" if replacement else "take the field out of it"
        where = in_a_line(stake.places.to_change)
        return f"The change belongs in {where}, not in your queries. Ask whoever maintains that to {change}."
    return (
        f"Move to {replacement}, then mark it as migrated."
        if replacement
        else "Stop using it, then mark it as migrated."
    )


def _facts(deprecation: Deprecation) -> Facts:
    facts = [
        ("Change", deprecation.change_message),
        ("Sunset", when(deprecation.sunset)),
        ("Replacement", _replacement(deprecation)),
        ("Owner", f"{deprecation.contract.owner}, {deprecation.contract.team}"),
    ]
    return tuple((label, value) for label, value in facts if value)


def _to_consumer(
    deprecation: Deprecation, consumer: Consumer, stake: Stake, subject: str, lead: str, reads: Facts = ()
) -> Message:
    guide = "" if stake.is_downstream else deprecation.guide
    return Message(
        subject=subject,
        lead=lead,
        action=_task(deprecation, stake),
        facts=reads + _facts(deprecation) + stake.facts,
        items=stake.items,
        detail="\n\n".join(filter(None, (deprecation.reason, guide))),
        link=f"{deprecation.get_absolute_url()}consumers/{consumer.slug}/",
        link_label="See the path" if stake.is_downstream else "See your reads and reply",
    )


def _depends(deprecation: Deprecation, consumer: Consumer, stake: Stake) -> str:
    name = name_of(deprecation)
    if stake.is_downstream:
        derived = "possibly derived" if stake.is_possible else "derived"
        return f"{consumer} uses {in_a_line(stake.ends) or 'data'}, {derived} from {name}"
    if stake.through:
        return f"Through {in_a_line(stake.places.ways)}, {consumer} depends on {name}"
    return f"{consumer} depends on {name}"


def announcement(deprecation: Deprecation, consumer: Consumer, stake: Stake = NO_STAKE) -> Message:
    name = name_of(deprecation)
    subject = f"Deprecated: {name}, sunset on {written(deprecation.sunset)}"
    lead = f"{_depends(deprecation, consumer, stake)}, which {_fate(deprecation)}."
    return _to_consumer(deprecation, consumer, stake, subject, lead)


def final_downstream(deprecation: Deprecation, consumer: Consumer, stake: Stake) -> Message:
    message = announcement(deprecation, consumer, stake)
    subject = f"Final notice: what {consumer} reads is still built from {name_of(deprecation)}"
    return replace(message, subject=subject, lead=f"{message.lead} The step in between has not moved yet.")


def possible_announcement(deprecation: Deprecation, consumer: Consumer) -> Message:
    """For a consumer that is known only to have run a statement whose tables cannot be told."""
    lead = f"{consumer} ran a statement that was cut short or not understood, so it may read {name_of(deprecation)}"
    return replace(announcement(deprecation, consumer), lead=f"{lead}, which {_fate(deprecation)}.")


def amended(deprecation: Deprecation, consumer: Consumer, stake: Stake) -> Message:
    message = announcement(deprecation, consumer, stake)
    subject = f"Updated: {name_of(deprecation)} is deprecated, sunset on {written(deprecation.sunset)}"
    return replace(message, subject=subject, lead=f"{message.lead} The instructions have changed.")


def _still(deprecation: Deprecation, consumer: Consumer, reads: OwnReads, stake: Stake, prefix: str) -> Message:
    claim = f"{consumer} {'still reads' if reads.active else 'may still read'} {name_of(deprecation)}"
    whole = ", in whole messages" if deprecation.is_on_a_topic else ", through SELECT *"
    how = {"star": whole, "possible": ", in a query that may use it"}.get(reads.evidence, "")
    unseen = "" if reads.active else " seen; the logs may not show them all"
    facts = (("Your reads, 30 days", f"{reads.count:,}{unseen}"), ("Last read", moment(reads.last_read_at) + how))
    lead = f"{claim}, which {_fate(deprecation)}."
    if stake.through:
        lead += f" It reads it{stake.through}."
    return _to_consumer(deprecation, consumer, stake, f"{prefix}: {claim}", lead, facts)


def escalation(deprecation: Deprecation, consumer: Consumer, reads: OwnReads, stake: Stake) -> Message:
    return _still(deprecation, consumer, reads, stake, "Action needed")


def final(deprecation: Deprecation, consumer: Consumer, reads: OwnReads, stake: Stake) -> Message:
    return _still(deprecation, consumer, reads, stake, "Final notice")


def relapse(deprecation: Deprecation, consumer: Consumer, reads: OwnReads, stake: Stake) -> Message:
    return _still(deprecation, consumer, reads, stake, "Not migrated after all")


def despite_claim(message: Message, claim: Reply, feeds: str) -> Message:
    since = f"but still feeds {feeds}" if feeds else "and has read it since"
    said = f"It was marked as done on {written(timezone.localdate(claim.created_at))}, {since}."
    return replace(message, lead=f"{message.lead} {said}")


def moved(deprecation: Deprecation, consumer: Consumer, stake: Stake, was: date, reason: str) -> Message:
    name, verb = name_of(deprecation), "extended" if deprecation.sunset > was else "brought forward"
    subject = f"Sunset {verb}: {name}, now {written(deprecation.sunset)}"
    lead = f"{_depends(deprecation, consumer, stake)}, which now {_fate(deprecation)}. The sunset was {written(was)}."
    return replace(_to_consumer(deprecation, consumer, stake, subject, lead), detail=reason)


def cancelled(deprecation: Deprecation, consumer: Consumer, reason: str, other: Deprecation | None = None) -> Message:
    """`other` is a notice under which the field goes all the same."""
    name = name_of(deprecation)
    lead, action = f"{name} stays as it is, and {consumer} can keep using it.", "There is nothing to do."
    if other:
        lead = f"This notice for {name} is called off. Another still stands: {name_of(other)} {_fate(other)}."
        action = "Follow that one."
    return Message(
        subject=f"Deprecation cancelled: {name}",
        lead=lead,
        action=action,
        detail=reason,
        link=deprecation.get_absolute_url(),
    )


def overridden(deprecation: Deprecation, consumer: Consumer, stake: Stake) -> Message:
    name = name_of(deprecation)
    lead = f"{deprecation.contract.team} is no longer waiting for {consumer}. {name} {_fate(deprecation)}."
    subject = f"Override: {name} goes ahead without {consumer}"
    if stake.is_downstream:
        subject = f"Override: {name} goes ahead, and what {consumer} reads is still built from it"
        lead = f"{_depends(deprecation, consumer, stake)}, which {_fate(deprecation)}."
        lead += f" The step in between has not moved, and {deprecation.contract.team} is no longer waiting for it."
    return replace(_to_consumer(deprecation, consumer, stake, subject, lead), detail=deprecation.override_reason)


def _to_owner(deprecation: Deprecation, subject: str, lead: str, action: str, items: Sequence[str] = ()) -> Message:
    return Message(subject=subject, lead=lead, action=action, items=tuple(items), link=deprecation.get_absolute_url())


def remaining(deprecation: Deprecation, lines: Sequence[str]) -> Message:
    name = name_of(deprecation)
    count = {0: "No consumer remains", 1: "1 consumer remains"}.get(len(lines), f"{len(lines)} consumers remain")
    action = (
        "Its page shows whether each one's notice has arrived. Claim or ignore any that has no team."
        if lines
        else "There is nothing to do."
    )
    return _to_owner(
        deprecation, f"{count} on {name}", f"{count} on {name}, which {_fate(deprecation)}.", action, lines
    )


def sunset(deprecation: Deprecation, blockers: Sequence[str]) -> Message:
    name = name_of(deprecation)
    lead = f"The notice for {name} ended on {written(deprecation.sunset)}, but it cannot go ahead yet."
    action = "Chase what remains, extend the notice, or override with a reason."
    return _to_owner(deprecation, f"Sunset reached, still blocked: {name}", lead, action, blockers)


def ready(deprecation: Deprecation) -> Message:
    name = name_of(deprecation)
    action = "Retire it when you choose." if deprecation.kind == "version" else "Publish the new major when you choose."
    lead = f"The policy is met for {name}. Nothing changes until you act."
    return _to_owner(deprecation, f"Ready to go ahead: {name}", lead, action)


def source_silent(deprecation: Deprecation, source: str, until: datetime | None) -> Message:
    since = f"end on {moment(until)}" if until else "cover no time at all"
    slug = deprecation.contract.slug
    lead = f'Logs from "{source}" {since}, so no consumer of {slug} can count as quiet.'
    action = "Restore the logs or unbind the source. Consumers that this leaves unknown after the mark hear in a day."
    return _to_owner(deprecation, f'Usage source "{source}" has gone silent for {slug}', lead, action)
