"""Bringing people in. The link is shown to whoever invites, and emailed too where there is a mail server."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.models import Consumer, Invitation, Team, User
from governance.models.tokens import digest_of
from governance.notices import account_mail, outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.services import audit
from governance.services.accounts import links, passwords, people, teams, throttle
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_admin, require_member

LASTS = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class Invited:
    invitation: Invitation
    link: str
    mail_problem: str  # why it was not emailed; empty if it was

    @property
    def emailed(self) -> bool:
        return not self.mail_problem


def pending() -> QuerySet[Invitation]:
    still_open = Invitation.objects.filter(closed_at=None, expires_at__gt=timezone.now())
    return still_open.select_related("team", "invited_by")


def find(secret: str) -> Invitation | None:
    return pending().filter(digest=digest_of(secret)).first()


def add_or_invite(team: Team, *, email: str, actor: User) -> Invited | None:
    """Someone who has an account joins at once, and anyone else is invited."""
    if user := people.find(email):
        teams.add_member(team, user, actor=actor)
        return None
    return invite(email=email, team=team, actor=actor)


def invite(*, email: str, team: Team | None = None, actor: User) -> Invited:
    """It talks to the mail server, so call it outside a transaction."""
    _require_inviter(actor, team)
    _require_invitable(email, team, actor)
    throttle.count(throttle.INVITATIONS_BY_SENDER, actor.email)
    secret = links.new_secret()
    invitation = _store(email.strip().lower(), team, secret, actor)
    path = f"/invitation/{secret}/"
    return Invited(invitation, links.absolute(path), account_mail.send_invitation(invitation, path))


def invite_contact(email: str, *, client: str, then: str = "/") -> None:
    """Email an invitation to a consumer's named contact, who asks for one. It leads to `then`, and to no team.

    Naming a contact is the team's invitation. The link is not put in notices, which are stored and forwarded.
    The caller does not learn whether the address is a contact's, unless sending fails.
    """
    if settings.FOREWARN_OIDC_ISSUER:
        raise Refused("Sign in with single sign-on, or ask an administrator for an invitation.")
    throttle.count(throttle.RESET_BY_CLIENT, client)
    throttle.count(throttle.RESET_BY_ADDRESS, email)
    address = email.strip().lower()
    named = Consumer.objects.filter(contact__iexact=address, archived_at=None).order_by("unclaimed").first()
    if named is None or people.find(address):
        return
    if named.unclaimed:  # only a contract's text names them, and whoever can publish may not let people in
        _ask_the_team(named, address)
        return
    secret = links.new_secret()
    with transaction.atomic():
        invitation = Invitation.objects.create(
            email=address, digest=digest_of(secret), expires_at=timezone.now() + LASTS
        )
        audit.record(None, "person.invited", f"invited {address}, the contact of {named}, who asked", consumer=named)
    if account_mail.send_invitation(invitation, f"/invitation/{secret}/?{urlencode({'next': then})}"):
        raise Refused("The email could not be sent. Try again later, or ask an administrator for an invitation.")


def _ask_the_team(consumer: Consumer, address: str) -> None:
    message = Message(
        subject=f"{address} asks for an account",
        lead=f"{address} is named as the contact of {consumer}, and cannot open its notices without an account.",
        action="If you know them, invite them or ask an administrator to.",
        link=consumer.team.get_absolute_url(),
    )
    key = f"account:{consumer.pk}:{timezone.localdate()}"
    outbox.notify(key, Kind.ACCOUNT_REQUESTED, message, team=consumer.team)


@transaction.atomic
def withdraw(invitation: Invitation, *, actor: User) -> None:
    _require_inviter(actor, invitation.team)
    if pending().filter(pk=invitation.pk).update(closed_at=timezone.now()):
        summary = f"withdrew the invitation of {invitation.email}"
        audit.record(actor, "person.invitation_withdrawn", summary, team=invitation.team)


@transaction.atomic
def accept(invitation: Invitation, *, name: str, password: str) -> User:
    """It only ever makes a new account. Whoever invited has seen the link, so it must not open an existing one."""
    lock_named(people.ACCOUNTS)
    if people.find(invitation.email) or not pending().filter(pk=invitation.pk).exists():
        raise Refused(f"This invitation is no longer open. If {invitation.email} has an account, sign in.")
    user = people.create(invitation.email, name=name)
    passwords.assign(user, password)
    redeem(pending().filter(pk=invitation.pk), user)
    return user


@transaction.atomic
def accept_as(invitation: Invitation, *, actor: User) -> None:
    """For someone who got an account in another way after they were invited."""
    if actor.email.lower() != invitation.email:
        raise Refused(f"This invitation is for {invitation.email}, and you are signed in as {actor.email}.")
    redeem(pending().filter(pk=invitation.pk), actor)


def redeem(invitations: QuerySet[Invitation], user: User) -> None:
    for invitation in invitations:
        invitation.closed_at = timezone.now()
        invitation.save(update_fields=["closed_at"])
        if invitation.team:
            teams.enrol(invitation.team, user)
        why = f"invited by {invitation.invited_by}" if invitation.invited_by else "as a consumer's contact"
        summary = f"joined {invitation.team or 'Forewarn'}, {why}"
        audit.record(user, "person.joined", summary, team=invitation.team)


def _require_inviter(actor: User, team: Team | None) -> None:
    if team:
        require_member(actor, team)
    else:
        require_admin(actor)


def _require_invitable(email: str, team: Team | None, actor: User) -> None:
    if team:
        teams.require_live(team)
    if people.find(email):
        raise Invalid(f"{email} already has an account.", field="email")
    if settings.FOREWARN_OIDC_ISSUER and not actor.is_admin:
        # Otherwise a member could put their own password on a colleague's address before that colleague signs on.
        raise Invalid(f"{email} has no account yet. Ask an administrator to invite them.", field="email")


@transaction.atomic
def _store(email: str, team: Team | None, secret: str, actor: User) -> Invitation:
    now = timezone.now()
    Invitation.objects.filter(email=email, team=team, closed_at=None).update(closed_at=now)
    audit.record(actor, "person.invited", f"invited {email} to {team or 'Forewarn'}", team=team)
    return Invitation.objects.create(
        email=email, team=team, digest=digest_of(secret), invited_by=actor, expires_at=now + LASTS
    )
