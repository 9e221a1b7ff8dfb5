"""The one shape that every format is read into.

ODCS is the stored form: each importer builds an ODCS document, and `formats.odcs` reads that into these classes.
What ODCS has no key for travels as a custom property, named beside its attribute.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple

from governance.engine.errors import InputError, Problem
from governance.engine.paths import FieldPath, format_path, parse_path
from governance.engine.policy import Policy

Scalar = str | int | Decimal | bool | None


class Semver(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    def bumped(self, bump: str) -> Semver:
        """The next version for a bump of none, patch, minor or major."""
        return {
            "none": self,
            "patch": Semver(self.major, self.minor, self.patch + 1),
            "minor": Semver(self.major, self.minor + 1, 0),
            "major": Semver(self.major + 1, 0, 0),
        }[bump]


class Bound(NamedTuple):
    value: Decimal | str  # text for a date or a time
    exclusive: bool = False


@dataclass(frozen=True, slots=True)
class Limits:
    """A field's `logicalTypeOptions`, in one spelling."""

    minimum: Bound | None = None
    maximum: Bound | None = None
    multiple_of: Decimal | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    format: str | None = None
    precision: int | None = None  # custom property `precision`
    scale: int | None = None  # custom property `scale`
    min_items: int | None = None
    max_items: int | None = None
    unique_items: bool = False
    min_properties: int | None = None
    max_properties: int | None = None
    has_timezone: bool | None = None
    default_timezone: str | None = None
    dimensions: int | None = None


@dataclass(frozen=True, slots=True)
class QualityRule:
    """A `quality` entry. One that only lists allowed values, with no tolerance, is `Field.allowed_values` instead."""

    kind: str  # library | sql | text | custom
    metric: str = ""  # nullValues, missingValues, invalidValues, duplicateValues or rowCount
    name: str = ""
    unit: str = "rows"  # rows | percent
    operators: Mapping[str, Any] = field(default_factory=dict)  # {"mustBeLessThan": Decimal(5)}; a pair for "between"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    body: str = ""  # the query, text or implementation
    extra: Mapping[str, Any] = field(default_factory=dict)
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class ServiceLevel:
    """An `slaProperties` entry."""

    name: str  # one spelling: freshness, completeness, volume, retention, frequency, timeOfAvailability, endOfLife...
    value: Scalar = None  # as written
    unit: str = ""
    element: str = ""
    seconds: Decimal | None = None  # where the value is a duration
    amount: Decimal | None = None  # where it is a percentage or a number of rows
    time_of_day: time | None = None  # "by 02:00"
    day: date | None = None  # endOfLife, endOfSupport, generalAvailability
    percentile: Decimal | None = None  # 99, for the name `latencyPercentile`
    objective: Decimal | None = None  # 95, for "on 95% of days"
    window_days: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Element:
    """What tables and fields have in common."""

    name: str
    path: FieldPath
    id: str = ""
    physical_name: str = ""
    physical_type: str = ""
    description: str = ""
    business_name: str = ""
    fields: tuple[Field, ...] = ()  # an array has one, named "[]"; a map has "key" and "value"
    quality: tuple[QualityRule, ...] = ()
    deprecated: bool = False
    sunset: date | None = None  # custom property `sunset`
    replaced_by: tuple[str, ...] = ()  # custom property `replacedBy`, as written
    renamed_from: tuple[str, ...] = ()  # custom property `renamedFrom`: the author's word, or Avro aliases
    closed: bool = False  # custom property `closed`: no other fields are accepted
    reserved: tuple[str, ...] = ()  # custom property `reserved`: Protobuf names, numbers and ranges like "9-11"
    labels: Mapping[str, Any] = field(default_factory=dict)  # tags, examples and the like: they promise nothing
    extra: Mapping[str, Any] = field(default_factory=dict)  # keys that the engine does not understand
    line: int | None = field(default=None, compare=False)

    @property
    def stored_name(self) -> str:
        """The name that queries and data files use."""
        return self.physical_name or self.name

    def walk(self) -> Iterator[Field]:
        """Every field inside this element, parents first."""
        for child in self.fields:
            yield child
            yield from child.walk()


@dataclass(frozen=True, slots=True, kw_only=True)
class Field(Element):
    logical_type: str = ""  # ODCS's word, in lower case
    required: bool = False  # not null
    must_be_present: bool = False  # custom property `mustBePresent`: JSON Schema's `required`, Avro without a default
    has_default: bool = False  # custom property `default`
    default: Any = None
    unique: bool = False
    primary_key: bool = False
    key_position: int | None = None
    references: tuple[str, ...] = ()  # foreign keys, as "table.field"
    classification: str = ""
    allowed_values: tuple[Scalar, ...] | None = None
    limits: Limits = Limits()
    wire_number: int | None = None  # custom property `wireNumber`


