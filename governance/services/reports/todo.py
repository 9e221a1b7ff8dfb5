"""What is waiting for one person."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.models import (
    Comment,
    Consumer,
    Contract,
    Delivery,
    Deprecation,
    Event,
    Membership,
    Notice,
    Proposal,
    Reply,
    User,
    leavers,
)
from governance.models.compiled import compiled
from governance.notices.kinds import Kind
from governance.services.consumers import dependencies
from governance.services.deprecations import assessments, at_risk
from governance.services.deprecations.assessment_cache import CachedRow
from governance.services.deprecations.assessments import Assessment
from governance.services.messaging import deliveries
from governance.services.publishing import drafting
from governance.services.publishing.objections import unanswered
from governance.services.publishing.reviews import eligible

VOTING = (Proposal.State.IN_REVIEW, Proposal.State.APPROVED)


def _proposals() -> QuerySet[Proposal]:
    return Proposal.objects.select_related("contract", "author").defer("document").order_by("updated_at")


def reviews(user: User) -> list[Proposal]:
    """Their teams' proposals that they may approve."""
    found = _in_review(user.team_ids)
    ids = [each.pk for each in found]
    members, editors = _grouped(_members(user.team_ids if found else ())), _grouped(_editors(ids))
    allowed = (eligible(members[each.contract.team_id], editors[each.pk], each.author_id) for each in found)
    return [each for each, others in zip(found, allowed, strict=True) if not others or user.pk in others]


@compiled
def _in_review(team_ids: Collection[int]) -> QuerySet[Proposal]:
    return _proposals().filter(state=Proposal.State.IN_REVIEW, contract__team__in=team_ids, conflicts=[])


@compiled
def _members(team_ids: Collection[int]) -> QuerySet[Membership, Any]:
    return Membership.objects.filter(team__in=team_ids, user__is_active=True).values_list("team", "user")


@compiled
def _editors(proposal_ids: Collection[int]) -> QuerySet[Any]:
    return Proposal.editors.through.objects.filter(proposal__in=proposal_ids).values_list("proposal", "user")


def _grouped(pairs: Iterable[tuple[int, int]]) -> defaultdict[int, list[int]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def votes(user: User) -> list[tuple[Proposal, Consumer]]:
    """Where a consumer of theirs was asked about a proposal's present changes, and has not answered."""
    asked = _vote_requests(dependencies.ids_spoken_for_by(user))
    if not asked:
        return []
    requests = defaultdict(list)
    for notice in asked:
        requests[notice.contract_id].append((notice.key, notice.consumer))
    running = list(_proposals().filter(state__in=VOTING, contract__in=list(requests)))
    cast = Comment.objects.filter(kind__in=Comment.VOTES, proposal__in=running)
    answered = set(cast.values_list("proposal", "revision", "consumer"))
    return [
        (proposal, consumer)
        for proposal in running
        for key, consumer in requests[proposal.contract_id]
        if consumer
        and key == drafting.vote_key(proposal, consumer)
        and (proposal.pk, proposal.revision, consumer.pk) not in answered
    ]


@compiled
def _vote_requests(consumer_ids: Collection[int]) -> QuerySet[Notice]:
    running = Proposal.objects.filter(state__in=VOTING).values("contract")
    asked = Notice.objects.filter(kind=Kind.VOTE_REQUESTED, consumer__in=consumer_ids, contract__in=running)
    return asked.select_related("consumer").defer("message")


def objections(user: User) -> list[Comment]:
    """Unanswered objections and requests for time, unless the consumer has since acknowledged."""
    return _objections(user.team_ids)


@compiled
def _objections(team_ids: Collection[int]) -> QuerySet[Comment]:
    waiting = unanswered().filter(proposal__state__in=Proposal.OPEN, proposal__contract__team__in=team_ids)
    return waiting.select_related("proposal", "consumer").defer("proposal__document")


def requests_for_time(user: User) -> list[Reply]:
    """A consumer's last word on one of their teams' deprecations, until it is granted or declined."""
    return _requests_for_time(user.team_ids)


@compiled
def _requests_for_time(team_ids: Collection[int]) -> QuerySet[Reply]:
    same = {"deprecation": OuterRef("deprecation")}
    newer = Reply.objects.filter(**same, consumer=OuterRef("consumer"), id__gt=OuterRef("id"))
    extended = Event.objects.filter(**same, action="deprecation.extended", at__gte=OuterRef("created_at"))
    theirs = Q(deprecation__state=Deprecation.State.OPEN, deprecation__contract__team__in=team_ids)
    unmet = Q(until__gt=F("deprecation__sunset")) | Q(~Exists(extended), until=None)
    found = Reply.objects.filter(theirs, unmet, ~Exists(newer), kind=Reply.Kind.MORE_TIME)
    found = found.filter(declined_at=None, consumer__archived_at=None)
    return found.select_related("consumer", "deprecation__contract", "deprecation__track")


def migrations(user: User) -> list[tuple[int, CachedRow]]:
    return dependencies.outstanding(dependencies.ids_spoken_for_by(user))


def removals(user: User) -> list[Assessment]:
    """Their teams' deprecations that are ready to carry out, or past the sunset and blocked."""
    candidates = _could_be_ready(user.team_ids, timezone.localdate())
    return [each for each in assessments.assess_all(candidates) if each.ready or each.overdue]


@compiled
def _could_be_ready(team_ids: Collection[int], today: date) -> QuerySet[Deprecation]:
    return at_risk.open_deprecations().filter(at_risk.could_be_ready(today), contract__team__in=team_ids)


def failures(user: User) -> Iterable[Delivery]:
    return deliveries.in_trouble(user) if deliveries.count_in_trouble(user) else ()


def ownerless(user: User) -> list[Contract]:
    return _ownerless(None if user.is_admin else user.team_ids)


@compiled
def _ownerless(team_ids: Collection[int] | None) -> QuerySet[Contract]:
    found = leavers.contracts_without_owner().select_related("owner", "team")
    return found if team_ids is None else found.filter(team__in=team_ids)


def without_contact(user: User) -> QuerySet[Consumer]:
    found = leavers.consumers_without_contact().select_related("team")
    return found if user.is_admin else found.filter(team__in=user.team_ids)
