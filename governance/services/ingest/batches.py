"""Taking in a batch that its sender made: reads, and the time for which it says that they are all."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from django.db import connection
from django.utils import timezone

from governance.engine.deprecations.coverage import EVERY_SERVER, Part, Span, gaps
from governance.engine.usage.batch import Read as Read
from governance.engine.usage.names import Names
from governance.models import Batch, Contract, Source, User, bulk
from governance.services import audit
from governance.services.errors import Invalid, Refused
from governance.services.ingest import daily_reads, receiving, slots
from governance.services.ingest.read_targets import Targets
from governance.services.ingest.rights import Rights
from governance.services.ingest.summaries import UseKey
from governance.services.locks import bulk_transaction, lock_contracts, lock_named
from governance.services.usage import coverage, readers, sources

STEP_ROWS = 5_000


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
    arrival = _Arrival(actor, reads, covers, merge)
    with arrival.transaction(sources.find(source), batch):
        stored = arrival.open(source, batch, label, replace=replace)
        for keys in arrival.steps():
            arrival.write(stored, keys)
        arrival.close(stored, quietly=quietly)
    return stored


class _Arrival:
    """A batch on its way in. All that can refuse it comes first, and its coverage last."""

    def __init__(self, actor: User, reads: Sequence[Read], covers: Covers | None, merge: bool) -> None:
        self._actor, self._reads, self._covers, self._merge = actor, reads, covers, merge
        slugs = {read.contract for read in reads} | set(covers.contracts if covers else ())
        self._named = slots.contracts_called(slugs)
        self._named_ids = {contract.pk for contract in self._named.values()}
        self._readers = list({read.reader for read in reads})
        self._place()

    def _place(self) -> None:
        """Until `open`, a reader goes by its place in the list."""
        self._revisions = coverage.revisions_of(self._named_ids)
        places = {names: place for place, names in enumerate(self._readers)}
        self._rows = slots.tally(self._reads, Targets(self._named.values(), {}), places)

    def transaction(self, source: Source | None, key: str) -> AbstractContextManager[None]:
        """One for the whole batch, unless that would shut SQLite's other writers out for long.

        Then each step has its own, and a crash between them leaves some reads and no new coverage.
        """
        if source:
            sources.require_sender(self._actor, source)
        earlier = Batch.objects.filter(source=source, key=key).values_list("rows", flat=True).first() or 0
        size = max(earlier, len(self._readers), sum(map(len, self._rows.values())))
        if connection.vendor == "sqlite" and size > STEP_ROWS:
            return nullcontext()
        return bulk_transaction()

    def open(self, source: str, key: str, label: str, *, replace: bool) -> Batch:
        ids = self._reader_ids()
        with bulk_transaction():
            batch = receiving.batch(receiving.source(source, self._actor), key, self._actor, label)
            if batch.scanned:
                raise Refused(f'The batch "{key}" came from a scan. Use another name, or take that import back.')
            self._covered = _covered(batch.source, self._named, self._covers)
            self._bound = self._named_ids if self._covers else set()
            self._held = self._named_ids | self._covered | (set() if self._merge else receiving.touched(batch))
            lock_contracts(self._held)
            rights = Rights(self._actor, batch.source)
            _require_rights(rights, self._named, self._reads, ids, self._covered | self._bound)
            if self._revisions != coverage.revisions_of(self._named_ids):
                self._place()
            self._rows = slots.with_readers(self._rows, [ids[names] for names in self._readers])
            self._earlier = {} if self._merge else daily_reads.held_in(batch.reads.all())
            self._withdraws = self._withdraw(batch, replace)
        return batch

    def _reader_ids(self) -> dict[Names, int]:
        ids: dict[Names, int] = {}
        for some in bulk.chunks(self._readers, STEP_ROWS):
            with bulk_transaction():
                lock_named(readers.LOCK)
                ids |= readers.reader_ids(some)
        return ids

    def _withdraw(self, batch: Batch, replace: bool) -> bool:
        """Where reads are to go, the earlier coverage goes before them."""
        if all(row.is_within(self._rows.get(key, {})) for key, rows in self._earlier.items() for row in rows):
            return False
        if not replace:
            raise Refused(
                f'The batch "{batch}" of "{batch.source}" already holds reads that this one lacks. Give this one a '
                'name of its own, or send it with "replace": true to withdraw them.'
            )
        coverage.cover(batch, [], merge=False)
        return True

    def steps(self) -> Iterator[list[UseKey]]:
        """Every use that has rows, or had them, by track and reader."""
        keys = sorted(self._rows.keys() | self._earlier.keys(), key=itemgetter(0, 2))
        most = STEP_ROWS if connection.vendor == "sqlite" else 2 * slots.MAX_ROWS
        start = size = 0
        for end, key in enumerate(keys, start=1):
            size += max(len(self._rows.get(key, ())), len(self._earlier.get(key, ())))
            if size >= most or end == len(keys):
                yield keys[start:end]
                start, size = end, 0

    def write(self, batch: Batch, keys: list[UseKey]) -> None:
        rows = {key: self._rows[key] for key in keys if key in self._rows}
        with self._step(batch):
            if self._merge:
                daily_reads.merge_rows(batch, rows)
            else:
                daily_reads.replace_rows(batch, {key: self._earlier[key] for key in keys if key in self._earlier}, rows)

    def close(self, batch: Batch, *, quietly: bool) -> None:
        with self._step(batch):
            batch.source.refresh_from_db()
            batch.rows = batch.reads.count()
            receiving.bind(batch.source, self._bound, self._actor)
            entries = []
            if self._covers:
                entries = [coverage.Entry(coverage.revisions_of(self._covered), self._covers.times(timezone.now()))]
            if (coverage.cover(batch, entries, merge=self._merge) or self._withdraws) and not quietly:
                _record_replacement(batch, self._actor)
            receiving.follow_up(self._held, self._rows)

    @contextmanager
    def _step(self, batch: Batch) -> Iterator[None]:
        if connection.in_atomic_block:  # nothing else can have written since `open`
            yield
            return
        with bulk_transaction():
            lock_contracts(self._held)
            same = Batch.objects.filter(pk=batch.pk, source=batch.source, key=batch.key, received_at=batch.received_at)
            if not same.exists() or self._revisions != coverage.revisions_of(self._named_ids):
                raise Refused("The batch, or one of its contracts, changed while it was being stored. Send it again.")
            yield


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
