"""Asking a team whether reads of its consumer are really another team's, which has claimed a tag or an application."""

from collections import defaultdict

from governance.engine.usage.claims import Contest
from governance.models import Consumer, Handover
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.services import audit

MOST_LISTED = 20


def settle(contests: set[Contest]) -> None:
    """These are all that there are now, so any other question is withdrawn."""
    waiting = Handover.objects.filter(state=Handover.State.WAITING).values_list("id", *Contest._fields)
    if ended := [pk for pk, *contest in waiting if Contest(*contest) not in contests]:
        Handover.objects.filter(pk__in=ended).delete()
    ask(contests)


def ask(contests: set[Contest]) -> None:
    """Each is asked once. The caller holds the readers' lock."""
    asked = Handover.objects.filter(holder__in={contest.holder for contest in contests})
    new = contests - set(map(Contest._make, asked.values_list(*Contest._fields)))
    created = Handover.objects.bulk_create(
        Handover(claim_id=claim, holder_id=holder, login=login) for claim, holder, login in sorted(new)
    )
    by_pair = defaultdict(list)
    for each in Handover.objects.filter(pk__in=[it.pk for it in created]).select_related("holder", "claim__consumer"):
        by_pair[each.holder, each.claim.consumer].append(each)
    for (holder, claimant), handovers in by_pair.items():
        _tell(holder, claimant, handovers)


def _tell(holder: Consumer, claimant: Consumer, handovers: list[Handover]) -> None:
    cause = audit.record(None, "consumer.contested", f"saw {claimant} claim reads of {holder}", consumer=holder)
    message = Message(
        subject=f"{claimant} claims reads of {holder}",
        lead=f"{claimant.team} claimed a tag or an application name for {claimant} that reads of {holder} carry.",
        action=f"Accept if those reads are not {holder}'s. Until you do, they count for both.",
        items=tuple(str(each) for each in handovers[:MOST_LISTED]),
        link=holder.get_absolute_url(),
        link_label="Accept or decline",
    )
    people = [holder.contact_address] if holder.contact_address else []
    outbox.notify(f"lost-reads:{cause.pk}", Kind.LOST_READS, message, team=holder.team, people=people, consumer=holder)
