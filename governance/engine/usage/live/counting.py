"""From statements that a database has counted, and not logged, to the reads of one interval."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.usage.catalog import WORD, Catalog, Location, Place, key_word
from governance.engine.usage.live.renames import Rename, Renames
from governance.engine.usage.live.scanning import scan_live
from governance.engine.usage.live.snapshots import Total, short_key
from governance.engine.usage.live.sought import Field
from governance.engine.usage.logs.base import Details, Format, Outcome, Runs, ScanStats, Statement
from governance.engine.usage.options import Options
from governance.engine.usage.results import DailyReads, Evidence, FieldRead, LogResult
from governance.engine.usage.schema.objects import parts_of
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql import notes
from governance.engine.usage.sql.findings import only_possible
from governance.engine.usage.sql.noting import kept_queries, through_views
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql, name_parts
from governance.engine.usage.times import Times

_FLAGS = re.IGNORECASE | re.DOTALL
_CREATES = re.compile(
    rf"\s*CREATE\b[^(]{{1,200}}?\b(TABLE|VIEW|FUNCTION|PROCEDURE)\s+(?:IF\s+NOT\s+EXISTS\s+)?({DOTTED_NAME})", _FLAGS
)
_JUST_AFTER = timedelta(microseconds=1)
_NO_START = "It is the first snapshot, which shows who has read, and not when."

Reads = frozenset[FieldRead]


class Counted(NamedTuple):
    """One login's runs of one statement."""

    login: str
    text: str  # empty where it is hidden, so that its tables cannot be told
    calls: int  # in this interval
    earlier: Total | None = None  # those before it
    schema: str = ""  # in which its names were looked up, if that is known
    is_nested: bool = False  # another statement ran it, which may have the same reads
    is_cut: bool = False
    is_sure: bool = True  # False where this is one of several logins that may have run it


@dataclass(frozen=True, slots=True, kw_only=True)
class Interval:
    """What a database counted between two snapshots."""

    name: str
    format: str
    dialect: str
    database: str
    span: Span  # of no length at the first snapshot
    statements: Sequence[Counted]  # those with no new calls too
    doubts: Sequence[str] = ()  # why some runs may not have been counted
    renames: Sequence[Rename] = ()
    new_fields: frozenset[Field] = frozenset()  # that the last sync did not look for
    was_hidden: bool = False  # the last snapshot did not show everything, so that calls may be of any age
    # Asked of a column that a statement names and a contracted table lacks: whether it may now be any of the table's.
    is_outdated: Callable[[Location, str], bool] | None = None

    @property
    def has_only_new_calls(self) -> bool:
        """Older ones may name definitions and columns that went long ago."""
        return self.span.start < self.span.end and not self.was_hidden


def count_reads(interval: Interval, catalog: Catalog, options: Options, dump: Dump | None) -> LogResult:
    indirect = _built_on_tables(options, dump) if interval.renames or interval.new_fields else set()
    leading = _leading_to_new_fields(interval, catalog, indirect)
    statements = _Statements(interval, catalog, _renames(interval, catalog, indirect), leading)
    passing = tuple((interval.dialect, text) for text in statements.definitions_needed())
    options = replace(options, keep_times=False, dialect="", contract_views=(*passing, *options.contract_views))
    kind = Format(interval.format, interval.dialect, statements.read)
    result = scan_live(interval.name, kind, catalog, options, dump)
    span = interval.span
    has_length = span.start < span.end
    return replace(
        result,
        fingerprint=short_key(interval.name, span.start.isoformat(), span.end.isoformat()),
        span=span,
        databases={interval.database.lower(): span} if interval.database else {},
        holes=(span,) if interval.doubts and has_length else (),
        doubts=tuple(interval.doubts) or (() if has_length else (_NO_START,)),
        rows=tuple(_in_interval(row, span) for row in result.rows),
        changes=(),  # Their order is not known, and the catalog shows where they led.
    )


def _in_interval(row: DailyReads, span: Span) -> DailyReads:
    """The reads begin after the last sync's ended, so the two add up."""
    first_at = row.first_at
    if row.last_at == span.end:
        first_at = min(first_at, span.start + _JUST_AFTER)
    return row._replace(first_at=first_at, times=str(Times.whole_day(row.count)))


def _built_on_tables(options: Options, dump: Dump | None) -> set[Location]:
    """The views, functions and partitions."""
    found = set()
    for objects in (dump.objects if dump else {}, options.known.objects() if options.known else {}):
        for key, definition in objects.items():
            if not key.namespace.is_attached and (definition.uses or definition.parents or definition.calls):
                found.add(key.location)
    return found


def _renames(interval: Interval, catalog: Catalog, indirect: set[Location]) -> Renames:
    names = {part for locations in catalog.places.values() for location in locations for part in location}
    names.update(column.stored_name for table in catalog.tables for column in table.children)
    return Renames(interval.renames, names.union(*indirect))


