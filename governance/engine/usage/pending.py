"""Statements that are not yet counted. PostgreSQL logs a statement as it starts, and its failure only later."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import datetime

from governance.engine.usage.results import FieldRead
from governance.engine.usage.rollup import Reader, Rollup

_NOTHING = frozenset[FieldRead]()
_MAX_RUNNING = 5_000
_TAIL = 2_000  # characters of a query, enough to know it again

Queue = tuple[list[frozenset[FieldRead]], list[datetime]]


class Pending:
    def __init__(self, rollup: Rollup) -> None:
        self._rollup = rollup
        self.queues: defaultdict[Reader, Queue] = defaultdict(lambda: ([], []))
        # Each session's last statement, if it may yet fail: its text, its reader, and its place in that queue.
        self.running: dict[Hashable, tuple[str, Reader, int] | None] = {}

    def add(self, reader: Reader, reads: frozenset[FieldRead], at: datetime) -> int:
        """Gives its place in the reader's queue."""
        sets, times = self.queues[reader]
        sets.append(reads)
        times.append(at)
        return len(sets) - 1

    def take_back(self, session: Hashable, query: str) -> frozenset[FieldRead]:
        """The reads of the session's last statement, if that is this query. They are then not counted."""
        last = self.running.pop(session, None)
        return self._remove(last[1], last[2])[0] if last and last[0].endswith(query[-_TAIL:]) else _NOTHING

    def trim(self) -> None:
        """Where sessions are short and many, forget those that began longest ago."""
        if len(self.running) > 2 * _MAX_RUNNING:
            self.running = dict(list(self.running.items())[-_MAX_RUNNING:])

    def count(self) -> None:
        """Count all but the statements that may yet fail."""
        kept = [(session, *last, *self._remove(last[1], last[2])) for session, last in self.running.items() if last]
        self.close()
        for session, query, reader, _, reads, at in kept:
            self.running[session] = (query[-_TAIL:], reader, self.add(reader, reads, at))

    def close(self) -> None:
        for reader, queue in self.queues.items():
            self._rollup.add(reader, *queue)
        self.queues.clear()
        self.running.clear()

    def _remove(self, reader: Reader, index: int) -> tuple[frozenset[FieldRead], datetime]:
        sets, times = self.queues[reader]
        reads, sets[index] = sets[index], _NOTHING
        return reads, times[index]
