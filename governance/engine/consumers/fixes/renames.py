"""The edits for each reference to a field: its new name, its table where that is needed, and its old name as alias."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from governance.engine.consumers import spelling
from governance.engine.consumers.endings import Ending
from governance.engine.consumers.fixes.edits import Edit, Unfixable, in_case_of, in_file, qualifier, span_of, written
from governance.engine.consumers.fixes.joins import Joins
from governance.engine.consumers.queries.references import Reference, naming_column
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.queries.uses import lacking
from governance.engine.consumers.templates.rendering import Span
from governance.engine.usage.sql.scopes import Relation

_STARTS_LIST = re.compile(r"(?i)[()]|(?<![\w.$])(?:SELECT|RETURNING)\b")
_ENDS_ITEM = re.compile(
    r"(?i)[()\[\],]|\bDISTINCT\s+FROM\b|(?<![\w.$])(?:FROM|INTO|WHERE|UNION|INTERSECT|EXCEPT|LIMIT)\b"
)
_AFTER_LIST = ("order", "group", "having", "qualify", "distinct")


def edits_for(statement: Statement, moves: Mapping[Reference, Ending]) -> Iterator[Edit]:
    joins = Joins(statement, moves)
    yield from joins.edits
    for reference in statement.references:
        if reference.is_in_using:
            continue
        if owner := joins.owner_of(reference):
            ending = moves.get(reference) if joins.moves_on(owner, reference) else None
            yield from _edits(reference, statement, ending, owner)
        elif reference in moves:
            yield from _edits(reference, statement, moves[reference], _owner(reference, moves[reference], statement))


def _edits(reference: Reference, statement: Statement, ending: Ending | None, owner: Relation | None) -> Iterator[Edit]:
    span, old = span_of(reference.identifier, statement), written(reference.identifier, statement)
    new = spelling.in_style_of(old, ending.column, ending.new_column, statement.dialect) if ending else old
    if owner:
        new = f"{qualifier(owner, reference.scope, statement)}.{new}"
    yield Edit(*in_file(span, statement), new)
    if ending and _names_a_result(reference, statement):
        keyword, end = _item_around(span, statement)
        place = in_file(Span(end - 1, end), statement).end
        yield Edit(place, place, f" {in_case_of(keyword, 'as')} {old}")


def _owner(reference: Reference, ending: Ending, statement: Statement) -> Relation | None:
    """Its table, where the new name alone might be taken for something else. Contracts may leave columns out."""
    holders = reference.holders or lacking(reference)
    if reference.is_qualified:
        return None
    if len(holders) != 1:
        raise Unfixable("Several tables of the query have a column of this name.")
    is_alone = len(reference.levels[0]) == 1 and reference.levels[0][0] is holders[0]
    select = reference.node.parent_select
    names = [naming_column(each, statement.dialect) for each in (select.expressions if select else ())]
    is_taken = ending.new_column.lower() in reference.aliases
    if statement.dialect == "postgres":  # Only a sort key looks at the result's names first.
        is_taken = reference.is_sort_key and any(
            each and each.name.lower() == ending.new_column.lower() for each in names
        )
    is_a_table = reference.scope.relation(ending.new_column.lower()) is not None
    return None if is_alone and not is_taken and not is_a_table else holders[0]


def _names_a_result(reference: Reference, statement: Statement) -> bool:
    item = reference.node
    while item.parent and not isinstance(item.parent, exp.Select | exp.Returning):
        item = item.parent
    if item.arg_key != "expressions" or not item.parent or not names_matter(item.parent):
        return False
    return naming_column(item, statement.dialect) is reference.identifier


def names_matter(select: exp.Expr) -> bool:
    """Nothing can refer to the columns of `IN (SELECT ...)`, apart from that query's own later clauses."""
    parent = select.parent
    while isinstance(parent, exp.Subquery):
        if parent.args.get("order"):
            return True
        parent = parent.parent
    is_tested = isinstance(parent, exp.In | exp.Exists | exp.Any | exp.All)
    return not is_tested or any(select.args.get(clause) for clause in _AFTER_LIST)


def _item_around(span: Span, statement: Statement) -> tuple[str, int]:
    """The SELECT of the list that holds a name, as it is written, and where the name's item in that list ends."""
    mask, depth, brackets, keyword = statement.sql.mask, 0, 0, "SELECT"
    for token in reversed(list(_STARTS_LIST.finditer(mask, 0, span.start))):
        if token[0] == ")":
            depth += 1
        elif token[0] == "(" and depth:
            depth -= 1
        elif token[0] == "(":
            brackets += 1
        elif not depth:
            keyword = token[0]
            break
    end = len(mask)
    for token in _ENDS_ITEM.finditer(mask, span.end):
        if token[0] in ("(", "["):
            brackets += 1
        elif brackets:
            brackets -= token[0] in (")", "]")
        elif not token[0].lower().startswith("distinct"):
            end = token.start()
            break
    return keyword, len(mask[:end].rstrip())
