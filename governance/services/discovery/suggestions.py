"""Who should own a discovered table, and whose its readers are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from governance.engine.usage.claims import is_named
from governance.engine.usage.logs.base import UNKNOWN_LOGIN
from governance.models import Consumer, Contract, Identity, Team
from governance.services.accounts import teams
from governance.services.discovery import listing
from governance.services.discovery.listing import Row
from governance.services.text_search import fold


class OfferedReader(NamedTuple):
    login: str
    rows: list[Row]  # those that it reads
    consumers: list[Consumer]  # those that have claimed the login

    @property
    def only_reads_its_own(self) -> bool:
        """As the application that writes the tables does."""
        return all(any(writer.login == self.login for writer in row.writers) for row in self.rows)


class Suggestions:
    """Each table that it needs is read once, however many rows it is asked about."""

    def __init__(self) -> None:
        self._exact: defaultdict[str, list[int]] = defaultdict(list)  # the consumers that claim each login
        self._patterns: list[tuple[str, int]] = []
        claims = Identity.objects.filter(kind=Identity.Kind.LOGIN, consumer__archived_at=None)
        self._claiming_teams: dict[int, str] = {}  # by consumer, where a team has claimed it
        for value, consumer, team, unclaimed in claims.values_list(
            "value", "consumer", "consumer__team__slug", "consumer__unclaimed"
        ):
            if not unclaimed:
                self._claiming_teams[consumer] = team.lower()
            if "*" in value:
                self._patterns.append((value, consumer))
            else:
                self._exact[value.lower()].append(consumer)
        self._owners: dict[str, Team | None] = {}

    def consumers_of(self, login: str) -> list[Consumer]:
        return list(Consumer.objects.filter(pk__in=self._claimants(login)).select_related("team"))

    def _claimants(self, login: str) -> list[int]:
        matched = [consumer for value, consumer in self._patterns if is_named(value, [login])]
        return [*self._exact.get(login.lower(), ()), *matched]

    def owner_of(self, row: Row) -> Team | None:
        """The team of the login that writes it most, among those whose team is known."""
        for writer in sorted(row.writers, key=lambda each: -each.statements):
            if writer.login not in self._owners:
                self._owners[writer.login] = self._team_of(writer.login)
            if team := self._owners[writer.login]:
                return team
        return None

    def _team_of(self, login: str) -> Team | None:
        for consumer in self._claimants(login):
            if consumer in self._claiming_teams:
                return self._teams.get(self._claiming_teams[consumer])
        if owners := self._owners_by_writer.get(login):
            return self._teams.get(owners.most_common(1)[0][0])
        return self.team_by_name(login)

    def team_by_name(self, login: str) -> Team | None:
        """The login checkout_app is taken to be of the team Checkout."""
        names = (login, login.replace("_", "-"), login.rpartition("_")[0].replace("_", "-"))
        return next((self._teams[name] for name in map(_folded, names) if name in self._teams), None)

    @cached_property
    def _teams(self) -> dict[str, Team]:
        return _by_name()

    @cached_property
    def _owners_by_writer(self) -> dict[str, Counter[str]]:
        """For each login, the slugs of the teams whose contracted tables it writes."""
        team_of = dict(Contract.objects.values_list("slug", "team__slug"))
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for slug, login in listing.writers_of_contracts():
            if team := team_of.get(slug):
                found[login][team.lower()] += 1
        return found

    def readers_of(self, rows: Sequence[Row]) -> list[OfferedReader]:
        tables = defaultdict(list)
        for row in rows:
            for login in consuming_logins(row):
                tables[login].append(row)
        return [OfferedReader(login, tables[login], self.consumers_of(login)) for login in sorted(tables)]


def consuming_logins(row: Row) -> list[str]:
    return [reader.login for reader in row.readers if reader.login != UNKNOWN_LOGIN]


def team_named(name: str) -> Team | None:
    """The live team that has this as its name or its slug, in any letter case."""
    return _by_name().get(_folded(name))


def _by_name() -> dict[str, Team]:
    known: dict[str, Team] = {}
    for team in teams.live():
        known.setdefault(team.slug.lower(), team)
        known[_folded(team.name)] = team
    return known


def _folded(name: str) -> str:
    return " ".join(fold(name).split())
