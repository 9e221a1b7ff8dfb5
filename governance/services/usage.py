"""Taking in a batch of reads, and the coverage that it vouches for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from governance.engine.coverage import Span
from governance.models import Batch, Contract, DailyRead, Reader, Source, User
from governance.services import audit, coverage, escalation, readers, tallies
from governance.services.errors import Forbidden, Invalid
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import acts_for
from governance.services.read_targets import Targets
from governance.services.readers import Names
from governance.services.tallies import Slot, Tally

CLOCK_SKEW = timedelta(days=1)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Read:
    contract: str
    field: str  # "*" stands for every field
    reader: Names
    at: datetime  # the last of the reads counted
    count: int = 1
    evidence: str = DailyRead.Evidence.NAMED
    first_at: datetime | None = None
    major: int | None = None  # without it, every served major that has the field


@dataclass(frozen=True, slots=True)
class Covers:
    """The batch holds every read, over this span, of these contracts."""

    start: datetime
    end: datetime
    contracts: Collection[str] = ()  # binds these to the source
    # Contracts that the log was searched for. It vouches for those among them that the source is bound to.
    searched: Collection[str] = ()


@transaction.atomic
def record(
    *, actor: User, source: str, batch: str, reads: Sequence[Read], covers: Covers | None = None, merge: bool = False
) -> Batch:
    """Store a batch, in place of any with the same key.

    With `merge`, the earlier one is a longer or shorter copy of the same log, and the larger of each count is kept.
    """
    _require_sensible_times(reads, covers)
    lock_named(readers.LOCK)
    stored = _batch(_source(source, actor), batch, actor)
    named = _contracts({read.contract for read in reads} | set(covers.contracts if covers else ()))
    vouched = _vouched(stored.source, named, reads, covers)
    earlier = {*stored.covered, *stored.reads.values_list("use__track__contract", flat=True).distinct()}
    lock_contracts({contract.pk for contract in named.values()} | vouched | earlier)
    reader_ids = readers.reader_ids({read.reader for read in reads})
    _require_standing(actor, stored.source, named, reads, reader_ids, binds=covers is not None, vouched=vouched)
    slots = _tally(reads, named, reader_ids)
    stored.rows = tallies.store(stored, slots, merge=merge)
    if covers:
        coverage.bind(stored.source, (contract.pk for contract in named.values()))
    _set_coverage(stored, covers, vouched, merge)
    summary = f'sent {len(reads):,} usage records from "{source}"'
    audit.record(actor, "usage.recorded", summary, team=stored.source.team, data={"source": source, "batch": batch})
    escalation.catch_up({slot.track_id for slot in slots})
    return stored


def _require_sensible_times(reads: Sequence[Read], covers: Covers | None) -> None:
    latest = timezone.now() + CLOCK_SKEW
    for number, read in enumerate(reads):
        if not EARLIEST <= (read.first_at or read.at) <= read.at <= latest:
            message = f"reads[{number}]: {read.at.isoformat()} is in the future, or too long ago to be true."
            raise Invalid(message, field="reads")
    if covers and not EARLIEST <= covers.start <= min(covers.end, timezone.now()):
        raise Invalid("The span must start after the year 1999, and before both its end and now.", field="covers")


def _source(name: str, actor: User) -> Source:
    team_id = next(iter(actor.team_ids)) if len(actor.team_ids) == 1 and not actor.is_admin else None
    source, _ = Source.objects.get_or_create(name=name, defaults={"created_by": actor, "team_id": team_id})
    if source.created_by_id != actor.pk and not acts_for(actor, source.team_id):
        raise Forbidden(f'The source "{name}" belongs to {source.team or source.created_by}. Use another name.')
    source.last_received_at = timezone.now()
    source.save(update_fields=["last_received_at"])
    return source


def _batch(source: Source, key: str, actor: User) -> Batch:
    return source.batches.update_or_create(key=key, defaults={"sent_by": actor, "received_at": timezone.now()})[0]


def _contracts(slugs: set[str]) -> dict[str, Contract]:
    found = Contract.objects.in_bulk(slugs, field_name="slug")
    if missing := sorted(slugs - found.keys()):
        raise Invalid(f"No contract is registered as {missing[0][:100]!r}.", field="reads")
    return found


def _vouched(source: Source, named: dict[str, Contract], reads: Sequence[Read], covers: Covers | None) -> set[int]:
    if covers is None:
        return set()
    searched = set(covers.searched)
    bound = source.bindings.values_list("contract", "contract__slug")
    shown = {read.contract for read in reads} & searched
    return {pk for pk, slug in bound if slug in searched} | {named[slug].pk for slug in {*covers.contracts, *shown}}


def _require_standing(
    actor: User,
    source: Source,
    named: dict[str, Contract],
    reads: Sequence[Read],
    reader_ids: dict[Names, int],
    *,
    binds: bool,
    vouched: set[int],
) -> None:
    """Usage decides when another team's field may go, so not everyone may report it."""
    if actor.is_admin or source.trusted:
        return
    hint = f'An administrator can send this, or mark the source "{source}" as trusted.'
    touched = vouched | ({contract.pk for contract in named.values()} if binds else set())
    if foreign := Contract.objects.filter(pk__in=touched).exclude(team__in=actor.team_ids).first():
        raise Forbidden(f"Only {foreign.team} can vouch for the logs of {foreign}. {hint}")
    own = set(Reader.objects.filter(consumers__team__in=actor.team_ids).values_list("id", flat=True))
    for read in reads:
        if named[read.contract].team_id not in actor.team_ids and reader_ids[read.reader] not in own:
            raise Forbidden(f"Neither {read.contract} nor the reader {read.reader.login} is your team's. {hint}")


def _tally(reads: Sequence[Read], named: dict[str, Contract], reader_ids: dict[Names, int]) -> dict[Slot, Tally]:
    targets = Targets(named.values())
    slots: dict[Slot, Tally] = {}
    for number, read in enumerate(reads):
        try:
            places = targets.find(read.contract, read.field, read.major)
        except Invalid as error:
            raise Invalid(f"reads[{number}]: {error.message}", field="reads") from error
        star = read.field.endswith("*") and read.evidence == DailyRead.Evidence.NAMED
        evidence, day = DailyRead.Evidence.STAR if star else read.evidence, read.at.astimezone(UTC).date()
        tally = Tally(read.count, read.first_at or read.at, read.at)
        for track_id, field in places if read.count else ():
            slot = Slot(track_id, field, reader_ids[read.reader], day, evidence)
            slots[slot] = slots[slot].plus(tally) if slot in slots else tally
    return slots


def _set_coverage(batch: Batch, covers: Covers | None, vouched: set[int], merge: bool) -> None:
    had = Span(batch.covers_from, batch.covers_to) if batch.covers_from and batch.covers_to else None
    had_ids = set(batch.covered)
    span = Span(covers.start, min(covers.end, timezone.now())) if covers else None  # nobody can vouch for the future
    if merge and had and (span is None or (had.start <= span.start and span.end < had.end)):
        span, vouched = had, had_ids  # a shorter copy takes nothing back
    batch.covers_from, batch.covers_to = span or (None, None)
    batch.covered = sorted(vouched)
    batch.save()
    if span:
        coverage.add_span(batch.source, vouched, span)
    if had and not (span and span.start <= had.start and had.end <= span.end and had_ids <= vouched):
        coverage.rebuild_spans(batch.source, had_ids)
