"""Taking in a batch of reads, and the coverage that it vouches for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.deprecations.coverage import Span, gaps
from governance.engine.errors import InputError
from governance.engine.usage.results import DailyReads
from governance.engine.usage.times import Tally
from governance.models import Batch, Contract, DailyRead, Reader, Source, User
from governance.models.compiled import compiled
from governance.services import audit
from governance.services.deprecations import assessment_cache, assessments, escalation
from governance.services.errors import Forbidden, Invalid
from governance.services.ingest import daily_reads
from governance.services.ingest.daily_reads import Slots
from governance.services.ingest.read_targets import Targets
from governance.services.ingest.summaries import NAMED, Daily, UseKey
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import acts_for
from governance.services.usage import coverage, readers
from governance.services.usage.readers import Names

CLOCK_SKEW = timedelta(days=1)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
MAX_LABEL = 200
STAR = DailyRead.Evidence.STAR.value


class Read(NamedTuple):
    contract: str
    field: str  # "*" stands for every field
    reader: Names
    at: datetime  # the last of the reads counted
    count: int = 1  # type: ignore[assignment]
    evidence: str = NAMED
    first_at: datetime | None = None
    major: int | None = None  # without it, every served major that has the field
    times: str = ""  # from a scan: when they happened, so that they count once however many logs hold them

    @classmethod
    def of(cls, row: DailyReads) -> "Read":
        names, evidence = Names(row.login, row.application, row.tags), row.evidence.value
        return cls(row.contract, row.field, names, row.last_at, row.count, evidence, row.first_at, row.major, row.times)


@dataclass(frozen=True, slots=True)
class Covers:
    """The batch holds every read, over this span, of these contracts."""

    start: datetime
    end: datetime
    contracts: Collection[str] = ()  # binds these to the source
    # Contracts that the log was searched for. It vouches for those among them that the source is bound to.
    searched: Collection[str] = ()
    gaps: Collection[Span] = ()  # the stretches of the span that it does not vouch for

    def spans(self, now: datetime) -> tuple[Span, ...]:
        whole = Span(self.start, min(self.end, now))  # nobody can vouch for the future
        return gaps(self.gaps, whole) if self.gaps else (whole,)


@transaction.atomic
def record(
    *,
    actor: User,
    source: str,
    batch: str,
    reads: Sequence[Read],
    covers: Covers | None = None,
    merge: bool = False,
    label: str = "",
    quietly: bool = False,
) -> Batch:
    """Store a batch, in place of any with the same key.

    With `merge`, the earlier one is another copy or part of the same log: its reads and coverage stay, and a read
    that is in both counts once. `quietly` is for a caller that replaces a batch only to add to it.
    """
    _require_sensible_times(reads, covers)
    lock_named(readers.LOCK)
    stored = _batch(_source(source, actor), batch, actor, label)
    named = _contracts({read.contract for read in reads} | set(covers.contracts if covers else ()))
    shown = _binds(reads, covers)
    bound, vouched = {named[slug].pk for slug in shown}, _vouched(stored.source, named, shown, covers)
    held = {contract.pk for contract in named.values()} | vouched | (set() if merge else _touched(stored))
    lock_contracts(held)
    reader_ids = readers.reader_ids({read.reader for read in reads})
    _require_right_to_report(actor, stored.source, named, reads, reader_ids, vouched=vouched | bound)
    slots = _tally(reads, named, reader_ids)
    _bind(stored.source, bound, actor)
    if _store(stored, slots, vouched, covers, merge) and not quietly:
        summary = f'replaced the batch "{batch}" of "{source}" with one that holds less'
        audit.record(actor, "usage.replaced", summary, team=stored.source.team, data={"source": source, "batch": batch})
    _follow_up(held, {track_id for track_id, _, _ in slots})
    return stored


def _follow_up(contract_ids: set[int], tracks_read: set[int]) -> None:
    """A night's logs touch every contract, so the rosters are not left for the sweep to write."""
    assessed = assessments.assess_all(assessments.open_in(contract_ids))
    escalation.tell_newly_due(each for each in assessed if each.deprecation.track_id in tracks_read)
    assessment_cache.store(assessed)


def _store(batch: Batch, slots: Slots, vouched: set[int], covers: Covers | None, merge: bool) -> bool:
    """Whether anything that the batch said before was taken back."""
    withdrawn = False
    if merge:
        daily_reads.merge_rows(batch, slots)
    else:
        withdrawn = daily_reads.replace_rows(batch, slots)
    return coverage.vouch(batch, vouched, covers.spans(timezone.now()) if covers else (), merge=merge) or withdrawn


def _require_sensible_times(reads: Sequence[Read], covers: Covers | None) -> None:
    latest = timezone.now() + CLOCK_SKEW
    for number, read in enumerate(reads):
        if not EARLIEST <= (read.first_at or read.at) <= read.at <= latest:
            message = f"reads[{number}]: {read.at.isoformat()} is in the future, or too long ago to be true."
            raise Invalid(message, field="reads")
    if covers and not EARLIEST <= covers.start <= min(covers.end, timezone.now()):
        raise Invalid("The span must start after the year 1999, and before both its end and now.", field="covers")


