"""What is waiting for one person."""

from collections import defaultdict

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from governance.models import Comment, Consumer, Contract, Deprecation, Event, Notice, Proposal, Reply, User
from governance.notices.kinds import Kind
from governance.services import departures, dependencies, drafting, outlook, standings
from governance.services.reviews import reviewers
from governance.services.rosters import Place
from governance.services.standings import Assessment


def _proposals() -> QuerySet[Proposal]:
    return Proposal.objects.select_related("contract", "author").defer("document").order_by("updated_at")


def reviews(user: User) -> list[Proposal]:
    """Their teams' proposals that they may approve."""
    waiting = _proposals().filter(state=Proposal.State.IN_REVIEW, contract__team__in=user.team_ids, conflicts=[])
    found = waiting.select_related("contract__team").prefetch_related("editors", "contract__team__members")
    return [each for each in found if not (others := reviewers(each)) or user in others]


def votes(user: User) -> list[tuple[Proposal, Consumer]]:
    """Where a consumer of theirs was asked about a proposal's present changes, and has not answered."""
    mine = dependencies.spoken_for_by(user)
    running = _proposals().filter(state__in=[Proposal.State.IN_REVIEW, Proposal.State.APPROVED])
    asked = Notice.objects.filter(kind=Kind.VOTE_REQUESTED, consumer__in=mine, contract__in=running.values("contract"))
    cast = Comment.objects.filter(kind__in=Comment.VOTES, consumer__in=mine, proposal__in=running.values("pk"))
    answered = set(cast.values_list("proposal", "revision", "consumer"))
    requests = defaultdict(list)
    for notice in asked.select_related("consumer").defer("message"):
        requests[notice.contract_id].append((notice.key, notice.consumer))
    return [
        (proposal, consumer)
        for proposal in running.filter(contract__in=list(requests))
        for key, consumer in requests[proposal.contract_id]
        if consumer
        and key == drafting.vote_key(proposal, consumer)
        and (proposal.pk, proposal.revision, consumer.pk) not in answered
    ]


def objections(user: User) -> QuerySet[Comment]:
    """Unanswered objections and requests for time, unless the consumer has since acknowledged."""
    relented = Comment.objects.filter(
        proposal=OuterRef("proposal"),
        consumer=OuterRef("consumer"),
        kind=Comment.Kind.ACKNOWLEDGE,
        id__gt=OuterRef("id"),
    )
    theirs = Q(proposal__state__in=Proposal.OPEN, proposal__contract__team__in=user.team_ids)
    waiting = Comment.objects.filter(theirs, ~Exists(relented), kind__in=[Comment.Kind.OBJECT, Comment.Kind.MORE_TIME])
    return waiting.filter(answer="").select_related("proposal", "consumer").defer("proposal__document")


def requests_for_time(user: User) -> QuerySet[Reply]:
    """A consumer's last word on one of their teams' deprecations, until the sunset moves far enough to grant it."""
    same = {"deprecation": OuterRef("deprecation")}
    newer = Reply.objects.filter(**same, consumer=OuterRef("consumer"), id__gt=OuterRef("id"))
    extended = Event.objects.filter(**same, action="deprecation.extended", at__gte=OuterRef("created_at"))
    theirs = Q(deprecation__state=Deprecation.State.OPEN, deprecation__contract__team__in=user.team_ids)
    unmet = Q(until__gt=F("deprecation__sunset")) | Q(~Exists(extended), until=None)
    found = Reply.objects.filter(theirs, unmet, ~Exists(newer), kind=Reply.Kind.MORE_TIME)
    return found.select_related("consumer", "deprecation__contract", "deprecation__track")


def migrations(user: User) -> list[tuple[Deprecation, Place]]:
    return dependencies.outstanding(dependencies.spoken_for_by(user))


def removals(user: User) -> list[Assessment]:
    """Their teams' deprecations that are ready to carry out, or past the sunset and blocked."""
    candidates = outlook.open_deprecations().filter(outlook.could_be_ready(), contract__team__in=user.team_ids)
    return [each for each in standings.assess_all(candidates) if each.ready or each.overdue]


def ownerless(user: User) -> QuerySet[Contract]:
    found = departures.contracts_without_owner().select_related("owner", "team")
    return found if user.is_admin else found.filter(team__in=user.team_ids)
