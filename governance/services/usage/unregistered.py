"""Logins that read a contract and belong to nobody."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max, Q

from governance.models import FieldUse, IgnoredLogin, Reader
from governance.services.text_search import Query

UNREGISTERED = Q(consumers=None) | Q(stray=True)


class Seen(NamedTuple):
    slug: str
    team_id: int


@dataclass
class UnregisteredLogin:
    """One login. Its applications and tags can each be claimed alone, which splits a shared account."""

    login: str
    last_read_at: datetime
    contracts: set[Seen] = field(default_factory=set)
    applications: set[str] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)


def strangers(*, contract: str = "", teams: Iterable[int] | None = None, words: str = "") -> list[UnregisteredLogin]:
    """The latest reader first. A login is left out for each contract whose owner ignores it."""
    wanted = Q(track__contract__slug=contract) if contract else Q()
    wanted &= Q() if teams is None else Q(track__contract__team__in=teams)
    unclaimed = Reader.objects.filter(UNREGISTERED).distinct()
    uses = FieldUse.objects.filter(wanted, reader__in=unclaimed, track__retired_at=None)
    latest = uses.values_list("reader", "track__contract__slug", "track__contract__team").annotate(Max("last_read_at"))
    by_reader = defaultdict(list)
    for reader_id, slug, team_id, at in latest:
        by_reader[reader_id].append((Seen(slug, team_id), at))
    query, logins = Query(words), _by_login(unclaimed, by_reader)
    found = [each for each in logins if query.is_in(each.login, *each.applications, *each.tags)]
    return sorted(found, key=lambda each: (-each.last_read_at.timestamp(), each.login))


def _by_login(readers: Iterable[Reader], reads: dict[int, list[tuple[Seen, datetime]]]) -> Iterable[UnregisteredLogin]:
    ignored = set(IgnoredLogin.objects.values_list("contract__slug", "login"))
    found: dict[str, UnregisteredLogin] = {}
    for reader in readers:
        login = reader.login.lower()
        for seen, at in (read for read in reads.get(reader.pk, ()) if (read[0].slug, login) not in ignored):
            stranger = found.setdefault(login, UnregisteredLogin(reader.login, at))
            stranger.last_read_at = max(stranger.last_read_at, at)
            stranger.contracts.add(seen)
            stranger.applications |= {reader.application} - {""}
            stranger.tags.update(reader.tags)
    return found.values()
