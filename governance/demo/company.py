"""Who is in the made-up company, and its founding: teams, contracts, consumers and their subscriptions."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from governance.models import Consumer, Contract, Team, User
from governance.services import documents
from governance.services.accounts import people, teams
from governance.services.consumers import registry as consumers
from governance.services.consumers import subscriptions
from governance.services.contracts import registry as contracts
from governance.services.messaging import channels

NAME = "Larkspur Outfitters"
DOMAIN = "larkspur.example"
LEAD = "alex"
FOLDER = Path(__file__).parent


@cache
def facts() -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return dict(yaml.load((FOLDER / "company.yaml").read_text("utf-8"), loader))


def person(handle: str) -> User:
    return User.objects.get(email=f"{handle}@{DOMAIN}")


def contract(slug: str) -> Contract:
    return Contract.objects.get(slug=slug)


def consumer(slug: str) -> Consumer:
    return Consumer.objects.get(slug=slug)


def contact_of(slug: str) -> User:
    return User.objects.get(email=consumer(slug).contact)


def found() -> None:
    for handle, name in facts()["people"].items():
        people.create(f"{handle}@{DOMAIN}", name=name, is_admin=handle == LEAD)
    for slug, entry in facts()["teams"].items():
        team = _start_team(slug, entry["members"])
        for owned in entry["contracts"]:
            register(owned, team, person(entry["members"][0]))
    for slug, entry in facts()["consumers"].items():
        _add_consumer(slug, entry)


def _start_team(slug: str, members: list[str]) -> Team:
    first, *others = map(person, members)
    team = teams.create(name=slug.title(), slug=slug, actor=first)
    for member in others:
        teams.add_member(team, member, actor=person(members[0]))
    first = person(members[0])  # again, now that they have a team
    if slug in facts()["with_mailbox"]:
        channels.add(team, kind="email", target=f"{slug}-data@{DOMAIN}", actor=first)
    channels.add(
        team, kind="slack", target=f"https://hooks.slack.example/services/{slug}", name=f"#{slug}-data", actor=first
    )
    return team


def register(slug: str, team: Team, owner: User) -> None:
    document = documents.read((FOLDER / "contracts" / f"{slug}.odcs.yaml").read_text("utf-8"))
    managed_in = Contract.Managed.GIT if slug in facts()["in_git"] else Contract.Managed.BROWSER
    contracts.register(actor=owner, team=team, document=document, managed_in=managed_in)


def _add_consumer(slug: str, entry: dict[str, Any]) -> None:
    contact = person(entry["contact"])
    details = {"kind": entry["kind"], "cadence": entry.get("cadence", "daily"), "description": entry["about"]}
    added = consumers.create(
        actor=contact, slug=slug, team=contact.teams.get(), contact=contact.email, logins=[entry["login"]], **details
    )
    for name, fields in entry["reads"].items():
        subscriptions.subscribe(added, contract(name), actor=contact, fields=[] if fields == ["*"] else fields)
