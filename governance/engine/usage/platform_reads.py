"""Reads that a platform reports by table, beside a query's text or in place of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

from governance.engine.usage import via
from governance.engine.usage.catalog import WORD, Contracted, Place
from governance.engine.usage.results import Evidence, FieldRead
from governance.engine.usage.rollup import Reader
from governance.engine.usage.schema.reports import Access
from governance.engine.usage.sql.analyser import Analyser
from governance.engine.usage.sql.flows import derived
from governance.engine.usage.sql.noting import kept_queries, through_views
from governance.engine.usage.sql.objects import Accessed, findings_of

Name = tuple[str, ...]


class PlatformReads:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser, self._catalog = analyser, analyser.catalog
        # Snowflake names the view that was queried and the base tables, but no view in between.
        self._bases_of_contracted_views: defaultdict[Contracted, set[Name]] = defaultdict(set)
        self._through_unknown_views: dict[tuple[Reader, frozenset[Name], date], datetime] = {}

    def accessed(self, objects: Sequence[Accessed], reader: Reader, at: datetime, place: Place) -> frozenset[FieldRead]:
        reads = findings_of(objects, self._catalog, place).reads()
        reads |= self._through_views(objects, reads, place)
        if self._analyser.is_for_a_source:
            reads = reads.union(self._analyser.derived.reported(objects, place))
        bases = frozenset(each.table for each in objects if not each.is_view)
        for view in (each.table for each in objects if each.is_view):
            for contracted in self._catalog.find(view, place).tables:
                self._bases_of_contracted_views[contracted] |= bases
            if not self._catalog.find(view, place).tables or self._analyser.knows_view(view, place):
                name = ".".join('"' + part.replace('"', '""') + '"' for part in view)
                behind = self._analyser.analyse(f"SELECT 1 FROM {name}", place)[0].reads
                reads |= {read for read in behind if not kept_queries.is_note(read) and not derived.is_note(read)}
            if not self._analyser.knows_view(view, place):
                key = (reader, bases | {view}, at.date())
                self._through_unknown_views[key] = max(at, self._through_unknown_views.get(key, at))
        return reads

    def tables_read(self, objects: Sequence[Accessed], place: Place) -> frozenset[FieldRead]:
        """For Discovery, where there is no text to say which were read and which written."""
        noted = (self._analyser.access_notes(Access.READ, each.table, place) for each in objects)
        return frozenset[FieldRead]().union(*noted)

    def _through_views(self, objects: Sequence[Accessed], reads: frozenset[FieldRead], place: Place) -> set[FieldRead]:
        """Notes for views that only the platform knows. It lists a table twice where the query names it too."""
        views = [each.table for each in objects if each.is_view and not self._analyser.knows_view(each.table, place)]
        if not views:
            return set()
        listed = Counter(each.table for each in objects)
        named = [each for each in objects if each.is_view or listed[each.table] > 1]
        direct = {read[:3] for read in findings_of(named, self._catalog, place).reads()}
        return self._noted((read for read in reads if read[:3] not in direct), [".".join(it[-2:]) for it in views])

    def _noted(self, reads: Iterable[FieldRead], views: list[str]) -> set[FieldRead]:
        if not self._analyser.is_for_a_source:
            return set()
        return {note for read in reads for note in through_views.notes_of(read, views)}

    def through_unknown_views(self, place: Place) -> Iterator[tuple[Reader, frozenset[FieldRead], datetime]]:
        """A contracted view may lie between an unknown view and the base tables that both read. Once for each day."""
        for (reader, names, _), at in self._through_unknown_views.items():
            named = {table for name in names for table in self._catalog.find(name, place).tables}
            between = self._bases_of_contracted_views.items()
            hidden = [view for view, bases in between if view not in named and (not bases or bases & names)]
            if hidden:
                yield reader, _all_possible(hidden), at

    def touched(
        self, names: Iterable[Name], query: str, reads: frozenset[FieldRead], place: Place
    ) -> frozenset[FieldRead]:
        """A table that was read, though the query does not name it, lies behind a view that is not known."""
        hidden = []
        for name in names:
            for table in self._catalog.find(name, place._replace(search_path=None)).tables:
                if not any(_is_of(read, table) for read in reads) and not self._names(query, name, table, place):
                    hidden.append(table)
        behind = _all_possible(hidden)
        return behind | self._noted(behind, [via.UNKNOWN_VIEW])

    def _names(self, query: str, name: Name, table: Contracted, place: Place) -> bool:
        if len(name) == 1:  # A plan leaves the schema out, so this may be another schema's table.
            return name[0] in WORD.findall(query.lower())
        return any(_is_of(read, table) for read in self._analyser.mentioned(query, place))


def _is_of(read: FieldRead, table: Contracted) -> bool:
    return (read.contract, read.major) == (table.contract, table.major) and read.field.startswith(f"{table.text}.")


def _all_possible(tables: Iterable[Contracted]) -> frozenset[FieldRead]:
    columns = (column for table in tables for column in table.children)
    return frozenset(FieldRead(column.contract, column.major, column.text, Evidence.POSSIBLE) for column in columns)
