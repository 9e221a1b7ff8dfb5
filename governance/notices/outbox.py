"""Writing a notice down. Nothing is sent here: the caller's transaction decides whether it exists at all."""

from collections.abc import Iterable

from django.db import transaction

from governance.models import Consumer, Contract, Deprecation, InboxItem, Notice, Team, User
from governance.notices.kinds import Kind
from governance.notices.message import Message


@transaction.atomic
def notify(
    key: str,
    kind: Kind,
    message: Message,
    *,
    team: Team | None = None,
    people: Iterable[str] = (),
    consumer: Consumer | None = None,
    contract: Contract | None = None,
    deprecation: Deprecation | None = None,
) -> Notice | None:
    """Tell a team, and people named by their addresses. Returns None if a notice with this key exists."""
    about = {"team": team, "consumer": consumer, "contract": contract, "deprecation": deprecation}
    notice, created = Notice.objects.get_or_create(
        key=key, defaults={"kind": kind, "subject": message.subject, "message": message.as_json(), **about}
    )
    if not created:
        return None
    readers = {*User.objects.filter(email__in=list(people)), *(team.members.all() if team else ())}
    InboxItem.objects.bulk_create(InboxItem(notice=notice, user=user) for user in readers)
    return notice


def tell_consumer(
    key: str,
    kind: Kind,
    message: Message,
    consumer: Consumer,
    contract: Contract,
    deprecation: Deprecation | None = None,
) -> Notice | None:
    """Tell a consumer's team and its named contact."""
    people = [consumer.contact] if consumer.contact else []
    return notify(
        key,
        kind,
        message,
        team=consumer.team,
        people=people,
        consumer=consumer,
        contract=contract,
        deprecation=deprecation,
    )


def tell_owner(
    key: str, kind: Kind, message: Message, contract: Contract, deprecation: Deprecation | None = None
) -> Notice | None:
    """Tell a contract's team and its named owner."""
    people = [contract.owner.email] if contract.owner.is_active else []
    return notify(key, kind, message, team=contract.team, people=people, contract=contract, deprecation=deprecation)
