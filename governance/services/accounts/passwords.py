"""Signing in with a password, changing it, and getting back in without it."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from governance.models import OneTimeLink, User
from governance.notices import account_mail
from governance.services import audit
from governance.services.accounts import links, throttle
from governance.services.errors import Forbidden, Invalid, Refused
from governance.services.permissions import require_admin

EMAILED_LINK_LASTS = timedelta(hours=2)
HANDED_LINK_LASTS = timedelta(days=3)


def may_use_one(user: User) -> bool:
    """Administrators keep theirs where single sign-on is required, so that a broken provider locks nobody out."""
    return user.is_admin or not settings.FOREWARN_OIDC_REQUIRED


def check(email: str, password: str, *, client: str) -> User:
    """The person whose password this is. Only failures count towards the limits."""
    from_client = throttle.count(throttle.SIGN_IN_BY_CLIENT, client)
    throttle.count(throttle.SIGN_IN_BY_ADDRESS, email)
    user = authenticate(username=email, password=password)
    if not isinstance(user, User):
        raise Invalid("That address and password do not match an active account.")
    from_client.delete()
    throttle.forgive(throttle.SIGN_IN_BY_ADDRESS, email)
    if not may_use_one(user):
        raise Invalid("Passwords are turned off here. Use single sign-on.")
    return user


def assign(user: User, password: str) -> None:
    """Setting a password also ends the person's other sessions."""
    if not may_use_one(user):
        raise Forbidden("Passwords are turned off here. Use single sign-on.")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from None
    user.set_password(password)
    user.save(update_fields=["password"])


def change(*, current: str, password: str, actor: User) -> None:
    throttle.count(throttle.SIGN_IN_BY_ADDRESS, actor.email)
    if not actor.check_password(current):
        raise Invalid("That is not your present password.", field="current")
    throttle.forgive(throttle.SIGN_IN_BY_ADDRESS, actor.email)
    with transaction.atomic():
        assign(actor, password)
        links.cancel(actor)
        audit.record(actor, "person.password_changed", "changed their password")


def request_reset(email: str, *, client: str) -> None:
    """Email a link if the address has an account. The caller does not learn whether it has, unless sending fails."""
    throttle.count(throttle.RESET_BY_CLIENT, client)
    throttle.count(throttle.RESET_BY_ADDRESS, email)
    user = User.objects.filter(email__iexact=email, is_active=True).first()
    if user and may_use_one(user):
        path = links.issue(links.Purpose.PASSWORD, EMAILED_LINK_LASTS, user)
        if account_mail.send_password_link(user.email, path):
            raise Refused("The email could not be sent. Try again later, or ask an administrator for a link.")


@transaction.atomic
def hand_over_link(user: User, *, actor: User) -> str:
    """A link that an administrator passes on, for when there is no mail server."""
    require_admin(actor)
    if not user.is_active:
        raise Refused(f"{user} is deactivated. Reactivate them first.")
    if not may_use_one(user):
        raise Refused("Passwords are turned off here, except for administrators.")
    links.cancel(user)
    audit.record(actor, "person.password_link_made", f"made a password link for {user}")
    return links.absolute(links.issue(links.Purpose.PASSWORD, HANDED_LINK_LASTS, user))


@transaction.atomic
def reset(link: OneTimeLink, *, password: str) -> User:
    assert link.user is not None
    links.spend(link)
    assign(link.user, password)
    throttle.forgive(throttle.SIGN_IN_BY_ADDRESS, link.user.email)
    audit.record(link.user, "person.password_reset", "set a new password through a link")
    return link.user
