"""The steps that every batch goes through, whether a scan or its sender made it. Each runs in its transaction."""

from collections.abc import Collection, Iterable

from django.utils import timezone

from governance.models import Batch, Contract, Source, User
from governance.services import audit
from governance.services.deprecations import assessment_cache, assessments, escalation
from governance.services.ingest.summaries import UseKey
from governance.services.usage import coverage, sources

MAX_LABEL = 200


def source(name: str, actor: User) -> Source:
    """Also takes the readers' lock, which makes batches take turns."""
    found = sources.for_sending(name, actor)
    if found.last_received_at is None:  # after this its batches are the record, or they would bury every other event
        summary = f'began sending usage from "{found}"'
        audit.record(actor, "usage.recorded", summary, team=found.team, data={"source": found.name})
    found.last_received_at = timezone.now()
    found.save(update_fields=["last_received_at"])
    return found


def batch(source: Source, key: str, actor: User, label: str) -> Batch:
    details = {"sent_by": actor, "received_at": timezone.now(), "label": label[:MAX_LABEL]}
    stored = source.batches.update_or_create(key=key, defaults=details)[0]
    stored.source = source
    return stored


def touched(batch: Batch) -> set[int]:
    """The contracts that it covers, or holds reads of."""
    return coverage.contracts_of(batch) | set(batch.reads.values_list("use__track__contract", flat=True).distinct())


def bound_to(source: Source) -> set[int]:
    return set(source.bindings.values_list("contract", flat=True))


def bind(source: Source, contract_ids: Collection[int], actor: User) -> None:
    if new := coverage.bind(source, contract_ids):
        contracts = list(Contract.objects.filter(pk__in=new))
        only = contracts[0] if len(contracts) == 1 else None
        summary = f'bound the source "{source}" to {only or f"{len(contracts):,} contracts"}'
        data = {"source": source.name, "contracts": [contract.slug for contract in contracts]}
        audit.record(actor, "source.bound", summary, team=None if only else source.team, contract=only, data=data)


def follow_up(contract_ids: Collection[int], read: Iterable[UseKey]) -> None:
    """A night's logs touch every contract, so the cached assessments are not left for the sweep to write."""
    tracks_read = {track_id for track_id, _, _ in read}
    assessed = assessments.assess_all(assessments.open_in(contract_ids))
    escalation.tell_newly_due(each for each in assessed if each.deprecation.track_id in tracks_read)
    assessment_cache.store(assessed)
