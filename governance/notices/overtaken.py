"""Notices that are no longer true. They are never sent, however they come to be tried.

A notice can wait for days, behind a dead destination or until someone presses Retry. So this is asked just before
each attempt, of the rows as they are then.
"""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.models import (
    Comment,
    Connection,
    Delivery,
    Deprecation,
    MeasuredTable,
    Notice,
    Proposal,
    Reply,
    leavers,
)
from governance.notices import silences
from governance.notices.kinds import DOWNSTREAM, Kind

# Later notices, to the same consumer or owner about the same deprecation, that take an earlier one's place.
REPLACED_BY: dict[str, tuple[Kind, ...]] = {
    Kind.ANNOUNCEMENT: (Kind.ANNOUNCEMENT, Kind.ESCALATION, Kind.FINAL),
    Kind.ESCALATION: (Kind.ESCALATION, Kind.FINAL),
    Kind.FINAL: (Kind.FINAL,),
    Kind.RELAPSE: (Kind.RELAPSE,),
    Kind.REMAINING: (Kind.REMAINING, Kind.SUNSET, Kind.READY),
    Kind.SUNSET: (Kind.READY,),
    Kind.READY: (Kind.READY, Kind.NO_LONGER_READY),
    Kind.NO_LONGER_READY: (Kind.READY, Kind.NO_LONGER_READY),
}
STILL_READS = (Kind.ESCALATION, Kind.FINAL, Kind.RELAPSE)
BRIEF_INCIDENT = timedelta(minutes=5)  # one that ends before its alert could leave is still told, in order
LATER_NOTICE = "A later notice took its place."
OF_A_COMMENT = ":comment:"  # in the key of a proposal's news
State = Delivery.State


def reason(notice: Notice) -> str:
    """Why it is no longer true, or "" if it is."""
    if notice.deprecation:
        found = _about_a_deprecation(notice, notice.deprecation)
    elif notice.kind == Kind.INCIDENT_OPENED:
        found = _about_an_incident(notice)
    else:
        check = _BY_CAUSE.get(notice.key.partition(":")[0])
        found = check(notice) if check else ""
    return found or (LATER_NOTICE if notice.overtaken_at else "")


@transaction.atomic
def drop_from(delivery: Delivery) -> bool:
    """Take such notices out of a delivery that has not arrived, and return whether none is left to send."""
    carried = list(Notice.objects.filter(deliveries=delivery).select_related("deprecation").order_by("id"))
    reasons = {notice: why for notice in carried if (why := reason(notice))}
    if not reasons:
        return False
    now = timezone.now()
    for notice in reasons:  # before the delivery and in order of id, as routing takes its locks
        Notice.objects.filter(pk=notice.pk, overtaken_at=None).update(overtaken_at=now)
    error = " ".join(["It was out of date, so it was not sent.", *list(dict.fromkeys(reasons.values()))[:3]])
    skipped = {"state": State.SKIPPED, "error": error, "finished_at": now, "alarmed_at": None}
    unsent = Delivery.objects.filter(pk=delivery.pk, state__in=(State.PENDING, State.FAILED))
    if not unsent.select_for_update(no_key=True).first():
        return True
    # Counted again under the lock: routing may have added a notice meanwhile.
    links = Delivery.notices.through.objects.filter(delivery=delivery)
    if not links.exclude(notice__in=reasons).exists():
        unsent.update(**skipped)
        return True
    same_place = {name: getattr(delivery, name) for name in ("team_id", "channel_id", "kind", "address", "destination")}
    links.filter(notice__in=reasons).update(delivery=Delivery.objects.create(**same_place, **skipped))
    return False