def _leading_to_new_fields(interval: Interval, catalog: Catalog, indirect: set[Location]) -> set[str]:
    """A statement with none of these words cannot have read one."""
    contracts = {contract for contract, _, _ in interval.new_fields}
    places = (places for (contract, _, _), places in catalog.places_by_major.items() if contract in contracts)
    names = {place.name for each in places for place in each} | {rename.old for rename in interval.renames}
    return set(map(key_word, names | {each.name for each in indirect})) if contracts else set()


def _past_matters(each: Counted, leading: set[str]) -> bool:
    if not (leading and each.earlier):
        return False
    return each.is_cut or not leading.isdisjoint(WORD.findall(each.text.lower()))


class _Statements:
    """In the order in which they are analysed: definitions, then what clients sent, then what that ran."""

    def __init__(self, interval: Interval, catalog: Catalog, renames: Renames, leading: set[str]) -> None:
        self._interval, self._catalog, self._renames = interval, catalog, renames
        self._sessions = count()  # each has its own, since a SET says nothing of any other statement
        self._at_top: defaultdict[str, set[tuple[object, ...]]] = defaultdict(set)  # what each login is seen to read
        self._as_written: set[tuple[object, ...]] = set()  # by the latest statement
        self._definitions: defaultdict[str, list[str]] = defaultdict(list)  # by a word of what they make
        defining, others = [], []
        for each in interval.statements:
            made = self._made_by(each.text)
            if made:
                self._definitions[key_word(name_parts(made[2])[-1])].append(each.text)
            if not made or made[1].lower() == "table":
                others.append(each)
            elif each.calls and interval.has_only_new_calls:
                defining.append(each._replace(earlier=None))  # An older definition may no longer hold.
        if leading:
            leading = leading | self._definitions.keys()
        others = [each if _past_matters(each, leading) else each._replace(earlier=None) for each in others]
        others = [each for each in others if each.calls or each.earlier]
        self._wanted = defining + sorted(others, key=lambda each: each.is_nested)
        self._has_nested = any(each.is_nested for each in others)

    def _made_by(self, text: str) -> re.Match[str] | None:
        if "create" not in text.lower():
            return None
        return _CREATES.match(Sql.read(text, self._interval.dialect).code)

    def definitions_needed(self) -> Iterator[str]:
        """What was made and dropped between two syncs, or is temporary, is known only from its CREATE statement."""
        waiting = [each.text for each in self._wanted] if self._definitions else []
        while waiting:
            for word in self._definitions.keys() & WORD.findall(waiting.pop().lower()):
                texts = self._definitions.pop(word)
                waiting += texts
                yield from texts

    def read(self, _: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
        for each in self._wanted:
            if each.calls:
                stats.counts.statements += 1
                yield from self._runs(each, each.calls, self._interval.span.end, is_past=False)
            if each.earlier:
                yield from self._runs(each, *each.earlier, is_past=True)

    def _runs(self, each: Counted, calls: int, at: datetime, *, is_past: bool) -> Iterator[Statement]:
        outcome = Outcome.CUT if each.is_cut else Outcome.DONE
        path = (each.schema.lower(),) if each.schema else None
        for number, text in enumerate([each.text, *self._renames.other_texts(each.text)]):
            keep = partial(self._kept, each, is_past=is_past, is_renamed=number > 0)
            runs = Runs(calls, is_repeat=is_past or number > 0, keep=keep)
            details = Details(search_path=path, is_partial=not text, runs=runs)
            yield at, each.login, "", text, next(self._sessions), self._interval.database, outcome, details

    def _kept(self, each: Counted, reads: Reads, *, is_past: bool, is_renamed: bool) -> Reads:
        """Called for each statement in turn, with all that it reads, and its notes."""
        kept = frozenset(read for read in reads if not _field_of_note(read))
        if is_renamed:
            kept = only_possible(read for read in kept if read.contract and read[:3] not in self._as_written)
            self._as_written.update(read[:3] for read in kept)
        else:
            self._as_written = {read[:3] for read in kept}
            if not is_past and self._interval.has_only_new_calls:
                kept |= {read for read in self._under_old_names(reads) if read[:3] not in self._as_written}
        if is_past:
            kept = frozenset(read for read in kept if read[:3] in self._interval.new_fields)
        seen = self._at_top[each.login]
        if each.is_nested:
            kept = frozenset(read for read in kept if (is_past, *read[:3]) not in seen)
        elif self._has_nested:
            seen.update((is_past, *read[:3]) for read in kept)
        fields = {(read.contract, read.field) for read in kept}
        kept |= {read for read in reads if _field_of_note(read) in fields}
        return kept if each.is_sure else only_possible(kept)

    def _under_old_names(self, reads: Reads) -> Iterator[FieldRead]:
        is_outdated = self._interval.is_outdated
        for place, column in notes.unlisted_columns(reads):
            if is_outdated and is_outdated(place, column):
                for table in self._catalog.find(parts_of(place), Place()).tables:
                    for each in table.children:
                        yield FieldRead(each.contract, each.major, each.text, Evidence.POSSIBLE)


def _field_of_note(read: FieldRead) -> tuple[str, str] | None:
    """Such a note counts only where the read that it is about does."""
    return None if read.contract else through_views.field_of(read) or kept_queries.field_of(read)
