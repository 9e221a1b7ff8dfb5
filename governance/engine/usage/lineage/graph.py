"""Following a column through builds, to any depth."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from governance.engine.usage.catalog import Contracted, Location
from governance.engine.usage.edges import GENERATED, Build, Edge, EdgeKind, composed
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, Column, may_be, written

_DEFAULT_SCHEMA = "public"


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    """A column that the field reaches, or a table whose rows it decides."""

    table: Location
    path: Column  # empty for rows, and where the column cannot be told
    kind: EdgeKind
    build: Build = field(repr=False)  # the step that leads here
    before: Hop | None = field(repr=False)  # None where that step reads the field itself
    first: Build = field(repr=False)  # the step on this path that reads the field itself

    @property
    def column(self) -> str | None:
        return self.path[0] if self.path else None

    @property
    def through(self) -> list[Location]:
        """The tables between the field's and this one, from the field's side."""
        tables: list[Location] = []
        hop = self.before
        while hop:
            if hop.table != (tables[-1] if tables else self.table):  # A table may be updated from itself.
                tables.append(hop.table)
            hop = hop.before
        return tables[::-1]


@dataclass(slots=True)
class _Outgoing:
    """The edges that leave a table under one spelling of its name."""

    by_column: defaultdict[str, list[tuple[Edge, Build]]] = field(default_factory=lambda: defaultdict(list))
    builds: list[Build] = field(default_factory=list)


class Graph:
    def __init__(self, builds: Iterable[Build]) -> None:
        """All of the builds count, so pass them through `builds.current` if some may have been replaced."""
        self._outgoing: defaultdict[str, dict[Location, _Outgoing]] = defaultdict(dict)
        self._built: defaultdict[str, set[Location]] = defaultdict(set)
        self._labels: dict[Location, str] = {}
        self._namesakes_fed_by = cache(self._find_namesakes)
        self._readings: dict[Location, list[tuple[Location, bool]]] = {}
        for build in builds:
            if build.edges:
                self._built[build.table.name].add(build.table)
            for edge in sorted(build.edges):
                self._add(edge, build)

    def _add(self, edge: Edge, build: Build) -> None:
        spellings = self._outgoing[edge.table.name]
        if edge.table not in spellings:
            spellings[edge.table] = _Outgoing()
        outgoing = spellings[edge.table]
        if not outgoing.builds or outgoing.builds[-1] is not build:
            outgoing.builds.append(build)
        if edge.column:
            outgoing.by_column[edge.column[0]].append((edge, build))

    def label(self, table: Location) -> str:
        """`schema.table`, with the database only where another has a table of that name."""
        if table not in self._labels:
            self._labels[table] = self._label(table)
        return self._labels[table]

    def _label(self, table: Location) -> str:
        databases = {each.database for each in self._built.get(table.name, ()) if each.schema == table.schema}
        return written(table if len(databases - {""}) > 1 else table._replace(database=""))

    def follow(self, places: Sequence[Location], column: Column, *, by_first_step: bool = True) -> list[Hop]:
        """Every hop's end, nearest first, each by its shortest path. `places` are where the column's table lives.

        With no column it follows the whole table. What a table writes straight back into itself, as a backfill of
        the field's replacement does, is not followed, but a generated column is. With `by_first_step`, each step that
        reads the field has hops of its own, since each must move before the field can go.
        """
        waiting: deque[Hop] = deque()
        origins = dict(self._spellings_of(places))
        for name, is_sure in origins.items():
            for build, path, kind in self._steps(name, column or EVERY_COLUMN, EdgeKind.VALUE, is_sure):
                if not may_be(build.table, name) or build.table.schema != name.schema or build.job == GENERATED:
                    waiting.append(Hop(build.table, path, kind, build, None, build))
        found: dict[tuple[Location, Column, EdgeKind, int], Hop] = {}
        while waiting:
            hop = waiting.popleft()
            key = (hop.table, hop.path, hop.kind, id(hop.first) if by_first_step else 0)
            if key not in found:
                found[key] = hop
                waiting.extend(self._next(hop, origins))
        return [hop for key, hop in found.items() if not _is_outweighed(key, found)]

    def _next(self, hop: Hop, origins: dict[Location, bool]) -> Iterator[Hop]:
        for name, is_sure in self._names_for(hop.table):
            is_rival = name in origins and name.schema != hop.table.schema  # It may be the field's own table instead.
            if not (is_rival and origins[name]):
                for build, path, kind in self._steps(name, hop.path, hop.kind, is_sure and not is_rival):
                    yield Hop(build.table, path, kind, build, hop, hop.first)

    def _names_for(self, table: Location) -> list[tuple[Location, bool]]:
        """The names under which builds may read a table, each with whether it can mean nothing else."""
        if table not in self._readings:
            names = [name for name in self._outgoing.get(table.name, ()) if self._may_mean(name, table)]
            self._readings[table] = [(name, self._is_plain(name)) for name in names]
        return self._readings[table]

    def _may_mean(self, name: Location, table: Location) -> bool:
        """A table is not the one that it is made from: `orders` is not `staging.orders` where it feeds that."""
        return may_be(name, table) and (name.schema == table.schema or table[1:] not in self._namesakes_made_from(name))

    def _steps(
        self, table: Location, column: Column, kind: EdgeKind, is_sure: bool
    ) -> Iterator[tuple[Build, Column, EdgeKind]]:
        outgoing = self._outgoing[table.name][table]
        kind = kind if is_sure else EdgeKind.POSSIBLE
        if not column:
            yield from ((build, (), kind) for build in outgoing.builds)
            return
        if column == EVERY_COLUMN:
            yield from ((build, (), composed(kind, EdgeKind.ROWS)) for build in outgoing.builds)
        for name in outgoing.by_column if column == EVERY_COLUMN else (column[0], EVERY):
            for edge, build in outgoing.by_column.get(name, ()):
                if _takes(edge, column):
                    yield build, _target(edge, column), composed(kind, edge.kind)

    def _is_plain(self, name: Location) -> bool:
        """Whether a name can mean only one of the tables that are built."""
        built = self._built.get(name.name, ())
        if len(built) < 2:
            return True
        candidates = [each for each in built if self._may_mean(name, each)]
        return all(len({each[part] for each in candidates} - {""}) < 2 for part in range(2))

    def _spellings_of(self, places: Sequence[Location]) -> Iterator[tuple[Location, bool]]:
        """The names under which builds read a contracted table, each with whether it can mean nothing else."""
        for table in sorted({place.name for place in places}):
            schemas = {place.schema for place in places if place.name == table}
            names = [name for name in self._outgoing.get(table, ()) if _may_be_in(name, schemas)]
            if "" in schemas:
                copies = {each for name in names for each in self._namesakes_fed_by(name)} if len(names) > 1 else set()
                originals = [name for name in names if name[1:] not in copies] or names
                yield from ((name, len({each.schema for each in originals} - {""}) < 2) for name in originals)
            else:
                yield from ((name, bool(name.schema) or not self._has_namesake(name, schemas)) for name in names)

    def _has_namesake(self, name: Location, schemas: set[str]) -> bool:
        """Whether a name with no schema may mean a table that is built here, rather than the one in these schemas."""
        qualified = (each for each in self._outgoing[name.name] if each.schema in schemas)
        if any(name[1:] in self._namesakes_made_from(each) for each in qualified):
            return True
        others = (each for each in self._built.get(name.name, ()) if each.schema not in (*schemas, ""))
        return _DEFAULT_SCHEMA not in schemas and any(self._may_mean(name, each) for each in others)

    def _namesakes_made_from(self, origin: Location) -> set[tuple[str, str]]:
        """Those that are created from it. A table may well be updated from itself, under another spelling."""
        return self._namesakes_fed_by(origin, only_created=True)

    def _find_namesakes(self, origin: Location, *, only_created: bool = False) -> set[tuple[str, str]]:
        """`staging.orders` is not the table of a contract that names no schema, if it is made from `sales.orders`."""
        if all(each[1:] == origin[1:] for each in self._built.get(origin.name, ())):
            return set()
        met, waiting = {origin}, [origin]
        while waiting:
            table = waiting.pop()
            for name, outgoing in self._outgoing.get(table.name, {}).items():
                if name == table or (table != origin and may_be(name, table)):
                    new = {build.table for build in outgoing.builds if build.replaces or not only_created} - met
                    met |= new
                    waiting += new
        return {table[1:] for table in met if table.name == origin.name and table.schema != origin.schema}


def columns_of(table: Contracted) -> Iterator[tuple[Contracted, Column]]:
    """Each field of a contracted table, with the column to follow for it."""
    for child in table.children:
        yield child, (child.stored_name,)
        yield from ((inner, (child.stored_name, *path)) for inner, path in columns_of(child))


def _may_be_in(name: Location, schemas: set[str]) -> bool:
    """Databases go by other names in replicas and shares, so they are not compared."""
    return not name.schema or "" in schemas or name.schema in schemas


def _takes(edge: Edge, column: Column) -> bool:
    if EVERY_COLUMN in (edge.column, column):
        return column[0] not in edge.left_out
    return edge.column[: len(column)] == column[: len(edge.column)]


def _target(edge: Edge, column: Column) -> Column:
    if edge.target == EVERY:
        return column
    return (edge.target,) if edge.target else ()


def _is_outweighed(
    key: tuple[Location, Column, EdgeKind, int], found: dict[tuple[Location, Column, EdgeKind, int], Hop]
) -> bool:
    table, path, kind, first = key
    return kind is EdgeKind.POSSIBLE and (table, path, EdgeKind.VALUE, first) in found
