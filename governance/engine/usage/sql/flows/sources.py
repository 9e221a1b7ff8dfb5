"""The FROM clause, with where the columns of its tables, joins and functions come from."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.expressions import FlowExpressions, column_of
from governance.engine.usage.sql.flows.flow import Role, stored, uncertain, without
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.scopes import Refs, Relation, Scope, joined
from governance.engine.usage.sql.sources import Sources, identifier_of
from governance.engine.usage.sql.views import Views

_OWN_NAME = ""  # a function's one column, which is called as the function is in the query
_COLUMNS = {
    **dict.fromkeys(("json_each", "jsonb_each", "json_each_text", "jsonb_each_text", "each"), ("key", "value")),
    **dict.fromkeys(("json_array_elements", "jsonb_array_elements"), ("value",)),
    **dict.fromkeys(("json_array_elements_text", "jsonb_array_elements_text"), ("value",)),
    **dict.fromkeys(("json_object_keys", "jsonb_object_keys", "regexp_matches", "jsonb_path_query"), (_OWN_NAME,)),
    **dict.fromkeys(("generate_series", "explodinggenerateseries", "generate_subscripts", "unnest"), (_OWN_NAME,)),
    **dict.fromkeys(("regexp_split_to_table", "string_to_table"), (_OWN_NAME,)),
    "split_to_table": ("seq", "index", "value"),
}
_FLATTEN = ("seq", "key", "path", "index", "value", "this")


class FlowSources(Sources):
    def __init__(
        self,
        tables: Tables,
        place: Place,
        expressions: FlowExpressions,
        subquery: Callable[[exp.Expr, Scope], Relation],
    ) -> None:
        super().__init__(tables.contracts, Views(tables.contracts), place, expressions, subquery)
        self._tables, self._flow, self._value = tables, expressions.flow, expressions.value
        self.met: set[Location] = set()

    def locate(self, node: exp.Table) -> Location:
        return self._tables.locate([part.name for part in node.parts], self._place)

    def _table(self, node: exp.Table, scope: Scope, is_target: bool) -> Relation:
        parts = [self._expressions.name(part) for part in node.parts]
        if len(parts) == 1 and not is_target and (cte := scope.cte(parts[0])):
            self._flow.use(cte.rows, Role.ROWS)
        elif len(parts) > 1 and self._place.dialect in ("bigquery", "redshift") and scope.relation(parts[0]):
            with self._flow.gathering() as made:  # `FROM orders o, o.lines` goes through an array.
                items = self._items(exp.column(*reversed(parts[:4])), node, scope)
            items = self._made_from(items, (Ref(made),))
            if parts[0] in (each.name for each in scope.relations if not each.schema):
                return items
            return joined([items, super()._table(node, scope, is_target)])
        return super()._table(node, scope, is_target)

    def _stored(self, parts: list[str], is_target: bool) -> list[Relation]:
        table = self._tables.locate(parts, self._place)
        self.met.add(table)
        if not is_target:
            with self._flow.deciding_rows():
                self._flow.add(stored(table, ()), Evidence.NAMED)
        return [self._tables.relation(table)]

    def _join(self, join: exp.Join, scope: Scope, start: int, middle: int) -> None:
        """Columns that are joined by name come first and once, from the side that always has a value."""
        left, right = joined(scope.relations[start:middle]), joined(scope.relations[middle:])
        super()._join(join, scope, start, middle)
        shared = [self._expressions.name(identifier_of(each)) for each in join.args.get("using") or ()]
        if join.method == "NATURAL":
            shared = [name for name, _ in left.columns if name != EVERY and right.find(name) is not None]
        merged = []
        for name in shared:
            sides = {"LEFT": column_of(left, name), "RIGHT": column_of(right, name)}
            both = sides["LEFT"] + sides["RIGHT"]
            self._flow.read(both, Evidence.NAMED)
            merged.append((name, sides.get(join.side or "LEFT", both)))
        if merged:
            names = frozenset(name.lower() for name in shared)
            sources = [replace(each, hidden=each.hidden | names) for each in scope.relations[start:]]
            scope.relations[start:] = [Relation(merged), *sources]
        if join.kind in ("SEMI", "ANTI"):
            del scope.relations[middle + bool(merged) :]

    def _join_row(self, node: exp.Subquery, relations: list[Relation]) -> Relation:
        return joined(relations)

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        call = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        if isinstance(call, exp.Values):
            return self._aliased(self._subquery(call, scope), node)
        with self._flow.gathering() as made:
            relation = super()._function(node, scope)
        if not self.column_aliases(node) and not relation.item and (names := self._column_names(call, relation)):
            relation = Relation([(name, ()) for name in names], name=relation.name)
        elif self._place.dialect == "bigquery" and not relation.item:  # Its items may have fields.
            relation = replace(relation, open=True)
        if isinstance(call, exp.Unnest):
            relation = self._side_by_side(call, relation, scope)
        return self._made_from(relation, (Ref(made),))

    def _column_names(self, call: exp.Expr | None, relation: Relation) -> list[str]:
        if call is None or self._place.dialect == "bigquery":
            return []
        called = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
        if self._place.dialect == "snowflake" and called in ("explode", "flatten"):
            return list(_FLATTEN)
        return [name or relation.name or called for name in _COLUMNS.get(called, ())]

    def _side_by_side(self, unnest: exp.Unnest, relation: Relation, scope: Scope) -> Relation:
        """`unnest(a, b)` has one column for each array, and may have one more that numbers the rows."""
        columns = list(relation.columns)
        if len(unnest.expressions) == len(columns) > 1:
            arrays = zip(columns, unnest.expressions, strict=True)
            columns = [(name, self._value(exp.Paren(this=array.copy()), scope)) for (name, _), array in arrays]
        if isinstance(number := unnest.args.get("offset"), exp.Identifier):
            columns.append((self._expressions.name(number), ()))
        return replace(relation, columns=columns)

    def _made_from(self, relation: Relation, arguments: Refs) -> Relation:
        self._flow.use(arguments, Role.MINOR)
        columns = [(name, refs or arguments) for name, refs in relation.columns]
        if relation.open and not relation.item:
            columns.append((EVERY, arguments))
        return replace(relation, columns=columns)

    def _pivoted(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        """The names of a PIVOT's new columns differ by platform, so what goes into which is not told apart."""
        [pivot, *more] = node.args["pivots"]
        if not more and (unpivoted := self._unpivoted(pivot, relation, scope)):
            return self._aliased(unpivoted, pivot)
        named = self._value([list(pivot.args.values()) for pivot in node.args["pivots"]], Scope(scope, [relation]))
        self._flow.use(named, Role.MINOR)
        self._flow.use(relation.row(), Role.MINOR)
        with self._flow.gathering():
            relation = super()._pivoted(node, relation, scope)
        taken = {column.name.lower() for column in pivot.find_all(exp.Column)}
        return replace(relation, columns=[*_other_columns(relation, taken), (EVERY, uncertain(named))])

    def _unpivoted(self, pivot: exp.Expr, relation: Relation, scope: Scope) -> Relation | None:
        """For `UNPIVOT (value FOR name IN (a, b))`, which takes `a` and `b` away. None for any other form."""
        fields = pivot.args.get("fields") or []
        if not pivot.args.get("unpivot") or len(fields) != 1 or len(pivot.expressions) != 1:
            return None
        label, value = fields[0].this, pivot.expressions[0]
        taken = [each.this if isinstance(each, exp.Alias) else each for each in fields[0].expressions]
        if not all(isinstance(each, exp.Column | exp.Identifier) for each in (label, value, *taken)):
            return None
        names = {each.name.lower() for each in taken}
        self._expressions.seen.update((id(label), id(value)))
        refs = self._value(taken, Scope(scope, [relation]))
        new = [(self._expressions.name(identifier_of(label)), ()), (self._expressions.name(identifier_of(value)), refs)]
        if self._place.dialect == "bigquery":
            new.reverse()
        return replace(relation, columns=[*_other_columns(relation, names), *new], rest=without(relation.rest, names))


def _other_columns(relation: Relation, names: set[str]) -> list[tuple[str, Refs]]:
    return [(name, without(refs, names)) for name, refs in relation.columns if name.lower() not in names]
