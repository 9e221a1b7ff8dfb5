"""A Kafka cluster as a connection. Its topics are its tables, and each consumer group reads all of a topic's fields."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from governance.connectors.base import (
    Connector,
    Cursor,
    Fetched,
    Relation,
    Request,
    Requirement,
    Trouble,
)
from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.positions import Listing, Position
from governance.engine.contract import Contract
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.results import Counts, DailyReads, Evidence, LogResult
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema.objects import Definition, Key, Kind
from governance.engine.usage.schema.reports import Access, Dump, TableUse
from governance.engine.usage.times import Times
from governance.engine.usage.topics import listed_as

_INTERNAL = ("__", "_schemas", "_confluent")
_RIGHTS = "--operation Describe --cluster --group '*' --topic '*'"
_GRANT = "Give the login Describe on the cluster, on every group and on every topic."

Readers = Mapping[str, Collection[str]]  # groups, by topic


class Kafka(Connector):
    platform = "kafka"
    knows_logins_only = True
    shows_schemas = False
    every_minutes = 5
    # A group's offsets show its reads for as long as the brokers keep them, which by default is at least this.
    longest_cover = timedelta(days=1)

    def __init__(self, url: str) -> None:
        self._brokers = Brokers.parse(url)
        self.place = self._brokers.place

    def connect(self) -> None:
        from governance.connectors.streams.clients import Clients
        from governance.connectors.streams.groups import may_see_all

        if self._brokers.reads_own_files and not self.uses_own_settings:
            raise InputError("The server uses no key of its own. Give it as ssl.certificate.pem and ssl.key.pem.")
        clients = Clients(self._brokers)
        self._admin = clients.admin()
        topics = clients.metadata(self._admin).topics
        self._partitions = {name: list(each.partitions) for name, each in sorted(topics.items())}
        self._undescribed = [name for name, each in sorted(topics.items()) if each.error]
        self._sees_all = may_see_all(self._admin)

    def close(self) -> None:
        del self._admin  # which is how it is closed

    def requirements(self) -> list[Requirement]:
        found = [Requirement("List the topics", True)]
        if self._sees_all is not None:
            user = shlex.quote(f"User:{self._brokers.settings.get('sasl.username', 'NAME')}")
            command = f"kafka-acls.sh --add --allow-principal {user} {_RIGHTS}"
            found.append(Requirement("See every consumer group", self._sees_all, _GRANT, command))
        return found

    def location_of(self, relation: Relation) -> Location:
        return _location(relation.name)

    def read_schema(self, only: Selection | None = None) -> Contract:
        raise InputError(
            "A cluster does not know its topics' fields. Connect its schema registry, and choose a subject."
        )

    def listing(self) -> Listing:
        from governance.connectors.streams.groups import list_groups

        listing = list_groups(self._admin, self._partitions, self._brokers.groups)
        listing.failures += [f"The partitions of {name} could not be listed" for name in self._undescribed]
        return listing

    def fetch(self, request: Request) -> Fetched:
        now, cursor = datetime.now(UTC), request.cursor or {}
        listing = self.listing()
        if self._sees_all is None:
            listing.failures.append("The cluster did not say whether this login may see every group")
        marks = {f"{topic} {group}": _mark(each) for (group, topic), each in listing.positions.items()}
        readers = _readers(listing, {key for key, mark in marks.items() if cursor.get("marks", {}).get(key) != mark})
        topics = [name for name in self._partitions if not name.startswith(_INTERNAL) or _is_in(request.catalog, name)]
        contracted = sorted({each for each in (*topics, *cursor.get("topics", ())) if _is_in(request.catalog, each)})
        filled = _filled(listing)
        needed = {each for topic in contracted for each in _copies(topic, filled)}
        troubles = list(self._troubles(listing, sorted(needed - self._partitions.keys())))
        is_whole = bool(self._sees_all) and not listing.failures
        if not is_whole:  # or a group that was missed would look new, and so seem to have read
            marks = cursor.get("marks", {}) | marks
        digest = sha256(" ".join(topics).encode()).hexdigest()
        is_new = request.wants_catalog or digest != cursor.get("digest")
        span = _span(cursor, now, self.longest_cover)
        result = LogResult(
            name=self.place,
            format="kafka",
            fingerprint=now.isoformat(),
            counts=Counts(statements=sum(map(len, readers.values()))),
            span=span,
            holes=() if is_whole else (span,),
            doubts=() if is_whole and span.start < now else ("It does not show every read since the last sync.",),
            platform=self.platform,
            rows=tuple(_rows(request.catalog, readers, now)),
            table_uses=tuple(_uses(readers, now)),
            dump=_dump(topics, digest, now) if is_new else None,
        )
        return Fetched(
            cursor={"at": now.isoformat(), "marks": marks, "digest": digest, "topics": contracted},
            result=result,
            relations=[Relation("", "", name, "topic") for name in topics] if is_new else None,
            troubles=troubles,
        )

    def _troubles(self, listing: Listing, missing: list[str]) -> Iterator[Trouble]:
        if listing.failures:
            remedy = f"{_GRANT} If the cluster cannot list groups, name them in the address with ?groups=a,b."
            yield Trouble("partial-listing", f"{listing.failures[0]}, so a reader may have been missed.", remedy)
        if missing:
            message = f"The cluster no longer shows the topic {missing[0]}, so its readers cannot be seen."
            remedy = "If it still exists, give the login Describe on it."
            yield Trouble("hidden-topic", message, remedy, is_doubt=True, names=tuple(missing))


def _location(topic: str) -> Location:
    return Location("", "", listed_as("topic", topic))


def _is_in(catalog: Catalog, topic: str) -> bool:
    return bool(catalog.listed(_location(topic).name))


def _mark(position: Position) -> str:
    return sha256(str(sorted(position.offsets.items())).encode()).hexdigest()[:12]


def _span(cursor: Cursor, now: datetime, longest: timedelta) -> Span:
    last = datetime.fromisoformat(cursor["at"]) if "at" in cursor else now
    return Span(min(max(last, now - longest), now), now)


def _readers(listing: Listing, moved: Collection[str]) -> Readers:
    """A validator passes messages on as they are, so whoever reads its valid topic reads its source."""
    direct: defaultdict[str, set[str]] = defaultdict(set)
    for (group, topic), position in listing.positions.items():
        is_reading = position.has_members or position.has_backlog or f"{topic} {group}" in moved
        if is_reading and not position.is_validator(group):
            direct[topic].add(storable(group))
    filled, readers = _filled(listing), {}
    for topic in {*direct, *filled}:
        readers[topic] = sorted({group for each in _copies(topic, filled) for group in direct.get(each, ())})
    return readers


def _filled(listing: Listing) -> Mapping[str, set[str]]:
    """The valid topics of the validators that read each topic."""
    filled: defaultdict[str, set[str]] = defaultdict(set)
    for (group, topic), position in listing.positions.items():
        if position.is_validator(group):
            filled[topic] |= position.filled_topics
    return filled


def _copies(topic: str, filled: Mapping[str, set[str]]) -> set[str]:
    """The topic, and every other that its messages reach through validators."""
    reached = {topic}
    while further := {each for one in reached for each in filled.get(one, ())} - reached:
        reached |= further
    return reached


def _rows(catalog: Catalog, readers: Readers, now: datetime) -> Iterator[DailyReads]:
    """Each sync that finds a group reading counts as one read."""
    tally = (Evidence.STAR, now.date(), 1, now, now, str(Times.whole_day(1)))
    fields = set()
    for topic, groups in readers.items():
        for table in catalog.listed(_location(topic).name):
            for column in table.children or (table,):
                fields |= {(table.contract, table.major, column.text, group) for group in groups}
    for contract, major, field, group in sorted(fields):
        yield DailyReads(contract, major, field, group, "", (), *tally)


def _uses(readers: Readers, now: datetime) -> Iterator[TableUse]:
    for topic, groups in readers.items():
        for group in groups:
            yield TableUse(Location("", "", topic.lower()), group, Access.READ, 1, now, now)


def _dump(topics: Collection[str], digest: str, now: datetime) -> Dump:
    """Nothing in a cluster depends on a field, as a view does in a database."""
    return Dump({Key(Kind.TABLE, _location(each)): Definition(kind=Kind.TABLE) for each in topics}, digest, now)
