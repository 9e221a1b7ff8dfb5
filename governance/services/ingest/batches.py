"""Taking in a batch that its sender made: reads, and the time for which it says that they are all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from governance.engine.deprecations.coverage import EVERY_SERVER, Part, Span, gaps
from governance.engine.usage.batch import Read as Read
from governance.engine.usage.names import Names
from governance.models import Batch, Contract, Source, User
from governance.services import audit
from governance.services.errors import Invalid, Refused
from governance.services.ingest import daily_reads, receiving, slots
from governance.services.ingest.read_targets import Targets
from governance.services.ingest.rights import Rights
from governance.services.locks import bulk_transaction, lock_contracts
from governance.services.usage import coverage


@dataclass(frozen=True, slots=True)
class Covers:
    """The batch holds every read, over this span, of these contracts."""

    start: datetime
    end: datetime
    contracts: Collection[str] = ()  # binds these to the source
    # Contracts that the log was searched for. It covers those among them that the source is bound to.
    searched: Collection[str] = ()
    gaps: Collection[Span] = ()  # the stretches of the span that it does not cover

    def times(self, now: datetime) -> Part:
        whole = Span(self.start, min(self.end, now))  # nobody can speak for the future
        return Part.of(EVERY_SERVER, 0, gaps(self.gaps, whole) if self.gaps else [whole], self.gaps)


def record(
    *,
    actor: User,
    source: str,
    batch: str,
    reads: Sequence[Read],
    covers: Covers | None = None,
    merge: bool = False,
    replace: bool = False,
    label: str = "",
    quietly: bool = False,
) -> Batch:
    """Store a batch, in place of any with the same key. To withdraw one of that batch's reads, it needs `replace`.

    With `merge`, the earlier one is another copy or part of the same log: its reads and coverage stay, and a read
    that is in both counts once. `quietly` is for a caller that replaces a batch only to add to it.
    """
    slots.require_sensible_times(reads)
    if covers and not slots.EARLIEST <= covers.start <= min(covers.end, timezone.now()):
        raise Invalid("The span must start after the year 1999, and before both its end and now.", field="covers")
    with bulk_transaction():
        stored = receiving.batch(receiving.source(source, actor), batch, actor, label)
        if stored.scanned:
            raise Refused(f'The batch "{batch}" came from a scan. Use another name, or take that import back.')
        named = slots.contracts_called({read.contract for read in reads} | set(covers.contracts if covers else ()))
        bound = {contract.pk for contract in named.values()} if covers else set()
        covered = _covered(stored.source, named, covers)
        held = {contract.pk for contract in named.values()} | covered | (set() if merge else receiving.touched(stored))
        lock_contracts(held)
        ids = slots.reader_ids({read.reader for read in reads})
        _require_rights(Rights(actor, stored.source), named, reads, ids, covered | bound)
        rows = slots.tally(reads, Targets(named.values(), {}), ids)
        receiving.bind(stored.source, bound, actor)
        withdrawn = _store_rows(stored, rows, merge=merge, replace=replace)
        entries = [coverage.Entry(coverage.revisions_of(covered), covers.times(timezone.now()))] if covers else []
        if (coverage.cover(stored, entries, merge=merge) or withdrawn) and not quietly:
            _record_replacement(stored, actor)
        receiving.follow_up(held, rows)
    return stored


def _store_rows(batch: Batch, rows: daily_reads.Slots, *, merge: bool, replace: bool) -> bool:
    """Whether a read was withdrawn."""
    if merge:
        daily_reads.merge_rows(batch, rows)
        return False
    withdrawn = daily_reads.replace_rows(batch, rows)
    if withdrawn.days and not replace:
        raise Refused(
            f'The batch "{batch}" of "{batch.source}" already holds reads that this one lacks. Give this one a name '
            'of its own, or send it with "replace": true to withdraw them.'
        )
    withdrawn.forget(batch.source_id)
    return bool(withdrawn.days)


def _record_replacement(batch: Batch, actor: User) -> None:
    summary = f'replaced the batch "{batch}" of "{batch.source}" with one that holds less'
    data = {"source": batch.source.name, "batch": batch.key}
    audit.record(actor, "usage.replaced", summary, team=batch.source.team, data=data)


def _covered(source: Source, named: dict[str, Contract], covers: Covers | None) -> set[int]:
    if covers is None:
        return set()
    searched = set(covers.searched)
    bound = {pk for pk, slug in source.bindings.values_list("contract", "contract__slug") if slug in searched}
    return bound | {named[slug].pk for slug in {*covers.contracts, *(named.keys() & searched)}}


def _require_rights(
    rights: Rights, named: dict[str, Contract], reads: Sequence[Read], ids: dict[Names, int], covered: set[int]
) -> None:
    rights.require_cover(covered)
    if not rights.are_full:
        for read in reads:
            rights.require_report(named[read.contract], read.reader.login, ids[read.reader])
