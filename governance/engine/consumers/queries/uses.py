"""The uses of contracted tables and fields in one resolved statement."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import Dialect, exp

from governance.engine.consumers.queries.references import Reference, Star, is_inside, stars_of, unmarked
from governance.engine.consumers.queries.statement import Statement, word_offset
from governance.engine.consumers.templates.rendering import VALUE
from governance.engine.usage.catalog import Contracted
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import Relation, joined

_BUILT_IN = re.compile(
    r"ctid|[xc]m(?:in|ax)|tableoid|oid|rowid|_(?:partition\w+|table_suffix|file_name|metadata)|metadata\$\w+"
    r"|current_\w+|(?:session_|system_)?user|localtime(?:stamp)?|sysdate|default"
)
_DATE_PARTS = {"DOW", "DOY", "ISOWEEK", "ISOYEAR", "DAYOFWEEK", "DAYOFYEAR", "EPOCH", "DATE"}
BY_ALIAS_LIST = "A list of aliases names the columns by position."
_WHOLE_ROW = "The statement takes it with the whole row, or joins on it by NATURAL."


@dataclass(eq=False, slots=True)
class Use:
    node: Contracted  # a field; or a table, for a use of the table itself or of a column that its contract lacks
    evidence: Evidence
    offset: int  # in the rendering
    obstacle: str = ""  # why it cannot be fixed, whatever the replacement
    reference: Reference | None = None
    star: Star | None = None  # one that only a view's definition ties to the field
    unlisted: str = ""  # the column that the contract lacks
    may_be_elsewhere: bool = False  # a table beside this one, whose columns are unknown, may have that column
    namesakes: tuple[Contracted, ...] = ()  # all the contracted tables that the table's name may mean


def uses_in(statement: Statement, *, is_view: bool) -> Iterator[Use]:
    for refs, offset in statement.tables:
        for ref in refs:
            yield Use(ref.node, _evidence(ref, Evidence.NAMED), offset, namesakes=tuple(each.node for each in refs))
    for reference in statement.references:
        offset = statement.offset_of(reference.identifier)
        for ref in reference.refs:
            yield Use(unmarked(ref.node), _evidence(ref, Evidence.NAMED), offset, reference=reference)
        yield from unlisted_uses(reference, statement)
    yield from _of_stars(statement, is_view)
    yield from _written(statement)
    yield from _unnamed(statement)


def _evidence(ref: Ref, evidence: Evidence) -> Evidence:
    return evidence if ref.certain else Evidence.POSSIBLE


def lacking(reference: Reference) -> list[Relation]:
    """The relations that may have the column although no contract says so."""
    if reference.is_output or not reference.levels or reference.name.startswith(VALUE):
        return []
    if reference.is_in_using and len(reference.holders) < 2:
        return [each for each in reference.levels[0] if each.rest and each.find(reference.name) is None]
    if reference.holders:
        return []
    return [each for level in reference.levels for each in level if each.rest]


def surely_lacks(reference: Reference, dialect: str) -> bool:
    """Whether each of `lacking` must have the column for the statement to run."""
    relations = lacking(reference)
    if any(each.open or len({ref.node.stored_name for ref in each.rest}) > 1 for each in relations):
        return False
    if reference.is_in_using:
        return len(reference.levels[0]) == 2
    is_open = any(each.open for level in reference.levels for each in level)
    return len(relations) == 1 and not is_open and not _may_be_no_column(reference, dialect)


def _may_be_no_column(reference: Reference, dialect: str) -> bool:
    if _BUILT_IN.fullmatch(reference.name):
        return True
    if reference.is_qualified:
        return False
    if reference.scope.relation(reference.name) or len(list(reference.node.find_all(exp.Identifier))) > 1:
        return True
    if reference.name in reference.aliases and (dialect != "postgres" or reference.node.find_ancestor(exp.Order)):
        return True
    units = _DATE_PARTS.union(Dialect.get_or_raise(dialect).VALID_INTERVAL_UNITS)
    return dialect != "postgres" and isinstance(reference.node.parent, exp.Func) and reference.name.upper() in units


def unlisted_uses(reference: Reference, statement: Statement) -> Iterator[Use]:
    relations = lacking(reference)
    if not relations or _may_be_no_column(reference, statement.dialect):
        return
    is_sure = surely_lacks(reference, statement.dialect)
    may_be_elsewhere = not is_sure and joined(reference.levels[0]).open
    offset = statement.offset_of(reference.identifier)
    for ref in joined(relations).rest:
        evidence = _evidence(ref, Evidence.NAMED if is_sure else Evidence.POSSIBLE)
        use = Use(unmarked(ref.node), evidence, offset, reference=reference, unlisted=reference.name)
        use.may_be_elsewhere = may_be_elsewhere or not any(ref in each.rest for each in reference.levels[0])
        yield use


def _of_stars(statement: Statement, is_view: bool) -> Iterator[Use]:
    """A `*` matters where its columns reach the result, or where a view's definition holds on to them."""
    needed = needed_through_stars(statement)
    for star in statement.stars:
        assert star.node is not None
        offset = statement.offset_of(star.node.find(exp.Star) or star.node)
        for ref in star.taken.row():
            if stars_of(ref.node):
                continue
            if (star, ref.node) in needed or ref in star.taken.item:
                obstacle = "What `*` gives changes when it goes. List the columns that you need."
                yield Use(ref.node, _evidence(ref, Evidence.STAR), offset, obstacle)
            elif is_view:
                yield Use(ref.node, _evidence(ref, Evidence.STAR), offset, star=star)


