"""Whether PostgreSQL was logging every statement, as far as its log shows."""

import re
from datetime import datetime

from governance.engine.usage.logs.base import ScanStats
from governance.engine.usage.sql.sqltext import Sql

# What log_statement = 'mod' logs. One such statement gets the whole of a record with several logged.
_WRITE = re.compile(
    r"(?:^|;)[\s(]*+(?:truncate|create|alter|drop|grant|revoke|comment|refresh|reindex|cluster|security|reassign"
    r"|import|execute|prepare|explain|copy\s(?![^;]*\sto\s))\b"
    r"|\b(?:insert|(?<!for )(?<!key )update|delete|merge|into)\b",
    re.IGNORECASE,
)
_SETTING = re.compile(r'parameter "(log_statement|log_min_duration_statement)" (?:changed to "(\w*)|removed|.*"-1)')
_FIX = "Set log_statement = 'all', or log_min_duration_statement = 0."


class Completeness:
    def __init__(self, stats: ScanStats) -> None:
        self._stats = stats
        self._logs_reads = False  # a statement was logged that log_statement = 'mod' would have left out
        self._timed = 0
        self._fastest = float("inf")
        self._off_since: datetime | None = None

    def saw_statement(self, query: str, duration: str) -> bool:
        """Gives whether no later statement can show more."""
        if duration:
            self._timed += 1
            self._fastest = min(self._fastest, float(duration))
        elif not self._logs_reads:
            self._logs_reads = not _WRITE.search(Sql.read(query, "postgres").mask)
        return self._logs_reads or self._fastest < 1

    def saw_message(self, at: datetime, message: str) -> None:
        if not (setting := _SETTING.match(message)):
            return
        if setting[2] in ("all", "0", "0ms"):
            if self._off_since or not self._is_complete():
                self._stats.hole(self._off_since or self._stats.first or at, at)
            self._off_since = None
        elif self._logs_reads == (setting[1] == "log_statement") or not self._is_complete():
            self._off_since = self._off_since or at

    def _is_complete(self) -> bool:
        # With no threshold, some statement out of many takes under a millisecond.
        return self._logs_reads or self._fastest < (1 if self._timed >= 50 else 20)

    def close(self) -> None:
        if self._off_since and self._stats.last:
            self._stats.hole(self._off_since, self._stats.last)
        if self._is_complete() or not self._stats.counts.statements:
            return
        if self._timed:
            self._stats.doubts.append(f"No statement took under {self._fastest:g} ms, as with a threshold. {_FIX}")
        else:
            self._stats.doubts.append(f"It holds only errors or writes, so reads may not be logged. {_FIX}")
