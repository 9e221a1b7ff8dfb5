"""Writing a notice down. Nothing is sent here: the caller's transaction decides whether it exists at all."""

from collections.abc import Iterable
from hashlib import sha256

from django.db import transaction
from django.db.models.functions import Lower

from governance.models import Addressee, Consumer, Contract, Deprecation, InboxItem, Notice, Team, User, leavers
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
    dedup_key: str = "",
) -> Notice | None:
    """Tell a team, and people named by their addresses. Returns None if a notice with this key exists.

    Give an incident's opening and its recovery the same `dedup_key`, so that PagerDuty resolves what it triggered.
    """
    about = {"team": team, "consumer": consumer, "contract": contract, "deprecation": deprecation}
    says = {"kind": kind, "subject": message.subject, "message": message.as_json(), "dedup_key": _fitted(dedup_key)}
    revision = {"revision": deprecation.revision if deprecation else None}
    notice, created = Notice.objects.get_or_create(key=_fitted(key), defaults=about | says | revision)
    if not created:
        return None
    _address(notice, {address.strip().lower() for address in people} - {""})
    return notice


def _fitted(key: str) -> str:
    """A key may hold a field's path, which can be longer than the column."""
    return key if len(key) <= 200 else f"{key[:135]}#{sha256(key.encode()).hexdigest()}"


def _address(notice: Notice, addresses: set[str]) -> None:
    Addressee.objects.bulk_create(Addressee(notice=notice, address=address) for address in sorted(addresses))
    named = User.objects.alias(address=Lower("email")).filter(address__in=addresses)
    readers = {*named, *(notice.team.members.all() if notice.team else ())}
    InboxItem.objects.bulk_create(InboxItem(notice=notice, user=user) for user in readers if user.is_active)


def tell_consumer(
    key: str,
    kind: Kind,
    message: Message,
    consumer: Consumer,
    contract: Contract,
    deprecation: Deprecation | None = None,
    *,
    dedup_key: str = "",
) -> Notice | None:
    """Tell a consumer's team and its named contact."""
    people = [consumer.contact_address] if consumer.contact_address else []
    return notify(
        key,
        kind,
        message,
        team=contract.team if consumer.unclaimed else consumer.team,  # several teams' contracts may name it
        people=people,
        consumer=consumer,
        contract=contract,
        deprecation=deprecation,
        dedup_key=dedup_key,
    )


def tell_owner(
    key: str,
    kind: Kind,
    message: Message,
    contract: Contract,
    deprecation: Deprecation | None = None,
    *,
    dedup_key: str = "",
) -> Notice | None:
    """Tell a contract's team and its named owner."""
    people = [] if leavers.has_no_owner(contract) else [contract.owner.email]
    return notify(
        key,
        kind,
        message,
        team=contract.team,
        people=people,
        contract=contract,
        deprecation=deprecation,
        dedup_key=dedup_key,
    )
