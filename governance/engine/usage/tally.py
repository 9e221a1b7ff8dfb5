"""One log's statements, followed session by session into a roll-up. This is the loop that runs for every record."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import count, islice
from unicodedata import normalize

from governance.engine.files.tabular import has_bad_bytes, repair
from governance.engine.usage.catalog import Place
from governance.engine.usage.logs.base import Details, Outcome, ScanStats, Statement
from governance.engine.usage.pending import Pending
from governance.engine.usage.results import Read
from governance.engine.usage.rollup import Rollup, TimedRollup
from governance.engine.usage.sql.analyser import Analyser, Analysis, Plain
from governance.engine.usage.sql.findings import only_possible
from governance.engine.usage.sql.objects import findings_of
from governance.engine.usage.sql.sessions import Sessions
from governance.engine.usage.sql.shapes import shapes_of
from governance.engine.usage.tags import merged

UNKNOWN_LOGIN = "(unknown)"
_BATCH = 250
_MAX_READERS = 20_000
_BATCHES_PENDING = 1_000
_MAX_QUEUES = 50_000
_FAILURES = (Outcome.FAILED, Outcome.FAILED_EARLY, Outcome.NOT_SQL)


class Tally:
    def __init__(self, analyser: Analyser, stats: ScanStats, dialect: str) -> None:
        self._analyser, self._counts, self._options = analyser, stats.counts, stats.options
        # Sessions start afresh: files may come in any order, and a wrong search path would hide reads.
        self._dialect, self._sessions = dialect, Sessions(analyser.doubt)
        self._default_place = lru_cache(maxsize=4096)(self._new_place)
        self._readers: dict[tuple[str, str, str], dict[str, Plain | None]] = {}
        self.rollup = TimedRollup() if stats.options.keep_times else Rollup()
        self._pending = Pending(self.rollup)
        self.has_logins = False

    def run(self, statements: Iterable[Statement]) -> None:
        source, numbers = iter(statements), count(1)
        while batch := list(islice(source, _BATCH)):
            self._batch(batch)
            self._pending.trim()
            if next(numbers) % _BATCHES_PENDING == 0 or len(self._pending.queues) > _MAX_QUEUES:
                self._pending.count()
        self._pending.close()

    def _batch(self, batch: list[Statement]) -> None:
        """The usual statement is handled here in full, as a call would add a tenth to the time of a scan."""
        queues, running, states, readers = (
            self._pending.queues,
            self._pending.running,
            self._sessions.states,
            self._readers,
        )
        done, started = Outcome.DONE, Outcome.STARTED
        for statement, shape in zip(batch, shapes_of([each[3] for each in batch]), strict=True):
            at, login, application, query, session, database, outcome, details = statement
            known = readers.get((login, application, database))
            if known is None or details or not (outcome is started or outcome is done):
                self._unusual(statement)
                continue
            if not query.isascii() and (not shape.isascii() or has_bad_bytes(query)):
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
        _, login, _, query, session, database, _, _ = statement
        analysis, tags = self._analyser.learn_shape(shape, query, self._place(login, database, session, None))
        return analysis.reads if analysis.is_plain else self._follow(analysis, session, failed=False), tags

    def _meet(self, login: str, application: str, database: str) -> None:
        """Let this reader's later statements take the quick way, unless its names need repair."""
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
            return
        self._meet(login, application, database)
        self._counts.bad_bytes += has_bad_bytes(query)
        login, application, text = _readable(login) or UNKNOWN_LOGIN, _readable(application), _readable(query)
        place = self._place(login, database, session, details)
        analysis, tags = self._analyser.analyse(text, place)
        reads = self._reads(analysis, text, place, statement)
        if details:
            tags = merged(tags, details.tags) if details.tags else tags
            if details.accessed:
                reads |= findings_of(details.accessed, self._analyser.catalog, place).reads()
        if outcome in _FAILURES:
            started = frozenset() if outcome is Outcome.FAILED_EARLY else self._pending.take_back(session, query)
            reads = only_possible(reads | started)
        index = self._pending.add(reader := (login, application, tags), reads, at)
        self._pending.running[session] = (query[-2_000:], reader, index) if outcome is Outcome.STARTED else None

    def _reads(self, analysis: Analysis, text: str, place: Place, statement: Statement) -> frozenset[Read]:
        _, _, _, query, session, _, outcome, _ = statement
        if outcome in (Outcome.CUT, Outcome.MAYBE_CUT):
            sure = analysis.reads if outcome is Outcome.MAYBE_CUT else frozenset()
            return _with_possible(sure, self._analyser.analyse_cut(text, place).reads | analysis.reads)
        reads = self._follow(analysis, session, failed=outcome in _FAILURES)
        if text != query and self._analyser.has_garbled_name(text, place):
            return _with_possible(reads, self._analyser.analyse_cut(text, place).reads)
        # What neither the server nor the parser takes for SQL cannot depend on any field.
        return frozenset() if outcome is Outcome.NOT_SQL and not analysis.understood else reads

    def _follow(self, analysis: Analysis, session: Hashable, *, failed: bool) -> frozenset[Read]:
        """Apply what the statement changes, and give its reads with those of any prepared statement it ran."""
        if analysis.definitions and not failed:
            self._analyser.confirm(analysis)
        executed = self._sessions.apply(session, analysis.effects, failed=failed)
        self._counts.unparsed += not analysis.understood or None in executed
        return analysis.reads.union(*filter(None, executed)) if executed else analysis.reads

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
        database = database.lower() if self._analyser.catalog.spans_databases else ""
        return Place(self._dialect, database, _for_login(self._options.search_path, login))


def _readable(text: str) -> str:
    """An accent typed as a separate character is the same name."""
    return text if text.isascii() else normalize("NFC", repair(text))


def _for_login(path: tuple[str, ...] | None, login: str) -> tuple[str, ...] | None:
    if path and "$user" in path:
        return tuple(login.lower() if schema == "$user" else schema for schema in path)
    return path


def _with_possible(sure: frozenset[Read], others: frozenset[Read]) -> frozenset[Read]:
    known = {read[:3] for read in sure}
    return sure | only_possible(read for read in others if read[:3] not in known)
