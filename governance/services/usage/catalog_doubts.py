"""Dependents, and the doubts that come from sources' catalogs, for many deprecations in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import Q
from django.utils import timezone

from governance.engine.deprecations.doubts import Doubt
from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog, Home, Location, Place
from governance.engine.usage.schema import doubts
from governance.engine.usage.schema.contract_views import views_of
from governance.engine.usage.schema.objects import EVERY, Definition, Key, Need, may_be, written
from governance.models import Binding, Dependency, Deprecation, KnownTable, Source, SourceCatalog, Version
from governance.models.contracts import parse
from governance.services.usage import scan_catalog, source_catalogs, stored_places
from governance.services.usage.stored_places import Target

_RETYPES = ("type-changed|", "scale-changed|", "time-zone-changed|")  # how their change keys begin
_STRENGTH = {Need.MAYBE: 0, Need.STAR: 1, Need.NAMED: 2}


@dataclass(frozen=True)
class _Subject:
    deprecation: Deprecation
    targets: list[Target]
    homes: frozenset[Home]


def doubts_of(chosen: Sequence[Deprecation], now: datetime) -> dict[int, list[Doubt]]:
    """By deprecation."""
    found: dict[int, list[Doubt]] = {each.pk: [] for each in chosen}
    if not chosen:
        return found
    scanned = Source.objects.filter(Q(scanned=True) | Q(catalog__isnull=False))
    sources = list(scanned.select_related("catalog", "created_by").defer("catalog__document"))
    heads = Version.objects.filter(pk__in={each.track.head_id for each in chosen if each.track.head_id})
    documents = dict(source_catalogs.with_views(heads).values_list("pk", "document"))
    if not sources and not documents:
        return found
    subjects = _subjects(chosen)
    facts = _Facts(sources, subjects, now)
    for subject in subjects:
        deprecation = subject.deprecation
        found[deprecation.pk] += facts.doubts(subject)
        if deprecation.field and deprecation.track.head_id in documents and not facts.has_dump(subject):
            found[deprecation.pk] += _dependents(subject, _held_by(documents[deprecation.track.head_id]), {})
    return found


def _subjects(chosen: Sequence[Deprecation]) -> list[_Subject]:
    catalogs = scan_catalog.of_tracks({each.track for each in chosen})
    subjects = []
    for each in chosen:
        catalog = catalogs[each.track_id]
        homes = frozenset(home for state in catalog.states.values() for home in state.homes)
        subjects.append(_Subject(each, list(stored_places.targets(catalog, each.path if each.field else ())), homes))
    return subjects


class _Facts:
    def __init__(self, sources: list[Source], subjects: list[_Subject], now: datetime) -> None:
        self._sources = {source.pk: source for source in sources}
        self._own = {source.pk: list(_about_source(source, now)) for source in sources}
        self._bound: defaultdict[int, dict[int, bool]] = defaultdict(dict)  # False for a source that was unbound
        self._dependencies: defaultdict[tuple[str, str], list[Dependency]] = defaultdict(list)
        self._tables: defaultdict[str, list[KnownTable]] = defaultdict(list)
        if sources:
            self._load(subjects)

    def _load(self, subjects: list[_Subject]) -> None:
        bindings = Binding.objects.filter(contract__in={each.deprecation.contract_id for each in subjects})
        for contract_id, source_id, unbound_at in bindings.values_list("contract", "source", "unbound_at"):
            self._bound[contract_id][source_id] = unbound_at is None
        targets = [target for each in subjects for target in each.targets]
        names = {place.name for target in targets for place in target.places}
        columns = {_first(target.column) for target in targets}
        for row in Dependency.objects.filter(table__in=[*names, EVERY], column__in=[*columns, EVERY]):
            self._dependencies[row.table, row.column].append(row)
        for table in KnownTable.objects.filter(name__in=names, column=""):
            self._tables[table.name].append(table)

    def _bound_sources(self, subject: _Subject) -> list[Source]:
        bound = self._bound[subject.deprecation.contract_id]
        return [self._sources[pk] for pk, is_bound in bound.items() if is_bound and pk in self._sources]

    def has_dump(self, subject: _Subject) -> bool:
        return any(catalog and catalog.dumped_at for catalog in map(_catalog, self._bound_sources(subject)))

    def doubts(self, subject: _Subject) -> list[Doubt]:
        bound = self._bound_sources(subject)
        rows = [row for target in subject.targets for row in self._candidates(target)]
        holders = {row.source_id: self._sources[row.source_id] for row in rows if row.source_id in self._sources}
        counted = {pk: source.name for pk, source in holders.items() if self._speaks_for(source, subject)}
        rows = [row for row in rows if row.source_id in counted]
        found = _dependents(subject, [row for row in rows if row.need != Need.MISSED], counted)
        found += _missed_reads(subject, [row for row in rows if row.need == Need.MISSED], counted)
        for source in bound:
            found += self._own[source.pk]
        for target in subject.targets:
            found += self._about_table(target, subject, bound)
        return found

    def _candidates(self, target: Target) -> Iterator[Dependency]:
        for name in {*(place.name for place in target.places), EVERY}:
            for column in (_first(target.column), EVERY):
                yield from self._dependencies.get((name, column), ())

    def _speaks_for(self, source: Source, subject: _Subject) -> bool:
        """A view that nobody has run binds no source, so one that is not bound counts if it may be the right one."""
        contract = subject.deprecation.contract
        if (is_bound := self._bound[contract.pk].get(source.pk)) is not None:
            return is_bound
        if not (source.trusted or source.created_by.is_admin or source.team_id in (contract.team_id, None)):
            return False
        catalog = _catalog(source)
        databases = catalog.databases if catalog else []
        for platform, database in subject.homes:
            is_on_platform = not platform or source.platform in (platform, "")
            if is_on_platform and (not database or not databases or database in databases):
                return True
        return False

    def _about_table(self, target: Target, subject: _Subject, bound: list[Source]) -> Iterator[Doubt]:
        names = {source.pk: source.name for source in bound}
        rows = [row for name in {place.name for place in target.places} for row in self._tables.get(name, ())]
        rows = [row for row in rows if row.source_id in names and _is_at(row.database, row.schema, row.name, target)]
        # A source that posts its own batches, or has sent nothing since catalogs began, may well have the table.
        all_report = sum(self._bound[subject.deprecation.contract_id].values()) == len(bound)
        if bound and not rows and all_report and all(map(_catalog, bound)):
            yield doubts.table_not_found(sorted(names.values()), written(target.places[0]))


def _catalog(source: Source) -> SourceCatalog | None:
    return getattr(source, "catalog", None)


def _about_source(source: Source, now: datetime) -> Iterator[Doubt]:
    catalog = _catalog(source)
    if catalog is None or catalog.dumped_at is None:
        if source.scanned:
            yield doubts.no_catalog(source.name, source.pk)
        return
    if catalog.gap:
        yield doubts.outdated(source.name, source.pk, catalog.gap, timezone.get_default_timezone())
    if unknown := doubts.unknown_objects(source.name, source.pk, catalog.unknown, now):
        yield unknown


def _dependents(subject: _Subject, rows: Iterable[Dependency], sources: dict[int, str]) -> list[Doubt]:
    """One for each object, by its strongest need."""
    deprecation = subject.deprecation
    if deprecation.field_stays and not deprecation.change_key.startswith(_RETYPES):
        return []
    needs: dict[tuple[int, str, str], tuple[Need, str]] = {}
    for row in rows:
        for target in subject.targets:
            key, need = (row.source_id or 0, row.kind, row.name), _need(row, target, stays=deprecation.field_stays)
            if need and (key not in needs or _STRENGTH[need] > _STRENGTH[needs[key][0]]):
                needs[key] = (need, deprecation.field or target.label)
    return [
        doubts.dependent(sources.get(source_id, ""), source_id, kind, name, need, label, stays=deprecation.field_stays)
        for (source_id, kind, name), (need, label) in sorted(needs.items())
    ]


def _missed_reads(subject: _Subject, rows: Iterable[Dependency], sources: dict[int, str]) -> list[Doubt]:
    names = defaultdict(set)
    for row in rows:
        if any(_is_at(row.database, row.schema, row.table, target) for target in subject.targets):
            names[row.source_id].add(row.name)
    return [doubts.missed_reads(sources[pk], pk, sorted(names[pk])) for pk in sorted(names)]


def _need(row: Dependency, target: Target, *, stays: bool) -> Need | None:
    need = Need(row.need)
    if not _is_at(row.database, row.schema, row.table, target) or (stays and (not row.is_bound or need is Need.MAYBE)):
        return None
    if not target.column:
        return None if row.column or row.goes_with_table else need
    if row.column == EVERY:
        return need if len(target.column) == 1 else None
    named = (row.column, *row.inside.split(".")) if row.inside else (row.column,)
    if named[: len(target.column)] == target.column:
        return need
    return Need.MAYBE if target.column[: len(named)] == named and need is Need.NAMED and not stays else None


def _is_at(database: str, schema: str, table: str, target: Target) -> bool:
    name = Location(database, schema, "" if table == EVERY else table)
    return any(may_be(name, place) for place in target.places)


def _first(column: tuple[str, ...]) -> str:
    return column[0] if column else ""


@lru_cache(maxsize=256)
def _held_by(document: str) -> list[Dependency]:
    """The dependencies of the views in a contract. They are not stored."""
    from governance.engine.usage.sql.analyser import Analyser

    contract = parse(document)
    analyser = Analyser(Catalog.build([(contract.slug, 0, contract)]))
    objects: dict[Key, Definition] = {}
    for dialect, script in views_of(contract):
        with suppress(InputError):  # The property is free text.
            objects.update(analyser.read_dump([script], Place(dialect or "postgres")).objects)
    return source_catalogs.unsaved_dependencies(objects)
