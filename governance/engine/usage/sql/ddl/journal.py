"""The DDL and the writes of one log that took effect. What failed or was rolled back is left out."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from governance.engine.usage.edges import NOBODY
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import TEMPORARY, Action, Change, Kind, Logged
from governance.engine.usage.sql.ddl.order import Order
from governance.engine.usage.sql.sessions import AnySession, Define, Effect, Transaction, Write

_MAX_SESSIONS = 50_000
_ROLLBACKS = (Transaction.ROLLED_BACK, Transaction.PARTLY_ROLLED_BACK)
_PLAIN = re.compile(r"(?is)INSERT|UPDATE|DELETE|MERGE|CALL|SELECT(?!.*\bINTO\b)")  # which makes no table
_TICK = timedelta(microseconds=1)
_REPEATS_WITHIN = timedelta(hours=1)


class Ran(NamedTuple):
    """One run of a statement that may change lineage."""

    at: datetime
    session: Hashable
    reader: Names
    write: Write
    is_sure: bool = True
    is_counted: bool = False  # It is known only from a database's counts, which show no order.


_Done = Logged | Ran


@dataclass(slots=True)
class _Open:
    """A transaction."""

    changes: list[_Done] = field(default_factory=list)
    has_failed: bool = False


@dataclass(frozen=True, slots=True)
class _Started:
    """A statement that was logged before it ran, so the session's next record may say that it failed."""

    effects: Sequence[Effect]
    places: range  # of what it committed


