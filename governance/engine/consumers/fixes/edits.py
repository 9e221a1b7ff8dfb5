"""Changes to a file's text, and the way to say why one cannot be made."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp

from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.templates.rendering import Span
from governance.engine.usage.sql.scopes import Relation, Scope

MADE_BY_JINJA = "Jinja writes it here, through a macro, a loop or a variable."


class Edit(NamedTuple):
    start: int  # in the file
    end: int
    text: str
    adds_names: bool = False  # it writes references that stand for none that were there


class Unfixable(Exception):
    """With the reason, for the person who must make the change."""


def applied(text: str, edits: Iterable[Edit]) -> tuple[str, list[Span]]:
    """The new text, and the places in it of the edits that add names."""
    parts, added, position, size = [], [], 0, 0
    for edit in sorted(set(edits)):
        if edit.start < position:
            raise Unfixable("Jinja gives this text several meanings, which need different changes.")
        size += edit.start - position
        if edit.adds_names:
            added.append(Span(size, size + len(edit.text)))
        size += len(edit.text)
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]]), added


def span_of(node: exp.Expr, statement: Statement) -> Span:
    span = statement.span(node)
    if span is None or statement.sql.text[slice(*span)].strip('"`').lower() != node.name.lower():
        raise Unfixable("Its exact place in the statement cannot be told.")
    return span


def written(node: exp.Expr, statement: Statement) -> str:
    return statement.sql.text[slice(*span_of(node, statement))]


def in_file(span: Span, statement: Statement) -> Span:
    found = statement.in_file(span)
    if found is None:
        raise Unfixable(MADE_BY_JINJA)
    return found


def qualifier(relation: Relation, scope: Scope, statement: Statement) -> str:
    """The relation's alias or name, as the statement writes it."""
    if relation.name and scope.relation(relation.name) is relation:
        for node in statement.tree.find_all(exp.TableAlias, exp.Table):
            name = node.this if isinstance(node, exp.TableAlias) or not node.alias else None
            if isinstance(name, exp.Identifier) and statement.name(name) == relation.name:
                return name.sql(statement.dialect, comments=False)
    raise Unfixable("The new name could be taken for another column, and its table has no alias of its own.")


def in_case_of(keyword: str, text: str) -> str:
    return text.lower() if keyword.islower() else text.upper()
