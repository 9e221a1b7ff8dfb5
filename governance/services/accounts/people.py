"""Accounts: the first administrator, and what administrators do to the rest."""

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.models import Invitation, OneTimeLink, User, leavers
from governance.services import audit
from governance.services.accounts import departures, links, passwords, preferences
from governance.services.errors import Forbidden, Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_admin

SETUP_LINK_LASTS = timedelta(days=7)
ACCOUNTS = "accounts"  # the lock under which accounts are made, and administrators counted


def administrators() -> QuerySet[User]:
    return User.objects.filter(is_admin=True, is_active=True)


def find(email: str) -> User | None:
    return User.objects.filter(email__iexact=email.strip()).first()


def create(email: str, *, name: str = "", is_admin: bool = False) -> User:
    """An account with no password. The caller has checked who may make it."""
    return User.objects.create(email=email.strip().lower(), name=name, is_admin=is_admin, password=make_password(None))


@transaction.atomic
def setup_link() -> str | None:
    """The path at which the first administrator is made, or None once there is one. It replaces earlier links."""
    if administrators().exists():
        return None
    links.cancel(None)
    return links.issue(links.Purpose.SETUP, SETUP_LINK_LASTS)


@transaction.atomic
def set_up(link: OneTimeLink, *, email: str, name: str, password: str) -> User:
    lock_named(ACCOUNTS)
    if administrators().exists():
        raise Refused("Forewarn already has an administrator. Ask them for an invitation.")
    links.spend(link)
    user = bootstrap(email, name=name)
    passwords.assign(user, password)
    return user


@transaction.atomic
def bootstrap(email: str, *, name: str = "") -> User:
    """Make sure that this address is an active administrator's. It checks nothing: it is for the server's own shell."""
    lock_named(ACCOUNTS)
    user = find(email) or create(email, name=name)
    if not (user.is_admin and user.is_active):
        user.is_admin = user.is_active = True
        user.save(update_fields=["is_admin", "is_active"])
        audit.record(None, "person.promoted", f"made {user} an administrator")
    links.cancel(None)
    return user


@transaction.atomic
def update(
    user: User, *, name: str | None = None, is_admin: bool | None = None, is_active: bool | None = None, actor: User
) -> None:
    """Several changes at once, or none of them."""
    rename(user, name=user.name if name is None else name, actor=actor)
    if is_active is not None:
        (reactivate if is_active else deactivate)(user, actor=actor)
    if is_admin is not None:
        set_admin(user, is_admin=is_admin, actor=actor)


@transaction.atomic
def rename(user: User, *, name: str, actor: User) -> None:
    if user != actor and not actor.is_admin:
        raise Forbidden("Only an administrator can rename someone else.")
    if name != user.name:
        audit.record(actor, "person.renamed", f"changed the name of {user} to {name or user.email}")
        user.name = name
        user.save(update_fields=["name"])


@transaction.atomic
def set_admin(user: User, *, is_admin: bool, actor: User) -> None:
    _hold(user, actor, loses_admin=not is_admin)
    if user.is_admin == is_admin:
        return
    if not user.is_active:
        raise Refused(f"{user} is deactivated. Reactivate them first.")
    user.is_admin = is_admin
    user.save(update_fields=["is_admin"])
    if is_admin:
        audit.record(actor, "person.promoted", f"made {user} an administrator")
    else:
        event = audit.record(actor, "person.demoted", f"ended the administrator's role of {user}")
        owned = leavers.contracts_without_owner().filter(owner=user)
        departures.tell_of_owner(owned, "is no longer an administrator, and is not in the team", event)


@transaction.atomic
def deactivate(user: User, *, actor: User) -> None:
    """End every way in, and leave every team, so that nothing waits for a review that cannot come."""
    _hold(user, actor, loses_admin=True)
    if not user.is_active:
        return
    user.is_active = user.is_admin = False
    user.set_unusable_password()  # or old sessions would come back with a reactivation
    user.save(update_fields=["is_active", "is_admin", "password"])
    teams = list(user.teams.values_list("slug", flat=True))
    _withdraw_access(user)
    event = audit.record(actor, "person.deactivated", f"deactivated {user}", data={"teams": teams})
    departures.tell_of_owner(user.owned_contracts.all(), "was deactivated", event)
    departures.tell_of_contact(user, event)


@transaction.atomic
def reactivate(user: User, *, actor: User) -> None:
    _hold(user, actor, loses_admin=False)
    if not user.is_active:
        user.is_active = True
        user.save(update_fields=["is_active"])
        audit.record(actor, "person.reactivated", f"reactivated {user}")


@transaction.atomic
def unlink_sign_on(user: User, *, actor: User) -> None:
    """After a move to another provider, or when an identity was made anew there."""
    require_admin(actor)
    if User.objects.filter(pk=user.pk).exclude(sso_subject="").update(sso_subject="", sso_uninvited=False):
        audit.record(actor, "person.unlinked", f"unlinked the sign-on identity of {user}")


def _hold(user: User, actor: User, *, loses_admin: bool) -> None:
    """Two administrators who remove each other at once take turns, and the second is refused."""
    require_admin(actor)
    lock_named(ACCOUNTS)
    user.refresh_from_db()
    if loses_admin and user.is_admin and not administrators().exclude(pk=user.pk).exists():
        raise Refused(f"{user} is the only administrator. Make someone else one first.")


def _withdraw_access(user: User) -> None:
    now = timezone.now()
    user.memberships.all().delete()
    user.tokens.filter(revoked_at=None).update(revoked_at=now)
    Invitation.objects.filter(invited_by=user, closed_at=None).update(closed_at=now)
    links.cancel(user)
    preferences.forget_calendar(user)
