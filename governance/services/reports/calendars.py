"""A person's sunsets as an iCalendar feed, behind a secret address."""

from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from icalendar import Calendar, Event

from governance.models import Deprecation, Preferences, User
from governance.models.tokens import digest_of
from governance.services import audit
from governance.services.accounts import links, preferences
from governance.services.consumers import dependencies
from governance.services.deprecations import at_risk

REFRESH = timedelta(hours=6)


@transaction.atomic
def create(*, actor: User) -> str:
    """Returns the feed's address, which is never shown again. Any earlier one stops working."""
    secret = links.new_secret()
    stored = {"calendar_hash": digest_of(secret), "calendar_created_at": timezone.now()}
    Preferences.objects.update_or_create(user=actor, defaults=stored)
    audit.record(actor, "person.calendar_created", "created an address for their calendar feed")
    return links.absolute(f"/calendar/{secret}/sunsets.ics")


@transaction.atomic
def revoke(*, actor: User) -> None:
    if preferences.forget_calendar(actor):
        audit.record(actor, "person.calendar_revoked", "revoked their calendar feed")


def owner_of(secret: str) -> User | None:
    return User.objects.filter(preferences__calendar_hash=digest_of(secret), is_active=True).first()


def feed(user: User) -> bytes:
    """Only open deprecations are listed: a subscribed calendar drops the events that leave its feed."""
    calendar = Calendar()
    calendar.add("prodid", "-//Forewarn//Sunsets//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "Forewarn sunsets")
    calendar.add("refresh-interval", REFRESH, parameters={"VALUE": "DURATION"})
    affected = _affected(user)
    mine = Q(pk__in=list(affected)) | Q(contract__team__in=user.team_ids) | Q(contract__owner=user)
    for deprecation in at_risk.open_deprecations().filter(mine):
        calendar.add_component(_event(deprecation, affected[deprecation.pk]))
    return calendar.to_ical()


def _affected(user: User) -> defaultdict[int, list[str]]:
    found = defaultdict(list)
    for deprecation, party in dependencies.migrations(dependencies.ids_spoken_for_by(user)):
        found[deprecation.pk].append(f"{party.label} ({party.status})")
    return found


def _event(deprecation: Deprecation, consumers: list[str]) -> Event:
    event, url = Event(), links.absolute(deprecation.get_absolute_url())
    # The moment of announcement keeps two installations' events apart, and outlasts a change of host name.
    event.add("uid", f"deprecation-{deprecation.pk}-{deprecation.announced_at.timestamp():.0f}@forewarn")
    event.add("sequence", deprecation.revision - 1)
    event.add("dtstamp", timezone.now())
    event.add("dtstart", deprecation.sunset)
    event.add("duration", timedelta(days=1))
    event.add("transp", "TRANSPARENT")
    event.add("summary", f"Sunset of {deprecation.subject}")
    event.add("description", _description(deprecation, consumers, url))
    event.add("url", url)
    return event


def _description(deprecation: Deprecation, consumers: list[str], url: str) -> str:
    facts = {
        "Contract": f"{deprecation.contract}, owned by {deprecation.contract.team}",
        "Change": deprecation.change_message,
        "Replacement": ", ".join(deprecation.replacements),
        "Your consumers": ", ".join(consumers),
    }
    return "\n".join([*(f"{label}: {value}" for label, value in facts.items() if value), url])
