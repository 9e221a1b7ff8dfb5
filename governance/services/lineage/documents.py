"""One document for each source, with the builds that hold now. Pages and the sweep read nothing else."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from django.db.models import Min, Q, QuerySet

from governance.engine.usage import edges
from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import NOBODY, Build, Lineage
from governance.engine.usage.lineage import automatic, jobs, scratch
from governance.engine.usage.lineage.builds import current, dropped_views_in, views_in
from governance.engine.usage.names import Names
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.objects import TEMPORARY, may_be
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.models import Deprecation, Source, SourceCatalog, SourceLineage, TableBuild, bulk
from governance.services import heartbeat
from governance.services.locks import lock_contracts

NO_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # so that a document stays the same from one run to the next


class Builder(NamedTuple):
    """Who ran a build."""

    reader_id: int
    login: str
    teams: str  # see `scopes`


Step = tuple[Build, Builder | None]


def write(source: Source, catalog: RememberedCatalog | None = None) -> None:
    """Call it with the readers' lock, when the source's builds or its catalog may have changed."""
    steps = sorted(_steps(source, catalog or _catalog_of(source)), key=lambda step: (step[0].table, step[0].job))
    stored = SourceLineage.objects.filter(source=source)
    if steps:
        timeless = [replace(build, at=NO_TIME, since=None, reader=NOBODY) for build, _ in steps]
        body = edges.write_lineage(Lineage(timeless))
        document = json.dumps(body | {"builders": [builder for _, builder in steps]}, separators=(",", ":"))
        digest = sha256(document.encode()).hexdigest()
        if stored.filter(digest=digest).exists():
            return
        SourceLineage.objects.update_or_create(source=source, defaults={"document": document, "digest": digest})
    elif not stored.delete()[0]:
        return
    lock_contracts(Deprecation.objects.filter(state=Deprecation.State.OPEN).values_list("contract", flat=True))
    heartbeat.soon()


def read(document: str) -> list[Step]:
    data = json.loads(document)
    builders = [Builder(*each) if each else None for each in data["builders"]]
    return list(zip(edges.read_lineage(data).builds, builders, strict=True))


def _catalog_of(source: Source) -> RememberedCatalog:
    document = SourceCatalog.objects.filter(source=source).values_list("document", flat=True).first()
    return wire.read_catalog(json.loads(document)) if document else RememberedCatalog()


def _steps(source: Source, catalog: RememberedCatalog) -> Iterator[Step]:
    """A catalog or a manifest does not say who builds a table, so that is whoever last ran a build of it."""
    views = views_in(catalog)
    stored = _without_dropped_views(_stored(source), views, catalog)
    builders = {id(build): builder for build, builder in stored}
    last_run: defaultdict[tuple[str, str], Builder | None] = defaultdict(lambda: None)
    for build, builder in stored:
        if builder:
            last_run[build.table[1:]] = builder
    for build in current([*dropped_views_in(catalog), *views, *(build for build, _ in stored)]):
        if build.edges:
            unqualified = ("", build.table.name)
            yield build, builders.get(id(build)) or last_run[build.table[1:]] or last_run[unqualified]
    objects, logged = catalog.objects(), {build.table.name for build, _ in stored if build.edges}
    uncalled = [build for build in automatic.procedures_in(objects) if build.table.name not in logged]
    for build in sorted([*automatic.builds_in(objects), *uncalled], key=lambda each: each.made_by):
        yield build, None


def _stored(source: Source) -> list[Step]:
    steps = _with_first_runs(source, _as_steps(source.builds.filter(is_current=True)))
    builds = [build for build, _ in steps]
    passed = scratch.Scratch(_earlier(source, builds), builds)
    steps = [(passed.past_temporary(build), builder) for build, builder in steps]
    holding = set(map(id, jobs.without_fixed([build for build, _ in steps])))
    return [(passed.past_emptied(build), builder) for build, builder in steps if id(build) in holding]


def _with_first_runs(source: Source, steps: list[Step]) -> list[Step]:
    """For the tables that more than one statement fills."""
    counts = Counter(build.table.name for build, _ in steps if jobs.PART in build.job)
    first: dict[tuple[str, ...], datetime] = {}
    for some in bulk.chunks([name for name, count in counts.items() if count > 1]):
        rows = source.builds.filter(name__in=some, job__contains=jobs.PART)
        first |= {
            row[:4]: row[4] for row in rows.values_list("database", "schema", "name", "job").annotate(Min("since"))
        }
    return [(replace(build, since=first.get((*build.table, build.job))), builder) for build, builder in steps]


def _earlier(source: Source, builds: list[Build]) -> list[Build]:
    """What had filled the tables that these read, and that did not last."""
    rows, found = source.builds.filter(is_current=False, project=""), []
    temporary = rows.filter(schema=TEMPORARY)
    left = set(temporary.values_list("name", flat=True).distinct())
    emptied = {build.table.name for build in builds} - {build.table.name for build in builds if build.edges}
    met, wanted = set[str](), scratch.names_read(builds) & (left | emptied)
    while wanted:
        met |= wanted
        for some in bulk.chunks(wanted):
            its_own = Q(schema=TEMPORARY) | Q(name__in=emptied.intersection(some))
            found += [build for build, _ in _as_steps(rows.filter(its_own, name__in=some))]
        wanted = scratch.names_read(found) & (left | emptied) - met
    return sorted(found, key=lambda build: build.at)


def _as_steps(rows: QuerySet[TableBuild]) -> list[Step]:
    steps: list[Step] = []
    for row in rows.select_related("edge_set", "reader").order_by("at", "pk"):
        held = json.loads(row.edge_set.document)
        build = Build(
            table=Location(row.database, row.schema, row.name),
            at=row.at,
            edges=edges.read_edges(held["edges"]),
            replaces=row.replaces,
            job=row.job,
            since=row.since,
            reader=Names(row.reader.login) if row.reader else NOBODY,
            is_view=row.is_view,
            columns=tuple(held["columns"]),
        )
        steps.append((build, Builder(row.reader.pk, row.reader.login, row.teams) if row.reader else None))
    return steps


def _without_dropped_views(steps: Iterable[Step], listed: Iterable[Build], catalog: RememberedCatalog) -> list[Step]:
    """A view that a later schema dump lacks is gone, though no log showed it being dropped."""
    dumped_at = catalog.dump.latest if catalog.dump else NO_TIME
    views = defaultdict(list)
    for view in listed:
        views[view.table.name].append(view.table)
    kept = []
    for build, builder in steps:
        is_listed = any(may_be(build.table, name) for name in views[build.table.name])
        if is_listed or not build.is_view or build.at >= dumped_at:
            kept.append((build, builder))
    return kept
