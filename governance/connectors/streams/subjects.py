"""Schema registries as connections. They show what a topic's schema is, and never who reads it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from governance.connectors.base import Connector, ConnectorError, Fetched, Relation, Request, Requirement
from governance.connectors.streams.registry import Registry, RegistryDown
from governance.engine.contract import Contract
from governance.engine.errors import InputError, MissingExtra
from governance.engine.formats import registered, registries
from governance.engine.formats.registered import Registered
from governance.engine.formats.selection import Selection
from governance.engine.usage import topics
from governance.engine.usage.catalog import Location
from governance.engine.usage.results import Counts, LogResult
from governance.engine.usage.topics import Subject

MAX_SUBJECTS = 100_000
MAX_VERSIONS = 20  # of one subject, that came and were superseded between two syncs
_PAGE = 1000  # a list this long may have been cut short


class Version(NamedTuple):
    number: int
    id: str  # tells it from one that had its number before the subject was deleted
    body: dict


class SchemaRegistry(Connector):
    platform = "kafka"
    shows_readers = False
    every_minutes = 5

    # Of the sync under way: the names in its catalog, and the versions that it found of each contracted subject.
    _contracted: frozenset[str] = frozenset()
    _found: Mapping[str, list[Version]] = {}

    @abstractmethod
    def relations(self) -> list[Relation]:
        """Every subject, without its shape."""

    @abstractmethod
    def newest(self, subject: str) -> Version | None: ...

    @abstractmethod
    def numbered(self, subject: str, number: int) -> Version | None: ...

    @abstractmethod
    def resolved(self, subject: str, version: Version) -> Registered: ...

    def requirements(self) -> list[Requirement]:
        return [Requirement("List the subjects", True)]  # or it would not have connected

    def fetch(self, request: Request) -> Fetched:
        """Only a contracted subject costs a call of its own."""
        self._contracted = frozenset(place.name for each in request.catalog.places_by_major.values() for place in each)
        last_seen = (request.cursor or {}).get("versions", {})
        relations, found = [], {}
        for relation in self.relations():
            if self.location_of(relation).name not in self._contracted:
                relations.append(relation)
            elif versions := self._versions(relation.name, last_seen.get(relation.name)):
                found[relation.name] = versions
                relations.append(relation._replace(shape="".join(f"{each.number}:{each.id} " for each in versions)))
        self._found = found
        cursor = {"versions": {subject: versions[0].number for subject, versions in found.items()}}
        result = LogResult(name=self.place, format="registry", fingerprint="", counts=Counts(), platform=self.platform)
        return Fetched(cursor=cursor, result=result, relations=relations)

    def _versions(self, subject: str, last_seen: int | None = None) -> list[Version]:
        """The newest, and then any others that are new: a producer may have written with each."""
        newest = self.newest(subject)
        if newest is None:
            return []
        between = range(newest.number - 1, last_seen or newest.number, -1)[:MAX_VERSIONS]
        return [newest, *filter(None, (self.numbered(subject, number) for number in between))]

    def location_of(self, relation: Relation) -> Location:
        names = topics.names_for(relation.kind, relation.name, is_in_glue=bool(relation.database))
        return Location("", "", next((name for name in names if name in self._contracted), names[0]))

    def read_schema(self, only: Selection | None = None) -> Contract:
        found = []
        for subject in (each.name for each in self.relations()):
            name = Subject.parse(subject).name
            topic = name.removesuffix(topics.VALUE)
            if only is None or only.has(subject, name, topic):
                for version in self._found.get(subject) or self._versions(subject):
                    schema = self._read(subject, version)
                    found.append(registries.SubjectVersion(subject, version.number, topic, schema))
        return registries.combined(found)

    def _read(self, subject: str, version: Version) -> Contract | InputError:
        """One schema that cannot be read must not hide the others."""
        try:
            return registered.load(self.resolved(subject, version))
        except (ConnectorError, MissingExtra):
            raise
        except InputError as error:
            return error


class Confluent(SchemaRegistry):
    """Or any registry that has its API."""

    def __init__(self, url: str) -> None:
        self._registry = Registry(url)
        self.place = self._registry.url
        self._listed: dict[str, None] = {}

    def connect(self) -> None:
        query = ""
        while len(self._listed) < MAX_SUBJECTS:
            page, before = self._registry.get("subjects", query=query, shape=list), len(self._listed)
            if page is None or not all(isinstance(each, str) for each in page):
                raise RegistryDown(f"{self.place} does not list subjects.", remedy="Check the path of its address.")
            self._listed |= dict.fromkeys(page)
            if len(page) < _PAGE or len(self._listed) == before:
                return
            query = f"offset={len(self._listed)}"
        raise ConnectorError(f"The registry has more than {MAX_SUBJECTS:,} subjects.")

    def close(self) -> None:
        self._registry.close()

    def relations(self) -> list[Relation]:
        """A contract's subject may be an alias, which answers but is not listed."""
        prefix = topics.listed_as("subject", "")
        governed = sorted(name.removeprefix(prefix) for name in self._contracted if name.startswith(prefix))
        return [
            Relation("", "", name, "subject") for name in dict.fromkeys([*self._listed, *governed]) if name.strip(".")
        ]

    def newest(self, subject: str) -> Version | None:
        return self.numbered(subject, -1)

    def numbered(self, subject: str, number: int) -> Version | None:
        body = self._registry.version(Subject.parse(subject), number)
        if body is None:
            return None
        stated = body.get("version")
        return Version(stated if isinstance(stated, int) else 1, str(body.get("id")), body)

    def resolved(self, subject: str, version: Version) -> Registered:
        return self._registry.resolved(version.body, Subject.parse(subject).context)
