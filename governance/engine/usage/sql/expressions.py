"""The reads in an expression: columns, nested fields, stars and whole rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from string import ascii_letters

from sqlglot import exp

from governance.engine.paths import ITEMS
from governance.engine.usage.results import Evidence
from governance.engine.usage.sql.findings import Findings, Ref, Trace
from governance.engine.usage.sql.scopes import Refs, Relation, Scope, children, deepest, joined

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Insert, exp.Update, exp.Delete, exp.Merge)
_JSON_STEPS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_REFERENCES = (exp.Column, exp.Dot, exp.Bracket, *_JSON_STEPS)
_LEAVES = (exp.Identifier, exp.Literal, exp.DataType, exp.Lock, exp.Into, exp.TableAlias, exp.Hint)
_NAME_HOLDERS = (exp.Column, exp.Table, exp.TableAlias, exp.Alias)
_ROW_FUNCTIONS = {"to_json", "to_jsonb", "row_to_json", "json_agg", "jsonb_agg", "array_agg", "hstore", "count"}
_ROW_FUNCTIONS |= {
    "concat",
    "pg_typeof",
    "pg_column_size",
    "quote_literal",
    "quote_nullable",
    "record_out",
    "record_send",
}
_PATTERN = re.compile(r"\.[*+]|\|")  # Spark can take a quoted name for a regular expression
_SWAP_CASE = str.maketrans(ascii_letters, ascii_letters.swapcase())
_ANY = "\0"  # a step that matches no field


class Expressions:
    def __init__(
        self, dialect: str, findings: Findings, subquery: Callable[[exp.Expr, Scope], Relation], trace: Trace | None
    ) -> None:
        self.dialect = dialect
        self.findings = findings
        self.trace = trace
        self._subquery = subquery
        self.seen: set[int] = set()  # the ids of the column nodes that were accounted for
        self.written: set[int] = set()  # and of the nodes that only name what is written

    def name(self, node: exp.Expr) -> str:
        """An identifier as the database compares it, with the unquoted spelling in lower case."""
        if node.args.get("quoted") and self.dialect in ("postgres", "snowflake"):
            # Only ASCII survives a change of case and back: ß becomes SS.
            return node.name if self.dialect == "postgres" else node.name.translate(_SWAP_CASE)
        return node.name.lower()

    def visit(self, nodes: object, scope: Scope) -> None:
        """Takes a node, a list of them or any other argument of a node. A loop, since chains of OR run very deep."""
        stack = [nodes]
        while stack:
            node = stack.pop()
            if isinstance(node, list):
                stack += node
            elif isinstance(node, exp.Expr) and not isinstance(node, _LEAVES):
                stack += self._step(node, scope)

    def _step(self, node: exp.Expr, scope: Scope) -> Iterable[object]:
        """Record what the node itself reads, and give the parts of it that are still to be visited."""
        if isinstance(node, (*QUERIES, exp.Table)):
            self.findings.read(self._subquery(node, scope).row(), Evidence.STAR)
        elif is_star(node):
            self.star(node, scope)
        elif self.dialect == "bigquery" and isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
            return [node.expression, _with_columns(node.this)]  # `(note).LOWER()` is `LOWER(note)`
        elif isinstance(node, _REFERENCES):
            self.findings.read(self.reference(node, scope), Evidence.NAMED)
        elif _counts_rows(node):
            pass
        elif self._may_be_any_column(node):
            self.findings.suspect(ref.node for ref in joined(scope.relations).row())
        elif isinstance(node, exp.Lambda) and self.dialect in ("postgres", "mysql", "redshift"):
            return [node.this, *(exp.Column(this=name.copy()) for name in node.expressions)]  # really `meta -> 'a'`
        else:
            return node.args.values()
        return ()

    def _may_be_any_column(self, node: exp.Expr) -> bool:
        by_position = self.dialect == "snowflake" and isinstance(node, exp.Parameter) and node.name.isdigit()
        by_pattern = self.dialect == "databricks" and isinstance(node, exp.Identifier) and _PATTERN.search(node.name)
        return (
            by_position
            or bool(by_pattern)
            or isinstance(node, exp.DynamicIdentifier | exp.PositionalColumn | exp.Columns)
        )

    def reference(self, node: exp.Expr, scope: Scope) -> Refs:
        """The deepest contracted fields that a chain such as `o.lines[0].sku` names. The caller records them."""
        steps: list[str] = []
        keyed = False
        while isinstance(node, (exp.Dot, exp.Bracket, exp.Paren, *_JSON_STEPS)):
            keyed = keyed or not isinstance(node, exp.Dot | exp.Paren)
            steps[:0] = self._steps(node, scope)
            node = node.this
        if not isinstance(node, exp.Column) or is_star(node):
            self.visit(node, scope)
            return ()
        refs, rest = self._column(node, steps, scope)
        self.findings.uses_json_keys |= keyed and any(_has_named_parts(ref) for ref in refs)
        refs = deepest(refs, rest)
        self.show(node, refs, scope)
        return refs

    def show(self, node: exp.Expr, refs: Refs, scope: Scope) -> None:
        if self.trace and self.trace.watcher and id(node) not in self.written:
            self.trace.watcher.named(node, refs, scope)

    def _steps(self, node: exp.Expr, scope: Scope) -> list[str]:
        if isinstance(node, exp.Paren):
            return []
        keys = [key for key in (*node.expressions, node.args.get("expression")) if key is not None]
        self.visit(keys, scope)
        if isinstance(node, exp.JSONBExtract | exp.JSONBExtractScalar) and node.expression.is_string:
            return [ITEMS if key.isdigit() else key for key in re.findall(r"[^{},\s\"]+", node.expression.name)]
        if len(keys) != 1:
            return [_ANY]
        if isinstance(keys[0], exp.JSONPath):
            return [_key(part) for part in keys[0].expressions if not isinstance(part, exp.JSONPathRoot)]
        return [ITEMS if isinstance(node, exp.Bracket) and not keys[0].is_string else _key(keys[0])]

    def _column(self, node: exp.Column, steps: list[str], scope: Scope) -> tuple[Refs, list[str]]:
        """The column that a dotted name starts with, and the steps that lead on into it."""
        if id(node) in self.written:
            return (), []
        self.seen.add(id(node))
        names = [self.name(part) for part in node.parts]
        if self._may_be_any_column(node.this):
            return tuple(Ref(ref.node, False) for ref in joined(scope.relations).row()), []
        if names == ["user"] and self.dialect in ("postgres", "redshift") and not node.this.args.get("quoted"):
            return (), []
        for size in range(min(len(names) - 1, 3), 0, -1):
            if relation := scope.relation(names[size - 1], names[size - 2] if size > 1 else ""):
                if (refs := relation.find(names[size])) is not None:
                    return refs, [*names[size + 1 :], *steps]
                if self.dialect == "postgres" or scope.column(names[0]) is None:
                    return self._unlisted(relation, names[size]), []
        return self._unqualified(names, steps, scope)

    def _unlisted(self, relation: Relation, name: str) -> Refs:
        if name in _ROW_FUNCTIONS and self.dialect == "postgres":  # `o.to_json` is `to_json(o)`
            self.findings.read(relation.row(), Evidence.STAR)
        elif self.trace:
            self._trace_unlisted(self.trace, name, Scope(relations=[relation]))
        return relation.item

    def _trace_unlisted(self, trace: Trace, name: str, scope: Scope) -> None:
        """Note the tables that may have a column of this name, although their contracts list none."""
        levels = [each.relations for each in scope.outwards() if each.relations]
        for depth, relations in enumerate(levels):
            if any(relation.find(name) is not None for relation in relations):
                return
            for relation in relations:
                trace.add_unlisted(relation.rest, name, Evidence.POSSIBLE if depth else Evidence.NAMED)
        everything = joined([relation for relations in levels for relation in relations])
        if len(everything.rest) == 1 and everything.rest[0].certain and not everything.open:
            trace.surely_unlisted.add((everything.rest[0].node, name))

    def _unqualified(self, names: list[str], steps: list[str], scope: Scope) -> tuple[Refs, list[str]]:
        refs = scope.column(names[0])
        relation = scope.relation(names[-1], names[-2] if len(names) > 1 else "")
        if self.trace and (len(names) == 1 or not relation):
            self._trace_unlisted(self.trace, names[0], scope)
            self.trace.surely_unlisted -= {(table, names[0]) for table in self.trace.tables if relation}
        # Only PostgreSQL is known to prefer a column to a table of the same name.
        if relation and (refs is None or (self.dialect == "bigquery" and len(names) == 1 and not relation.item)):
            self.findings.read(relation.row(), Evidence.STAR)
            if refs is None and steps:
                return relation.find(steps[0]) or (), steps[1:]
        elif refs is None and len(names) > 1:
            return tuple(Ref(ref.node, False) for ref in scope.column(names[-1]) or ()), steps
        return refs or (), [*names[1:], *steps]

    def star(self, node: exp.Expr, scope: Scope) -> Relation:
        """Record a `*`, `o.*` or `(address).*`, and give the columns that it stands for."""
        star = node if isinstance(node, exp.Star) else node.this if isinstance(node, exp.Column) else node.expression
        relation = self._starred(node, scope)
        # A column that is left out must still exist, so the query depends on it as on any other that it names.
        self.visit(list(star.args.values()), scope)
        self.findings.read(relation.row(), Evidence.STAR)
        if self.trace and self.trace.watcher:
            return self.trace.watcher.starred(node, relation, scope)
        return relation

    def _starred(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Star):
            return joined(next((each.relations for each in scope.outwards() if each.relations), []))
        owner = node.this
        if isinstance(node, exp.Column):
            parts = [part.copy() for part in node.parts[:-1]]
            if not parts:
                return joined(scope.relations)
            if relation := scope.relation(self.name(parts[-1]), self.name(parts[-2]) if len(parts) > 1 else ""):
                return relation
            owner = exp.Column(**dict(zip(("this", "table", "db"), reversed(parts), strict=False)))
        refs = self.reference(owner, scope)
        self.findings.read((ref for ref in refs if not ref.node.children), Evidence.NAMED)
        return Relation(children(refs), open=True, item=refs)


def is_star(node: exp.Expr) -> bool:
    if isinstance(node, exp.Column):
        return isinstance(node.this, exp.Star)
    return isinstance(node.expression if isinstance(node, exp.Dot) else node, exp.Star)


def _with_columns(node: exp.Expr) -> exp.Expr:
    """Before a call, sqlglot takes a column for the name of the function's schema."""

    def restored(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Dot) and all(isinstance(each, exp.Dot | exp.Identifier) for each in part.walk()):
            first, second, *rest = (each.copy() for each in part.parts)
            column = exp.Column(this=second, table=first)
            return exp.Dot.build([column, *rest]) if rest else column
        is_field = isinstance(part.parent, exp.Dot) and part.arg_key == "expression"
        if isinstance(part, exp.Identifier) and not is_field and not isinstance(part.parent, _NAME_HOLDERS):
            return exp.Column(this=part.copy())
        return part

    return node.transform(restored)


def _has_named_parts(ref: Ref) -> bool:
    return any(node.path[-1] != ITEMS for node in ref.node.walk())


def _counts_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Count):
        return isinstance(node.this, exp.Star)
    is_count = isinstance(node, exp.Anonymous) and node.name.lower() == "count"
    return is_count and [type(each) for each in node.expressions] == [exp.Star]


def _key(node: exp.Expr) -> str:
    if isinstance(node, exp.JSONPathSubscript) or node.is_number:
        return node.this if isinstance(node, exp.JSONPathSubscript) and isinstance(node.this, str) else ITEMS
    return node.name if isinstance(node, exp.Identifier | exp.JSONPathKey) or node.is_string else _ANY
