"""Matching the readers in logs to consumers: by query tag, then application name, then login."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import NamedTuple

from governance.engine.limits import MAX_NAME_LENGTH
from governance.models import Consumer, FieldUse, Identity, Reader
from governance.services.locks import lock_contracts
from governance.services.usage import reassigned_reads

MAX_TAGS = 20
LOCK = "readers"
"""Held while readers are created or matched, so that a new reader cannot miss a new identity."""


class Names(NamedTuple):
    login: str
    application: str = ""
    tags: tuple[str, ...] = ()

    def clipped(self) -> "Names":
        """Cut to what can be stored and claimed. One odd name must not cost a batch its other reads."""
        tags = tuple(tag[:MAX_NAME_LENGTH] for tag in self.tags[:MAX_TAGS])
        return Names(self.login[:MAX_NAME_LENGTH], self.application[:MAX_NAME_LENGTH], tags)

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps([self.login, self.application, sorted(self.tags)]).encode()).hexdigest()


class Directory:
    """Every live consumer's identities. Case is ignored, and `*` in an identity matches anything."""

    def __init__(self) -> None:
        self._exact: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        self._patterns: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        live = Identity.objects.filter(consumer__archived_at=None).order_by()
        for kind, value, consumer_id in live.values_list("kind", "value", "consumer"):
            if "*" in value:
                self._patterns[kind].append((_as_glob(value), consumer_id))
            else:
                self._exact[kind, value.lower()].add(consumer_id)
        for slug, consumer_id in Consumer.objects.filter(archived_at=None).order_by().values_list("slug", "id"):
            self._exact[Identity.Kind.LOGIN, slug.lower()].add(consumer_id)

    def match(self, names: Names) -> set[int]:
        return (
            self._find(Identity.Kind.TAG, names.tags)
            or self._find(Identity.Kind.APPLICATION, [names.application] if names.application else [])
            or self._find(Identity.Kind.LOGIN, [names.login])
        )

    def _find(self, kind: str, names: Iterable[str]) -> set[int]:
        found: set[int] = set()
        for name in map(str.lower, names):
            found |= self._exact.get((kind, name), set())
            found |= {consumer_id for pattern, consumer_id in self._patterns[kind] if fnmatchcase(name, pattern)}
        return found


def _as_glob(value: str) -> str:
    return value.lower().replace("[", "[[]").replace("?", "[?]")


def reader_ids(wanted: Collection[Names]) -> dict[Names, int]:
    """Find or create readers. The caller holds `LOCK`."""
    prints = {names: names.clipped().fingerprint for names in wanted}
    known = dict(Reader.objects.filter(fingerprint__in=prints.values()).values_list("fingerprint", "id"))
    new = {mark: names.clipped() for names, mark in prints.items() if mark not in known}
    created = Reader.objects.bulk_create(
        Reader(fingerprint=mark, login=names.login, application=names.application, tags=sorted(names.tags))
        for mark, names in new.items()
    )
    if created:
        directory = Directory()
        _link((reader.pk, each) for reader in created for each in directory.match(new[reader.fingerprint]))
    known |= {reader.fingerprint: reader.pk for reader in created}
    return {names: known[mark] for names, mark in prints.items()}


def rematch() -> set[int]:
    """Match every reader again, after identities changed. Returns those that gained a consumer. Hold `LOCK`."""
    directory, links = Directory(), Reader.consumers.through.objects
    had = {(reader_id, consumer_id): pk for pk, reader_id, consumer_id in links.values_list("id", "reader", "consumer")}
    due = {
        (pk, consumer_id)
        for pk, login, application, tags in Reader.objects.values_list("id", "login", "application", "tags")
        for consumer_id in directory.match(Names(login, application, tuple(tags)))
    }
    moved = FieldUse.objects.filter(reader__in={reader_id for reader_id, _ in due ^ had.keys()})
    lock_contracts(moved.values_list("track__contract", flat=True).distinct())
    links.filter(pk__in=[pk for pair, pk in had.items() if pair not in due]).delete()
    gained = due - had.keys()
    _link(gained)
    reassigned_reads.tell(had.keys() - due, gained)
    return {reader_id for reader_id, _ in gained}


def _link(pairs: Iterable[tuple[int, int]]) -> None:
    link = Reader.consumers.through
    link.objects.bulk_create(link(reader_id=reader_id, consumer_id=consumer_id) for reader_id, consumer_id in pairs)
