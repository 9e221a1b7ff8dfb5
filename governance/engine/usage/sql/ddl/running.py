"""What CREATE, ALTER, DROP and REFRESH read as they run, and what they change for later statements."""

import re
from collections.abc import Callable
from typing import Protocol

from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.objects import Change, Kind
from governance.engine.usage.sql import sessions
from governance.engine.usage.sql.accesses import Accesses
from governance.engine.usage.sql.ddl.changes import Ddl, selected_into
from governance.engine.usage.sql.ddl.definitions import Definer, Reading
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql
from governance.engine.usage.sql.suspects import Suspects
from governance.engine.usage.sql.views import Views

_FLAGS = re.IGNORECASE | re.DOTALL
_CHANGES: dict[str, Callable[[Ddl], list[Change]]] = {"create": Ddl.created, "alter": Ddl.altered, "drop": Ddl.dropped}


class Record(Reading, Protocol):
    """The analysis of the record that holds the statement."""

    place: Place
    views: Views
    accesses: Accesses | None
    effects: list[sessions.Effect]
    definitions: list[Change]
    uses_strings: bool
    in_script: bool

    @property
    def suspect(self) -> Suspects: ...
    def new_definer(self) -> Definer: ...
    def give_up(self, sql: Sql) -> object: ...


def changes_in(record: Record, verb: str, sql: Sql) -> list[Change]:
    """Without running the statement, as for a dump."""
    return _CHANGES[verb](_ddl(record, sql)) if verb in _CHANGES else []


def create(record: Record, sql: Sql) -> None:
    ddl = _ddl(record, sql)
    changes = ddl.created()
    if ddl.kind in (None, Kind.TABLE) or not changes:
        _run(record, sql, ddl)
    _apply(record, changes)
    if record.accesses:
        record.accesses.in_statement(sql, record.place)
        record.accesses.shadowed(changes[:1], record.place)
    if record.accesses and ddl.kind in (Kind.TABLE, Kind.MATERIALIZED_VIEW) and ddl.query():
        record.accesses.filled(changes[:1], record.place)


def select_into(record: Record, sql: Sql) -> None:
    made = selected_into(sql, record.place.dialect)
    _apply(record, made)
    if record.accesses:
        record.accesses.shadowed(made, record.place)
        record.accesses.filled(made, record.place)


def alter(record: Record, sql: Sql) -> None:
    ddl = _ddl(record, sql)
    if changes := ddl.altered():
        _apply(record, changes)
    else:
        _run(record, sql, ddl)


def drop(record: Record, sql: Sql) -> None:
    _apply(record, _ddl(record, sql).dropped())


def refresh(record: Record, sql: Sql) -> None:
    name = re.match(rf"REFRESH\s+MATERIALIZED\s+VIEW\s+(?:CONCURRENTLY\s+)?({DOTTED_NAME})", sql.code, _FLAGS)
    if name:
        record.statement(Sql.read(f"SELECT 1 FROM {name[1]}", record.place.dialect))
    elif not re.match(r"REFRESH\s+(?:TABLE|FUNCTION|FOREIGN)\b", sql.mask, _FLAGS):
        record.give_up(sql)


def _ddl(record: Record, sql: Sql) -> Ddl:
    return Ddl(sql, record.place, record.new_definer)


def _run(record: Record, sql: Sql, ddl: Ddl) -> None:
    if query := ddl.query():
        record.statement(query)
    elif not ddl.is_harmless:
        record.suspect.mentioned_in(sql.code)
        record.strings(sql)


def _apply(record: Record, changes: list[Change]) -> None:
    for change in changes:
        definition = change.definition
        if definition and definition.kind is not Kind.TABLE:
            record.uses_strings = True
        if definition and not definition.kind.is_attached:  # To define a view is to read what it names.
            reads = record.views.reads_of(definition)
            reads.tables_unknown &= definition.kind is not Kind.FUNCTION
            record.findings.include(reads)
        if sure := change.in_doubt() if record.in_script else change:
            record.definitions.append(sure)
            record.effects.append(sessions.Define(sure, record.place.dialect in ("postgres", "redshift")))
            record.views.apply(sure, is_sure=False)
