"""Which contracted fields one parsed statement reads.

sqlglot's own `qualify` needs every table's columns. Here only the contracted tables are known, so names are
resolved scope by scope, and a name that may belong to a contracted table counts. The package `flows` extends these
rules with where each read goes, which is column lineage.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from sqlglot import exp

from governance.engine.usage.catalog import WORD, Catalog, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.expressions import Expressions, is_star
from governance.engine.usage.sql.findings import Findings, Trace
from governance.engine.usage.sql.scopes import UNKNOWN, Refs, Relation, Scope, joined
from governance.engine.usage.sql.sources import Sources
from governance.engine.usage.sql.views import Views

_SELECT_PARTS = {"with_", "from_", "joins", "laterals", "expressions", "order", "group", "distinct"}
_WRAPPERS = (exp.Cast, exp.Paren, exp.Collate, exp.Bracket, exp.Window, exp.Filter, exp.WithinGroup)


class Resolver:
    def __init__(self, catalog: Catalog, views: Views, place: Place, findings: Findings, trace: Trace | None) -> None:
        expressions = Expressions(place.dialect, findings, self._query, trace)
        self._use(expressions, Sources(catalog, views, place, expressions, self._query))

    def _use(self, expressions: Expressions, sources: Sources) -> None:
        self._expressions, self.sources = expressions, sources
        self._findings, self._trace, self._visit = expressions.findings, expressions.trace, expressions.visit

    def resolve(self, tree: exp.Expr) -> Relation:
        """Record the statement's reads, and give its output columns."""
        relation = self._query(tree, Scope())
        unread = [ref for ref in self.sources.unnested if self._findings.fields.keys().isdisjoint(ref.node.walk())]
        self._findings.read(unread, Evidence.NAMED)
        return relation

    def names_accounted_for(self, tree: exp.Expr) -> set[str]:
        """The words of the tree's identifiers, less those of any column that no rule came to."""
        names, missed = [], []
        for node in tree.walk():
            if isinstance(node, exp.Identifier | exp.JSONPathKey):
                names.append(node.name)
            elif isinstance(node, exp.Column) and id(node) not in self._expressions.seen:
                missed.append(node.name)
        return set(WORD.findall(" ".join(names).lower())) - set(WORD.findall(" ".join(missed).lower()))

    def _query(self, node: exp.Expr, outer: Scope) -> Relation:
        scope = Scope(self._with(node, outer))
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation() | exp.Subquery():
                return self._combination(node, scope)
            case exp.Insert():
                return self._insert(node, scope)
            case exp.Update() | exp.Delete() | exp.Merge():
                return self._change(node, scope)
            case exp.Table():
                self.sources.add(node, scope)
                return joined(scope.relations)
            case exp.MultitableInserts():
                return self._insert_many(node, scope)
        self._visit_rest(node, scope, {"with_"})
        return UNKNOWN

    def _visit_rest(self, node: exp.Expr, scope: Scope, done: Collection[str]) -> None:
        """Whatever has no rule of its own is read as an expression, so that a new clause hides nothing."""
        self._visit([value for key, value in node.args.items() if value and key not in done], scope)

    def _with(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        scope = Scope(outer)
        ctes = [(self._expressions.name(cte.args["alias"].this), cte) for cte in clause.expressions]
        if clause.args.get("recursive"):
            scope.ctes.update((name, self._cte_to_come(cte)) for name, cte in ctes)
        for name, cte in ctes:
            scope.ctes[name] = self._cte(name, cte, scope)
        return scope

    def _cte_to_come(self, cte: exp.CTE) -> Relation:
        return UNKNOWN.renamed(self.sources.column_aliases(cte))

    def _cte(self, name: str, cte: exp.CTE, scope: Scope) -> Relation:
        relation, aliases = self._query(cte.this, scope), self.sources.column_aliases(cte)
        return relation.renamed(aliases) if aliases else relation

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        joins = [*(node.args.get("laterals") or ()), *(node.args.get("joins") or ())]
        if source := node.args.get("from_"):
            self.sources.add(source.this, scope, sorted(joins, key=lambda join: isinstance(join, exp.Lateral)))
        else:
            for join in joins:
                self.sources.add(join.this if isinstance(join, exp.Join) else join, scope)
        output = self._output(node.expressions, scope)
        self._sorting(node, output, scope)
        self._grouping(node.args.get("group"), output, scope)
        self._visit_rest(node, scope, _SELECT_PARTS)
        return output

    def _output(self, selected: list[exp.Expr], scope: Scope) -> Relation:
        return joined([self._selected(each, scope) for each in selected])

    def _selected(self, node: exp.Expr, scope: Scope) -> Relation:
        if is_star(node):
            return self._expressions.star(node, scope)
        self._visit(node, scope)
        return Relation([(self._output_name(node), ())])

    def _output_name(self, node: exp.Expr) -> str:
        while isinstance(node, _WRAPPERS):
            node = node.this
        name = node.args.get("alias") if isinstance(node, exp.Alias) else None
        name = name or (node.this if isinstance(node, exp.Column) else node.args.get("expression"))
        if isinstance(name, exp.Identifier):
            return self._expressions.name(name)
        return node.name.lower() if isinstance(node, exp.Anonymous) else ""

    def _grouping(self, group: exp.Expr | None, output: Relation, scope: Scope) -> None:
        """In GROUP BY, a bare name is an output column before it is an outer query's."""
        for key in group.iter_expressions() if group else ():
            is_bare = isinstance(key, exp.Column | exp.Rollup | exp.Cube | exp.GroupingSets)
            self._visit(key, replace(scope, parent=Scope(scope.parent, [_closed(output)])) if is_bare else scope)

    def _sorting(self, node: exp.Expr, output: Relation, scope: Scope) -> None:
        """In ORDER BY and DISTINCT ON, a bare name is an output column before it is a table's."""
        order, distinct = node.args.get("order"), node.args.get("distinct")
        on = distinct.args.get("on") if isinstance(distinct, exp.Distinct) else None
        keys = [each.this for each in order.expressions] if order else []
        for key in keys + (on.expressions if isinstance(on, exp.Tuple) else [on] if on else []):
            refs = self._as_output(key, output)
            if refs is None:
                self._visit(key, scope)
            else:
                self._findings.read(refs, Evidence.NAMED)
                self._expressions.show(key.unnest(), refs, scope)

    def _as_output(self, key: exp.Expr, output: Relation) -> Refs | None:
        while isinstance(key, exp.Paren):
            key = key.this
        if not isinstance(key, exp.Column) or key.table:
            return None
        name = self._expressions.name(key.this)
        self._expressions.seen.add(id(key))
        return output.find(name) if any(name == column for column, _ in output.columns) else None

    def _combination(self, node: exp.Expr, scope: Scope) -> Relation:
        """A bracketed query, or a chain of UNIONs, which may be too long for recursion."""
        first, operations = node.this, [node]
        while isinstance(first, exp.SetOperation) and not any(first.args.get(key) for key in ("with_", "order")):
            operations.append(first)
            first = first.this
        output = self._query(first, scope)
        for operation in reversed(operations):
            if other := operation.args.get("expression"):
                output = self._combined(operation, output, self._query(other, scope))
        self._visit_rest(node, self._trailing_scope(node, output, scope), {"this", "expression", *_SOURCE_PARTS})
        return output

    def _combined(self, operation: exp.Expr, first: Relation, other: Relation) -> Relation:
        if first.open or other.open or len(first.columns) != len(other.columns):
            return first
        return by_position(first, other)

    def _trailing_scope(self, node: exp.Expr, output: Relation, scope: Scope) -> Scope:
        """`(SELECT a FROM t) ORDER BY b` sorts by a column of t."""
        inner = node.unnest() if isinstance(node, exp.Subquery) and node.args.get("order") else None
        if isinstance(inner, exp.Select) and inner.args.get("from_"):
            scope = Scope(self._with(inner, scope))
            self.sources.add(inner.args["from_"].this, scope, inner.args.get("joins") or ())
        return Scope(scope, [output])

    def _insert(self, node: exp.Insert, scope: Scope) -> Relation:
        self._inserted(node, scope)
        target = target_of(node)
        if isinstance(target, exp.Table):
            if alias := target.args.get("alias"):
                self._expressions.written.add(id(alias))  # Its columns are the ones to fill, not new names.
            self.sources.add(target, scope, is_target=True)
            names = [each.name for each in node.this.expressions] if isinstance(node.this, exp.Schema) else []
            self._trace_written(names or self.sources.column_aliases(target) or [EVERY], scope)
        if conflict := node.args.get("conflict"):
            self._conflict(conflict, scope)
        self._visit(node.args.get("where"), scope)
        return self._returning(node, scope)

    def _inserted(self, node: exp.Insert, scope: Scope) -> None:
        self._visit([node.expression, node.args.get("source")], scope)

    def _insert_many(self, node: exp.MultitableInserts, scope: Scope) -> Relation:
        scope.relations.append(self._query(node.args["source"], Scope(scope.parent)))
        return UNKNOWN

    def _excluded(self, target: Relation) -> Relation:
        return Relation(target.columns, name="excluded")

    def _conflict(self, conflict: exp.Expr, scope: Scope) -> None:
        target = joined(scope.relations)
        scope = Scope(Scope(scope.parent, [self._excluded(target)]), scope.relations)
        if conflict.args.get("constraint"):  # Its columns are not known.
            self._findings.read(target.row(), Evidence.POSSIBLE)
        self._assignments(conflict.expressions, scope)
        self._visit_rest(conflict, scope, {"expressions"})

    def _change(self, node: exp.Expr, scope: Scope) -> Relation:
        self.sources.add(node.this, scope, is_target=True)
        using, source = node.args.get("using") or [], node.args.get("from_")
        for each in [*(using if isinstance(using, list) else [using]), *([source.this] if source else [])]:
            self.sources.add(each, scope)
        self._assignments(node.expressions, scope)
        for when in node.args["whens"].expressions if node.args.get("whens") else ():
            self._when(when, scope)
        self._visit_rest(
            node, scope, {"this", "with_", "using", "from_", "expressions", "whens", "tables", "returning"}
        )
        return self._returning(node, scope)

    def _when(self, when: exp.Expr, scope: Scope) -> None:
        action = when.args["then"]
        source = Scope(scope.parent, scope.relations[1:])
        has_target = when.args.get("matched") or when.args.get("source")
        self._visit(when.args.get("condition"), scope if has_target else source)
        if isinstance(action, exp.Update) and isinstance(action.args.get("expressions"), list):
            self._assignments(action.expressions, scope)
        elif isinstance(action, exp.Insert):
            self._merge_insert(action, source)
            self._written(action.this, scope)
        if isinstance(action, exp.Update | exp.Insert):
            self._visit(action.args.get("where"), scope)
            if _copies_every_column(action):
                self._copy_by_name(joined(source.relations))

    def _merge_insert(self, action: exp.Insert, source: Scope) -> None:
        self._visit(action.expression, source)

    def _copy_by_name(self, source: Relation) -> None:
        self._findings.read(source.row(), Evidence.STAR)

    def _assignments(self, assignments: list[exp.Expr], scope: Scope) -> None:
        """What is assigned to is written, not read. Its subscripts are read."""
        for assignment in assignments:
            first = assignment
            while isinstance(first, exp.Binary | exp.Predicate) and not _is_assignment(first):
                first = first.this  # `SET a = b OR c` is parsed as `(a = b) OR c`
            columns = []
            if _is_assignment(first):
                self._visit([bracket.expressions for bracket in first.this.find_all(exp.Bracket)], scope)
                columns = self._written(first.this, scope)
            if not is_star(assignment):
                self._assign(columns, assignment, scope)

    def _assign(self, columns: list[exp.Column], assignment: exp.Expr, scope: Scope) -> None:
        self._visit(assignment, scope)

    def _written(self, target: exp.Expr | None, scope: Scope) -> list[exp.Column]:
        """Columns that are written read nothing."""
        columns = []
        for column in list(target.find_all(exp.Column, bfs=False)) if target else ():
            if id(column) not in self._expressions.seen:
                self._expressions.seen.add(id(column))
                self._expressions.written.add(id(column))
                self._trace_written([part.name for part in column.parts], scope)
                columns.append(column)
        return columns

    def _trace_written(self, names: list[str], scope: Scope) -> None:
        if self._trace and scope.relations:
            self._trace.written.update((table, name) for table, _ in scope.relations[0].rest for name in names)

    def _returning(self, node: exp.Expr, scope: Scope) -> Relation:
        returning = node.args.get("returning")
        if not returning:
            return UNKNOWN
        target = joined(scope.relations[:1]).columns
        versions = Scope(scope.parent, [Relation(target, name="old"), Relation(target, name="new")])
        return self._output(returning.expressions, Scope(versions, scope.relations))


_SOURCE_PARTS = {"with_", "joins", "laterals", "pivots"}


def _closed(relation: Relation) -> Relation:
    return Relation(relation.columns)


def target_of(insert: exp.Insert) -> exp.Expr:
    return insert.this.this if isinstance(insert.this, exp.Schema) else insert.this


def by_position(first: Relation, other: Relation) -> Relation:
    """Naming a column of a union names the column at that position in every branch."""
    pairs = zip(first.columns, other.columns, strict=True)
    columns = [(name, tuple(dict.fromkeys(refs + more))) for (name, refs), (_, more) in pairs]
    return Relation(columns, open=first.open, rest=first.rest)


def _is_assignment(node: exp.Expr) -> bool:
    return isinstance(node, exp.EQ) and isinstance(
        node.this, exp.Column | exp.Tuple | exp.Bracket | exp.Dot | exp.Paren
    )


def _copies_every_column(action: exp.Expr) -> bool:
    """`UPDATE SET *`, `INSERT *`, `INSERT ROW` and `ALL BY NAME`."""
    if isinstance(action, exp.Insert):
        return not action.expression
    assignments = action.args.get("expressions")
    return not isinstance(assignments, list) or not assignments or any(map(is_star, assignments))
