"""Whose a reader's reads are: by query tag, then application name, then login.

A claim never hides another's reads by itself. Those of another team's consumer count for both until that team accepts,
and a login that belongs to nobody stays listed unless the claim was made under it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

ANY_LOGIN = "*"


class Claim(NamedTuple):
    """A name by which logs know a consumer. Case is ignored, and `*` matches anything."""

    id: int
    consumer: int
    kind: str  # tag, application or login
    value: str
    login: str = ""  # under which a tag or an application name was claimed. Blank: the consumer's own logins


class Contest(NamedTuple):
    """A claim on reads that another team's consumer holds."""

    claim: int
    holder: int
    login: str  # in lower case


class Match(NamedTuple):
    consumers: set[int]
    stray: bool  # it also counts as an unregistered login
    contests: set[Contest]  # those not accepted
    # The claims, by consumers that list no login, on a stray. Whether they hold depends on the other readers.
    loose: frozenset[int] = frozenset()
    has_own_login: bool = False  # some consumer lists its login


class Directory:
    def __init__(
        self,
        claims: Iterable[Claim],
        slugs: Mapping[int, str],
        teams: Mapping[int, int],
        accepted: Collection[Contest] = (),
    ) -> None:
        """`slugs` and `teams` are by consumer. A slug counts as a login, and a consumer may have no team yet."""
        self._exact: defaultdict[tuple[str, str], list[Claim]] = defaultdict(list)
        self._patterns: defaultdict[str, list[tuple[str, Claim]]] = defaultdict(list)
        self._with_logins: set[int] = set()
        self._teams, self._accepted = teams, accepted
        for claim in claims:
            self._add(claim)
            if claim.kind == "login":
                self._with_logins.add(claim.consumer)
        for consumer, slug in slugs.items():
            self._add(Claim(0, consumer, "login", slug))

    def _add(self, claim: Claim) -> None:
        if "*" in claim.value:
            self._patterns[claim.kind].append((_as_glob(claim.value), claim))
        else:
            self._exact[claim.kind, claim.value.lower()].append(claim)

    def match_all(self, readers: Mapping[int, tuple[str, str, Iterable[str]]]) -> dict[int, Match]:
        """Each reader is a login, an application name and tags.

        A consumer that lists no login made its claim under the one that carries it, so long as there is only one.
        """
        matches = {pk: self.match(*names) for pk, names in readers.items()}
        logins = defaultdict(set)
        for pk, match in matches.items():
            for claim in match.loose:
                logins[claim].add(readers[pk][0].lower())
        for pk, match in matches.items():
            if any(len(logins[claim]) == 1 for claim in match.loose):
                matches[pk] = match._replace(stray=False)
        return matches

    def match(self, login: str, application: str, tags: Iterable[str]) -> Match:
        login = login.lower()
        by_login = self._find("login", [login], login)
        levels = (self._find("tag", tags, login), self._find("application", [application], login), by_login)
        consumers: set[int] = set()
        contests: set[Contest] = set()
        above: list[Claim] = []
        for level in levels:
            for holder in {claim.consumer for claim in level} - consumers:
                if not any(self._takes(claim, holder, login) for claim in above):
                    consumers.add(holder)
                    contests.update(Contest(claim.id, holder, login) for claim in above)
            above += level
        if not above or by_login or any(claim.login for claim in above):
            return Match(consumers, False, contests, has_own_login=bool(by_login))
        loose = frozenset(claim.id for claim in above if claim.consumer not in self._with_logins)
        return Match(consumers, True, contests, loose)

    def _find(self, kind: str, names: Iterable[str], login: str) -> list[Claim]:
        found: list[Claim] = []
        for name in map(str.lower, filter(None, names)):
            found += self._exact.get((kind, name), ())
            found += [claim for pattern, claim in self._patterns[kind] if fnmatchcase(name, pattern)]
        return [claim for claim in found if not claim.login or fnmatchcase(login, _as_glob(claim.login))]

    def _takes(self, claim: Claim, holder: int, login: str) -> bool:
        team = self._teams.get(holder)
        if team is not None and team == self._teams.get(claim.consumer):
            return True
        return Contest(claim.id, holder, login) in self._accepted


def is_named(value: str, names: Iterable[str]) -> bool:
    """Whether a claim of this value matches any of these names."""
    return any(fnmatchcase(name.lower(), _as_glob(value)) for name in names)


def _as_glob(value: str) -> str:
    return value.lower().replace("[", "[[]").replace("?", "[?]")