class Journal:
    def __init__(self) -> None:
        self._done: list[_Done | None] = []
        self._open: dict[Hashable, _Open | None] = {}  # None until it has DDL or an error, as most never do
        self._started: dict[Hashable, _Started] = {}
        # The places of what each session did in no transaction that the log shows. One may have begun unseen.
        self._loose: dict[Hashable, list[int]] = {}
        self._temporary: set[str] = set()
        self.order = Order.OLDEST_FIRST
        self._undoers: set[Hashable] = set()  # in a log of another order, the sessions that failed or rolled back
        self._recent: dict[tuple[Names, Write], Ran] = {}  # the writes since anything else happened to a table
        self._ever: set[tuple[Names, Write]] = set()
        self._writers: set[Hashable] = set()  # and the sessions that ran them

    def ran(
        self,
        session: Hashable,
        effects: Sequence[Effect],
        at: datetime,
        database: str,
        reader: Names = NOBODY,
        *,
        may_fail: bool,
        is_counted: bool = False,
    ) -> None:
        def writing(write: Write) -> None:
            self._write(Ran(at, session, reader, write, is_sure=not is_counted, is_counted=is_counted))

        if self.order is not Order.OLDEST_FIRST:
            self._ran_out_of_order(session, effects, at, database, writing)
            return
        first = len(self._done)
        for effect in effects:
            if isinstance(effect, Define):
                self._define(session, effect, at, database)
            elif isinstance(effect, Write):
                writing(effect)
            elif isinstance(effect, Transaction):
                self._mark(session, effect)
        self._started.pop(session, None)
        if may_fail and len(self._done) > first:
            self._started[session] = _Started(effects, range(first, len(self._done)))

    def _ran_out_of_order(
        self,
        session: Hashable,
        effects: Sequence[Effect],
        at: datetime,
        database: str,
        writing: Callable[[Write], None],
    ) -> None:
        """Transactions cannot be followed, so all of a session's DDL is in doubt if any of it may have been undone."""
        for effect in reversed(effects) if self.order is Order.NEWEST_FIRST else effects:
            if isinstance(effect, Define):
                self._define(session, effect, at, database)
            elif isinstance(effect, Write):
                writing(effect)
            elif effect in _ROLLBACKS:
                self._undoers.add(session)

    def failed(self, session: Hashable, effects: Sequence[Effect]) -> None:
        self._may_be_undone(session)
        if self.order is not Order.OLDEST_FIRST:
            self._undoers.add(session)
        started = self._started.pop(session, None)
        if started and started.effects == effects:
            # In `BEGIN; ...; COMMIT; ...`, the error may have come after the commit.
            may_have_committed = Transaction.COMMITTED in effects[:-1] or (
                len(effects) > 1 and effects[-1] is Transaction.COMMITTED
            )
            for place in started.places:
                logged = self._done[place]
                self._done[place] = _in_doubt(logged) if logged and may_have_committed else None
        if session in self._open:
            self._transaction(session).has_failed = True

    def may_have_undone(self, session: Hashable) -> None:
        """The session met an error, and the log does not show how much that took back."""
        self.failed(session, ())
        self._doubt(self._loose.pop(session, ()))

    def ended(self, session: Hashable) -> None:
        if self.order is not Order.OLDEST_FIRST:
            return
        self._loose.pop(session, None)
        self._mark(session, Transaction.ROLLED_BACK)
        self._started.pop(session, None)

    def close(self) -> tuple[Logged, ...]:
        """A transaction that is still open may go on in the next log."""
        for session in list(self._open):
            self._give_up(session)
        for session in self._undoers:
            self._doubt(self._loose.get(session, ()))
        if self.order is Order.NEWEST_FIRST:  # for changes that were logged at one instant
            self._done.reverse()
        changes: list[Logged] = []
        for logged in sorted((each for each in self._done if isinstance(each, Logged)), key=lambda each: each.at):
            if changes and logged.at <= changes[-1].at:
                logged = logged._replace(at=changes[-1].at + _TICK)
            changes.append(logged)
        return tuple(changes)

    @property
    def writes(self) -> list[Ran]:
        """Once it is closed."""
        return [each for each in self._done if isinstance(each, Ran)]

    def _write(self, ran: Ran) -> None:
        """A statement that an application runs all day is kept once an hour, unless anything else has written."""
        key = (ran.reader, ran.write)
        earlier = self._recent.get(key)
        is_plain = bool(_PLAIN.match(ran.write.sql.mask))
        if earlier and is_plain and abs(ran.at - earlier.at) < _REPEATS_WITHIN:
            return
        if not is_plain or (not earlier and key not in self._ever):
            self._recent, self._writers = {}, set()
        if is_plain:
            self._recent[key] = ran
            self._ever.add(key)
            self._writers.add(ran.session)
        self._keep(ran.session, ran, can_roll_back=is_plain or ran.write.place.dialect in ("postgres", "redshift"))

    def _may_be_undone(self, session: Hashable) -> None:
        if session in self._writers:
            self._recent, self._writers = {}, set()

    def _define(self, session: Hashable, effect: Define, at: datetime, database: str) -> None:
        logged = Logged(at, database.strip('"').lower(), effect.change)
        if not self._repeats_temporary(effect.change):
            self._keep(session, logged, can_roll_back=effect.can_roll_back)

    def _keep(self, session: Hashable, done: _Done, *, can_roll_back: bool) -> None:
        if can_roll_back and session in self._open:
            self._transaction(session).changes.append(done)
            return
        if can_roll_back:
            self._loose.setdefault(session, []).append(len(self._done))
        self._done.append(done)

    def _doubt(self, places: Iterable[int]) -> None:
        for place in places:
            if logged := self._done[place]:
                self._done[place] = _in_doubt(logged)

    def _repeats_temporary(self, change: Change) -> bool:
        """Some applications make and drop a temporary table in every request. Its name is worth knowing once."""
        _, schema, name = change.key.location
        if change.key.namespace is not Kind.TABLE:
            return False
        is_known = name in self._temporary
        if schema == TEMPORARY:
            self._temporary.add(name)
            return is_known
        return is_known and not schema and change.action is Action.DROP

    def _transaction(self, session: Hashable) -> _Open:
        transaction = self._open[session] = self._open[session] or _Open()
        return transaction

    def _mark(self, session: Hashable, event: Transaction) -> None:
        loose = self._loose.pop(session, ())
        if event in _ROLLBACKS:
            self._doubt(loose)
            if loose or self._open.get(session):
                self._may_be_undone(session)
        if event is Transaction.BEGUN:
            if len(self._open) >= _MAX_SESSIONS:
                self._give_up(next(iter(self._open)))
            self._open.setdefault(session, None)
        elif not (transaction := self._open.get(session)):
            if event is not Transaction.PARTLY_ROLLED_BACK:
                self._open.pop(session, None)
        elif event is Transaction.PARTLY_ROLLED_BACK:
            self._open[session] = _Open(_all_in_doubt(transaction.changes))
        elif event is Transaction.COMMITTED and not transaction.has_failed:
            self._done += transaction.changes
            del self._open[session]
        elif isinstance(session, AnySession):  # Another session of the login may have rolled back.
            self._give_up(session)
        else:
            del self._open[session]

    def _give_up(self, session: Hashable) -> None:
        if transaction := self._open.pop(session):
            self._done += _all_in_doubt(transaction.changes)


def _in_doubt(logged: _Done) -> _Done | None:
    if isinstance(logged, Ran):
        return logged._replace(is_sure=False)
    change = logged.change.in_doubt()
    return logged._replace(change=change) if change else None


def _all_in_doubt(changes: Iterable[_Done]) -> list[_Done]:
    return list(filter(None, map(_in_doubt, changes)))
