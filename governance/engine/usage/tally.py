"""One log's statements, followed session by session into a roll-up. This is the loop that runs for every record."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from unicodedata import normalize

from governance.engine.files.tabular import BAD_BYTE
from governance.engine.usage.catalog import Place
from governance.engine.usage.logs.base import NO_STATEMENT, UNKNOWN_LOGIN, Details, Outcome, Runs, Statement
from governance.engine.usage.names import Names
from governance.engine.usage.options import Options
from governance.engine.usage.pending import Pending
from governance.engine.usage.platform_reads import PlatformReads
from governance.engine.usage.results import Counts, FieldRead, UnclearReader
from governance.engine.usage.rollup import Reader, Rollup, TimedRollup, storable
from governance.engine.usage.sql.analyser import Analyser, Analysis, Plain
from governance.engine.usage.sql.ddl.journal import Journal
from governance.engine.usage.sql.ddl.order import Order, order_of
from governance.engine.usage.sql.findings import only_possible
from governance.engine.usage.sql.search_paths import assumed
from governance.engine.usage.sql.sessions import Sessions, in_doubt
from governance.engine.usage.sql.sqltext import Sql
from governance.engine.usage.tags import Tags, merged

_MAX_READERS = 20_000
_MAX_UNCLEAR = 1_000  # readers, after which only logins are told apart
_BATCHES_PENDING = 1_000
_MAX_QUEUES = 50_000
_FAILURES = (Outcome.FAILED, Outcome.FAILED_EARLY, Outcome.NOT_SQL)


class Tally:
    def __init__(self, analyser: Analyser, options: Options, dialect: str) -> None:
        self._analyser, self._options, self._batches = analyser, options, 0
        self.counts = Counts()  # only of what the analysis finds
        # Sessions start afresh: files may come in any order, and a wrong search path would hide reads.
        self._dialect, self._sessions = dialect, Sessions(analyser.doubt)
        self._default_place = lru_cache(maxsize=4096)(self._new_place)
        self._readers: dict[tuple[str, str, str], dict[str, Plain | None]] = {}
        self.rollup = TimedRollup() if options.keep_times else Rollup()
        self._pending = Pending(self.rollup)
        self._platform = PlatformReads(analyser)
        self._unclear: dict[Reader, UnclearReader] = {}
        self.journal = Journal()
        self.has_logins = False

    @property
    def unclear(self) -> tuple[UnclearReader, ...]:
        return tuple(sorted(self._unclear.values()))

    def add(self, batch: list[Statement], shapes: list[str]) -> None:
        if not self._batches:
            self.journal.order = order_of([(at, session) for at, _, _, _, session, *_ in batch])
            self._sessions.are_in_order = self.journal.order is Order.OLDEST_FIRST
        self._batch(batch, shapes)
        self._pending.trim()
        self._batches += 1
        if self._batches % _BATCHES_PENDING == 0 or len(self._pending.queues) > _MAX_QUEUES:
            self._pending.count()

    def close(self) -> None:
        for reader, reads, at in self._platform.through_unknown_views(Place(self._dialect)):
            self._pending.add(reader, reads, at)
        self._pending.close()

    def _batch(self, batch: list[Statement], shapes: list[str]) -> None:
        """The usual statement is handled here in full, as a call would add a tenth to the time of a scan."""
        queues, running, states, readers = (
            self._pending.queues,
            self._pending.running,
            self._sessions.states,
            self._readers,
        )
        done, started = Outcome.DONE, Outcome.STARTED
        for statement, shape in zip(batch, shapes, strict=True):
            at, login, application, query, session, database, outcome, details = statement
            known = readers.get((login, application, database))
            if known is None or details or not (outcome is started or outcome is done):
                self._unusual(statement)
                continue
            if not query.isascii() and (not shape.isascii() or BAD_BYTE in query):
                self._unusual(statement)
                continue
            if states and session in states:
                known = self._analyser.by_shape.get(self._place(login, database, session, None), {})
            reads, tags = known.get(shape) or self._analysed(statement, shape)
            if reads:
                sets, times = queues[reader := (login, application, tags)]
                running[session] = (query[-2_000:], reader, len(sets)) if outcome is started else None
                sets.append(reads)
                times.append(at)
            else:
                running[session] = None

    def _analysed(self, statement: Statement, shape: str) -> Plain:
        at, login, application, query, session, database, _, _ = statement
        analysis, tags = self._analyser.learn_shape(shape, query, self._place(login, database, session, None))
        if analysis.is_plain:
            return analysis.reads, tags
        reads, is_unclear = self._follow(analysis, statement, tags)
        if is_unclear:
            self._note_unclear((login, application, tags), at)
        return reads, tags

    def _meet(self, login: str, application: str, database: str) -> None:
        """Let this reader's later statements take the quick way, unless its names must be normalised."""
        self.has_logins |= bool(login)
        if login and login == _readable(login) and application == _readable(application):
            if len(self._readers) > _MAX_READERS:
                self._readers.clear()
            place = self._default_place(login, database)
            self._readers[login, application, database] = self._analyser.by_shape.setdefault(place, {})

    def _unusual(self, statement: Statement) -> None:
        at, login, application, query, session, database, outcome, details = statement
        if outcome is Outcome.SESSION_ENDED:
            self._sessions.states.pop(session, None)
            self.journal.ended(session)
            return
        if outcome is Outcome.MAY_HAVE_UNDONE:
            self.journal.may_have_undone(session)
            return
        self._meet(login, application, database)
        login, application, text = _readable(login) or UNKNOWN_LOGIN, _readable(application), _readable(query)
        place = self._place(login, database, session, details)
        self.counts.bad_bytes += BAD_BYTE in text or BAD_BYTE in login
        reads, tags, is_unclear = self._reads(text, place, statement)
        if details and details.tags:
            tags = merged(tags, details.tags)
        reader = (login, application, tags)
        if details and details.accessed:
            reads = _strongest(reads | self._platform.accessed(details.accessed, reader, at, place))
            if not text:
                reads |= self._platform.tables_read(details.accessed, place)
        if details and details.touched:
            behind = self._platform.touched(details.touched, text, reads, place)
            reads = behind if outcome is Outcome.REPEATED else reads | behind
        elif outcome is Outcome.REPEATED:
            return
        is_unclear = is_unclear or bool(details and details.is_partial)
        if details and details.runs:
            self._count_runs((login, application, ()), reads, at, details.runs, is_unclear=is_unclear)
            return
        if is_unclear:
            self._note_unclear(reader, at)
        if outcome in _FAILURES:
            started = frozenset() if outcome is Outcome.FAILED_EARLY else self._pending.take_back(session, query)
            reads = only_possible(reads | started)
        index = self._pending.add(reader, reads, at)
        if outcome not in NO_STATEMENT:
            self._pending.running[session] = (query[-2_000:], reader, index) if outcome is Outcome.STARTED else None

    def _count_runs(
        self, reader: Reader, reads: frozenset[FieldRead], at: datetime, runs: Runs, *, is_unclear: bool
    ) -> None:
        """With no tags, since the text that a database keeps for many runs is that of the first."""
        if is_unclear and not runs.is_repeat:
            self._note_unclear(reader, at, runs.calls)
        self.rollup.add_runs(reader, runs.keep(reads), at, runs.calls)

    def _reads(self, text: str, place: Place, statement: Statement) -> tuple[frozenset[FieldRead], Tags, bool]:
        """With the text's tags, and whether it may also have read tables that cannot be told."""
        outcome = statement[6]
        if outcome in (Outcome.NAMES, Outcome.UNLISTED):
            reads = self._analyser.mentioned(text, place._replace(search_path=None))
            if reads and outcome is Outcome.UNLISTED:
                self.counts.unlisted += 1
            return reads, (), False
        if outcome is Outcome.FRAGMENT:
            return self._analyser.analyse_cut(text, place).reads, (), False
        analysis, tags = self._analyser.analyse(text, place)
        if outcome is Outcome.REPEATED:
            return analysis.reads, tags, False
        if outcome in (Outcome.CUT, Outcome.MAYBE_CUT):
            cut, may_be_whole = self._analyser.analyse_cut(text, place), outcome is Outcome.MAYBE_CUT
            reads = _with_possible(analysis.reads if may_be_whole else frozenset(), cut.reads | analysis.reads)
            if may_be_whole and analysis.understood and analysis.definitions:
                self._follow(replace(analysis, effects=in_doubt(analysis.effects)), statement, tags)
            return reads, tags, cut.tables_unknown and not (may_be_whole and analysis.understood)
        reads, is_unclear = self._follow(analysis, statement, tags)
        if BAD_BYTE in text and BAD_BYTE in Sql.read(text, place.dialect).code:
            return _with_possible(reads, self._analyser.analyse_cut(text, place).reads), tags, True
        if outcome is Outcome.NOT_SQL and not analysis.understood:
            reads = frozenset()  # What neither the server nor the parser takes for SQL cannot depend on any field.
        return reads, tags, is_unclear

    def _follow(self, analysis: Analysis, statement: Statement, tags: Tags) -> tuple[frozenset[FieldRead], bool]:
        """Apply what the statement changes. Gives its reads, with those of any prepared statement that it ran.

        Also gives whether it read tables that cannot be told. One that failed and is not understood is a typing error.
        """
        at, _, _, _, session, database, outcome, details = statement
        if failed := outcome in _FAILURES:
            self.journal.failed(session, analysis.effects if outcome is Outcome.FAILED else ())
        elif analysis.effects:
            reader, may_fail = _names_of(statement, tags), outcome is Outcome.STARTED
            is_counted = bool(details and details.runs)
            self.journal.ran(session, analysis.effects, at, database, reader, may_fail=may_fail, is_counted=is_counted)
        if analysis.definitions and not failed and not (details and details.runs):
            self._analyser.confirm(analysis, at)
        executed = self._sessions.apply(session, analysis.effects, failed=failed)
        self.counts.unparsed += not analysis.understood or None in executed
        reads = analysis.reads.union(*filter(None, executed)) if executed else analysis.reads
        return reads, not failed and (analysis.tables_unknown or None in executed)

    def _note_unclear(self, reader: Reader, at: datetime, calls: int = 1) -> None:
        login, application, tags = reader
        if len(self._unclear) >= _MAX_UNCLEAR and reader not in self._unclear:
            application, tags = "", ()
        reader = (storable(login), storable(application), tags)
        known = self._unclear.get(reader) or UnclearReader(*reader, 0, at, at)
        first, last = min(known.first_at, at), max(known.last_at, at)
        self._unclear[reader] = known._replace(count=known.count + calls, first_at=first, last_at=last)

    def _place(self, login: str, database: str, session: Hashable, details: Details | None) -> Place:
        place = self._default_place(login, database)
        if details and details.dialect and not self._options.dialect:
            place = place._replace(dialect=details.dialect)
        if details and details.search_path:
            return place._replace(search_path=_for_login(details.search_path, login))
        return self._session_place(place, session, login) if session in self._sessions.states else place

    def _session_place(self, place: Place, session: Hashable, login: str) -> Place:
        state = self._sessions.states[session]
        return Place(place.dialect, place.database, _for_login(state.path, login)) if state.overrides_path else place

    def _new_place(self, login: str, database: str) -> Place:
        database = self._analyser.database_of(database, self._dialect)
        return Place(self._dialect, database, assumed(_for_login(self._options.search_path, login)))


def _names_of(statement: Statement, tags: Tags) -> Names:
    """Who ran it, as its reads are stored."""
    _, login, application, *_, details = statement
    if details:
        tags = () if details.runs else merged(tags, details.tags)
    return Names(storable(_readable(login)).strip() or UNKNOWN_LOGIN, storable(_readable(application)).strip(), tags)


def _readable(text: str) -> str:
    """An accent typed as a separate character is the same name."""
    return text if text.isascii() else normalize("NFC", text)


def _for_login(path: tuple[str, ...] | None, login: str) -> tuple[str, ...] | None:
    if path and "$user" in path:
        return tuple(login.lower() if schema == "$user" else schema for schema in path)
    return path


def _strongest(reads: frozenset[FieldRead]) -> frozenset[FieldRead]:
    """One read for each field."""
    best: dict[tuple[str, int, str], FieldRead] = {}
    for read in reads:
        if read[:3] not in best or read.evidence.outweighs(best[read[:3]].evidence):
            best[read[:3]] = read
    return frozenset(best.values())


def _with_possible(sure: frozenset[FieldRead], others: frozenset[FieldRead]) -> frozenset[FieldRead]:
    known = {read[:3] for read in sure}
    return sure | only_possible(read for read in others if read[:3] not in known)