def _about_a_deprecation(notice: Notice, deprecation: Deprecation) -> str:
    if notice.kind == Kind.CANCELLED:
        return "It has been deprecated again." if _deprecated_again(deprecation) else ""
    if notice.kind == Kind.SOURCE_SILENT:
        return silences.why_over(notice)
    if notice.key.startswith("handed-over:"):
        return "The consumer belongs to another team now."
    if deprecation.state == Deprecation.State.CANCELLED:
        return "The deprecation was cancelled."
    if notice.revision not in (None, deprecation.revision):
        return "The sunset has moved."
    if deprecation.state == Deprecation.State.COMPLETED:
        # The change may follow an override at once, and those who were overridden must still hear of it.
        return "" if notice.kind == Kind.OVERRIDDEN else "The change has taken effect."
    downstream = Q(key__endswith=DOWNSTREAM)
    alike = downstream if notice.key.endswith(DOWNSTREAM) else ~downstream
    later = deprecation.notices.filter(alike, consumer=notice.consumer_id, id__gt=notice.pk)
    if later.filter(kind__in=REPLACED_BY.get(notice.kind, ())).exists():
        return LATER_NOTICE
    return _to_a_consumer(notice, deprecation, later) if notice.consumer_id else _to_the_owner(notice, deprecation)


def _deprecated_again(cancelled: Deprecation) -> bool:
    same = cancelled.track.deprecations.filter(field=cancelled.field, change_digest=cancelled.change_digest)
    return same.filter(id__gt=cancelled.pk).exclude(state=Deprecation.State.CANCELLED).exists()


def _to_a_consumer(notice: Notice, deprecation: Deprecation, later: QuerySet[Notice]) -> str:
    if notice.consumer and notice.consumer.archived_at:
        return "The consumer was archived."
    amended = later.filter(kind=Kind.ANNOUNCEMENT).order_by("id").last()
    if amended and amended.message.get("action") != notice.message.get("action"):
        return "The replacement has changed."
    said = deprecation.replies.filter(consumer=notice.consumer_id, kind__in=(*Reply.CLAIMS, Reply.Kind.WITHDRAWN))
    claim = said.filter(created_at__gt=notice.created_at).last()
    if notice.kind in STILL_READS and claim and claim.kind == Reply.Kind.MIGRATED:
        return "The consumer has since said that it is done."
    return ""


def _to_the_owner(notice: Notice, deprecation: Deprecation) -> str:
    if notice.kind == Kind.READY and deprecation.ready_told_at is None:
        return "It is no longer ready."
    if notice.kind == Kind.SUNSET and deprecation.overridden_at:
        return "What blocked it was overridden."
    if notice.kind in (Kind.MORE_TIME, Kind.CLAIM_WITHDRAWN):
        return _about_a_reply(notice)
    return ""


def _key_number(notice: Notice, place: int) -> int:
    """A key names its cause, then the ids of that: `proposal:12:3:review`. Gives 0, which no row has, if not."""
    parts = notice.key.split(":")
    return int(parts[place]) if len(parts) > place and parts[place].isdecimal() else 0


def _about_a_reply(notice: Notice) -> str:
    reply = Reply.objects.filter(pk=_key_number(notice, 1)).first()
    if reply is None:
        return ""
    if reply.consumer.archived_at:
        return "The consumer was archived."
    if reply.declined_at:
        return "The request was declined."
    later = reply.deprecation.replies.filter(consumer=reply.consumer_id, id__gt=reply.pk)
    if later.filter(kind__in=(reply.kind, Reply.Kind.MIGRATED)).exists():
        return "The consumer has answered again since."
    return ""


def _about_a_proposal(notice: Notice) -> str:
    proposal = Proposal.objects.defer("document").filter(pk=_key_number(notice, 1)).first()
    if proposal is None:
        return ""
    if notice.kind == Kind.PROPOSAL_NEWS:
        return LATER_NOTICE if _has_later_news(notice, proposal) else ""
    if notice.kind not in (Kind.REVIEW_REQUESTED, Kind.VOTE_REQUESTED, Kind.CONFLICT):
        return ""
    if proposal.state not in Proposal.OPEN:
        return f"The proposal was {proposal.state}."
    if notice.kind == Kind.CONFLICT:
        return "" if proposal.conflicts or _rival_is_open(notice, proposal) else "The conflict was resolved."
    if _key_number(notice, 2) != proposal.revision:
        return "The proposal has changed."
    if notice.kind == Kind.REVIEW_REQUESTED and proposal.state == Proposal.State.APPROVED:
        return "The proposal was approved."
    return ""


