"""The steps in one SQL file, as people write it for psql or for a migration tool."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.lineage.ordering import Located
from governance.engine.usage.lineage.steps import Act, Step, steps_in
from governance.engine.usage.schema.objects import may_be
from governance.engine.usage.sql import accesses, scripts, sessions
from governance.engine.usage.sql.analyser import with_conditional_code
from governance.engine.usage.sql.ddl.dumps import by_database
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql
from governance.engine.usage.sql.unclear import only_inserts_values

_FLAGS = re.IGNORECASE | re.DOTALL
_UNDO_STARTS = re.compile(r"^--[ \t]*(?:migrate:down|\+goose down|\+migrate down)\b", re.IGNORECASE | re.MULTILINE)
_SCHEMA_VARIABLE = re.compile(r"\$\{[^{}\n]*\}\.")
_PSQL_VARIABLE = re.compile(r"(?<=[\s(,=<>]):(?:(?=')|\"?[a-zA-Z_]\w*\"?\.)")
_STARTS_A_WRITE = rf"\n[ \t]*+(?:CREATE\s+\w+\s|(?:INSERT|MERGE)\s+INTO\s|UPDATE\s+{DOTTED_NAME}\s+SET\s)"
_ATTACHES = re.compile(
    r"(?:CREATE|DROP)\b[^(]*?\b(?:TRIGGER|RULE|FUNCTION|PROCEDURE)\b|(?:CREATE|ALTER)\b.*?\bALWAYS\s+AS\s*\(", _FLAGS
)
_HOLDS_STATEMENTS = re.compile(
    r"(?:WITH|FROM|BEGIN|DO|DECLARE|IF|ELSE\w*|FOR|WHILE|LOOP|REPEAT|EXCEPTION|WHEN|CASE|EXPLAIN|PREPARE)\b"
    r"|(?:CREATE|ALTER)\b[^(]*?\b(?:FUNCTION|PROCEDURE|TRIGGER|TASK|EVENT|RULE|ALERT)\b",
    _FLAGS,
)


def steps_of_file(name: str, text: str, place: Place) -> list[Located]:
    """A file that holds just a SELECT builds the table that it is named after, as a dbt model does."""
    found = []
    for line, statement in _statements(text, place):
        if lacks_a_semicolon(statement):
            found.append(Located(name, line, Step(Act.UNCLEAR, statement, place)))
        elif isinstance(effect := sessions.effect_of(statement, place.dialect), sessions.SetPath):
            place = place._replace(search_path=effect.path_within_record or None)
        elif not only_inserts_values(statement):
            found += [Located(name, line, step) for step in steps_in(statement, place)]
            if _ATTACHES.match(statement.mask):
                found.append(Located(name, line, Step(Act.ATTACH, statement, place)))
    if len(found) == 1 and (step := found[0].step).act is Act.QUERY and not accesses.tables_written(step.sql):
        return [found[0]._replace(step=replace(step, act=Act.BUILD, table=_named_after(name, step)))]
    return found


def _statements(text: str, place: Place) -> Iterator[tuple[int, Sql]]:
    """Each with its line. The part of a migration that undoes it is left out."""
    line = 1
    for _, script in by_database(with_conditional_code(_UNDO_STARTS.split(text)[0], place)):
        whole, position = _without_variables(Sql.read(script, place.dialect), place.dialect), 0
        for statement in scripts.statements(whole):
            start = max(position, whole.mask.find(statement.mask, position))
            line += script.count("\n", position, start)
            position = start
            yield line, statement
        line += script.count("\n", position)


def _without_variables(sql: Sql, dialect: str) -> Sql:
    """`${schema}.orders` may be in any schema, and psql's `:'day'` is a string. Each keeps its length."""
    patterns = [_SCHEMA_VARIABLE, _PSQL_VARIABLE] if dialect in ("postgres", "redshift") else [_SCHEMA_VARIABLE]
    for pattern in patterns:
        for found in pattern.finditer(sql.mask):
            sql = sql.replace(*found.span(), " " * len(found[0]))
    return sql


def lacks_a_semicolon(sql: Sql) -> bool:
    """After `DROP TABLE t` with none, the CREATE on the next line would be passed over in silence."""
    return bool(sql.outside_brackets(_STARTS_A_WRITE)) and not _HOLDS_STATEMENTS.match(sql.mask)


def _named_after(file: str, step: Step) -> Location:
    """With its ending where the name alone would be taken for a table that it reads."""
    path = PurePath(file.lower())
    table = Location("", "", path.stem)
    is_taken = any(may_be(table, each) for each in accesses.names_read(step.sql).tables)
    return table._replace(name=path.name) if is_taken else table
