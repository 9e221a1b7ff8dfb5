"""Who should own a discovered table, and whose its readers are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from governance.engine.usage.claims import is_named
from governance.engine.usage.logs.base import UNKNOWN_LOGIN
from governance.models import Consumer, Contract, Identity, Team
from governance.services.accounts import teams
from governance.services.discovery import listing
from governance.services.discovery.listing import Row, Show
from governance.services.text_search import fold

_MOST_PRECEDENTS = 50  # contracted tables that are looked at for one login


class OfferedReader(NamedTuple):
    login: str
    tables: list[str]  # the labels of those that it reads
    consumers: list[Consumer]  # those that have claimed the login


class Suggestions:
    def __init__(self) -> None:
        claims = Identity.objects.filter(kind=Identity.Kind.LOGIN, consumer__archived_at=None)
        self._claims = list(claims.values_list("value", "consumer"))
        self._teams: dict[str, Team | None] = {}

    def consumers_of(self, login: str) -> list[Consumer]:
        ids = [consumer for value, consumer in self._claims if is_named(value, [login])]
        return list(Consumer.objects.filter(pk__in=ids).select_related("team"))

    def owner_of(self, row: Row) -> Team | None:
        """The team of the login that writes it most, among those whose team is known."""
        for writer in sorted(row.writers, key=lambda each: -each.statements):
            if writer.login not in self._teams:
                self._teams[writer.login] = self._team_of(writer.login)
            if team := self._teams[writer.login]:
                return team
        return None

    def _team_of(self, login: str) -> Team | None:
        claimed = [consumer.team for consumer in self.consumers_of(login) if not consumer.unclaimed]
        return next(iter(claimed), None) or _owner_of_other_writes(login) or _called(login)

    def readers_of(self, rows: Sequence[Row]) -> list[OfferedReader]:
        tables = defaultdict(list)
        for row in rows:
            for login in consuming_logins(row):
                tables[login].append(row.table.label)
        return [OfferedReader(login, tables[login], self.consumers_of(login)) for login in sorted(tables)]


def consuming_logins(row: Row) -> list[str]:
    return [reader.login for reader in row.readers if reader.login != UNKNOWN_LOGIN]


def _owner_of_other_writes(login: str) -> Team | None:
    precedents = listing.rows(listing.find(words=login, show=Show.CONTRACT)[:_MOST_PRECEDENTS])
    slugs = [row.contract for row in precedents if any(writer.login == login for writer in row.writers)]
    owners = Counter(contract.team for contract in Contract.objects.filter(slug__in=slugs).select_related("team"))
    return max(owners, key=owners.__getitem__, default=None)


def _called(login: str) -> Team | None:
    """As the login checkout_app is of the team Checkout."""
    return team_named([login, login.replace("_", "-"), login.rpartition("_")[0].replace("_", "-")])


def team_named(names: Iterable[str]) -> Team | None:
    """The live team that has the first of these as its name or its slug, in any letter case."""
    known: dict[str, Team] = {}
    for team in teams.live():
        known.setdefault(team.slug.lower(), team)
        known[_folded(team.name)] = team
    return next((known[name] for name in map(_folded, names) if name in known), None)


def _folded(name: str) -> str:
    return " ".join(fold(name).split())
