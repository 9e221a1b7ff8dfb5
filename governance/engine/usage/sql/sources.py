"""The FROM clause: tables, views, subqueries, functions, and the joins between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from governance.engine.usage.catalog import Catalog, Contracted, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.expressions import QUERIES, Expressions
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import UNKNOWN, Refs, Relation, Scope, children, items, joined
from governance.engine.usage.sql.search_paths import contracted_relations
from governance.engine.usage.sql.views import Views

_UNNESTING = {"unnest", "explode", "explode_outer", "flatten", "jsonb_array_elements", "json_array_elements"}
_ONE_COLUMN = {"generate_series", "generate_subscripts", "regexp_split_to_table", "string_to_table"}
_NOT_EXPRESSIONS = {"this", "db", "catalog", "alias", "joins", "laterals", "pivots"}


class Sources:
    def __init__(
        self,
        catalog: Catalog,
        views: Views,
        place: Place,
        expressions: Expressions,
        subquery: Callable[[exp.Expr, Scope], Relation],
    ) -> None:
        self._catalog, self._views, self._place = catalog, views, place
        self._expressions, self._findings, self._subquery = expressions, expressions.findings, subquery
        self.tables: list[Contracted] = []  # the contracted ones that were met
        self.unnested: list[Ref] = []  # arrays, which count as read unless a field of their items is
        self.has_dynamic_table = False

    def add(self, node: exp.Expr, scope: Scope, joins: Sequence[exp.Expr] = (), *, is_target: bool = False) -> None:
        """Bring one FROM item, and whatever is joined to it, into the scope."""
        start = len(scope.relations)
        scope.relations += self._relations(node, scope, is_target)
        own = [] if isinstance(node, exp.Select) else _attached(node)
        for join in [*own, *joins]:
            middle = len(scope.relations)
            self.add(join.this if isinstance(join, exp.Join) else join, scope)
            if self._is_comma(join):
                start = middle
            elif isinstance(join, exp.Join):
                self._join(join, scope, start, middle)

    def _is_comma(self, join: exp.Expr) -> bool:
        words = ("on", "using", "method", "kind", "side")
        return self._place.dialect == "postgres" and not any(join.args.get(word) for word in words)

    def _join(self, join: exp.Join, scope: Scope, start: int, middle: int) -> None:
        left, right = joined(scope.relations[start:middle]), joined(scope.relations[middle:])
        shared = [self._expressions.name(identifier_of(each)) for each in join.args.get("using") or ()]
        for one, other in ((left, right), (right, left)):
            for name in shared:
                self._findings.read(one.find(name) or (), Evidence.NAMED)
                if self._expressions.trace and one.find(name) is None:
                    self._expressions.trace.add_unlisted(one.rest, name, Evidence.NAMED)
            if join.method == "NATURAL":
                self._natural(one, other)
        visible = Scope(scope.parent, scope.relations[start:], scope.ctes)
        for each, name in zip(join.args.get("using") or (), shared, strict=True):
            self._expressions.show(each, (*(left.find(name) or ()), *(right.find(name) or ())), visible)
        self._expressions.visit([join.args.get("on"), join.args.get("match_condition"), join.expressions], visible)
        if join.args.get("pivots"):
            scope.relations.append(self._pivoted(join, joined(scope.relations), scope))

    def _natural(self, one: Relation, other: Relation) -> None:
        names = {name.lower() for name, _ in other.columns}
        if self._expressions.trace:
            for name in names - {EVERY} - {name for name, _ in one.columns}:
                self._expressions.trace.add_unlisted(one.rest, name, Evidence.NAMED)
        for name, refs in one.columns:
            if name.lower() in names and name != EVERY:
                self._findings.read(refs, Evidence.NAMED)
            elif other.open:
                self._findings.read(refs, Evidence.POSSIBLE)

    def _relations(self, node: exp.Expr, scope: Scope, is_target: bool) -> list[Relation]:
        if isinstance(node, exp.Subquery) and _is_bracketed_join(node):
            inner = Scope(scope)
            self.add(node.this, inner)
            if not node.args.get("alias") and not node.args.get("pivots"):
                return inner.relations
            relation = self._aliased(self._join_row(node, inner.relations), node)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot) and not _is_call(node):
            relation = self._table(node, scope, is_target)
        elif isinstance(node, QUERIES):
            # A subquery sees the tables beside it only if it is lateral.
            relation = self._aliased(self._subquery(node, Scope(scope.parent, ctes=scope.ctes)), node)
        elif isinstance(node, exp.Lateral) and isinstance(node.this, QUERIES):
            relation = self._aliased(self._aliased(self._subquery(node.this, scope), node.this), node)
        else:
            relation = self._function(node, scope)
        return [self._pivoted(node, relation, scope) if node.args.get("pivots") else relation]

    def _join_row(self, node: exp.Subquery, relations: list[Relation]) -> Relation:
        """Columns that are joined by name come first and once, which matters to a list of aliases."""
        row, joins = joined(relations), list(node.this.find_all(exp.Join))
        if not self.column_aliases(node) or not any(join.args.get("using") or join.method for join in joins):
            return row
        if len(joins) > 1 or len(relations) != 2 or row.open:
            return replace(row, open=True)
        shared = [self._expressions.name(identifier_of(each)) for each in joins[0].args.get("using") or ()]
        shared = shared or [name for name, _ in relations[0].columns if relations[1].find(name) is not None]
        rest = [column for column in row.columns if column[0] not in shared]
        return Relation([*((name, row.find(name) or ()) for name in shared), *rest])

    def _table(self, node: exp.Table, scope: Scope, is_target: bool) -> Relation:
        parts = [self._expressions.name(part) for part in node.parts]
        self._expressions.visit([value for key, value in node.args.items() if key not in _NOT_EXPRESSIONS], scope)
        if len(parts) == 1 and not is_target and (cte := scope.cte(parts[0])):
            return self._aliased(replace(cte, name=parts[0], schema=""), node)
        options = self._stored(parts, is_target)
        if len(parts) > 1 and self._place.dialect in ("bigquery", "redshift") and scope.relation(parts[0]):
            options.append(self._items(exp.column(*reversed(parts[:4])), node, scope))
        relation = joined([self._aliased(option, node) for option in options or [UNKNOWN]])
        if node.alias:
            return replace(relation, name=self._expressions.name(node.args["alias"].this))
        return replace(relation, name=parts[-1], schema=parts[-2] if len(parts) > 1 else "")

    def _stored(self, parts: list[str], is_target: bool) -> list[Relation]:
        """Each contracted table and known view that the name may mean."""
        relations = contracted_relations(self._catalog, parts, self._place)
        tables = [relation.rest[0].node for relation in relations]
        self.tables += tables
        if trace := self._expressions.trace:
            trace.tables.update(dict.fromkeys(tables, parts))
            trace.sure_tables.update(relation.rest[0].node for relation in relations if relation.rest[0].certain)
            trace.targets.update(tables if is_target else ())
        views = self._views.find(parts, self._place)
        for view in views:
            self._findings.include(view.findings, certain=len(views) == 1)
        return relations + [view.relation for view in views]

    def _aliased(self, relation: Relation, node: exp.Expr) -> Relation:
        alias = node.args.get("alias")
        if not isinstance(alias, exp.TableAlias):
            return relation
        if alias.columns and id(alias) not in self._expressions.written:
            relation = relation.renamed(self.column_aliases(node))
        return replace(relation, name=self._expressions.name(alias.this) if alias.this else "", schema="")

    def column_aliases(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else ()
        return [self._expressions.name(identifier_of(each)) for each in columns]

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        call = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        called = call.name.lower() if isinstance(call, exp.Anonymous) else ""
        self.has_dynamic_table |= isinstance(call, exp.DynamicIdentifier | exp.Parameter | exp.Placeholder)
        self.has_dynamic_table |= called == "identifier"
        if array := _unnested_array(call):
            return self._items(array, node, scope)
        calls = [each.this if isinstance(each, exp.Table) else each for each in node.args.get("rows_from") or [call]]
        self._expressions.visit([list(call.args.values())] if call is node else calls, scope)
        output = self._output(node, ())
        if output.open and called in _ONE_COLUMN:
            return replace(output, columns=[(output.name, ())], open=False)
        return replace(output, open=False) if isinstance(call, exp.Values) else output

    def _items(self, array: exp.Expr, node: exp.Expr, scope: Scope) -> Relation:
        refs = self._expressions.reference(array, scope)
        described = [ref for ref in refs if any(item.node.children for item in items([ref]))]
        self._findings.read((ref for ref in refs if ref not in described), Evidence.NAMED)
        self.unnested += described
        return self._output(node, items(described))

    def _output(self, node: exp.Expr, item: Refs) -> Relation:
        """A function's columns. Where it yields a contracted array's items, each may be the item or a field of it."""
        names = self.column_aliases(node)
        alias = node.args.get("alias")
        name = self._expressions.name(alias.this) if isinstance(alias, exp.TableAlias) and alias.this else ""
        if not item:
            return Relation([(each, ()) for each in names], open=not names, name=name)
        fields = children(item)
        whole = [each for each in names or (name, "value", "col") if each not in dict(fields) or each in names]
        return Relation([*((each, item) for each in whole), *fields], open=True, name=name, item=item)

    def _pivoted(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        """A pivot groups by every column that it does not name."""
        self._findings.read(relation.row(), Evidence.STAR)
        for pivot in node.args["pivots"]:
            self._expressions.visit(list(pivot.args.values()), Scope(scope, [relation]))
            relation = self._aliased(replace(relation, open=True), pivot)
        return relation


def identifier_of(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Column | exp.ColumnDef) else node


def _is_call(table: exp.Table) -> bool:
    return isinstance(table.this, exp.Dot) and not isinstance(table.this.expression, exp.Identifier)


def _is_bracketed_join(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins") or inner.args.get("alias")) or _is_bracketed_join(inner)
    return not isinstance(inner, QUERIES) and (not isinstance(inner, exp.Values) or bool(inner.args.get("joins")))


def _unnested_array(call: exp.Expr | None) -> exp.Expr | None:
    if not isinstance(call, exp.Func):
        return None
    named = isinstance(call, exp.Anonymous)
    arguments = [each for each in (None if named else call.this, *call.expressions) if each is not None]
    if (call.name.lower() if named else call.key) not in _UNNESTING or len(arguments) != 1:
        return None
    return arguments[0].expression if isinstance(arguments[0], exp.Kwarg) else arguments[0]


def _attached(node: exp.Expr) -> list[exp.Expr]:
    return [*(node.args.get("joins") or ()), *(node.args.get("laterals") or ())]
