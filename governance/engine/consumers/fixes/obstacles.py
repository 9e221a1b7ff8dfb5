"""Why one use of a field must be left to a person."""

import re

from sqlglot import exp

from governance.engine.consumers.endings import Ending
from governance.engine.consumers.fixes.edits import MADE_BY_JINJA
from governance.engine.consumers.queries.references import Reference, is_inside, stars_of, unmarked
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.queries.uses import Use, renames_by_position
from governance.engine.consumers.templates.rendering import CALL
from governance.engine.usage.evidence import Evidence

MAY_BE_ANOTHERS = (
    "The name may belong to another table. Write the table's alias before it, and its schema (or give --search-path)."
)
_NAMES_ITS_ARGUMENTS = re.compile(r"(?i)\b(?:xmlforest|xmlattributes|arrays_zip)\s*\(")
_SEE_ALIASES = (exp.Group, exp.Having, exp.Qualify, exp.Order)  # where some dialects prefer an alias to a column
_FIXED_NAMES = ("postgres", "redshift", "bigquery")  # elsewhere a column with no alias is named after its whole text


def obstacle_to(use: Use, ending: Ending, statement: Statement | None) -> str:
    """Empty where there is none."""
    if ending.obstacle or use.obstacle:
        return ending.obstacle or use.obstacle
    if use.evidence is not Evidence.NAMED or not (use.reference and statement):
        return MAY_BE_ANOTHERS
    if database := statement.other_databases.get(ending.contract):
        return f"It reads the database {database}, which the contract does not name. That may be another table."
    checks = (_in_jinja, _on_the_way, _in_its_clause, _in_its_name, _beside_its_replacement)
    return next(filter(None, (check(use.reference, ending, statement) for check in checks)), "")


def _in_jinja(reference: Reference, ending: Ending, statement: Statement) -> str:
    span = statement.span(reference.identifier)
    if span and not statement.in_file(span):
        return MADE_BY_JINJA
    node, is_in_macro = reference.node, False
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
        is_in_macro |= isinstance(node, exp.Anonymous) and node.name == CALL
    if is_in_macro and node.arg_key == "expressions" and not isinstance(node, exp.Alias):
        return "The macro may name the result's column after it. Give it an alias."
    return ""


def _on_the_way(reference: Reference, ending: Ending, statement: Statement) -> str:
    if renames_by_position(statement) or reference.name.lower() != ending.column.lower():
        return "The query names the table's columns by position."
    for holder in reference.holders:
        stars = [star for ref in holder.find(reference.name) or () for star in stars_of(ref.node)]
        if obstacle := next((star.obstacle for star in stars if star.obstacle), ""):
            return obstacle
        namesakes = [name for name, _ in holder.columns if name.lower() == ending.new_column.lower()]
        if stars and (holder.open or len(namesakes) != 1):
            return f"It comes through a `*` that may not give exactly one {ending.new_column}."
    return ""


def _in_its_clause(reference: Reference, ending: Ending, statement: Statement) -> str:
    node = reference.node
    if node.find_ancestor(exp.Star):
        return "A `*` leaves it out, or replaces it."
    if node.find_ancestor(exp.Pivot, exp.MatchRecognize):
        return "It is part of a pivot."
    if isinstance(node.find_ancestor(exp.OnConflict, exp.Select), exp.OnConflict):
        return "It is part of ON CONFLICT, which depends on the table's indexes."
    if ending.is_key and node.find_ancestor(exp.Group):
        return "The query groups by it as the primary key, which its replacement is not."
    if ending.gone and any(_groups_by_an_expression(each, reference.name) for each in statement.references):
        return "Now that it is gone, GROUP BY takes its name for the query's own column."
    columns = {ending.column.lower(), ending.new_column.lower()}
    for table, name in statement.trace.written:
        if (table.contract, table.path) == (ending.contract, ending.path[:1]) and name.lower() in columns:
            return f"The statement writes to {name}."
    return ""


def _groups_by_an_expression(reference: Reference, name: str) -> bool:
    if reference.name != name or reference.is_qualified or not isinstance(reference.node.parent, exp.Group):
        return False
    return not isinstance(reference.aliases.get(name), exp.Column | None)


def _in_its_name(reference: Reference, ending: Ending, statement: Statement) -> str:
    node, dialect = reference.node, statement.dialect
    if _names_a_field(node) or _NAMES_ITS_ARGUMENTS.search(statement.sql.mask):
        return "Its name becomes part of the result. Give it an alias."
    if dialect == "postgres":
        return ""
    alias = reference.aliases.get(reference.name)
    is_same = isinstance(alias, exp.Column) and alias.name.lower() == reference.name
    if alias and not is_same and not reference.is_qualified and node.find_ancestor(*_SEE_ALIASES):
        return "The name may mean the query's own column of that name."
    if dialect not in _FIXED_NAMES:
        for select in statement.tree.find_all(exp.Select):
            for item in select.expressions:
                is_named = item is node or isinstance(item, exp.Alias)
                if not is_named and is_inside(node, item) and not select.find_ancestor(exp.Predicate, exp.Insert):
                    return "The result's column is named after this expression. Give it an alias."
    return ""


def _names_a_field(node: exp.Expr) -> bool:
    """`struct(user_id)` has a field of that name. Spark's parser writes it out, as `struct(user_id AS user_id)`."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    if isinstance(parent, exp.PropertyEQ) and (parent is not node.parent or parent.name == node.name):
        parent = parent.parent
    return isinstance(parent, exp.Struct)


def _beside_its_replacement(reference: Reference, ending: Ending, statement: Statement) -> str:
    parent = reference.node.parent
    if not isinstance(parent, exp.Predicate):
        return ""
    for other in statement.references:
        is_replacement = any(unmarked(ref.node).text == ending.replacement[0] for ref in other.refs)
        if other.node.parent is parent and is_replacement and other.holders[0] is reference.holders[0]:
            return "The query compares it with its replacement."
    return ""
