"""Whether PostgreSQL was logging every statement, as far as its log shows.

A restart or a change of a logging setting starts a new stretch, and each stretch must show this for itself.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import compress
from operator import not_

from governance.engine.deprecations.coverage import ROTATION_GAP, Span
from governance.engine.usage.logs.base import MAX_HOLES, ScanStats
from governance.engine.usage.logs.writes import is_write
from governance.engine.usage.sql.sqltext import Sql

_RESTARTS = ("starting PostgreSQL", "database system is ready to accept")
_SETTING = re.compile(r'parameter "(log_\w+|pgaudit\.log)" (?:changed to "([^"]*)"|removed)')
_SET_BY_STATEMENT = re.compile(
    r"(?:(?:^|;)\s*+(?P<lasting>ALTER\s++(?:ROLE|USER|DATABASE)\s[^;]{1,300}?)?SET\s++(?:SESSION\s++|LOCAL\s++)?"
    r"|\bset_config\s*+\(\s*+)['\"]?(?P<name>log_statement|log_min_duration_statement|pgaudit\.log)['\"]?"
    r"\s*+(?:[=,]|TO\b)[\s'\"]*+(?!all|0|default|(?=[^;]*\bread\b)[^;]*\bwrite\b)",
    re.IGNORECASE,
)
# The values with which these settings take no sample.
_NO_SAMPLE = {
    "log_min_duration_sample": r"-1|",
    "log_statement_sample_rate": r"1\.?0*|",
    "log_transaction_sample_rate": r"0\.?0*|",
}
_FAST = 1  # milliseconds; with no threshold, some statement out of many takes less
_FAST_AMONG_FEW = 5
_FEW = 50
_SLOW = 100
_ENOUGH_TRACES = 3  # fewer may belong to a statement in the file before
_MOMENT = timedelta(seconds=1)  # the settings of one reload are logged within this
_FIX = "Set log_statement = 'all', or log_min_duration_statement = 0."


def may_name_a_setting(text: str) -> bool:
    """A quick look for one of the two by which the server logs statements."""
    return "_statement" in text or "_STATEMENT" in text


@dataclass(slots=True)
class _Stretch:
    start: datetime | None = None
    # What the log has said of the settings. None where it has said nothing.
    logs_all: bool | None = None
    times_all: bool | None = None
    is_sampled: bool = False
    has_exempt_roles: bool = False
    # What its records show.
    readers: set[str] = field(default_factory=set)  # logins with a statement that log_statement = 'mod' leaves out
    writers: set[str] = field(default_factory=set)
    fastest: dict[str, float] = field(default_factory=dict)  # by login, of those logged for their duration
    timed: Counter[str] = field(default_factory=Counter)
    audited: set[str] = field(default_factory=set)
    audited_kinds: set[str] = field(default_factory=set)
    traces: Counter[str] = field(default_factory=Counter)  # other records that show a login running statements

    @property
    def is_known_off(self) -> bool:
        return False in (self.logs_all, self.times_all) or self.is_sampled or self.has_exempt_roles

    def shortfall(self) -> str:
        """Why some statements may be missing, or nothing."""
        if self.has_exempt_roles:
            return "It shows that logging was turned down for a role or a database. Reset that setting."
        if self.logs_all or self.times_all:
            return ""
        audits_all = {"READ", "WRITE"} <= self.audited_kinds
        logged = self.readers | self.writers | self.fastest.keys() | (self.audited if audits_all else set())
        if unlogged := [name for name, count in self.traces.items() if count >= _ENOUGH_TRACES and name not in logged]:
            if logged or not self.audited:
                return f"The login {min(unlogged)[:100]!r} ran statements that were not logged. {_FIX}"
            return "pgaudit shows only reads or only writes. Set pgaudit.log = 'read, write, ddl'."
        exempt = self.readers | (self.audited if audits_all else set())
        if timed := {login: ms for login, ms in self.fastest.items() if login not in exempt}:
            return self._shortfall_of_timed(timed)
        if audits_all or (self.readers and self.logs_all is None):
            return ""
        return f"It holds only errors or writes, so reads may not be logged. {_FIX}"

    def _shortfall_of_timed(self, timed: dict[str, float]) -> str:
        if self.is_sampled:
            return f"It shows that statements are sampled. {_FIX}"
        fastest, count = min(timed.values()), sum(self.timed[login] for login in timed)
        if self.times_all is False or fastest >= (_FAST if count >= _FEW else _FAST_AMONG_FEW):
            return f"No statement took under {fastest:g} ms, as with a threshold. {_FIX}"
        slow = [login for login, ms in timed.items() if ms >= _SLOW]
        if len(slow) == len(timed) - 1 and (len(slow) > 2 or sum(self.timed[login] for login in slow) >= _FEW):
            return f"Only one login has statements under {_SLOW} ms, as with a threshold for the others. {_FIX}"
        return ""


class Completeness:
    def __init__(self, stats: ScanStats) -> None:
        self._stats = stats
        self._stretches = [_Stretch()]
        self.is_in_order = True
        # Logins whose further statements, logged at their start or for their duration, can show no more.
        self._shown_plain: set[str] = set()
        self._shown_timed: set[str] = set()

    def saw_statements(self, logins: Sequence[str], queries: Sequence[str], durations: Sequence[str]) -> None:
        timed, plain = compress(logins, durations), compress(logins, map(not_, durations))
        if not (self._shown_timed.issuperset(timed) and self._shown_plain.issuperset(plain)):
            for login, query, duration in zip(logins, queries, durations, strict=True):
                self.saw_statement(login, query, duration)

    def saw_statement(self, login: str, query: str, duration: str) -> None:
        if login in (self._shown_timed if duration else self._shown_plain):
            return
        stretch = self._stretches[-1]
        if duration:
            stretch.timed[login] += 1
            stretch.fastest[login] = min(stretch.fastest.get(login, float("inf")), float(duration))
            if stretch.fastest[login] < _FAST:
                self._shown_timed.add(login)
        elif is_write(query):
            stretch.writers.add(login)
        else:
            stretch.readers.add(login)
            self._shown_plain.add(login)

    def saw_trace(self, login: str) -> None:
        if login:
            self._stretches[-1].traces[login] += 1

    def saw_failure(self, login: str) -> None:
        """A statement that fails may leave traces, and is never logged for its duration."""
        traces = self._stretches[-1].traces
        if login in traces:
            traces[login] = max(0, traces[login] - _ENOUGH_TRACES)

    def saw_audit(self, login: str, kind: str, *, is_of_session: bool) -> None:
        stretch = self._stretches[-1]
        if login:
            stretch.traces[login] += _ENOUGH_TRACES
        if is_of_session:
            stretch.audited.add(login)
            stretch.audited_kinds.add(kind)

    def hides_its_session(self, at: datetime, query: str, logged_by: str) -> bool:
        """Takes a statement that may turn down the very setting by which it was logged."""
        for found in _SET_BY_STATEMENT.finditer(Sql.read(query, "postgres").text):
            if found["name"].lower() == logged_by:
                if not found["lasting"]:
                    return True
                self._begin(_Stretch(at, has_exempt_roles=True))
        return False

    def saw_message(self, at: datetime, message: str) -> None:
        if message.startswith(_RESTARTS):
            self._begin(_Stretch(at, has_exempt_roles=self._stretches[-1].has_exempt_roles))
        elif setting := _SETTING.match(message):
            self._changed(at, setting[1], setting[2] or "")

    def _changed(self, at: datetime, name: str, value: str) -> None:
        """The new stretch keeps what the setting has no bearing on. A setting that changes to on was off before."""
        before = self._stretches[-1]
        after = replace(before, start=at, traces=Counter(), readers=set(before.readers), fastest=dict(before.fastest))
        if name == "log_statement":
            after.logs_all, after.readers = value == "all", set()
            if after.logs_all:
                before.logs_all = False
        elif name == "log_min_duration_statement":
            after.times_all, after.fastest = bool(re.fullmatch(r"0\s*[a-z]*", value)), {}
            if after.times_all:
                before.times_all = False
        elif name in _NO_SAMPLE:
            after.is_sampled, after.fastest = not re.fullmatch(_NO_SAMPLE[name], value), {}
            before.is_sampled |= not after.is_sampled
        elif name == "pgaudit.log":
            after.audited_kinds = set()
        else:
            return
        self._begin(after)

    def _begin(self, stretch: _Stretch) -> None:
        if len(self._stretches) > MAX_HOLES:
            self._stats.doubt("The server was restarted, or its logging was changed, too often to follow.")
            self._stretches.pop()
        self._stretches.append(stretch)
        self._shown_plain.clear()
        self._shown_timed.clear()

    def close(self) -> None:
        stats, stretches = self._stats, self._stretches
        if not (stats.first and stats.last and stats.counts.statements):
            return
        shortfalls = [stretch.shortfall() for stretch in stretches]
        if all(shortfalls):
            busiest = max(stretches, key=lambda each: len(each.fastest) + len(each.traces) + len(each.writers))
            stats.doubt(busiest.shortfall())
            return
        starts = [stretch.start or stats.first for stretch in stretches]
        for stretch, shortfall, *times in zip(stretches, shortfalls, starts, [*starts[1:], stats.last], strict=True):
            if shortfall:
                self._leave_out(stretch, Span(*times), shortfall)
        stats.ends_incomplete = bool(shortfalls[-1])

    def _leave_out(self, stretch: _Stretch, span: Span, shortfall: str) -> None:
        """A server that has just restarted has had no time to show anything, and the next log may make that up."""
        length, is_used = span.end - span.start, bool(stretch.fastest or stretch.traces)
        if not self.is_in_order and (stretch.is_known_off or is_used or abs(length) >= ROTATION_GAP):
            self._stats.doubt("Its records are out of order, and some may be missing. Export it oldest first.")
        elif length >= ROTATION_GAP or (stretch.is_known_off and length >= _MOMENT):
            self._stats.hole(*span)
            warning = f"For part of the time, not every statement was logged. {shortfall}"
            if warning not in self._stats.warnings:
                self._stats.warnings.append(warning)
        elif stretch is self._stretches[-1] and length > timedelta():
            self._stats.unshown.append(span)