def require_sender(actor: User, source: Source) -> None:
    if source.created_by_id == actor.pk and source.team_id is None:
        return
    if not acts_for(actor, source.team_id):
        raise Forbidden(f'The source "{source}" belongs to {source.team or source.created_by}. Use another name.')


def _source(name: str, actor: User) -> Source:
    team_id = next(iter(actor.team_ids)) if len(actor.team_ids) == 1 and not actor.is_admin else None
    source, _ = Source.objects.get_or_create(name=name, defaults={"created_by": actor, "team_id": team_id})
    require_sender(actor, source)
    if source.last_received_at is None:  # after this its batches are the record, or they would bury every other event
        summary = f'began sending usage from "{name}"'
        audit.record(actor, "usage.recorded", summary, team=source.team, data={"source": name})
    source.last_received_at = timezone.now()
    source.save(update_fields=["last_received_at"])
    return source


def _batch(source: Source, key: str, actor: User, label: str) -> Batch:
    details = {"sent_by": actor, "received_at": timezone.now(), "label": label[:MAX_LABEL]}
    return source.batches.update_or_create(key=key, defaults=details)[0]


def _touched(batch: Batch) -> set[int]:
    return coverage.contracts_of(batch) | set(batch.reads.values_list("use__track__contract", flat=True).distinct())


def _contracts(slugs: set[str]) -> dict[str, Contract]:
    found = {contract.slug: contract for contract in _named(slugs)}
    if missing := sorted(slugs - found.keys()):
        raise Invalid(f"No contract is registered as {missing[0][:100]!r}.", field="reads")
    return found


@compiled
def _named(slugs: Collection[str]) -> QuerySet[Contract]:
    return Contract.objects.filter(slug__in=slugs).only("slug", "team").order_by()


def _binds(reads: Sequence[Read], covers: Covers | None) -> set[str]:
    """A scan names the contracts that its complete logs showed. Its batch may hold a sampled log's reads too."""
    return {*covers.contracts, *(read.contract for read in reads if not read.times)} if covers else set()


def _bind(source: Source, contract_ids: set[int], actor: User) -> None:
    if new := coverage.bind(source, contract_ids):
        contracts = list(Contract.objects.filter(pk__in=new))
        only = contracts[0] if len(contracts) == 1 else None
        summary = f'bound the source "{source}" to {only or f"{len(contracts):,} contracts"}'
        data = {"source": source.name, "contracts": [contract.slug for contract in contracts]}
        audit.record(actor, "source.bound", summary, team=None if only else source.team, contract=only, data=data)


def _vouched(source: Source, named: dict[str, Contract], shown: set[str], covers: Covers | None) -> set[int]:
    if covers is None:
        return set()
    searched = set(covers.searched)
    bound = {pk for pk, slug in source.bindings.values_list("contract", "contract__slug") if slug in searched}
    return bound | {named[slug].pk for slug in {*covers.contracts, *(shown & searched)}}


def _require_right_to_report(
    actor: User,
    source: Source,
    named: dict[str, Contract],
    reads: Sequence[Read],
    reader_ids: dict[Names, int],
    *,
    vouched: set[int],
) -> None:
    """Usage decides when another team's field may go, so not everyone may report it."""
    if actor.is_admin or source.trusted:
        return
    hint = f'An administrator can send this, or mark the source "{source}" as trusted.'
    if foreign := Contract.objects.filter(pk__in=vouched).exclude(team__in=actor.team_ids).first():
        raise Forbidden(f"Only {foreign.team} can vouch for the logs of {foreign}. {hint}")
    own = set(Reader.objects.filter(consumers__team__in=actor.team_ids).values_list("id", flat=True))
    for read in reads:
        if named[read.contract].team_id not in actor.team_ids and reader_ids[read.reader] not in own:
            raise Forbidden(f"Neither {read.contract} nor the reader {read.reader.login} is your team's. {hint}")


def _tally(reads: Sequence[Read], named: dict[str, Contract], reader_ids: dict[Names, int]) -> Slots:
    targets = Targets(named.values())
    slots: defaultdict[UseKey, Daily] = defaultdict(dict)
    for number, (contract, field, names, at, count, evidence, first_at, major, times) in enumerate(reads):
        try:
            places = (targets.as_scanned if times else targets.find)(contract, field, major)
        except (Invalid, InputError) as error:
            raise Invalid(f"reads[{number}]: {error.message}", field="reads") from error
        evidence = STAR if evidence == NAMED and field.endswith("*") else evidence
        day, tally = at.astimezone(UTC).date(), Tally(count, first_at or at, at, times)
        for track_id, path in places if count else ():
            daily = slots[track_id, path, reader_ids[names]]
            had = daily.get((day, evidence))
            daily[day, evidence] = had.plus(tally) if had else tally
    return slots
