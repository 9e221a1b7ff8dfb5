"""What is left behind when a named owner or contact goes, and telling those who must name another."""

from django.db.models import QuerySet

from governance.models import Consumer, Contract, Event, Team, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message


def tell_of_owner(contracts: QuerySet[Contract], what_happened: str, cause: Event) -> None:
    for contract in contracts.filter(archived_at=None).select_related("team", "owner"):
        message = Message(
            subject=f"{contract.slug} needs a new owner",
            lead=f"{contract.owner}, the named owner of {contract.slug}, {what_happened}.",
            action="Name a new owner, so that its reviews and sunsets have someone to answer for them.",
            link=contract.get_absolute_url(),
            link_label="Open the contract",
        )
        key, team = f"owner-left:{cause.pk}:{contract.pk}", contract.team
        outbox.notify(key, Kind.OWNER_LEFT, message, team=team, people=_stand_ins(team), contract=contract)


def tell_of_contact(user: User, cause: Event) -> None:
    for consumer in Consumer.objects.filter(contact__iexact=user.email, archived_at=None).select_related("team"):
        message = Message(
            subject=f"{consumer} needs a new contact",
            lead=f"{user}, the named contact of {consumer}, was deactivated.",
            action="Name a new contact, so that warnings about the fields that it reads reach a person.",
            link=consumer.get_absolute_url(),
            link_label="Open the consumer",
        )
        key, team = f"contact-left:{cause.pk}:{consumer.pk}", consumer.team
        outbox.notify(key, Kind.OWNER_LEFT, message, team=team, people=_stand_ins(team), consumer=consumer)


def _stand_ins(team: Team) -> list[str]:
    """The administrators, where nobody is left in the team to hear of it."""
    if team.members.filter(is_active=True).exists():
        return []
    return list(User.objects.filter(is_admin=True, is_active=True).values_list("email", flat=True))
