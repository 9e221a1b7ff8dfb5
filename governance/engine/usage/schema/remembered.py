"""A source's catalog, as it is kept from one import to the next.

A dump does not say when it was made. It is taken to be later than all that the source had sent before, and no later
than the end of the logs that come with it. For DDL in between, both the dump and the logs count.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from governance.engine.deprecations.coverage import ROTATION_GAP, Span, intersect, join, union, without
from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.entries import LONG_AGO, Entries, Entry, Replay
from governance.engine.usage.schema.objects import TEMPORARY, Definition, Key, Kind, may_be
from governance.engine.usage.schema.reports import Dump, LastSeen, Report, Seen, Subject

WINDOW = timedelta(days=35)  # for which a read of something unknown is a doubt
KEPT = timedelta(days=120)  # what was dropped or merely seen is forgotten after this long
_TIE = timedelta(microseconds=999)  # changes that were logged at one instant are set microseconds apart
_MAX_DIGESTS = 400
_MAINTENANCE_DATABASES = {"postgres", "template1", "rdsadmin", "cloudsqladmin", "azure_maintenance"}
OLDER_DUMP = "The schema dump is older than the one that the source has, so its catalog was left as it is."


@dataclass(frozen=True, slots=True, kw_only=True)
class DumpRecord:
    earliest: datetime  # it was made after this
    latest: datetime  # and by this
    written_at: datetime | None
    batch: str


@dataclass(slots=True)
class RememberedCatalog:
    entries: Entries = field(default_factory=Entries)
    dumped: dict[Key, Definition] = field(default_factory=dict)  # kept apart until there is DDL that is surely later
    dump: DumpRecord | None = None
    digests: list[str] = field(default_factory=list)  # of the dumps so far, the latest last
    logs_until: datetime | None = None
    complete: tuple[Span, ...] = ()
    databases: set[str] = field(default_factory=set)
    seen: dict[Subject, LastSeen] = field(default_factory=dict)
    seen_only_by: dict[Subject, str] = field(default_factory=dict)  # the import, for what only one has shown

    def objects(self) -> dict[Key, Definition]:
        found = dict(self.dumped)
        for key in self.entries.all:
            if definition := self.entries.standing(key):
                found[key] = definition.either(found.get(key))
        return found

    def changed_at(self, key: Key) -> datetime:
        entry = self.entries.all.get(key)
        dumped_at = self.dump.latest if self.dump and key in self.dumped else LONG_AGO
        return max(dumped_at, entry.at if entry else LONG_AGO)

    def add(self, report: Report, *, batch: str, homes: Collection[str], now: datetime) -> list[str]:
        """Take in one import. `homes` are the databases that contracts name. Gives warnings."""
        warnings = []
        self.databases.update(report.databases)
        if report.dump and self._is_older(report.dump):
            warnings.append(OLDER_DUMP)
        elif report.dump and not self._is_same(report.dump):
            self._take_dump(report.dump, report.records, batch, now)
        replay = Replay(self.entries, batch, self._homes(homes))
        for logged in report.changes:
            if self.dump and logged.at <= self.dump.earliest + _TIE:
                continue
            if self.dump and logged.at > self.dump.latest + _TIE:
                self._absorb_dump(self._homes(homes))
            replay.apply(logged)
        self._forget_scanned_again(report)
        for subject, last in report.seen.items():
            if subject not in self.seen:
                self.seen_only_by[subject] = batch
            elif self.seen_only_by.get(subject) != batch:
                self.seen_only_by.pop(subject, None)
            self.seen[subject] = max(last, self.seen.get(subject, last))
        self.complete = join([*self.complete, *report.complete])
        if report.records:
            self.logs_until = max(min(report.records.end, now), self.logs_until or LONG_AGO)
        self._forget_before((self.logs_until or now) - KEPT)
        return warnings

    def is_as_dumped(self, digest: str) -> bool:
        """Whether it holds this dump, and nothing that only a log has shown."""
        if self.dump is None or self.digests[-1:] != [digest]:
            return False
        return all(entry.is_dropped or entry.is_from_dump for entry in self.entries.all.values())

    def confirm(self, since_last_look: Span) -> None:
        """A connection found the catalog unchanged, which is as good as the same dump made again."""
        if self.dump:
            self.dump = replace(self.dump, earliest=since_last_look.start, latest=since_last_look.end)

    def _forget_scanned_again(self, report: Report) -> None:
        """A scan that knows an object has seen the reads that an earlier scan of the same time missed."""
        spans = intersect(union(report.complete), (report.records,)) if report.records else ()
        scanned = [
            subject
            for subject, last in self.seen.items()
            if subject.seen is Seen.UNKNOWN_OBJECT and any(span.start <= last.at <= span.end for span in spans)
        ]
        known = self._ever_known() if scanned else {}
        for subject in scanned:
            if _is_known(subject.location, known):
                del self.seen[subject]

    def _homes(self, contracted: Collection[str]) -> set[str]:
        shown = self.databases - _MAINTENANCE_DATABASES or self.databases
        return set(shown) if len(shown) == 1 else self.databases.intersection(contracted)

    def _is_same(self, dump: Dump) -> bool:
        if self.dump is None or dump.written_at is None:
            return False
        return self.digests[-1:] == [dump.digest] and dump.written_at == self.dump.written_at

    def _is_older(self, dump: Dump) -> bool:
        if self.dump and self.dump.written_at and dump.written_at:
            return dump.written_at < self.dump.written_at
        return self.dump is not None and dump.digest in self.digests[:-1]

    def _take_dump(self, dump: Dump, records: Span | None, batch: str, now: datetime) -> None:
        before_logs = records.start - timedelta(seconds=1) if records else LONG_AGO
        earliest = min(max(self.logs_until or LONG_AGO, before_logs), now - dump.age)
        latest = max(self.logs_until or LONG_AGO, min(records.end, now)) if records else now
        # A file of only views says nothing of triggers. One that came before may be a stale copy, saved again.
        kinds = {key.namespace for key in dump.objects}
        has_tables = any(definition.kind is Kind.TABLE for definition in dump.objects.values())
        is_repeat = dump.digest in self.digests
        self._absorb_dump(set())
        for key, entry in list(self.entries.all.items()):
            if entry.is_dropped or entry.definition is None:
                continue
            is_spoken_for = has_tables or (key.namespace in kinds and entry.definition.kind is not Kind.TABLE)
            is_older = entry.is_from_dump or (entry.at <= earliest + _TIE and not is_repeat)
            if is_spoken_for and is_older:
                self.entries.put(key, replace(entry, at=min(entry.at, earliest), batch=batch, is_dropped=True))
        self.dumped = dict(dump.objects)
        self.dump = DumpRecord(earliest=earliest, latest=latest, written_at=dump.written_at, batch=batch)
        self.digests = [*(each for each in self.digests if each != dump.digest), dump.digest][-_MAX_DIGESTS:]

    def _absorb_dump(self, homes: set[str]) -> None:
        for key, definition in self.dumped.items():
            # A log may have shown the same object, under its database's name.
            names = [key._replace(location=key.location._replace(database=home)) for home in homes]
            slot = next((each for each in names if each in self.entries.all and not key.location.database), key)
            logged = self.entries.standing(slot)
            entry = Entry(definition=definition.either(logged), at=self.changed_at(key), is_from_dump=logged is None)
            self.entries.put(slot, entry)
        self.dumped = {}

    def _forget_before(self, moment: datetime) -> None:
        for key, entry in list(self.entries.all.items()):
            if entry.at < moment and (entry.is_dropped or key.location.schema == TEMPORARY):
                del self.entries.all[key]
        self.seen = {subject: last for subject, last in self.seen.items() if last.at >= moment}
        self.seen_only_by = {subject: keys for subject, keys in self.seen_only_by.items() if subject in self.seen}

    @property
    def gap(self) -> Span | None:
        """The first stretch since the dump in which DDL may have gone unseen, if later logs have come."""
        if self.dump is None:
            return None
        reached = self.dump.latest
        for span in self.complete:
            if span.start - reached >= ROTATION_GAP:
                return Span(reached, span.start)
            reached = max(reached, span.end)
        return None

    def unknown_reads(self) -> dict[Location, datetime]:
        """What was read since the dump and is not in the catalog, with the time of each one's last read."""
        if self.dump is None:
            return {}
        known, reads = self._ever_known(), self.unknown_to_scans(self.dump.earliest)
        return {name: at for name, at in reads.items() if not _is_known(name, known)}

    def unknown_to_scans(self, since: datetime) -> dict[Location, datetime]:
        """What a scan saw read and did not know, though the catalog may hold it by now."""
        return {
            location: last.at
            for (seen, location, _), last in self.seen.items()
            if seen is Seen.UNKNOWN_OBJECT and last.at > since
        }

    def _ever_known(self) -> dict[str, list[Location]]:
        known: dict[str, list[Location]] = {}
        existed = [key for key, entry in self.entries.all.items() if entry.definition or entry.moved_to]
        for key in (*existed, *self.dumped):
            known.setdefault(key.location.name, []).append(key.location)
        return known

    def take_back(self, batch: str, lost: Collection[Span] | None) -> None:
        """Bring back what an import dropped. What it replaced is lost, so the source then needs a new dump.

        `lost` is the time that only its logs covered.
        """
        changed = [key for key, entry in self.entries.all.items() if is_among(batch, entry.batch)]
        for key in changed:
            entry = self.entries.all.pop(key)
            if entry.definition and entry.is_dropped:
                self.entries.put(key, replace(entry, at=LONG_AGO, batch="", is_dropped=False))
            elif entry.definition:
                self.entries.put(key, replace(entry, at=LONG_AGO, batch=""))
        if changed or (self.dump and is_among(batch, self.dump.batch)):
            self._absorb_dump(set())
            self.dump, self.digests = None, []
        for subject in [subject for subject, keys in self.seen_only_by.items() if is_among(batch, keys)]:
            del self.seen[subject], self.seen_only_by[subject]
        if lost:
            self.complete = without(self.complete, lost)

    def merge(self, other: "RememberedCatalog") -> None:
        """Two names for one database: all that either holds is kept, until a later dump or DDL says otherwise."""
        for key, definition in other.objects().items():
            at = max(self.changed_at(key), other.changed_at(key))
            self.entries.put(key, Entry(definition=definition.either(self.entries.standing(key)), at=at))
        if other.dump and (self.dump is None or other.dump.latest > self.dump.latest):
            self.dump, self.digests = other.dump, other.digests
        for subject, last in other.seen.items():
            self.seen_only_by.pop(subject, None)
            self.seen[subject] = max(last, self.seen.get(subject, last))
        self.logs_until = max(filter(None, (self.logs_until, other.logs_until)), default=None)
        self.complete = join([*self.complete, *other.complete])
        self.databases |= other.databases


def _is_known(name: Location, known: dict[str, list[Location]]) -> bool:
    return any(may_be(name, each) for each in known.get(name.name, ()))


def is_among(stored_key: str, keys: str) -> bool:
    """The server may put numbers round a batch's key, to keep it apart from another's."""
    return any(re.fullmatch(rf"(\d+-)*{re.escape(key)}(-\d+)?", stored_key) for key in keys.split())
