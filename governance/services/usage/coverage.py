"""Which sources cover a contract, and for when."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Max, QuerySet

from governance.engine.deprecations.coverage import (
    Coverage,
    Part,
    Server,
    SourceCoverage,
    Span,
    by_all_servers,
    folded,
    gaps,
    union,
    without,
)
from governance.engine.paths import FieldPath
from governance.engine.usage import looked_for
from governance.models import Batch, Binding, Source, Track
from governance.models.compiled import compiled

Stored = list[list[float]]  # [from, to] in epoch seconds


class Entry(NamedTuple):
    """One thing that a batch covers. It has several where contracts differ, or copies of a log were merged."""

    revisions: Mapping[int, int]  # by contract id
    times: Part  # with no server or revision of its own

    def holds(self, other: "Entry") -> bool:
        as_recent = all(self.revisions.get(pk, -1) >= revision for pk, revision in other.revisions.items())
        as_long = not without(other.times.spans, self.times.spans)
        return as_recent and as_long and (self.times.gaps, self.times.holes) == (other.times.gaps, other.times.holes)


def spans_of(stored: Stored) -> tuple[Span, ...]:
    return tuple(Span(datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)) for start, end in stored)


def parts_of(stored: list[Any]) -> tuple[Part, ...]:
    return tuple(Part(server, revision, *map(spans_of, times)) for server, revision, *times in stored)


def servers_of(stored: Mapping[str, Any]) -> dict[int, Server]:
    return {int(number): Server(*server) for number, server in stored.items()}


def coverage_of(contract_ids: Iterable[int]) -> defaultdict[int, Coverage]:
    """Of each contract as a whole. Whether a field was read is a question for `of_field`."""
    sources = defaultdict(list)
    for contract_id, name, spans, parts, servers, *source in _bound(set(contract_ids)):
        source_id, platform, scanned = source
        sources[contract_id].append(
            SourceCoverage(name, spans_of(spans), source_id, platform, scanned, parts_of(parts), servers_of(servers))
        )
    return defaultdict(Coverage, {contract_id: Coverage(tuple(each)) for contract_id, each in sources.items()})


def of_field(coverage: Coverage, track: Track, path: FieldPath) -> Coverage:
    """Only what was covered by scans that looked for this field, table or major."""
    return coverage.since(looked_for.since(track.looked_for, path))


@compiled
def _bound(contract_ids: Collection[int]) -> QuerySet[Binding, Any]:
    return Binding.objects.filter(contract__in=contract_ids, unbound_at=None).values_list(
        *("contract", "source__name", "spans", "parts"),
        *("source__servers", "source", "source__platform", "source__scanned"),
    )


def revisions_of(contract_ids: Collection[int]) -> dict[int, int]:
    tracks = Track.objects.filter(contract__in=contract_ids).order_by()
    return dict(tracks.values_list("contract").annotate(Max("revision")))


def bind(source: Source, contract_ids: Collection[int]) -> set[int]:
    """Bind a source to contracts, and give those that are new to it. One that an owner has unbound stays so."""
    new = set(contract_ids) - set(source.bindings.values_list("contract", flat=True))
    Binding.objects.bulk_create(Binding(source=source, contract_id=pk) for pk in sorted(new))
    return new


def contracts_of(batch: Batch) -> set[int]:
    return {pk for entry in batch.vouches if entry["spans"] for pk, _ in entry["contracts"]}


def covered_by(batch: Batch) -> tuple[Span, ...]:
    """For any of its contracts."""
    return by_all_servers([entry.times._replace(server=batch.server) for entry in _entries(batch.vouches)], {})


def gaps_of(batch: Batch) -> tuple[Span, ...]:
    """The stretches between the two ends of its coverage that it does not cover."""
    covered = covered_by(batch)
    return gaps(covered, Span(covered[0].start, covered[-1].end)) if covered else ()


def cover(batch: Batch, entries: Sequence[Entry], *, merge: bool) -> bool:
    """Save a batch with what it covers, and say whether that took anything back. A merge never does."""
    others = [had for had in _entries(batch.vouches) if not any(entry.holds(had) for entry in entries)]
    kept = [*others, *entries] if merge else entries
    batch.vouches = [_written_entry(entry) for entry in kept]
    every = union(span for entry in kept for span in entry.times.spans)
    batch.covers_from, batch.covers_to = (every[0].start, every[-1].end) if every else (None, None)
    batch.save()
    _add(batch.source, _by_contract([(batch.server, entries)]))
    if merge or not others:
        return False
    rebuild(batch.source, {pk for entry in others for pk in entry.revisions})
    return True


def extend(batch: Batch, entry: Entry) -> None:
    """Add one sync's time to the batch of its day, which stays small while the contracts do not change."""
    for had in _entries(batch.vouches):
        if had.revisions == entry.revisions:
            entry = entry._replace(times=Part(0, 0, union(had.times.spans + entry.times.spans)))
    cover(batch, [entry], merge=True)


