"""The last word on a fix: the edited text is resolved again, and every name must mean what it meant."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from sqlglot import exp

from governance.engine.consumers.endings import Ending
from governance.engine.consumers.fixes.renames import names_matter
from governance.engine.consumers.queries.references import Reference, naming_column, unmarked
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.queries.uses import lacking
from governance.engine.consumers.templates.rendering import Span
from governance.engine.usage.sql.expressions import is_star


def means_the_same(
    old: Statement | None, new: Statement | None, moves: Mapping[Reference, Ending], added: Sequence[Span]
) -> bool:
    """`moves` are the old references that were renamed, and `added` the new text whose names have no old twin."""
    if old is None or new is None:
        return old is new
    before = [each for each in old.references if not each.is_in_using]
    after = [each for each in new.references if not each.is_in_using and not _lies_in(each.identifier, new, added)]
    if len(before) != len(after) or _result_names(old, ()) != _result_names(new, added):
        return False
    return all(_agree(one, other, moves.get(one)) for one, other in zip(before, after, strict=True))


def _lies_in(node: exp.Expr, statement: Statement, spans: Sequence[Span]) -> bool:
    """The spans are in order."""
    span = statement.span(node)
    place = span and statement.in_file(span)
    if not place:
        return False
    before = bisect_right(spans, place.start, key=lambda each: each.start)
    return before > 0 and place.start < spans[before - 1].end


def _result_names(statement: Statement, added: Sequence[Span]) -> list[list[str]]:
    """For each query in the statement, the names of the columns that it lists."""
    found = []
    for select in statement.tree.find_all(exp.Select, exp.Returning):
        names = []
        for item in select.expressions if names_matter(select) else ():
            name = naming_column(item, statement.dialect)
            if not (is_star(item) or item.is_number or _lies_in(name or item, statement, added)):
                names.append(statement.name(name) if name else "")
        found.append(names)
    return found


def _agree(old: Reference, new: Reference, ending: Ending | None) -> bool:
    if old.is_output or new.is_output:
        return (old.is_output, old.name) == (new.is_output, new.name)
    was_merged = not old.is_qualified and new.is_qualified
    tables = {each.name for each in new.holders}
    if ending and new.name.lower() == ending.new_column.lower():
        fields = {(unmarked(ref.node).contract, unmarked(ref.node).path[:2]) for ref in new.columns if ref.certain}
        is_replacement = (ending.contract, ending.replacement_path) in fields
        return is_replacement and len(tables) == 1 and tables <= {each.name for each in old.holders or lacking(old)}
    if old.name != new.name:
        return False
    if was_merged:
        return True
    before = {each.name for each in old.holders}
    return not ending and (tables == before or not (before or new.columns))
