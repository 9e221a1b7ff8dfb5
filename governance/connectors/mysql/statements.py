"""Who ran what since the last sync.

The digests count every statement, and know no user. The history knows each statement's session, but is a ring that
loses its oldest, and a session that has ended has no name. What cannot be given to one login is possible for each that
may have run it. Only what no table shows is lost.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from governance.connectors.mysql import texts
from governance.connectors.mysql.requirements import Setup
from governance.connectors.mysql.statistics import OVERFLOW, Events, Reading
from governance.connectors.mysql.texts import Text
from governance.engine.usage.live.sessions import Works, find_owners
from governance.engine.usage.logs.base import UNKNOWN_LOGIN
from governance.engine.usage.sql.own import is_own
from governance.engine.usage.sql.sqltext import NAME, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_BY_DRIVER, _BY_NAME = "statement/com/Execute", "statement/sql/execute_sql"
_AT_ONCE, _PREPARES = "statement/sql/execute_immediate", "statement/sql/prepare_sql"
_NESTED, _SETS = "statement/sp/stmt", "statement/sql/set_option"
# Their digests, if they have any, need not say what they ran: prepared statements, the query cache, scheduled events.
_OPAQUE = (_BY_DRIVER, _BY_NAME, _AT_ONCE, "statement/com/Query", "statement/scheduler/event")
_READS_NOTHING = re.compile(
    r"statement/(?:com/(?!Execute|Query)|abstract/|sp/(?!stmt)"
    r"|sql/(?:error|begin|commit|rollback|change_db|show_|prepare_sql|dealloc_sql))"
)
_IS_NO_QUERY = re.compile(
    r"(?:PREPARE|DEALLOCATE|SHOW|BEGIN|START|COMMIT|ROLLBACK|USE)\b|SET\b(?!.*(?:\(|\bSELECT\b))"
    r"|(?:EXPLAIN|DESC|DESCRIBE)(?: [.?]| `[^`]*`)+\s*\Z",
    _FLAGS,
)
_NAMED = re.compile(rf"\s*(?:PREPARE|EXECUTE)\s+({NAME})\s*(?:(FROM\s*'\s*'\s*)|FROM\b.*|USING\b.*)?", _FLAGS)
_LITERAL_AT_ONCE = re.compile(r"\s*EXECUTE\s+IMMEDIATE\s*'\s*'\s*(?:USING\b.*)?", _FLAGS)


class Run(NamedTuple):
    """What makes runs alike."""

    digest: str  # the key under which it can be found again; empty where there is none
    schema: str
    text: Text
    login: str
    is_sure: bool
    is_nested: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Since:
    """How far each total has risen since the last sync."""

    most: Mapping[str, Works]  # by login
    least: Mapping[str, Works]
    digests: Mapping[str, int]
    prepared: Mapping[str, int]
    logins: Mapping[int, str]  # of the sessions that are open, or were at the last sync
    is_first: bool


@dataclass(slots=True)
class Found:
    runs: Counter[Run] = field(default_factory=Counter)
    ahead: dict[str, int] = field(default_factory=dict)  # runs that the history showed before their digest did
    losses: set[str] = field(default_factory=set)  # "prepared" or "digests"
    has_outrun_history: bool = False  # so that it is not known which of several logins ran something

    @property
    def has_cut_texts(self) -> bool:
        return any(run.text.hides_reads for run in self.runs)


class Attribution:
    def __init__(self, reading: Reading, since: Since, setup: Setup) -> None:
        self._reading, self._since, self._setup = reading, since, setup
        self._found = Found()
        self._explained = 0  # runs of the opaque kinds whose statements are known
        self._in_history: Counter[str] = Counter()
        self._prepared: defaultdict[tuple[int, str], list[Text | None]] = defaultdict(list)
        self._samples = {key: texts.of_sample(sample, setup) for key, sample in reading.samples.items()}

    def find(self) -> Found:
        events = []
        for each in self._reading.events:
            self._in_history[each.digest] += each.work.calls
            if not is_own(self._text_by_digest(each.digest).sql):
                events.append(each)
        owners, left = self._owners(events)
        self._learn_prepared(events)
        for each in events:
            if not _READS_NOTHING.match(each.kind) and not self._is_no_query(each.digest):
                self._add_events(each, owners[each.thread])
        self._add_prepared_by_drivers()
        self._add_rest_of_digests(left)
        opaque = sum(works.calls(kind) for works in self._since.least.values() for kind in _OPAQUE)
        if opaque > self._explained:
            self._found.losses.add("prepared")
        return self._found

    def _owners(self, events: Iterable[Events]) -> tuple[dict[int, list[str]], dict[str, Works]]:
        """The logins that each session may be, and what each login ran beside its known sessions."""
        sessions: defaultdict[int, Works] = defaultdict(Works)
        for each in events:
            sessions[each.thread] += Works({each.kind: each.work})
        left, owners = dict(self._since.most), {}
        for number in sessions.keys() & self._since.logins.keys():
            login = self._since.logins[number]
            owners[number], left[login] = [login], left.get(login, Works()) - sessions.pop(number)
        found = find_owners(sessions, left)
        return {**owners, **found.of_sessions}, found.left

    def _is_no_query(self, key: str) -> bool:
        digest = self._reading.digests.get(key)
        return bool(digest and _IS_NO_QUERY.match(digest.text))

    def _text_by_digest(self, key: str) -> Text:
        if key not in self._samples:
            digest = self._reading.digests.get(key)
            self._samples[key] = texts.of_digest(digest.text if digest else "", self._setup)
        return self._samples[key]

    def _learn_prepared(self, events: Iterable[Events]) -> None:
        """By session and name. None stands for a text that was in a variable, unless the statement is still there."""
        for each in events:
            if each.kind == _PREPARES and each.text and not each.has_failed:
                sent = texts.as_sent(each.text, self._setup)
                sql = Sql.read(sent.sql, "mysql")
                if named := _NAMED.fullmatch(sql.code):
                    text = Text(sql.strings("mysql")[0]) if named[2] and not sent.is_cut else None
                    self._prepared[each.thread, name_parts(named[1])[0]] += [text] * each.work.calls
        for prepared in self._reading.prepared.values():
            known = self._prepared[prepared.thread, prepared.name.lower()]
            if None in known:
                known.remove(None)
            known.append(texts.as_sent(prepared.text, self._setup))

    def _add_events(self, events: Events, logins: Sequence[str]) -> None:
        if events.kind == _BY_DRIVER and self._setup.is_mariadb:
            return  # It has no text here.
        ran = self._texts_of(events)
        if events.kind in _OPAQUE and None not in ran:
            self._explained += events.work.calls
        is_nested = events.kind == _NESTED
        for text in ran:
            if text is None:
                self._add_hidden(logins, events.work.calls)
            elif text.sql and not (is_nested and text.is_cut):
                key = "" if events.text else events.digest
                run = Run(key, events.schema, text, "", not events.has_failed, is_nested)
                self._add(run, logins, events.work.calls)

    def _texts_of(self, events: Events) -> set[Text | None]:
        if events.text is None:
            if events.kind == _BY_DRIVER and not events.digest and not events.has_failed:
                return {None}
            return {self._text_by_digest(events.digest)}
        sent = texts.as_sent(events.text, self._setup)
        sql = Sql.read(sent.sql, "mysql")
        if events.kind == _AT_ONCE:
            return {Text(sql.strings("mysql")[0]) if _LITERAL_AT_ONCE.fullmatch(sql.code) else None}
        if events.kind == _BY_NAME and (named := _NAMED.fullmatch(sql.code)):
            return set(self._prepared.get((events.thread, name_parts(named[1])[0])) or [None])
        return {sent}

    def _add_prepared_by_drivers(self) -> None:
        """MariaDB shows their text only for as long as they stay prepared."""
        if not self._setup.is_mariadb:
            return
        shown: Counter[str] = Counter()
        for key, prepared in self._reading.prepared.items():
            if not prepared.name and (calls := self._since.prepared[key]):
                login = self._since.logins.get(prepared.thread, UNKNOWN_LOGIN)
                self._add(Run("", "", texts.as_sent(prepared.text, self._setup), "", is_sure=True), [login], calls)
                shown[login] += calls
        for login, works in self._since.least.items():
            calls = works.calls(_BY_DRIVER)
            self._explained += min(calls, shown[login])
            if calls > shown[login]:
                self._add_hidden([login], calls - shown[login])

    def _add_rest_of_digests(self, left: Mapping[str, Works]) -> None:
        """The runs that the history no longer holds."""
        setting = [login for login, works in left.items() if works.calls(_SETS) > 0]
        querying = [login for login, works in left.items() if _may_have_read(works)]
        for key, digest in self._reading.digests.items():
            calls = self._since.digests[key] - self._in_history[key]
            if key == OVERFLOW:
                calls -= sum(n for other, n in self._in_history.items() if other and other not in self._reading.digests)
            if calls < 0:
                self._found.ahead[key] = -calls
            elif calls and key == OVERFLOW:
                self._found.losses.add("digests")
            elif calls and not is_own(digest.text) and not self._is_no_query(key):
                self._explained += calls if texts.executes(digest.text) else 0
                if not (text := self._text_by_digest(key)).sql.upper().startswith("EXECUTE"):
                    logins = setting if digest.text.startswith("SET @") else querying
                    self._add(Run(key, digest.schema, text, "", is_sure=True), logins, calls)
                    self._found.has_outrun_history |= len(logins) > 1

    def _add_hidden(self, logins: Sequence[str], calls: int) -> None:
        self._found.losses.add("prepared")
        self._add(Run("", "", Text(""), "", is_sure=False), logins, calls)

    def _add(self, run: Run, logins: Sequence[str], calls: int) -> None:
        """The first snapshot reaches back so far that almost anyone may have run anything."""
        if not logins or (len(logins) > 1 and self._since.is_first):
            logins = [UNKNOWN_LOGIN]
        for login in logins:
            self._found.runs[run._replace(login=login, is_sure=run.is_sure and len(logins) == 1)] += calls


def _may_have_read(works: Works) -> bool:
    kinds = (kind for kind, work in works.by_kind.items() if work.calls > 0)
    return any(not _READS_NOTHING.match(kind) and kind != _SETS for kind in kinds)
