"""The resolver's rules for queries, with each output column tied to what it is made from."""

from dataclasses import replace

from sqlglot import exp

from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.expressions import is_star
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.expressions import FlowExpressions, column_of
from governance.engine.usage.sql.flows.flow import (
    Computed,
    Flow,
    Input,
    Role,
    computed,
    uncertain,
    unknown_columns,
    without,
)
from governance.engine.usage.sql.flows.sources import FlowSources
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.resolver import Resolver, by_position
from governance.engine.usage.sql.scopes import Refs, Relation, Scope

_SEES_EARLIER_ALIASES = ("snowflake", "redshift", "databricks")
_UNNAMED = "?column?"
_TRANSPARENT = (exp.Cast, exp.Paren, exp.Collate, exp.Bracket, exp.Window, exp.Filter, exp.WithinGroup, exp.Subquery)
_FUNCTION_NAMES = {"groupconcat": "string_agg", "trim": "btrim", "attimezone": "timezone", "strposition": "position"}


class QueryFlows(Resolver):
    sources: FlowSources

    def __init__(self, tables: Tables, place: Place) -> None:
        self.flow, self._tables, self._dialect = Flow(), tables, place.dialect
        expressions = FlowExpressions(place.dialect, self.flow, self._query)
        self._value = expressions.value
        self._use(expressions, FlowSources(tables, place, expressions, self._query))

    def _query(self, node: exp.Expr, outer: Scope) -> Relation:
        with self.flow.deciding_rows():
            if isinstance(node, exp.Values):
                return self._values(node, outer)
            return super()._query(node, outer)

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        columns: dict[int, list[exp.Expr]] = {}
        for row in node.expressions:
            for number, value in enumerate(row.expressions if isinstance(row, exp.Tuple) else [row], start=1):
                columns.setdefault(number, []).append(value)
        prefix = "col" if self._dialect == "databricks" else "column"
        return Relation([(f"{prefix}{number}", self._value(values, scope)) for number, values in columns.items()])

    def _cte_to_come(self, cte: exp.CTE) -> Relation:
        return Relation([(EVERY, (Ref(computed(), certain=False),))], open=True, rows=(Ref(computed()),))

    def _cte(self, name: str, cte: exp.CTE, scope: Scope) -> Relation:
        """Its filters count only for the queries that use it."""
        promised = scope.ctes.get(name)
        start = self._recursive_start(name, cte, scope)
        if start:
            scope.ctes[name] = start
        with self.flow.gathering(Role.ROWS) as rows:
            relation = replace(super()._cte(name, cte, scope), rows=(Ref(rows),))
        if start:
            for (_, refs), (_, final) in zip(start.columns, relation.columns, strict=False):
                _feed(refs, final)
        if promised:
            _feed(promised.row(), relation.row())
            _feed(promised.rows, relation.rows)
        return relation

    def _recursive_start(self, name: str, cte: exp.CTE, scope: Scope) -> Relation | None:
        """The columns that a recursive query has where it reads itself. They are fed once it is resolved."""
        union = cte.this.unnest()
        if not isinstance(union, exp.Union) or (name not in scope.ctes and self._dialect != "snowflake"):
            return None
        first = union.this
        while isinstance(first, exp.Union):
            first = first.this
        if self._names_table(first, name) or not self._names_table(union, name):
            return None
        with self.flow.gathering():
            relation = self._query(first, self._with(union, scope))
        if aliases := self.sources.column_aliases(cte):
            relation = relation.renamed(aliases)
        columns = [(column, (Ref(computed(), column != EVERY),)) for column, _ in relation.columns]
        return Relation(columns, open=relation.open)

    def _names_table(self, query: exp.Expr, name: str) -> bool:
        tables = (table for table in query.find_all(exp.Table) if table.this and not table.db)
        return any(self._expressions.name(table.this) == name for table in tables)

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        output = super()._select(node, scope)
        distinct, group = node.args.get("distinct"), node.args.get("group")
        if distinct and not distinct.args.get("on"):
            self.flow.use(output.row(), Role.MINOR)
        if group and group.args.get("all"):
            totals = {self._output_name(each) for each in node.expressions if each.find(exp.AggFunc, exp.Window)}
            self.flow.use((ref for name, refs in output.columns if name not in totals for ref in refs), Role.ROWS)
        for clause in (group, node.args.get("order"), distinct and distinct.args.get("on")):
            self._by_number(clause, output)
        return output

    def _by_number(self, clause: exp.Expr | None, output: Relation) -> None:
        """`GROUP BY 1` and `ORDER BY 2`."""
        waiting = [clause] if clause else []
        while waiting:
            key = waiting.pop()
            if key is clause or isinstance(
                key, exp.Ordered | exp.Tuple | exp.Paren | exp.Rollup | exp.Cube | exp.GroupingSets
            ):
                waiting += key.iter_expressions()
            if isinstance(key, exp.Literal) and key.is_int:
                before = output.columns[: int(key.name)]
                if any(name == EVERY for name, _ in before):
                    self.flow.use(uncertain(output.row()), Role.ROWS)
                elif before:
                    self.flow.use(before[-1][1], Role.ROWS)

    def _output(self, selected: list[exp.Expr], scope: Scope) -> Relation:
        output = super()._output(selected, scope)
        scope.aliases = {name: refs for name, refs in output.columns if name != EVERY}
        return output

    def _grouping(self, group: exp.Expr | None, output: Relation, scope: Scope) -> None:
        super()._grouping(group, output, scope)
        if self._dialect == "postgres":  # whose WHERE and HAVING see no output column
            scope.aliases = None

    def _sorting(self, node: exp.Expr, output: Relation, scope: Scope) -> None:
        super()._sorting(node, output, replace(scope, aliases=None) if self._dialect == "postgres" else scope)

    def _selected(self, node: exp.Expr, scope: Scope) -> Relation:
        if is_star(node):
            return self._starred(node, scope)
        if isinstance(node, exp.Aliases):  # `explode(m) AS (key, value)`
            refs = self._value(node.this, scope)
            return Relation([(self._expressions.name(alias), refs) for alias in node.expressions])
        name, refs = self._output_name(node) or self._default_name(node), self._value(node, scope)
        if self._dialect in _SEES_EARLIER_ALIASES and isinstance(node, exp.Alias):
            scope.aliases = {**(scope.aliases or {}), name: refs}
        return Relation([(name, refs)])

    def _default_name(self, node: exp.Expr) -> str:
        """As PostgreSQL names a column with no alias. Elsewhere such a name is never written in a query."""
        while isinstance(node, (*_TRANSPARENT, exp.SetOperation)):
            node = node.this
        if isinstance(node, exp.Select) and node.expressions:
            return self._output_name(node.expressions[0]) or self._default_name(node.expressions[0])
        if isinstance(node, exp.Case):
            otherwise = node.args.get("default")
            return (otherwise and self._output_name(otherwise)) or "case"
        if isinstance(node, exp.Func | exp.AtTimeZone) and not isinstance(node, exp.Binary):
            return _FUNCTION_NAMES.get(node.key) or (node.sql_name().lower() if isinstance(node, exp.Func) else "")
        return _UNNAMED

    def _starred(self, node: exp.Expr, scope: Scope) -> Relation:
        with self.flow.gathering() as read:
            relation = self._expressions.star(node, scope)
        if relation.open and not relation.columns:  # the fields of a value of which nothing is known
            relation = Relation([(EVERY, (Ref(read),))], open=True)
        star = node if isinstance(node, exp.Star) else node.this if isinstance(node, exp.Column) else node.expression
        if any(star.args.values()):
            return self._modified(relation, star, scope)
        return replace(relation, hidden=frozenset())

    def _modified(self, relation: Relation, star: exp.Expr, scope: Scope) -> Relation:
        """`* EXCEPT (a) REPLACE (b + 1 AS b) RENAME (c AS d)`."""
        changed: dict[str, tuple[str, Refs] | None] = {}
        for each in star.args.get("except_") or ():
            changed[each.name.lower()] = None
        for each in star.args.get("replace") or ():
            changed[each.alias.lower()] = (self._output_name(each), self._value(each, scope))
        for each in star.args.get("rename") or ():
            old = each.this.name.lower()
            replaced = changed.get(old)
            changed[old] = (self._output_name(each), replaced[1] if replaced else column_of(relation, old))
        columns, listed = [], {name.lower() for name, _ in relation.columns}
        for name, refs in relation.columns:
            if name == EVERY:
                columns.append((name, without(refs, changed)))
            elif column := changed.get(name.lower(), (name, refs)):
                columns.append(column)
        columns += [column for name, column in changed.items() if column and name not in listed]
        if star.args.get("ilike"):
            return Relation([(name, uncertain(refs)) for name, refs in columns], open=True)
        return Relation(columns, open=relation.open, rest=without(relation.rest, changed))

    def _combined(self, operation: exp.Expr, first: Relation, other: Relation) -> Relation:
        if isinstance(operation, exp.Except):
            self.flow.use(other.row(), Role.ROWS)
            output = first
        elif operation.args.get("by_name") or operation.args.get("on"):
            output = _by_name(first, other)
        elif not first.open and not other.open and len(first.columns) == len(other.columns):
            output = by_position(first, other)
        else:
            output = self._loosely(first, other)
        if operation.args.get("distinct") or not isinstance(operation, exp.Union):
            self.flow.use(output.row(), Role.MINOR)
        return output

    def _loosely(self, first: Relation, other: Relation) -> Relation:
        """A union's columns up to the first `*` go by position. Past it, any may go anywhere."""
        size = min(known_start(first), known_start(other))
        start = by_position(Relation(first.columns[:size]), Relation(other.columns[:size])).columns
        rest = Relation(other.columns[size:], open=other.open)
        with self.flow.gathering() as anything:
            self.flow.use(rest.row(), Role.VALUE)
        columns = [(name, (*refs, Ref(anything, certain=False))) for name, refs in first.columns[size:]]
        if not columns:
            self.flow.use([Ref(anything, certain=False)], Role.ROWS)
        return Relation([*start, *columns], open=first.open, rest=first.rest)

    def _trailing_scope(self, node: exp.Expr, output: Relation, scope: Scope) -> Scope:
        self._by_number(node.args.get("order"), output)
        return super()._trailing_scope(node, output, scope)


def known_start(relation: Relation) -> int:
    """How many of its columns have a known position."""
    names = [name for name, _ in relation.columns]
    if EVERY in names:
        return names.index(EVERY)
    return 0 if relation.open else len(names)


def _feed(promised: Refs, refs: Refs) -> None:
    for node, _ in promised:
        if isinstance(node, Computed):
            node.inputs.extend(Input(ref.node, Role.VALUE, ref.certain) for ref in refs)


def _by_name(first: Relation, other: Relation) -> Relation:
    names = dict.fromkeys(name for name, _ in (*first.columns, *other.columns) if name != EVERY)
    columns = [(name, (*_held(first, name), *_held(other, name))) for name in names]
    if stars := [ref for each in (first, other) for refs in unknown_columns(each) for ref in refs]:
        columns.append((EVERY, tuple(stars)))
    return Relation(columns, open=first.open or other.open)


def _held(relation: Relation, name: str) -> Refs:
    return column_of(replace(relation, rest=()), name)
