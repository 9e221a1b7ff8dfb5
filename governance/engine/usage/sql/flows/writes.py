"""The resolver's rules for INSERT, UPDATE, DELETE and MERGE, with what goes into each column that is written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlglot import exp

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.flow import Role, Stored, uncertain
from governance.engine.usage.sql.flows.queries import QueryFlows, known_start
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.resolver import target_of
from governance.engine.usage.sql.scopes import UNKNOWN, Refs, Relation, Scope, joined

Filled = list[tuple[str, Refs]]  # a name is empty where it cannot be told which column is filled


@dataclass(slots=True)
class Writing:
    """One INSERT, UPDATE, DELETE or MERGE. MySQL's UPDATE may write to several tables."""

    verb: str
    table: Location
    rows: Refs
    overwrites: bool = False
    filled: defaultdict[Location, Filled] = field(default_factory=lambda: defaultdict(list))


class WriteFlows(QueryFlows):
    def __init__(self, tables: Tables, place: Place) -> None:
        super().__init__(tables, place)
        self.writings: list[Writing] = []
        self._open: list[Writing] = []

    @contextmanager
    def _writing(self, verb: str, target: exp.Expr) -> Iterator[Writing]:
        """A target that is no table, such as a directory, gets no lineage."""
        table = self.sources.locate(target) if isinstance(target, exp.Table) else Location("", "", "")
        with self.flow.gathering(Role.ROWS) as rows:
            self._open.append(Writing(verb, table, (Ref(rows),)))
            yield self._open[-1]
        writing = self._open.pop()
        self.flow.use(writing.rows, Role.ROWS)  # for what it returns
        if table.name:
            self.writings.append(writing)

    def _insert(self, node: exp.Insert, scope: Scope) -> Relation:
        target = target_of(node)
        with self._writing("insert", target) as writing:
            is_partial = any(each.args.get(key) for each in (node, target) for key in ("partition", "where"))
            writing.overwrites = bool(node.args.get("overwrite")) and not is_partial
            return super()._insert(node, scope)

    def _inserted(self, node: exp.Insert, scope: Scope) -> None:
        if query := node.expression or node.args.get("source"):
            self._fill(node, self._query(query, scope))

    def _fill(self, node: exp.Insert, source: Relation) -> None:
        writing, target = self._open[-1], target_of(node)
        if isinstance(node.this, exp.Schema):
            names = [
                (each.parts[0] if isinstance(each, exp.Column | exp.Dot) else each).name
                for each in node.this.expressions
            ]
        else:
            names = self.sources.column_aliases(target)
        if node.args.get("by_name"):
            writing.filled[writing.table] += source.columns
            return
        if not names and not (node.args.get("partition") or target.args.get("partition")):
            names = list(self._tables.columns(writing.table))
        writing.filled[writing.table] += _in_order(names, source)

    def _insert_many(self, node: exp.MultitableInserts, scope: Scope) -> Relation:
        with self.flow.gathering(Role.ROWS) as rows:
            super()._insert_many(node, scope)
            self._visit([each.expression for each in node.expressions], scope)
        for insert in (each.this for each in node.expressions):
            with self._writing("insert", target_of(insert)):
                self.flow.use([Ref(rows)], Role.ROWS)
                self._fill(insert, self._query(insert.expression, scope) if insert.expression else scope.relations[0])
        return UNKNOWN

    def _excluded(self, target: Relation) -> Relation:
        writing = self._open[-1]
        filled = writing.filled[writing.table]
        columns = [(name.lower(), refs) for name, refs in filled if name]
        if unplaced := uncertain(ref for name, refs in filled if not name for ref in refs):
            columns.append((EVERY, unplaced))
        return Relation(columns, open=bool(unplaced), name="excluded", hidden=frozenset(dict(columns)))

    def _conflict(self, conflict: exp.Expr, scope: Scope) -> None:
        """A new row's key decides whether it goes in."""
        super()._conflict(conflict, scope)
        excluded = self._excluded(UNKNOWN)
        for key in conflict.args.get("conflict_keys") or ():
            for name in key.find_all(exp.Identifier):
                self.flow.use(excluded.find(name.name) or (), Role.MINOR)

    def _change(self, node: exp.Expr, scope: Scope) -> Relation:
        with self._writing(node.key, node.this):
            return super()._change(node, scope)

    def _merge_insert(self, action: exp.Insert, source: Scope) -> None:
        writing = self._open[-1]
        if not action.expression:
            return
        names = [column.name for column in action.this.find_all(exp.Column, bfs=False)] if action.this else []
        values = _parts(action.expression)
        row = Relation([("", self._value(value, source)) for value in values])
        writing.filled[writing.table] += _in_order(names or self._tables.columns(writing.table), row)

    def _copy_by_name(self, source: Relation) -> None:
        writing = self._open[-1]
        with self.flow.gathering():
            self.flow.read(source.row(), Evidence.STAR)
        if self._dialect == "bigquery":  # whose INSERT ROW goes by position
            writing.filled[writing.table] += _in_order(self._tables.columns(writing.table), source)
        else:
            writing.filled[writing.table] += source.columns

    def _assign(self, columns: list[exp.Column], assignment: exp.Expr, scope: Scope) -> None:
        filled, targets = self._open[-1].filled, [self._assigned(column, scope) for column in columns]
        if len(columns) > 1 and (row := self._row(assignment.expression, scope)):
            filled[targets[0][0]] += _in_order([name for _, name in targets], row)
            return
        refs = self._value(assignment, scope)
        for table, name in targets or [(self._open[-1].table, "")]:
            filled[table].append((name, refs if len(columns) == 1 else uncertain(refs)))

    def _row(self, node: exp.Expr, scope: Scope) -> Relation | None:
        """The right side of `SET (a, b) = ...`."""
        if isinstance(node, exp.Query):
            return self._query(node, scope)
        if isinstance(node, exp.Tuple) or (isinstance(node, exp.Anonymous) and node.name.lower() == "row"):
            return joined([self._selected(each, scope) for each in node.expressions])
        return None

    def _assigned(self, column: exp.Column, scope: Scope) -> tuple[Location, str]:
        """In PostgreSQL `SET a.b` is a field of the column `a`. Elsewhere `a` may be a table."""
        table, names = self._open[-1].table, [self._expressions.name(part) for part in column.parts]
        owner = None
        if len(names) > 1 and self._dialect != "postgres" and (owner := scope.relation(names[-2])):
            names = names[-1:]
        elif self._dialect == "mysql":
            owner = next((each for each in scope.relations if each.find(names[0]) is not None), None)
        if owner and owner.rest and isinstance(owner.rest[0].node, Stored):
            table = owner.rest[0].node.table
        return table, names[0]


def _parts(row: exp.Expr) -> list[exp.Expr]:
    return row.expressions if isinstance(row, exp.Tuple) else [row]


def _in_order(names: Sequence[str], source: Relation) -> Filled:
    """Columns that are filled by position. Past a `*`, or with too few names, which gets what is only possible."""
    size = known_start(source) if len(names) >= len(source.columns) else 0
    filled = [(name, refs) for name, (_, refs) in zip(names, source.columns[:size], strict=False)]
    if rest := uncertain(ref for _, refs in source.columns[size:] for ref in refs):
        filled.append(("", rest))
    return filled
