"""Which builds still hold, and the builds that a source's catalog stands for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import IN_DOUBT, Build, Edge, EdgeKind
from governance.engine.usage.schema.objects import EVERY, TEMPORARY, Definition, Kind, may_be
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.sql.flows.routines import Routines


def current(builds: Iterable[Build]) -> list[Build]:
    """Those that nothing later has replaced, oldest first. Of two at one instant, the one given later is later.

    A drop is kept, since it must also replace older builds that arrive after it.
    """
    by_name: defaultdict[tuple[str, str], list[Build]] = defaultdict(list)
    for build in sorted(builds, key=lambda each: each.at):
        name = build.table[1:]
        by_name[name] = [*(old for old in by_name[name] if not _is_replaced(old, build)), build]
    return sorted((build for each in by_name.values() for build in each), key=lambda each: each.at)


def _is_replaced(old: Build, new: Build) -> bool:
    return may_be(old.table, new.table) and (new.replaces or old.job in (new.job, new.job + IN_DOUBT))


def derived_tables(builds: Iterable[Build]) -> dict[Location, tuple[str, ...]]:
    """For `Catalog.derived`: each table that is built from another, with its columns where they are known."""
    columns: dict[Location, tuple[str, ...]] = {}
    derived = set()
    for build in current(builds):
        columns[build.table] = build.columns or columns.get(build.table, ())
        if build.edges:
            derived.add(build.table)
    return {table: names for table, names in columns.items() if table in derived}


def views_in(catalog: RememberedCatalog) -> list[Build]:
    """One build for each view and materialized view that the source has now."""
    objects, routines, builds = catalog.objects(), Routines(), []
    for key, definition in objects.items():
        if definition.kind is Kind.FUNCTION:
            routines.learn_definition(key, definition)
    for key, definition in objects.items():
        if definition.kind.is_view and key.location.schema != TEMPORARY:
            edges = frozenset(_guessed_edges(definition)) if definition.edges is None else definition.edges
            edges |= routines.edges_of(call.name for call in definition.calls)
            at = catalog.changed_at(key)
            builds.append(Build(table=key.location, at=at, edges=edges, is_view=True, columns=definition.columns))
    return builds


def dropped_views_in(catalog: RememberedCatalog) -> list[Build]:
    """A build with no edges for each view that a log shows to have gone, as with a CASCADE."""
    builds = []
    for key, entry in catalog.entries.all.items():
        definition = catalog.entries.standing(entry.moved_to) if entry.moved_to else entry.definition
        if entry.is_dropped and definition and definition.kind.is_view and key not in catalog.dumped:
            builds.append(Build(table=key.location, at=entry.at, is_view=True))
    return builds


def _guessed_edges(view: Definition) -> Iterator[Edge]:
    """For a view that was stored without its edges."""
    for name, sources in view.outputs:
        yield from (Edge(table, column, name, EdgeKind.VALUE) for table, column in sources)
    for use in view.uses:
        if use.read and use.column:
            yield Edge(use.table, use.column, "", EdgeKind.POSSIBLE)
        elif not use.column and use.table.name != EVERY:
            yield Edge(use.table, (), "", EdgeKind.ROWS)
