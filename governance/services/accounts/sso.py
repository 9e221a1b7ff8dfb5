"""Turning what an OpenID Connect provider says of someone into an account and its teams."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from governance.models import User
from governance.models.tokens import digest_of
from governance.services import audit
from governance.services.accounts import invitations, people, teams
from governance.services.errors import Forbidden
from governance.services.locks import lock_named


@transaction.atomic
def admit(claims: Mapping[str, Any]) -> User:
    """People who have an account or an invitation get in. So do those of an allowed group or email domain."""
    lock_named(people.ACCOUNTS)
    subject = digest_of(f"{settings.FOREWARN_OIDC_ISSUER} {claims['sub']}")
    user = User.objects.filter(sso_subject=subject).first() or _link(subject, claims)
    if user.sso_uninvited and settings.FOREWARN_OIDC_ALLOWED_GROUPS and not _is_allowed(user.email, claims):
        raise Forbidden("You are in none of the groups that may use Forewarn. Ask an administrator.")
    if not user.is_active:
        raise Forbidden("Your account is deactivated. Ask an administrator.")
    if (groups := _groups(claims)) is not None:
        _follow(groups, user)
    return user


def _is_allowed(email: str, claims: Mapping[str, Any]) -> bool:
    if email.rpartition("@")[2].lower() in settings.FOREWARN_OIDC_ALLOWED_DOMAINS:
        return True
    return not (_groups(claims) or set()).isdisjoint(settings.FOREWARN_OIDC_ALLOWED_GROUPS)


def _groups(claims: Mapping[str, Any]) -> set[str] | None:
    """None where the provider says that they were too many to list, as Entra ID does; that is not "no groups"."""
    name = settings.FOREWARN_OIDC_GROUPS_CLAIM
    if name not in claims and name in (claims.get("_claim_names") or ()):
        return None
    found = claims.get(name) or []
    return {str(group) for group in (found if isinstance(found, list) else [found]) if group}


def _link(subject: str, claims: Mapping[str, Any]) -> User:
    """The first sign-on is matched by address. Later ones go by subject, since addresses get reused."""
    email = _address(claims)
    user = people.find(email)
    if user and user.sso_subject:
        raise Forbidden(f"{email} belongs to another sign-on identity. An administrator can unlink it.")
    user = user or _create(email, claims)
    user.sso_subject = subject
    user.save(update_fields=["sso_subject", "sso_uninvited"])
    audit.record(user, "person.signed_on", "signed in through single sign-on for the first time")
    invitations.redeem(invitations.pending().filter(email=user.email), user)
    return user


def _create(email: str, claims: Mapping[str, Any]) -> User:
    is_invited = invitations.pending().filter(email__iexact=email).exists()
    if not is_invited and not _is_allowed(email, claims):
        raise Forbidden(f"{email} has no Forewarn account and no invitation. Ask an administrator to invite you.")
    user = people.create(email, name=str(claims.get("name") or "")[:200])
    user.sso_uninvited = not is_invited
    return user


def _address(claims: Mapping[str, Any]) -> str:
    email = str(claims.get("email") or "")
    try:
        validate_email(email)
    except ValidationError:
        raise Forbidden("The sign-on provider gave no email address for you. Ask an administrator.") from None
    verified = claims.get("email_verified", settings.FOREWARN_OIDC_TRUST_EMAIL)
    if str(verified).lower() != "true":
        raise Forbidden(f"The sign-on provider has not verified {email}. Verify it there, or ask an administrator.")
    return email


def _follow(groups: set[str], user: User) -> None:
    """Memberships that came from a group follow it. Those that people made are left alone."""
    wanted = list(teams.live().filter(sso_group__in=groups))
    for team in wanted:
        if teams.enrol(team, user, from_sso=True):
            audit.record(None, "team.member_added", f"added {user} to {team} from {team.sso_group}", team=team)
    for membership in user.memberships.filter(from_sso=True).exclude(team__in=wanted).select_related("team"):
        teams.release(membership.team, user, actor=None)
