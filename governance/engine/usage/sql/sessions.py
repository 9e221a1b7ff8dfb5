"""What one statement changes for the later ones of its session: the search path and prepared statements."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from governance.engine.usage.catalog import Place
from governance.engine.usage.results import FieldRead
from governance.engine.usage.schema.objects import Change
from governance.engine.usage.sql.findings import only_possible
from governance.engine.usage.sql.sqltext import Sql, name_parts

SearchPath = tuple[str, ...] | None
_MAX_SESSIONS = 20_000
_MAX_UNDONE = 10_000
_FLAGS = re.IGNORECASE | re.DOTALL
_SET_PATH = re.compile(r"SET\s+(?:SESSION\s+|(LOCAL)\s+)?(?:\"?search_path\"?\s*(?:=|TO\b)|SCHEMA\b)", _FLAGS)
_SCHEMA = re.compile(r"\$user|\w[\w$ -]*")
_SET_CONFIG = re.compile(r"\bset_config\s*\(\s*'search_path'\s*,\s*(?:'([^']*)'\s*,\s*(false)\b)?", _FLAGS)
_USE = re.compile(r"USE\s+(?:(ROLE|WAREHOUSE|SECONDARY|DATABASE|CATALOG|SCHEMA)\s+)?", _FLAGS)
_RESET = re.compile(r"RESET\s+(?:search_path|ALL)\b|DISCARD\s+ALL\b", _FLAGS)
_TO_SAVEPOINT = re.compile(r"ROLLBACK\s+(?:WORK\s+|TRANSACTION\s+)?TO\b", _FLAGS)
_TRANSACTION = re.compile(r"(ROLLBACK|ABORT)\b|(COMMIT|END)\b|(?:BEGIN|START)\b", _FLAGS)


class SetPath(NamedTuple):
    path: SearchPath  # None goes back to what the log or the options say
    lasting: bool = True  # False for SET LOCAL, whose end the log may not show

    @property
    def path_within_record(self) -> SearchPath:
        return None if self.path and "$user" in self.path else self.path


class Transaction(Enum):
    BEGUN = auto()
    COMMITTED = auto()
    ROLLED_BACK = auto()
    PARTLY_ROLLED_BACK = auto()  # to a savepoint


class AnySession(NamedTuple):
    """Stands for a login's sessions, where the log does not tell them apart."""

    login: str


class Define(NamedTuple):
    change: Change
    can_roll_back: bool  # Most warehouses commit DDL at once.


class Write(NamedTuple):
    """A statement that may change what a table is built from."""

    sql: Sql
    place: Place


class Prepare(NamedTuple):
    name: str
    reads: frozenset[FieldRead]


class Execute(NamedTuple):
    name: str


Effect = SetPath | Transaction | Define | Write | Prepare | Execute


def in_doubt(effects: Sequence[Effect]) -> tuple[Effect, ...]:
    """Of a statement whose end may be missing, only what is safe to believe."""
    defined = (effect for effect in effects if isinstance(effect, Define))
    return tuple(each._replace(change=change) for each in defined if (change := each.change.in_doubt()))


def split_path(text: str) -> tuple[str, ...]:
    """The schemas in a list. One may be written with its database."""
    return tuple(name for part in text.split(",") if (name := part.rpartition(".")[2].strip(" \t\r\n'\"`").lower()))


def is_setting(sql: Sql, dialect: str) -> bool:
    """Whether this sets an option of the server, rather than a variable."""
    return dialect in ("postgres", "redshift") and sql.mask[:4].lower() == "set "