def mend(batch: Batch, whole: Sequence[Span]) -> None:
    """Turn a batch's holes into gaps, where a better copy of its logs has shown that nothing is missing."""
    entries, changed = _entries(batch.vouches), set[int]()
    for number, (revisions, times) in enumerate(entries):
        holes = without(times.holes, whole)
        if holes != times.holes:
            mended = Part.of(0, 0, times.spans, [*times.gaps, *without(times.holes, holes)])
            entries[number] = Entry(revisions, mended._replace(holes=holes))
            changed.update(revisions)
    if changed:
        batch.vouches = [_written_entry(entry) for entry in entries]
        batch.save(update_fields=["vouches"])
        rebuild(batch.source, changed)


def settle(batches: Iterable[Batch]) -> None:
    """Keep what these batches covered, as they are about to be deleted."""
    by_source = defaultdict(list)
    for batch in batches:
        by_source[batch.source_id].append((batch.server, _entries(batch.vouches)))
    for source_id, covered in by_source.items():
        parts = _by_contract(covered)
        bindings = list(Binding.objects.filter(source=source_id, contract__in=list(parts)))
        for binding in bindings:
            binding.settled = written_parts(folded([*parts_of(binding.settled), *parts[binding.contract_id]]))
        _save(bindings, ["settled"])


def rebuild(source: Source, contract_ids: Iterable[int]) -> None:
    """Work the bindings out again from the source's batches, after something was taken back or moved."""
    stored = source.batches.exclude(vouches=[]).order_by("id").values_list("server", "vouches")
    parts = _by_contract((server, _entries(vouches)) for server, vouches in stored.iterator())
    bindings = list(source.bindings.filter(contract__in=list(contract_ids)))
    for binding in bindings:
        _fill(binding, source, [*parts_of(binding.settled), *parts[binding.contract_id]])
    _save(bindings, ["parts", "spans"])


def _add(source: Source, parts: Mapping[int, Sequence[Part]]) -> None:
    bindings = list(source.bindings.filter(contract__in=list(parts)))
    for binding in bindings:
        _fill(binding, source, [*parts_of(binding.parts), *parts[binding.contract_id]])
    _save(bindings, ["parts", "spans"])


def _fill(binding: Binding, source: Source, parts: Iterable[Part]) -> None:
    together = folded(parts)
    binding.parts = written_parts(together)
    binding.spans = _written(by_all_servers(together, servers_of(source.servers)))


def _by_contract(batches: Iterable[tuple[int, Iterable[Entry]]]) -> defaultdict[int, list[Part]]:
    """From each batch's server and entries. A source's batches mostly list the same contracts, so those fold once."""
    alike: defaultdict[tuple[tuple[int, int], ...], list[Part]] = defaultdict(list)
    for server, entries in batches:
        for entry in entries:
            alike[tuple(entry.revisions.items())].append(entry.times._replace(server=server))
    found: defaultdict[int, list[Part]] = defaultdict(list)
    for revisions, parts in alike.items():
        for part in folded(parts):
            for pk, revision in revisions:
                found[pk].append(part._replace(revision=revision))
    return found


def _entries(stored: list[dict[str, Any]]) -> list[Entry]:
    return [
        Entry(dict(each["contracts"]), Part(0, 0, *(spans_of(each[name]) for name in ("spans", "gaps", "holes"))))
        for each in stored
    ]


def _written_entry(entry: Entry) -> dict[str, Any]:
    return {
        "contracts": sorted(entry.revisions.items()),
        "spans": _written(entry.times.spans),
        "gaps": _written(entry.times.gaps),
        "holes": _written(entry.times.holes),
    }


def written_parts(parts: Iterable[Part]) -> list[Any]:
    return [[part.server, part.revision, *map(_written, (part.spans, part.gaps, part.holes))] for part in parts]


def _written(spans: Iterable[Span]) -> Stored:
    return [[span.start.timestamp(), span.end.timestamp()] for span in spans]


def _save(bindings: list[Binding], columns: list[str]) -> None:
    Binding.objects.bulk_create(bindings, update_conflicts=True, update_fields=columns, unique_fields=["id"])
