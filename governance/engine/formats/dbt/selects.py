"""The columns that a query gives. A type is known only where the query casts to it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from governance.engine.formats.dbt.columns import UNKNOWN, Column, Columns
from governance.engine.formats.sql.dialects import FOLDS_DOWN, FOLDS_UP

Lookup = Callable[[tuple[str, ...]], Columns]
"""The columns of a table, by the parts of its name in lower case."""

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.DPipe)
_NAMED_AS_CALLED = (exp.Count, exp.Sum, exp.Min, exp.Max, exp.Avg, exp.Coalesce, exp.Lower, exp.Upper)


def selected(sql: str, dialect: str, lookup: Lookup) -> Columns | None:
    """None where the text could not be read as one query."""
    try:
        statements = [each for each in sqlglot.parse(sql, read=dialect or None) if each]
        queries = [each for each in statements if not isinstance(each, exp.Semicolon)]
        if not queries:
            return UNKNOWN
        if len(queries) > 1 or not isinstance(queries[0], exp.Query | exp.Values):
            return None
        return _Scope(dialect, lookup, {}).of_query(queries[0])
    except (SqlglotError, RecursionError):
        return None


def _operands(item: exp.Expr) -> frozenset[str]:
    """The columns that a sum or a call works on. With no alias, it keeps none of their names."""
    if not isinstance(item, (*_ARITHMETIC, exp.Func)) or isinstance(item, exp.Case | exp.Cast | exp.Collate):
        return frozenset()
    called = item.sql().partition("(")[0].lower() if isinstance(item, exp.Func) else ""
    return frozenset(column.name.lower() for column in item.find_all(exp.Column)) - {called}


@dataclass(frozen=True)
class _Scope:
    dialect: str
    lookup: Lookup
    ctes: Mapping[str, Columns]

    def of_query(self, query: exp.Expr) -> Columns:
        scope = self
        for cte in query.ctes if isinstance(query, exp.Query) else ():
            columns = scope._renamed(scope.of_query(cte.this), cte)
            scope = replace(scope, ctes={**scope.ctes, cte.alias.lower(): columns})
        if isinstance(query, exp.Select):
            return scope._of_select(query)
        if isinstance(query, exp.SetOperation):
            return scope._of_union(query)
        if isinstance(query, exp.Subquery) and not isinstance(query.this, exp.Table):
            return scope.of_query(query.this)
        return UNKNOWN

    def _of_union(self, union: exp.SetOperation) -> Columns:
        """The first branch names the columns. A type stands only if every branch casts to it."""
        others, first = [], union
        while isinstance(first, exp.SetOperation) and (first is union or not first.ctes):
            if first.args.get("by_name"):
                return UNKNOWN
            others.append(self.of_query(first.expression).listed)
            first = first.this
        found = self.of_query(first)
        columns = []
        for position, column in enumerate(found.listed):
            agreed = all(position < len(other) and other[position].cast == column.cast for other in others)
            columns.append(column if agreed else column._replace(cast=""))
        return replace(found, listed=tuple(columns))

    def _of_select(self, select: exp.Select) -> Columns:
        sources = self._sources(select)
        parts = [self._of_item(item, sources) for item in select.expressions]
        if select.args.get("kind") or select.args.get("exclude"):  # AS VALUE and the like reshape the whole list
            return UNKNOWN
        return Columns.joined(parts)

    def _sources(self, select: exp.Select) -> list[tuple[str, Columns]]:
        clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
        sources = []
        for clause in filter(None, clauses):
            if clause.args.get("kind") not in ("SEMI", "ANTI"):
                sources.append((clause.this.alias_or_name.lower(), self._of_source(clause.this)))
            if clause.args.get("pivots"):
                return [("", UNKNOWN)]
        if select.args.get("match"):
            return [("", UNKNOWN)]
        return sources + [(each.alias.lower(), UNKNOWN) for each in select.args.get("laterals") or ()]

    def _of_source(self, source: exp.Expr) -> Columns:
        if source.args.get("pivots") or source.args.get("joins"):
            return UNKNOWN
        columns = UNKNOWN
        if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            parts = tuple(part.name.lower() for part in source.parts)
            is_cte = len(parts) == 1 and parts[0] in self.ctes
            columns = self.ctes[parts[0]] if is_cte else self.lookup(parts)
        elif isinstance(source, exp.Subquery):
            columns = self.of_query(source)
        elif isinstance(source, exp.Values) and source.expressions:
            count = len(source.expressions[0].expressions)
            if count == len(source.alias_column_names):
                columns = Columns(tuple(Column(str(position)) for position in range(count)))
        return self._renamed(columns, source)

    def _renamed(self, columns: Columns, aliased: exp.Expr) -> Columns:
        """An alias such as `t (a, b)` names the first columns by their positions."""
        alias = aliased.args.get("alias")
        names = [self._name(each) for each in alias.columns] if isinstance(alias, exp.TableAlias) else []
        if not names:
            return columns
        if not columns.complete:
            return Columns(tuple(map(Column, names)), complete=False)
        renamed = [column._replace(name=name) for column, name in zip(columns.listed, names, strict=False)]
        return Columns((*renamed, *columns.listed[len(names) :]))

    def _of_item(self, item: exp.Expr, sources: list[tuple[str, Columns]]) -> Columns:
        if isinstance(item, exp.Star):
            return self._starred(item, Columns.joined(columns for _, columns in sources), sources)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            return self._starred(item.this, dict(sources).get(item.table.lower(), UNKNOWN), sources)
        named = item
        while isinstance(named, exp.Cast | exp.Paren):
            named = named.this
        if isinstance(named, exp.Alias):
            return Columns((Column(self._name(named.args["alias"]), self._cast(item, sources)),))
        if isinstance(named, exp.Column | exp.Dot) and not named.is_star:
            identifier = named.this if isinstance(named, exp.Column) else named.expression
            return Columns((Column(self._name(identifier), self._cast(item, sources)),))
        if self.dialect == "postgres" and isinstance(item, _NAMED_AS_CALLED):
            return Columns((Column(item.key),))
        return replace(UNKNOWN, absent=_operands(item))  # each database makes up its own name

    def _starred(self, star: exp.Star, columns: Columns, sources: list[tuple[str, Columns]]) -> Columns:
        if star.args.get("ilike"):
            return UNKNOWN
        renames = {each.this.name.lower(): self._name(each.args["alias"]) for each in star.args.get("rename") or ()}
        casts = {each.alias.lower(): self._cast(each, sources) for each in star.args.get("replace") or ()}
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        kept = []
        for column in columns.listed:
            key = column.name.lower()
            if key not in left_out:
                kept.append(Column(renames.get(key, column.name), casts.get(key, column.cast)))
        return Columns(tuple(kept), columns.complete, columns.absent.union(left_out, renames))

    def _cast(self, item: exp.Expr, sources: Iterable[tuple[str, Columns]]) -> str:
        while isinstance(item, exp.Alias | exp.Paren):
            item = item.this
        if isinstance(item, exp.Cast):
            return item.to.sql(self.dialect or None).lower()
        if not isinstance(item, exp.Column):
            return ""
        found = [columns.named(item.name) for alias, columns in sources if item.table.lower() in ("", alias)]
        casts = {column.cast for column in found if column}
        return casts.pop() if len(casts) == 1 else ""

    def _name(self, identifier: exp.Expr) -> str:
        """As the database stores it."""
        if identifier.args.get("quoted"):
            return identifier.name
        if self.dialect in FOLDS_UP:
            return identifier.name.upper()
        return identifier.name.lower() if self.dialect in FOLDS_DOWN else identifier.name