def needed_through_stars(statement: Statement) -> set[tuple[Star, Contracted]]:
    """Each field that is used without being named, with the stars that pass it on."""
    nodes = [ref.node for ref in statement.output.row()] + [node for node, _ in statement.unnamed_reads]
    by_position = renames_by_position(statement)
    for star in statement.stars:
        if by_position or _goes_by_position(star):
            nodes += [ref.node for ref in star.given.row()]
    return {(star, unmarked(node)) for node in nodes for star in stars_of(node)}


def _goes_by_position(star: Star) -> bool:
    """Whether the number or the order of its columns matters to its own query."""
    select = star.node and star.node.parent
    if star.obstacle or not isinstance(select, exp.Select):
        return True
    distinct = select.args.get("distinct")
    if select.args.get("kind") or select.args.get("into") or (distinct and not distinct.args.get("on")):
        return True
    clauses = [select.args.get("order"), select.args.get("group"), distinct and distinct.args.get("on")]
    for clause in filter(None, clauses):
        keys = [each.this if isinstance(each, exp.Ordered) else each for each in clause.iter_expressions()]
        if clause.args.get("all") or any(key.is_number or isinstance(key, exp.Var) for key in keys):
            return True
    return False


def renames_by_position(statement: Statement) -> bool:
    """Whether a list such as `AS t (a, b)` may name a contracted table's columns."""
    for alias in statement.tree.find_all(exp.TableAlias):
        owner = alias.parent
        if not alias.columns or owner is None or isinstance(owner.parent, exp.Insert):
            continue
        if _is_on_a_table(alias) or any(is_inside(star.node, owner) for star in statement.stars if star.taken.rest):
            return True
    return False


def _is_on_a_table(alias: exp.TableAlias) -> bool:
    owner = alias.parent
    if owner is None or isinstance(owner.parent, exp.Insert):
        return False
    if isinstance(owner, exp.Subquery):
        return isinstance(owner.unnest(), exp.Table)
    return isinstance(owner, exp.Table) and isinstance(owner.this, exp.Identifier)


def _written(statement: Statement) -> Iterator[Use]:
    obstacle = "The statement writes to it."
    for table, name in sorted(statement.trace.written, key=lambda each: each[1]):
        offset = statement.offset + word_offset(statement.sql, name)
        if name == EVERY:
            yield from (Use(each, Evidence.STAR, offset, "It is filled by position.") for each in table.children)
        elif columns := [each for each in table.children if each.stored_name == name.lower()]:
            yield Use(unmarked(columns[0]), Evidence.NAMED, offset, obstacle)
        else:
            yield Use(unmarked(table), Evidence.NAMED, offset, obstacle, unlisted=name.lower(), may_be_elsewhere=True)


def _unnamed(statement: Statement) -> Iterator[Use]:
    for node, evidence in statement.unnamed_reads:
        if not stars_of(node):
            yield Use(node, evidence, _table_offset(statement, node), _WHOLE_ROW)
    by_position = any(_is_on_a_table(each) for each in statement.tree.find_all(exp.TableAlias) if each.columns)
    for refs, offset in statement.tables:
        for column in (column for ref in refs for column in ref.node.children):
            if column.stored_name in statement.lost_words:
                place = statement.offset + word_offset(statement.sql, column.stored_name)
                yield Use(column, Evidence.POSSIBLE, place, "Its name is in a clause that was not understood.")
            elif by_position:
                yield Use(column, Evidence.POSSIBLE, offset, BY_ALIAS_LIST)


def _table_offset(statement: Statement, field: Contracted) -> int:
    for refs, offset in statement.tables:
        if any((ref.node.contract, ref.node.path) == (field.contract, field.path[:1]) for ref in refs):
            return offset
    return statement.offset
