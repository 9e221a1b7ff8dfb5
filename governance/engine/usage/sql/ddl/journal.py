"""The DDL of one log that took effect. What failed or was rolled back is left out."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from governance.engine.usage.schema.objects import TEMPORARY, Action, Change, Kind, Logged
from governance.engine.usage.sql.order import Order
from governance.engine.usage.sql.sessions import AnySession, Define, Effect, Transaction

_MAX_SESSIONS = 50_000
_ROLLBACKS = (Transaction.ROLLED_BACK, Transaction.PARTLY_ROLLED_BACK)
_TICK = timedelta(microseconds=1)


@dataclass(slots=True)
class _Open:
    """A transaction."""

    changes: list[Logged] = field(default_factory=list)
    has_failed: bool = False


@dataclass(frozen=True, slots=True)
class _Started:
    """A statement that was logged before it ran, so the session's next record may say that it failed."""

    effects: Sequence[Effect]
    places: range  # of what it committed


class Journal:
    def __init__(self) -> None:
        self._done: list[Logged | None] = []
        self._open: dict[Hashable, _Open | None] = {}  # None until it has DDL or an error, as most never do
        self._started: dict[Hashable, _Started] = {}
        # The places of what each session did in no transaction that the log shows. One may have begun unseen.
        self._loose: dict[Hashable, list[int]] = {}
        self._temporary: set[str] = set()
        self.order = Order.OLDEST_FIRST
        self._undoers: set[Hashable] = set()  # in a log of another order, the sessions that failed or rolled back

    def ran(self, session: Hashable, effects: Sequence[Effect], at: datetime, database: str, *, may_fail: bool) -> None:
        if self.order is not Order.OLDEST_FIRST:
            self._ran_out_of_order(session, effects, at, database)
            return
        first = len(self._done)
        for effect in effects:
            if isinstance(effect, Define):
                self._define(session, effect, at, database)
            elif isinstance(effect, Transaction):
                self._mark(session, effect)
        self._started.pop(session, None)
        if may_fail and len(self._done) > first:
            self._started[session] = _Started(effects, range(first, len(self._done)))

    def _ran_out_of_order(self, session: Hashable, effects: Sequence[Effect], at: datetime, database: str) -> None:
        """Transactions cannot be followed, so all of a session's DDL is in doubt if any of it may have been undone."""
        for effect in reversed(effects) if self.order is Order.NEWEST_FIRST else effects:
            if isinstance(effect, Define):
                self._define(session, effect, at, database)
            elif effect in _ROLLBACKS:
                self._undoers.add(session)

    def failed(self, session: Hashable, effects: Sequence[Effect]) -> None:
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
        for logged in sorted(filter(None, self._done), key=lambda each: each.at):
            if changes and logged.at <= changes[-1].at:
                logged = logged._replace(at=changes[-1].at + _TICK)
            changes.append(logged)
        return tuple(changes)

    def _define(self, session: Hashable, effect: Define, at: datetime, database: str) -> None:
        logged = Logged(at, database.strip('"').lower(), effect.change)
        if self._repeats_temporary(effect.change):
            return
        if effect.can_roll_back and session in self._open:
            self._transaction(session).changes.append(logged)
            return
        if effect.can_roll_back:
            self._loose.setdefault(session, []).append(len(self._done))
        self._done.append(logged)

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


def _in_doubt(logged: Logged) -> Logged | None:
    change = logged.change.in_doubt()
    return logged._replace(change=change) if change else None


def _all_in_doubt(changes: Iterable[Logged]) -> list[Logged]:
    return list(filter(None, map(_in_doubt, changes)))
