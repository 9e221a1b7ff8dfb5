"""Registering consumers, and saying which logins are theirs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from governance.engine.usage.claims import ANY_LOGIN
from governance.models import Consumer, Contract, Deprecation, Identity, IgnoredLogin, Reader, Team, User
from governance.services import audit
from governance.services.accounts import teams
from governance.services.consumers import subscriptions
from governance.services.deprecations import escalation
from governance.services.errors import Invalid, Refused, require_reason
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import require_member, require_owner
from governance.services.usage import kept_windows, readers

IDENTITY_LISTS = {"logins": Identity.Kind.LOGIN, "applications": Identity.Kind.APPLICATION, "tags": Identity.Kind.TAG}
DETAILS = ("name", "contact", "cadence", "kind", "description")
RESERVED_SLUGS = ("new", "import")


@transaction.atomic
def create(*, actor: User, slug: str, team: Team, under: str = "", **details: Any) -> Consumer:
    """Register a consumer, or claim one that a contract only named. `details`: DETAILS and IDENTITY_LISTS.

    `under` is the login under which its tags and application names are claimed, if that is not one of its own.
    """
    require_member(actor, team)
    lock_named(readers.LOCK)
    consumer = Consumer.objects.filter(slug__iexact=slug).first() or Consumer(slug=slug)
    if (consumer.pk and not consumer.unclaimed) or slug in RESERVED_SLUGS:
        raise Invalid(f"The name {slug} is taken. Choose another.", field="slug")
    claimed = consumer.unclaimed
    consumer.team, consumer.unclaimed, consumer.archived_at = team, False, None
    if claimed:
        forget_notices(consumer)
    _save(consumer, details)
    if under:
        consumer.identities.filter(login="").exclude(kind=Identity.Kind.LOGIN).update(login=under.strip().lower())
    audit.record(actor, "consumer.created", f"{'claimed' if claimed else 'registered'} {consumer}", consumer=consumer)
    match_and_tell(consumer)
    return consumer


def forget_notices(consumer: Consumer) -> None:
    """What was written for a consumer went to the team that had it then. Its new team has yet to be told."""
    read = readers.contracts_read_by(consumer.readers.values_list("id", flat=True))
    declared = consumer.subscriptions.values_list("track__contract", flat=True)
    lock_contracts({*read, *declared})  # or an announcement under way would go unseen
    for notice in consumer.notices.filter(deprecation__state=Deprecation.State.OPEN).order_by("id"):
        notice.consumer, notice.key = None, f"handed-over:{notice.pk}"
        notice.save(update_fields=["consumer", "key"])


@transaction.atomic
def update(consumer: Consumer, *, actor: User, team: Team | None = None, **details: Any) -> None:
    """Change the given details. A list of identities replaces the one before."""
    require_member(actor, consumer.team)
    lock_named(readers.LOCK)
    consumer.refresh_from_db()
    if team and team != consumer.team:
        require_member(actor, team)
        forget_notices(consumer)
        consumer.team, consumer.unclaimed = team, False
    _save(consumer, details)
    data = {**details, "team": consumer.team.slug}
    audit.record(actor, "consumer.updated", f"changed the details of {consumer}", consumer=consumer, data=data)
    match_and_tell(consumer)


@transaction.atomic
def claim(consumer: Consumer, *, actor: User, value: str, kind: str = Identity.Kind.LOGIN, login: str = "") -> None:
    """Say that a login, an application name or a query tag is this consumer's.

    The last two hold under `login`: with * any, and by default the one that they were seen under.
    """
    require_member(actor, consumer.team)
    if kind not in Identity.Kind.values:
        raise Invalid(f"Choose one of {', '.join(Identity.Kind.values)}.", field="kind")
    if consumer.archived_at:
        raise Refused(f"{consumer} is archived.")
    lock_named(readers.LOCK)
    value, login = identity(value, "value"), login.strip().lower()
    if kind == Identity.Kind.LOGIN:
        login = ""
    elif not login:
        login = readers.only_login_with(kind, value)
    same = consumer.identities.filter(kind=kind, value=value)
    if login == ANY_LOGIN and not same.filter(login=login).exists():
        same.filter(pk__in=same.values("pk")[:1]).update(login=login)  # in place, so that what was accepted stays so
    consumer.identities.get_or_create(kind=kind, value=value, login=login)
    under = {"": "", ANY_LOGIN: " under any login"}.get(login, f" under {login}")
    audit.record(actor, "consumer.claimed", f"claimed the {kind} {value}{under} for {consumer}", consumer=consumer)
    match_and_tell(consumer)


@transaction.atomic
def archive(consumer: Consumer, *, actor: User, reason: str = "") -> None:
    """End its subscriptions. Whatever its logins have read now shows as unregistered, so nothing is hidden."""
    require_member(actor, consumer.team)
    lock_named(readers.LOCK)
    live = list(consumer.subscriptions.filter(ended_at=None).select_related("track__contract"))
    lock_contracts(subscription.track.contract_id for subscription in live)
    for subscription in live:
        subscriptions.unsubscribe(subscription, actor=actor)
    consumer.archived_at = timezone.now()
    consumer.save(update_fields=["archived_at"])
    readers.rematch()
    audit.record(actor, "consumer.archived", f"archived {consumer}", reason=reason, consumer=consumer)


@transaction.atomic
def restore(consumer: Consumer, *, actor: User) -> None:
    require_member(actor, consumer.team)
    teams.require_live(consumer.team)
    lock_named(readers.LOCK)
    consumer.archived_at = None
    consumer.save(update_fields=["archived_at"])
    audit.record(actor, "consumer.restored", f"restored {consumer}", consumer=consumer)
    match_and_tell(consumer)


@transaction.atomic
def ignore_login(contract: Contract, *, actor: User, login: str, reason: str) -> IgnoredLogin:
    """Stop waiting for a login that belongs to nobody, such as a backup job's."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    ignored, _ = contract.ignored_logins.update_or_create(
        login=identity(login.lower(), "login"),
        defaults={"reason": require_reason(reason), "ignored_by": actor, "created_at": timezone.now()},
    )
    audit.record(actor, "login.ignored", f"ignored reads of {contract} by {login}", reason=reason, contract=contract)
    return ignored


