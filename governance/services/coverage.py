"""Which sources vouch for a contract, and for when."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from governance.engine.coverage import Coverage, SourceCoverage, Span, join
from governance.models import Batch, Binding, Source


def spans_of(stored: list[list[float]]) -> tuple[Span, ...]:
    return tuple(Span(datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)) for start, end in stored)


def coverage_of(contract_ids: Iterable[int]) -> defaultdict[int, Coverage]:
    sources = defaultdict(list)
    bound = Binding.objects.filter(contract_id__in=list(contract_ids), unbound_at=None)
    for contract_id, name, spans in bound.values_list("contract_id", "source__name", "spans"):
        sources[contract_id].append(SourceCoverage(name, spans_of(spans)))
    return defaultdict(Coverage, {contract_id: Coverage(tuple(each)) for contract_id, each in sources.items()})


def bind(source: Source, contract_ids: Iterable[int]) -> None:
    """Bind a source to contracts. One that an owner has unbound stays so."""
    Binding.objects.bulk_create((Binding(source=source, contract_id=pk) for pk in contract_ids), ignore_conflicts=True)


def add_span(source: Source, contract_ids: Iterable[int], span: Span) -> None:
    bindings = list(source.bindings.filter(contract_id__in=list(contract_ids)))
    for binding in bindings:
        binding.spans = _stored([*spans_of(binding.spans), span])
    _save(bindings)


def rebuild_spans(source: Source, contract_ids: Iterable[int]) -> None:
    """Work the spans out again from the batches, after one has taken back some of what it vouched for."""
    spans = defaultdict(list)
    vouching = Batch.objects.filter(source=source).values_list("covers_from", "covers_to", "covered")
    for start, end, covered in vouching.iterator():
        for contract_id in covered:
            if start and end:
                spans[contract_id].append(Span(start, end))
    bindings = list(source.bindings.filter(contract_id__in=list(contract_ids)))
    for binding in bindings:
        binding.spans = _stored(spans[binding.contract_id])
    _save(bindings)


def _stored(spans: Iterable[Span]) -> list[list[float]]:
    return [[span.start.timestamp(), span.end.timestamp()] for span in join(spans)]


def _save(bindings: list[Binding]) -> None:
    Binding.objects.bulk_create(bindings, update_conflicts=True, update_fields=["spans"], unique_fields=["id"])
