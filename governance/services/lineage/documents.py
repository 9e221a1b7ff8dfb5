"""One document for each source, with the builds that hold now. Pages and the sweep read nothing else."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from governance.engine.usage import edges
from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Build, Lineage
from governance.engine.usage.lineage.builds import current, dropped_views_in, views_in
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.objects import may_be
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.models import Deprecation, Source, SourceCatalog, SourceLineage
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
        body = edges.write_lineage(Lineage([replace(build, at=NO_TIME) for build, _ in steps]))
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


def _stored(source: Source) -> list[Step]:
    steps: list[Step] = []
    for row in source.builds.filter(is_current=True).select_related("edge_set", "reader").order_by("at", "pk"):
        held = json.loads(row.edge_set.document)
        build = Build(
            table=Location(row.database, row.schema, row.name),
            at=row.at,
            edges=edges.read_edges(held["edges"]),
            replaces=row.replaces,
            job=row.job,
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