@transaction.atomic
def unignore_login(contract: Contract, *, actor: User, login: str) -> None:
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    if contract.ignored_logins.filter(login=login.lower()).delete()[0]:
        audit.record(actor, "login.heeded", f"stopped ignoring reads of {contract} by {login}", contract=contract)


def _save(consumer: Consumer, details: Mapping[str, Any]) -> None:
    if unknown := details.keys() - {*DETAILS, *IDENTITY_LISTS}:
        raise TypeError(f"A consumer has no {', '.join(sorted(unknown))}")
    cadence = consumer.cadence
    for name in details.keys() & DETAILS:
        setattr(consumer, name, _contact(details[name]) if name == "contact" else details[name])
    try:
        consumer.clean_fields()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise Invalid(messages[0], field=name) from error
    kept_windows.keep_before_new_cadence(consumer, cadence)
    consumer.save()
    for name in details.keys() & IDENTITY_LISTS.keys():
        _set_identities(consumer, name, details[name])


def _contact(text: str) -> str:
    """An address, or a name. A mistyped address must not pass for a name, to which nothing is sent."""
    text = text.strip()
    if "@" not in text[1:]:
        return text
    named = re.fullmatch(r"[^@<>]*<([^<>]+)>", text)
    address = named[1].strip() if named else text
    try:
        validate_email(address)
    except ValidationError as error:
        raise Invalid("Enter a valid email address, or a name.", field="contact") from error
    return address


def _set_identities(consumer: Consumer, name: str, values: Sequence[str]) -> None:
    """A name that stays keeps the login under which it was claimed, and whatever other teams have accepted."""
    kind, cleaned = IDENTITY_LISTS[name], {identity(value, name) for value in values}
    listed = consumer.identities.filter(kind=kind)
    listed.exclude(value__in=cleaned).delete()
    new = cleaned - set(listed.values_list("value", flat=True))
    Identity.objects.bulk_create(Identity(consumer=consumer, kind=kind, value=value) for value in sorted(new))


def identity(value: str, field: str) -> str:
    value = value.strip()
    if not value.strip("*") or len(value) > 255:
        raise Invalid("Give a name of 1 to 255 characters. A * alone would match every reader.", field=field)
    return value


def match_and_tell(*changed: Consumer) -> None:
    """Match every reader again, and tell these consumers what now reaches them. The caller holds the readers' lock."""
    readers.rematch()
    running = Deprecation.objects.filter(state=Deprecation.State.OPEN).order_by()
    theirs = Reader.objects.filter(consumers__in=changed).values_list("id", flat=True)
    read = running.filter(contract__in=readers.contracts_read_by(theirs))
    declared = running.filter(track__subscriptions__consumer__in=changed)
    places = {*read.values_list("contract", "track").distinct(), *declared.values_list("contract", "track")}
    lock_contracts(contract_id for contract_id, _ in places)
    escalation.catch_up(track_id for _, track_id in places)
