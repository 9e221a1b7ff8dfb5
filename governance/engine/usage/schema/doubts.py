"""What a source's catalog, or the lack of one, says against a removal."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo

from governance.engine.deprecations.coverage import Span
from governance.engine.deprecations.doubts import Doubt, doubt_id
from governance.engine.usage.schema.objects import Kind, Need
from governance.engine.usage.schema.remembered import WINDOW

_SHOWN = 5  # names in a message
_SEND_DUMP = "Send a new schema dump of the database with its next logs, by `usage push --views` or in an upload."
_OR_SAME_MIGRATION = "or accept this if the same migration handles it."


def dependent(source: str, source_id: int, kind: str, name: str, need: Need, subject: str, *, stays: bool) -> Doubt:
    """`source` is empty for a view that the contract holds. `stays` is for a change of type."""
    where = f' in "{source}"' if source else ", which the contract holds,"
    lead = f"The {kind} {name}{where}"
    remedy = f"Change or drop it, and let a sync, the logs or a schema dump show so; {_OR_SAME_MIGRATION}"
    if not source:
        remedy = f"Publish a version in which it is changed or gone, {_OR_SAME_MIGRATION}"
    if need is Need.MAYBE and kind == Kind.PUBLICATION:
        message = f"{lead} sends {subject} to its subscribers, with every other column."
        remedy = "Give it a list of columns without this one, or accept this once its subscribers can do without."
    elif need is Need.MAYBE:
        message = f"{lead} may depend on {subject}: it takes whole values, or was not fully understood."
        remedy = "Have it name the columns that it needs, or accept this once you have checked it."
    elif stays:
        message = f"{lead} is bound to {subject}, so the database will refuse to change its type."
    elif need is Need.STAR:
        message = f"{lead} is bound to {subject} by SELECT *, so the removal would fail or break it."
    else:
        message = f"{lead} names {subject}, so the removal would fail or break it."
    is_dependent = need is not Need.MAYBE
    identity = doubt_id("dependent" if is_dependent else "may-depend", source_id, kind, name)
    return Doubt(id=identity, message=message, remedy=remedy, source=source, is_dependent=is_dependent)


def no_catalog(source: str, source_id: int) -> Doubt:
    message = f'The source "{source}" has no catalog, so a view, function or trigger there may use this unseen.'
    remedy = "Send a schema dump of the database, by `usage push --views` or in an upload."
    return Doubt(id=doubt_id("no-catalog", source_id), message=message, remedy=remedy, source=source)


def outdated(source: str, source_id: int, gap: Span, zone: tzinfo) -> Doubt:
    start, end = (f"{each.day} {each:%b %Y, %H:%M}" for each in (gap.start.astimezone(zone), gap.end.astimezone(zone)))
    message = f'The catalog of "{source}" may be out of date: no complete log shows its DDL from {start} to {end}.'
    identity = doubt_id("old-catalog", source_id, gap.start.timestamp())
    return Doubt(id=identity, message=message, remedy=f"{_SEND_DUMP} Or send the missing logs.", source=source)


def recently_read(last_reads: Mapping[str, int], now: datetime) -> list[str]:
    """`last_reads` is in epoch seconds."""
    return sorted(name for name, at in last_reads.items() if at > (now - WINDOW).timestamp())


def unknown_objects(source: str, source_id: int, last_reads: Mapping[str, int], now: datetime) -> Doubt | None:
    names = recently_read(last_reads, now)
    if not names:
        return None
    return Doubt(
        id=doubt_id("unknown-objects", source_id),
        message=f'Queries in "{source}" read things that are in neither its catalog nor a contract: {_listed(names)}.',
        remedy=f"{_SEND_DUMP} It also clears {WINDOW.days} days after the last such query.",
        source=source,
        until=datetime.fromtimestamp(max(last_reads.values()), UTC) + WINDOW,
        covers=tuple(names),
    )


def missed_reads(source: str, source_id: int, names: list[str]) -> Doubt:
    return Doubt(
        id=doubt_id("missed-reads", source_id),
        message=f'Queries in "{source}" may have read it through what its catalog lacked then: {_listed(names)}.',
        remedy=f"Push the logs of the last {WINDOW.days} days again, so that those reads are seen, or wait that long.",
        source=source,
        covers=tuple(names),
    )


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_SHOWN])
    if len(names) > _SHOWN:
        listed += f" and {len(names) - _SHOWN:,} more"
    return listed


def table_not_found(sources: list[str], place: str) -> Doubt:
    names = " or ".join(f'"{name}"' for name in sources)
    return Doubt(
        id=doubt_id("no-table", place),
        message=f"The table {place} is in neither the catalog nor the logs of {names}.",
        remedy="Correct the table's schema and name in the contract, or send the logs of the database that holds it.",
        source=sources[0],
    )