def effect_of(sql: Sql, dialect: str) -> Effect | None:
    if match := _SET_PATH.match(sql.code):
        path = split_path(sql.text[match.end() :])
        if not all(map(_SCHEMA.fullmatch, path)):
            return SetPath(None, lasting=False)
        return SetPath(None if path == ("default",) else path, lasting=not match[1])
    if match := _USE.match(sql.code):
        return _use((match[1] or "").lower(), sql.code[match.end() :], dialect)
    if _RESET.match(sql.code):
        return SetPath(None)
    if _TO_SAVEPOINT.match(sql.code):
        return Transaction.PARTLY_ROLLED_BACK
    if match := _TRANSACTION.match(sql.code):
        return Transaction.ROLLED_BACK if match[1] else Transaction.COMMITTED if match[2] else Transaction.BEGUN
    if "set_config" in sql.code.lower() and (match := _SET_CONFIG.search(sql.text)):
        return SetPath(split_path(match[1])) if match[2] else SetPath(None, lasting=False)
    return None


def _use(kind: str, name: str, dialect: str) -> SetPath | None:
    parts = name_parts(name)
    if kind in ("role", "warehouse", "secondary"):
        return None
    names_database = kind == "catalog" or (dialect in ("snowflake", "redshift") and kind != "schema" and len(parts) < 2)
    if names_database or not parts or "(" in name:
        return SetPath(None, lasting=False)
    return SetPath((parts[-1], "public") if dialect == "snowflake" else (parts[-1],))


@dataclass(slots=True)
class Session:
    path: SearchPath = None
    overrides_path: bool = False
    settled: bool = True  # False while a ROLLBACK could undo the path
    defined: list[Change] = field(default_factory=list)  # what it could undo
    has_failed: bool = False  # since its transaction began, so that a COMMIT rolls back
    prepared: dict[str, frozenset[FieldRead]] = field(default_factory=dict)


class Sessions:
    """Only the sessions that changed something, and only the latest of those."""

    def __init__(self, on_undone: Callable[[list[Change]], None]) -> None:
        self._on_undone = on_undone  # is given the changes that did not last
        self.states: dict[Hashable, Session] = {}
        self.are_in_order = True  # Otherwise a statement may have run before one that the log gives first.

    def apply(self, key: Hashable, effects: Sequence[Effect], *, failed: bool) -> list[frozenset[FieldRead] | None]:
        """Gives the reads of each prepared statement that was executed, or None where it is not known."""
        executed, is_sure = [], self.are_in_order and not failed and not isinstance(key, AnySession)
        for effect in effects:
            if isinstance(effect, Execute):
                executed.append(self.states[key].prepared.get(effect.name) if key in self.states else None)
            elif isinstance(effect, Prepare):
                self._prepare(key, effect, replaces=is_sure)
            elif isinstance(effect, Define):
                self._define(key, effect.change, failed=failed)
            elif isinstance(effect, SetPath):
                state, known = self._state(key), effect.lasting and is_sure
                state.path, state.settled = effect.path if known else None, False
                state.overrides_path = effect.path is not None or not known
            elif isinstance(effect, Transaction) and key in self.states:
                self._settle(self.states[key], effect)
        if failed and key in self.states:
            self.states[key].has_failed = True
        return executed

    def _prepare(self, key: Hashable, effect: Prepare, *, replaces: bool) -> None:
        prepared = self._state(key).prepared
        earlier = frozenset() if replaces else prepared.get(effect.name, frozenset())
        prepared[effect.name] = effect.reads | only_possible(earlier - effect.reads)

    def _define(self, key: Hashable, change: Change, *, failed: bool) -> None:
        is_view = change.to or (change.definition and change.definition.uses)
        if failed:
            self._on_undone([change])
        elif is_view and len(defined := self._state(key).defined) < _MAX_UNDONE:
            defined.append(change)

    def _settle(self, state: Session, event: Transaction) -> None:
        if event is not Transaction.BEGUN and (event is not Transaction.COMMITTED or state.has_failed):
            self._on_undone(state.defined)
            if not state.settled:
                state.path, state.overrides_path = None, True
        state.settled, state.defined, state.has_failed = True, [], False

    def _state(self, key: Hashable) -> Session:
        if len(self.states) >= _MAX_SESSIONS:
            for old in list(islice(self.states, _MAX_SESSIONS // 2)):
                del self.states[old]
        self.states[key] = state = self.states.pop(key, None) or Session()
        return state
