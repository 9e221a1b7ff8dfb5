"""What it means for a contract to have no owner, and a consumer no contact."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower

from governance.models.consumers import Consumer
from governance.models.contracts import Contract
from governance.models.people import Membership, User


def owner_has_left() -> Q:
    """Of a live contract: its named owner was deactivated, or is neither in its team nor an administrator."""
    is_member = Exists(Membership.objects.filter(team=OuterRef("team"), user=OuterRef("owner")))
    gone = Q(owner__is_active=False) | Q(~is_member, owner__is_admin=False)
    return gone & Q(archived_at=None)


def contact_has_left() -> Q:
    """Of a live consumer: its contact is the address of an account that was deactivated."""
    return Q(Exists(User.objects.filter(is_active=False, email__iexact=OuterRef("contact"))), archived_at=None)


def contracts_without_owner() -> QuerySet[Contract]:
    return Contract.objects.filter(owner_has_left())


def consumers_without_contact() -> QuerySet[Consumer]:
    return Consumer.objects.filter(contact_has_left())


def has_no_owner(contract: Contract) -> bool:
    return contracts_without_owner().filter(pk=contract.pk).exists()


def has_no_contact(consumer: Consumer) -> bool:
    return consumers_without_contact().filter(pk=consumer.pk).exists()


def deactivated_addresses() -> set[str]:
    """In lower case. Nothing is sent to these."""
    return set(User.objects.filter(is_active=False).values_list(Lower("email"), flat=True))
