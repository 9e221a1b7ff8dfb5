"""The lineage of one query or write. Whatever is not understood gives possible edges."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, location_of, parts_of
from governance.engine.usage.sql import accesses, unclear
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.flow import Stored, edges_into, without
from governance.engine.usage.sql.flows.routines import called_in
from governance.engine.usage.sql.flows.tables import Columns, Tables
from governance.engine.usage.sql.flows.writes import WriteFlows
from governance.engine.usage.sql.parsing import keywords, parse
from governance.engine.usage.sql.scopes import Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql, name_parts
from governance.engine.usage.sql.verbs import RUNS_STRINGS

Parse = Callable[[Sql, str], exp.Expr | None]
_MAX_REMEMBERED = 2_000
_JINJA = re.compile(r"\{[{%]")


@dataclass(frozen=True, slots=True)
class Written:
    verb: str
    table: Location
    edges: frozenset[Edge]
    overwrites: bool = False
    columns: Columns = ()  # those that it fills. A name is empty where it cannot be told


@dataclass(frozen=True, slots=True, kw_only=True)
class Flows:
    edges: frozenset[Edge] = frozenset()  # into the statement's own output
    columns: Columns = ()  # of that output
    written: Sequence[Written] = ()
    reads: dict[tuple[Location, str], Evidence] = field(default_factory=dict)  # as in a TableRead
    tables: frozenset[Location] = frozenset()  # all that it names
    is_understood: bool = True
    tables_unknown: bool = False  # it may read others

    def with_edges(self, more: frozenset[Edge]) -> "Flows":
        """Into its output, and into all that it writes."""
        if not more:
            return self
        written = [replace(each, edges=each.edges | more) for each in self.written]
        return replace(self, edges=self.edges | more, written=written)


class RememberedFlows:
    """Jobs run the same statements again and again, on tables whose columns seldom change."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: dict[Hashable, tuple[Flows, list[object]]] = {}

    def of(self, sql: Sql, place: Place, names: tuple[str, ...]) -> Flows:
        key = (sql.code, (sql.has_names_in_strings or _runs_strings(sql)) and sql.text, place, names)
        known = self._known.get(key)
        if known is None or known[1] != self._state(known[0]):
            if len(self._known) >= _MAX_REMEMBERED:
                self._known.clear()
            flows = flows_of(sql, place, self._tables, names)
            known = self._known[key] = flows, self._state(flows)
        return known[0]

    def _state(self, flows: Flows) -> list[object]:
        return [(self._tables.columns(table), table.name in self._tables.temporary) for table in flows.tables]


def flows_of(sql: Sql, place: Place, tables: Tables, names: Sequence[str] = (), parser: Parse = parse) -> Flows:
    """`names` are new names for the first output columns, as a view may give them."""
    sql = sql.with_names_unquoted(place.dialect).with_escapes_decoded()
    if _JINJA.search(sql.mask):
        return replace(guessed_flows(sql, place, tables), tables_unknown=True)
    tree = parser(sql, place.dialect)
    if tree is None:
        return guessed_flows(sql, place, tables)
    resolver = WriteFlows(tables, place)
    try:
        output = resolver.resolve(tree)
    except Exception:  # A tree of a shape that nobody foresaw must not stop a scan, nor hide an edge.
        return guessed_flows(sql, place, tables)
    if resolver.sources.has_dynamic_table:
        return replace(guessed_flows(sql, place, tables), tables_unknown=True)
    if names:
        output = output.renamed(names)
    lost = frozenset([*_lost(sql, tree, resolver, tables, place), *_in_strings(sql, place, tables)])
    written = []
    for each in resolver.writings:
        for table, filled in (each.filled or {each.table: []}).items():
            edges = edges_into(filled, each.rows) - {Edge(table, (), "", EdgeKind.ROWS)}
            names_filled = tuple(name.lower() for name, _ in filled)
            written.append(Written(each.verb, table, edges | lost, each.overwrites, names_filled))
    columns = [*output.columns, *_unlisted(output, tables)]
    return Flows(
        edges=edges_into(columns, (Ref(resolver.flow.rows),)) | lost,
        columns=() if output.open else tuple(name.lower() for name, _ in output.columns),
        written=written,
        reads=_possible(lost) | _reads(resolver),
        tables=frozenset(resolver.sources.met),
    )


def _unlisted(output: Relation, tables: Tables) -> Iterator[tuple[str, tuple[Ref, ...]]]:
    """A `*` also passes on the columns that a contract does not list yet."""
    for ref in output.rest:
        if isinstance(ref.node, Stored) and tables.may_have_more(ref.node.table):
            yield EVERY, without((ref,), tables.columns(ref.node.table))


def _lost(sql: Sql, tree: exp.Expr, resolver: WriteFlows, tables: Tables, place: Place) -> Iterator[Edge]:
    """A name that is in the text, but that no rule came to, may go anywhere."""
    words = sql.words() - keywords(place.dialect) - resolver.names_accounted_for(tree)
    if words:
        words -= set(re.findall(r"\b(\w++)\s*+(?:\(|=>|key\s+update\b)", sql.code.lower()))
    for word in filter(str.isidentifier, words):
        for table in resolver.sources.met:
            columns = tables.columns(table)
            if not columns or word in columns:
                yield Edge(table, (word,), "", EdgeKind.POSSIBLE)


def _runs_strings(sql: Sql) -> bool:
    return "'" in sql.mask and any(map(RUNS_STRINGS.fullmatch, called_in(sql.code)))


def _in_strings(sql: Sql, place: Place, tables: Tables) -> Iterator[Edge]:
    """Functions such as `crosstab` and `dblink` are given a query as text."""
    for string in sql.strings(place.dialect) if _runs_strings(sql) else ():
        yield from guessed_flows(Sql.read(string, place.dialect), place, tables).edges


def _reads(resolver: WriteFlows) -> dict[tuple[Location, str], Evidence]:
    reads: dict[tuple[Location, str], Evidence] = {}
    for node, evidence in resolver.flow.fields.items():
        if isinstance(node, Stored):
            key = (node.table, node.column[0] if node.column else "")
            if key not in reads or evidence.outweighs(reads[key]):
                reads[key] = evidence
    with_columns = {table for table, column in reads if column}
    return {key: evidence for key, evidence in reads.items() if key[1] or key[0] not in with_columns}


def _possible(edges: frozenset[Edge]) -> dict[tuple[Location, str], Evidence]:
    return {(edge.table, edge.column[0]): Evidence.POSSIBLE for edge in edges}


def guessed_flows(sql: Sql, place: Place, tables: Tables) -> Flows:
    """Any column of any table that the text names may go anywhere in what it writes."""
    targets = {tables.locate(parts_of(name), place) for name in accesses.tables_written(sql)}
    sources = {tables.locate(parts_of(name), place) for name in tables_named(sql, tables)} - targets
    edges = frozenset(Edge(table, EVERY_COLUMN, "", EdgeKind.POSSIBLE) for table in sources)
    written = [Written("unknown", table, edges) for table in sorted(targets)]
    return Flows(
        edges=edges,
        written=written,
        reads=_possible(edges),
        tables=frozenset(sources | targets),
        is_understood=False,
        tables_unknown=not sources or unclear.ends_early(sql),
    )


def tables_named(sql: Sql, tables: Tables) -> set[Location]:
    """Those that follow FROM or JOIN, and any other name of a known table, even inside a string."""
    names = {location_of(parts) for parts in map(name_parts, set(re.findall(DOTTED_NAME, sql.text))) if parts}
    return accesses.names_read(sql).tables | {name for name in names if tables.knows(name)}
