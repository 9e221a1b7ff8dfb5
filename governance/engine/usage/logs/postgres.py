"""What PostgreSQL's log messages mean, whichever of its three formats carries them."""

import re
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime

from governance.engine.usage.logs.base import Ledger, Outcome, Statement

Entry = tuple[str, str, str, str, Hashable, str, str, str, str, str]
"""Time, user, database, application, session, severity, message, detail, failed statement, command tag."""

CUT = "cut"  # the severity of what was saved of a damaged record
MAYBE_CUT = "maybe cut"

_STATEMENT = re.compile(r"(?:duration: ([\d.]+) ms  )?(?:statement|execute (?!fetch from )[^:\n]*): ")
_WRITE = re.compile(
    r"(?:\s|\(|--.*|/\*(?s:.*?)\*/)*+(?:insert|update|delete|merge|truncate|create|alter|drop|grant|revoke|comment"
    r"|refresh|reindex|cluster|execute|prepare|explain|copy\s[^;]*\sfrom\sstdin|(?:with|select)\b[^;]*\binto\b"
    r"|with\b[^;]*\b(?:update|delete))\b",
    re.IGNORECASE,
)
_SETTING = re.compile(r'parameter "(log_statement|log_min_duration_statement)" (?:changed to "(\w*)|removed|.*"-1)')
_SESSION_ENDS = ("connection authorized:", "disconnection:")
_FIX = "Set log_statement = 'all', or log_min_duration_statement = 0."


class Completeness:
    """Whether the server was logging every statement, as far as the log shows."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.logs_reads = False  # a statement was logged that log_statement = 'mod' would have left out
        self.timed = 0
        self.fastest = float("inf")
        self._off_since: datetime | None = None

    def setting_changed(self, at: datetime, name: str, value: str) -> None:
        if value in ("all", "0", "0ms"):
            if self._off_since or not self._is_complete():
                self._ledger.hole(self._off_since or self._ledger.first or at, at)
            self._off_since = None
        elif self.logs_reads == (name == "log_statement"):
            self._off_since = self._off_since or at

    def _is_complete(self) -> bool:
        # With no threshold, some statement out of many takes under a millisecond.
        return self.logs_reads or self.fastest < (1 if self.timed >= 50 else 20)

    def close(self) -> None:
        if self._off_since and self._ledger.last:
            self._ledger.hole(self._off_since, self._ledger.last)
        if self._is_complete() or not self._ledger.counts.statements:
            return
        if self.timed:
            self._ledger.doubts.append(f"No statement took under {self.fastest:g} ms, as with a threshold. {_FIX}")
        else:
            self._ledger.doubts.append(f"It holds only errors or writes, so reads may not be logged. {_FIX}")


def statements(entries: Iterable[Entry | None], ledger: Ledger) -> Iterator[Statement]:
    """None stands for a record of which nothing could be read."""
    parse, counts, seen = ledger.moments.parse, ledger.counts, Completeness(ledger)
    started, done = Outcome.STARTED, Outcome.DONE
    damaged_since = None
    for entry in entries:
        try:
            time, user, database, application, session, severity, message, detail, _, _ = entry  # type: ignore[misc]
            at = parse(time)
        except (TypeError, ValueError):
            counts.damaged += 1
            damaged_since = damaged_since or ledger.last
            continue
        if ledger.last and at >= ledger.last:
            ledger.last = at
        else:
            ledger.saw(at)
        if damaged_since:
            ledger.hole(damaged_since, at)
            damaged_since = None
        if severity != "LOG" or not (found := _STATEMENT.match(message)):
            yield from _other(entry, at, ledger, seen)  # type: ignore[arg-type]
            damaged_since = at if severity == CUT else None
            continue
        counts.statements += 1
        query = message[found.end() :]
        if found[1]:
            seen.timed += 1
            if seen.fastest >= 1:
                seen.fastest = min(seen.fastest, _milliseconds(found[1]))
        elif not seen.logs_reads:
            seen.logs_reads = not _WRITE.match(query, 0, 10_000)
        if detail.startswith("prepare: "):  # EXECUTE's text, which may have been prepared before this log began
            query = f"{detail[9:]}\n;{query}"
        yield at, user, application, query, session, database, done if found[1] else started, None
    seen.close()


def _other(entry: Entry, at: datetime, ledger: Ledger, seen: Completeness) -> Iterator[Statement]:
    _, user, database, application, session, severity, message, _, failed, command = entry
    if severity in (CUT, MAYBE_CUT):
        ledger.counts.damaged += 1
        found = _STATEMENT.match(message)
        if query := message[found.end() :] if found else failed:
            outcome = Outcome.MAYBE_CUT if found and severity == MAYBE_CUT else Outcome.CUT
            yield at, user, application, query, session, database, outcome, None
    elif failed and severity in ("ERROR", "FATAL", "PANIC"):
        ledger.counts.statements += 1
        yield at, user, application, failed, session, database, _failure(message, command), None
    else:
        ledger.counts.skipped += 1
        if message.startswith(_SESSION_ENDS):
            yield at, user, application, "", session, database, Outcome.SESSION_ENDED, None
        elif setting := _SETTING.match(message):
            seen.setting_changed(at, setting[1], setting[2] or "")


def _failure(message: str, command: str) -> Outcome:
    if message.startswith("syntax error at"):
        return Outcome.NOT_SQL
    return Outcome.FAILED_EARLY if command in ("PARSE", "BIND") else Outcome.FAILED


def _milliseconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("inf")