class ForeignKey(NamedTuple):
    """A table's `relationships` entry over several columns. One over a single column is `Field.references`."""

    columns: tuple[str, ...]
    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Table(Element):
    foreign_keys: tuple[ForeignKey, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()  # custom property `uniqueKeys`: those of several columns
    shows_keys: bool = field(default=False, compare=False)  # it is a live table, which has no key but those listed
    exact_path: tuple[str, ...] = field(default=(), compare=False)  # a live table's schema and name, in their own case

    def stored_parts(self, servers: Iterable[Server]) -> list[str]:
        """A schema or a table may have a dot in its name. Its server's schema and its own name then say where."""
        for server in servers:
            if self.physical_name == f"{server.own_schema}.{self.name}":
                return [server.own_schema, self.name]
        return self.stored_name.split(".")


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    type: str = ""
    environment: str = ""
    database: str = ""  # or catalog, or project
    schema: str = ""  # or dataset
    settings: Mapping[str, Any] = field(default_factory=dict)  # host, topic, path, format and the rest

    @property
    def own_schema(self) -> str:
        """Without its database, which some write before it. On MySQL, the database is the schema."""
        if not self.schema and self.type.lower() in ("mysql", "mariadb"):
            return self.database
        if not self.database or self.schema.lower().startswith(f"{self.database.lower()}."):
            return self.schema.rpartition(".")[2]
        return self.schema


class Alteration(NamedTuple):
    """A replayed statement that made, dropped or changed a table or a column. A rename is under the old name."""

    file: str
    line: int | None
    table: str  # in lower case, without its schema
    column: str = ""  # in lower case; empty for the table itself
    changeset: str = ""  # Liquibase's author:id


@dataclass(frozen=True, slots=True, kw_only=True)
class Contract:
    slug: str
    id: str = ""
    name: str = ""
    version: str = ""  # as written
    semver: Semver | None = None  # None where `version` cannot be read as one
    status: str = "active"
    description: str = ""
    domain: str = ""
    team: str = ""
    owners: tuple[str, ...] = ()
    consumers: tuple[str, ...] = ()  # custom property `consumers`
    consumer_contacts: Mapping[str, str] = field(default_factory=dict)  # custom property `consumerContacts`
    dialect: str = ""  # custom property `dialect`, or from the servers: sqlglot's name, avro, protobuf or jsonschema
    servers: tuple[Server, ...] = ()
    tables: tuple[Table, ...] = ()
    service_levels: tuple[ServiceLevel, ...] = ()
    planned_changes: Mapping[str, date] = field(default_factory=dict)  # custom property `plannedChanges`: key, sunset
    policy: Policy = field(default_factory=Policy)
    labels: Mapping[str, Any] = field(default_factory=dict)
    extra: Mapping[str, Any] = field(default_factory=dict)
    document: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # the whole ODCS document
    format: str = field(default="odcs", compare=False)  # what the source was written in
    file: str = field(default="", compare=False)
    warnings: tuple[Problem, ...] = field(default=(), compare=False)
    alterations: tuple[Alteration, ...] = field(default=(), compare=False, repr=False)  # in the order that they ran
    _indexes: dict[FieldPath, dict[str, list[Element]]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def is_draft(self) -> bool:
        return self.status == "draft"

    def walk(self) -> Iterator[Field]:
        """Every field of every table, parents first."""
        for table in self.tables:
            yield from table.walk()

    def find(self, path: FieldPath) -> Element | None:
        found: Element | None = None
        for part in path:
            found = next((element for element in self._called(part, found) if element.name == part), None)
            if found is None:
                return None
        return found

    def _called(self, name: str, parent: Element | None) -> list[Element]:
        """The tables, or a parent's fields, that have this name or physical name in any letter case."""
        path = parent.path if parent else ()
        if path not in self._indexes:
            index: dict[str, list[Element]] = {}
            for element in parent.fields if parent else self.tables:
                for key in {element.name.lower(), element.stored_name.lower()}:
                    index.setdefault(key, []).append(element)
            self._indexes[path] = index
        return self._indexes[path].get(name.lower(), [])

    def resolve(self, text: str) -> FieldPath:
        """The path that a person means: a lone table may be left out, and case and physical names are forgiven."""
        path = parse_path(text.strip())
        readings = [path]
        if len(self.tables) == 1:
            readings.insert(0 if len(path) == 1 else 1, (self.tables[0].name, *path))
        for find in (self.find, self._find_loosely):
            for reading in readings if path else ():
                if found := find(reading):
                    return found.path
        raise InputError(f"{self.slug} has no field {text[:200]!r}.{self._nearest(text)}")

    def _find_loosely(self, path: FieldPath) -> Element | None:
        found: Element | None = None
        for part in path:
            alike = self._called(part, found)
            if len(alike) != 1:
                return None
            found = alike[0]
        return found

    def _nearest(self, text: str) -> str:
        from difflib import get_close_matches

        close = get_close_matches(text[:200], [format_path(each.path) for each in self.walk()], n=1)
        return f" Did you mean {close[0]}?" if close else ""