def _has_later_news(notice: Notice, proposal: Proposal) -> bool:
    """A comment does not change where a proposal stands, so it neither replaces other news nor is replaced."""
    if OF_A_COMMENT in notice.key:
        return False
    later = Notice.objects.filter(contract=proposal.contract_id, consumer=notice.consumer_id, id__gt=notice.pk)
    news = later.filter(kind=Kind.PROPOSAL_NEWS, key__startswith=f"proposal:{proposal.pk}:")
    return news.exclude(key__contains=OF_A_COMMENT).exists()


def _rival_is_open(notice: Notice, proposal: Proposal) -> bool:
    """Of a notice keyed `proposal:12:rival:9:1`, until the proposal that it warns about is edited."""
    if not notice.key.startswith(f"proposal:{proposal.pk}:rival:") or _key_number(notice, 4) != proposal.revision:
        return False
    return Proposal.objects.filter(pk=_key_number(notice, 3), state__in=Proposal.OPEN).exists()


def _about_a_comment(notice: Notice) -> str:
    comment = Comment.objects.filter(pk=_key_number(notice, 1)).first()
    if comment is None or notice.kind not in (Kind.OBJECTION, Kind.MORE_TIME):
        return ""
    if comment.proposal.state not in Proposal.OPEN:
        return f"The proposal was {comment.proposal.state}."
    if notice.kind == Kind.MORE_TIME and comment.consumer and comment.consumer.archived_at:
        return "The consumer was archived."
    return "It has been answered." if comment.answer else ""


def _about_an_incident(notice: Notice) -> str:
    ended = Notice.objects.filter(contract=notice.contract_id, kind=Kind.INCIDENT_RECOVERED, id__gt=notice.pk)
    if not ended.filter(dedup_key=notice.dedup_key).exists():
        return ""
    late = timezone.now() - notice.created_at > BRIEF_INCIDENT or notice.deliveries.exclude(error="").exists()
    return "The incident has ended." if late else ""


def _about_a_delivery(notice: Notice) -> str:
    ended = Delivery.objects.filter(pk=_key_number(notice, 1), state__in=(State.SENT, State.CAPTURED))
    return "The message has since arrived." if ended.exists() else ""


def _about_an_owner(notice: Notice) -> str:
    return "It has an owner again." if notice.contract and not leavers.has_no_owner(notice.contract) else ""


def _about_a_contact(notice: Notice) -> str:
    return "It has a contact again." if notice.consumer and not leavers.has_no_contact(notice.consumer) else ""


def _about_a_connection(notice: Notice) -> str:
    """Of one keyed `connection:3:failed:…` or `connection:3:trouble:…`. A trouble that has ended still left a gap."""
    connection = Connection.objects.filter(pk=_key_number(notice, 1)).only("failing_since").first()
    if connection is None:
        return "The connection was removed."
    has_recovered = notice.key.startswith(f"connection:{connection.pk}:failed:") and not connection.failing_since
    return "The connection works again." if has_recovered else ""


def _about_measuring(notice: Notice) -> str:
    """Of one keyed `measuring:3:no_grant:…`."""
    table = MeasuredTable.objects.filter(pk=_key_number(notice, 1)).only("problem").first()
    if table is None:
        return "Measuring was turned off."
    return "" if notice.key.startswith(f"measuring:{table.pk}:{table.problem}:") else "That was mended."


def _about_shared_tables(notice: Notice) -> str:
    return "They have contracts now." if notice.overtaken_at else ""


def _about_a_digest(notice: Notice) -> str:
    return "Its week is over." if timezone.now() - notice.created_at >= timedelta(weeks=1) else ""


_BY_CAUSE: dict[str, Callable[[Notice], str]] = {
    "proposal": _about_a_proposal,
    "comment": _about_a_comment,
    "delivery": _about_a_delivery,
    "owner-left": _about_an_owner,
    "contact-left": _about_a_contact,
    "connection": _about_a_connection,
    "measuring": _about_measuring,
    "shared": _about_shared_tables,
    "digest": _about_a_digest,
}
