"""All sources' lineage as one graph. Each process builds it once, and again when a source's has changed."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Build
from governance.engine.usage.lineage.builds import derived_tables
from governance.engine.usage.lineage.graph import Graph, Hop
from governance.engine.usage.schema.objects import Column
from governance.models import SourceLineage
from governance.services.lineage import documents
from governance.services.lineage.documents import Builder, Step

REMEMBERED_FIELDS = 5_000


class KnownLineage:
    """One source's builds never replace another's, which may be a namesake in another database."""

    def __init__(self, by_source: Sequence[Sequence[Step]]) -> None:
        self._by_source = by_source
        self._builders = {id(build): builder for steps in by_source for build, builder in steps}
        self.follow = lru_cache(maxsize=REMEMBERED_FIELDS)(self._follow)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(build for steps in self._by_source for build, _ in steps)

    def _follow(self, places: tuple[Location, ...], column: Column) -> list[Hop]:
        return self._graph.follow(places, column)

    def label(self, table: Location) -> str:
        return self._graph.label(table)

    def builder_of(self, build: Build) -> Builder | None:
        return self._builders[id(build)]

    @cached_property
    def derived(self) -> Mapping[Location, tuple[str, ...]]:
        found: dict[Location, tuple[str, ...]] = {}
        for steps in self._by_source:
            for build, _ in steps:
                for table, columns in derived_tables([build]).items():
                    found[table] = columns or found.get(table, ())
        return found


def current() -> KnownLineage | None:
    """None where no source has any lineage, which takes one query to find out."""
    digests = tuple(SourceLineage.objects.order_by("source").values_list("digest", flat=True))
    if not digests:
        return None
    known = _loaded.get(digests)
    if known is None:
        rows = list(SourceLineage.objects.order_by("source").values_list("digest", "document"))
        known = KnownLineage([documents.read(document) for _, document in rows])
        _loaded.clear()
        _loaded[tuple(digest for digest, _ in rows)] = known  # which may be later than those asked for
    return known


_loaded: dict[tuple[str, ...], KnownLineage] = {}
