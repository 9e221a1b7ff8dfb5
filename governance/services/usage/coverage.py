"""Which sources vouch for a contract, and for when."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from governance.engine.deprecations.coverage import Coverage, SourceCoverage, Span, join
from governance.models import Batch, Binding, Source
from governance.models.compiled import compiled

Stored = list[list[float]]  # [from, to] in epoch seconds


def spans_of(stored: Stored) -> tuple[Span, ...]:
    return tuple(Span(datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)) for start, end in stored)


def coverage_of(contract_ids: Iterable[int]) -> defaultdict[int, Coverage]:
    sources = defaultdict(list)
    for contract_id, name, spans in _bound(set(contract_ids)):
        sources[contract_id].append(SourceCoverage(name, spans_of(spans)))
    return defaultdict(Coverage, {contract_id: Coverage(tuple(each)) for contract_id, each in sources.items()})


@compiled
def _bound(contract_ids: Collection[int]) -> QuerySet[Binding, Any]:
    bound = Binding.objects.filter(contract__in=contract_ids, unbound_at=None)
    return bound.values_list("contract", "source__name", "spans")


def bind(source: Source, contract_ids: Collection[int]) -> set[int]:
    """Bind a source to contracts, and give those that are new to it. One that an owner has unbound stays so."""
    new = set(contract_ids) - set(source.bindings.values_list("contract", flat=True))
    Binding.objects.bulk_create(Binding(source=source, contract_id=pk) for pk in sorted(new))
    return new


def contracts_of(batch: Batch) -> set[int]:
    return {pk for ids, _ in batch.vouches for pk in ids}


def vouch(batch: Batch, contract_ids: set[int], spans: Sequence[Span], *, merge: bool) -> bool:
    """Save a batch with what it vouches for, and say whether that took anything back. A merge never does."""
    stored = _stored(spans)
    others = [(ids, had) for ids, had in batch.vouches if not (contract_ids >= set(ids) and _within(had, stored))]
    batch.vouches = [*(others if merge else ()), *([(sorted(contract_ids), stored)] if stored else ())]
    every = join(span for _, each in batch.vouches for span in spans_of(each))
    batch.covers_from, batch.covers_to = (every[0].start, every[-1].end) if every else (None, None)
    batch.save()
    _add(batch.source_id, dict.fromkeys(contract_ids if stored else (), stored), "spans")
    if others and not merge:
        _rebuild(batch.source_id, {pk for ids, _ in others for pk in ids})
    return bool(others) and not merge


def settle(batches: Iterable[Batch]) -> None:
    """Keep what these batches vouched for, as they are about to be deleted."""
    by_source = defaultdict(list)
    for batch in batches:
        by_source[batch.source_id].append(batch.vouches)
    for source_id, vouches in by_source.items():
        _add(source_id, _by_contract(vouches), "settled")


def _within(inner: Stored, outer: Stored) -> bool:
    return all(any(start <= first and last <= end for start, end in outer) for first, last in inner)


def _by_contract(vouches: Iterable[list[tuple[list[int], Stored]]]) -> defaultdict[int, Stored]:
    found: defaultdict[int, Stored] = defaultdict(list)
    for ids, spans in chain.from_iterable(vouches):
        for pk in ids:
            found[pk] += spans
    return found


def _add(source_id: int, spans: Mapping[int, Stored], column: str) -> None:
    bindings = list(Binding.objects.filter(source=source_id, contract__in=list(spans)))
    for binding in bindings:
        setattr(binding, column, _stored(spans_of(getattr(binding, column) + spans[binding.contract_id])))
    _save(bindings, column)


def _rebuild(source_id: int, contract_ids: Iterable[int]) -> None:
    """Work the spans out again from the batches, after one has taken back some of what it vouched for."""
    vouching = Batch.objects.filter(source=source_id, covers_from__isnull=False)
    spans = _by_contract(vouching.values_list("vouches", flat=True).iterator())
    bindings = list(Binding.objects.filter(source=source_id, contract__in=list(contract_ids)))
    for binding in bindings:
        binding.spans = _stored(spans_of(binding.settled + spans[binding.contract_id]))
    _save(bindings, "spans")


def _stored(spans: Iterable[Span]) -> Stored:
    return [[span.start.timestamp(), span.end.timestamp()] for span in join(spans)]


def _save(bindings: list[Binding], column: str) -> None:
    Binding.objects.bulk_create(bindings, update_conflicts=True, update_fields=[column], unique_fields=["id"])
