"""What catalogs hold, as pages and routes show it."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone

from governance.engine.deprecations.coverage import Span
from governance.engine.paths import format_path
from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.doubts import recently_read
from governance.engine.usage.schema.objects import Kind, may_be
from governance.models import KnownTable, Source, SourceCatalog, Track
from governance.services.usage import scan_catalog

_MAX_UNLISTED = 100


@dataclass(frozen=True, kw_only=True)
class Summary:
    dumped_at: datetime | None = None
    logs_until: datetime | None = None
    gap: Span | None = None
    counts: dict[str, int] = field(default_factory=dict)  # by kind
    unknown: list[str] = field(default_factory=list)


class UnlistedColumn(NamedTuple):
    """A column that queries name and the contract lacks."""

    path: str
    source: str
    last_read_on: date | None
    last_read_by: str


def summary(source: Source) -> Summary:
    stored = SourceCatalog.objects.filter(source=source).defer("document").first()
    if stored is None:
        return Summary()
    return Summary(
        dumped_at=stored.dumped_at,
        logs_until=stored.logs_until,
        gap=stored.gap,
        counts={kind.value: stored.counts[kind] for kind in Kind if kind in stored.counts},
        unknown=recently_read(stored.unknown, timezone.now()),
    )


def unlisted_columns(track: Track) -> list[UnlistedColumn]:
    """The latest first."""
    bound = track.contract.bindings.filter(unbound_at=None).values("source")
    rows = KnownTable.objects.filter(source__in=bound).exclude(column="").select_related("source")
    catalog = scan_catalog.of_tracks([track])[track.pk]
    places = catalog.places
    rows = rows.filter(name__in={place.name for each in places.values() for place in each}).order_by(
        "-queried_on", "pk"
    )
    found: dict[str, UnlistedColumn] = {}
    for row in rows[: 10 * _MAX_UNLISTED]:
        name = Location(row.database, row.schema, row.name)
        for table in catalog.tables:
            is_here = any(may_be(name, place) for place in places[table.contract, table.path[0]])
            if is_here and all(column.stored_name != row.column for column in table.children):
                path = format_path((*table.path, row.column))
                found.setdefault(path, UnlistedColumn(path, row.source.name, row.queried_on, row.queried_by))
    return list(found.values())[:_MAX_UNLISTED]
