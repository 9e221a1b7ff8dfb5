"""What one row of a consumer list says, checked, and apart from what is already registered."""

import re
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from governance.engine.files.tabular import column_key
from governance.engine.files.uploads.consumer_list import Entry
from governance.models import Consumer
from governance.services.consumers import naming
from governance.services.consumers import registry as consumers
from governance.services.errors import Invalid

Cadence, Kind = Consumer.Cadence, Consumer.Kind

# Daily is the shortest cadence, so whatever runs more often is daily. In between, the longer one is the safe one.
CADENCES = {
    Cadence.DAILY: "daily day everyday nightly hourly weekdays realtime continuous streaming",
    Cadence.WEEKLY: "weekly week everyweek",
    Cadence.MONTHLY: "monthly month everymonth fortnightly biweekly",
    Cadence.QUARTERLY: "quarterly quarter everyquarter",
}
KINDS = {
    Kind.DASHBOARD: "dashboard report",
    Kind.JOB: "job pipeline etl",
    Kind.MODEL: "model mlmodel dbtmodel",
    Kind.OTHER: "other service application app",
}
EVERY_FIELD = {"*", "all", "all fields", "all columns", "everything"}


def slug(entry: Entry) -> str:
    name = entry.text("consumer")
    if not any(map(str.isalnum, name)):
        raise Invalid("This row names no consumer. Repeat the name in each of its rows.")
    if (found := naming.slug_of(name)) in consumers.RESERVED_SLUGS:
        raise Invalid(f"A consumer cannot be called {found}. Choose another name.")
    return found


def details(entry: Entry) -> dict[str, str]:
    """Only those that the row gives."""
    found = {
        "contact": _address(entry.text("contact")),
        "cadence": _choice(entry, "cadence", CADENCES),
        "kind": _choice(entry, "kind", KINDS),
        "description": entry.text("description")[:20_000],
    }
    return {name: value for name, value in found.items() if value}


def identities(entry: Entry) -> list[tuple[str, str]]:
    return [
        (kind.value, consumers.identity(_printable(value), column))
        for column, kind in consumers.IDENTITY_LISTS.items()
        for value in entry.items(column)
    ]


def _printable(name: str) -> str:
    """A hidden character would keep a login from ever matching, and its consumer would look quiet."""
    if not name.isprintable():
        raise Invalid(f"{name[:100]!r} holds a hidden character. Type it again.")
    return name


def fields(entry: Entry) -> list[str]:
    """None stands for the whole contract."""
    written = entry.items("fields")
    return [] if EVERY_FIELD.intersection(map(str.lower, written)) else written


def major(entry: Entry) -> int | None:
    if not (text := entry.text("major")):
        return None
    if found := re.fullmatch(r"[vV]?([0-9]{1,9})(\.0)*", text):
        return int(found[1])
    raise Invalid(f"{text[:100]!r} is not a major version. Write a number, such as 2.")


def _address(text: str) -> str:
    """Bare, or as a mail program copies it: `Name <address>`."""
    named = re.fullmatch(r"[^<>@]*<([^<>]+)>", text)
    address = (named[1] if named else text).removeprefix("mailto:").strip()
    try:
        if address:
            validate_email(address if len(address) <= 254 else "")
    except ValidationError as error:
        raise Invalid(f"The contact {text[:100]!r} is not one email address.") from error
    return address


def _choice(entry: Entry, column: str, spellings: Mapping[Any, str]) -> str:
    if not (text := entry.text(column)):
        return ""
    for choice, words in spellings.items():
        if column_key(text) in words.split():
            return choice.value
    raise Invalid(f"{text[:100]!r} is not a {column}. Choose from {', '.join(spellings)}.")
