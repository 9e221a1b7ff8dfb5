"""A table's plan in one dialect. Each of the plan's checks is either written, or listed with the reason why not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from governance.engine.contract import Contract
from governance.engine.quality import checks
from governance.engine.quality.checks import Check, Fault, key_of
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.plan import make_plan
from governance.engine.quality.references import Rows, comparable
from governance.engine.quality.result import NotRun
from governance.engine.quality.source import Source
from governance.engine.quality.sql import FALSE, TRUE, all_of, any_of, when
from governance.engine.quality.tables import regexes
from governance.engine.quality.tables.cells import Cells
from governance.engine.quality.tables.columns import JSON, ROW, TEXT, Stored
from governance.engine.quality.tables.conditions import Conditions
from governance.engine.quality.tables.dialects import DUCKDB, POSTGRES, Dialect, Inexpressible
from governance.engine.quality.tables.laterals import Laterals


def translate(
    contract: Contract,
    stored: Stored,
    dialect: Dialect,
    *,
    others: Sequence[Stored] = (),
    strict: bool = False,
    allow_undeclared: bool = False,
) -> "Translation":
    """`others` are the tables to which its foreign keys refer."""
    kind = _InDuckDB if dialect is DUCKDB else Translation
    return kind(contract, stored, dialect, others, strict, allow_undeclared)


class Translation:
    """`plan` holds the checks and thresholds that were written, and `broken` their SQL. The rest are its `not_run`."""

    def __init__(
        self,
        contract: Contract,
        stored: Stored,
        dialect: Dialect,
        others: Sequence[Stored],
        strict: bool,
        allow_undeclared: bool,
    ) -> None:
        self.stored, self.dialect = stored, dialect
        self._others = [Rows.bind(contract, each.table, self._source(each)) for each in others]
        self.plan = make_plan(
            None,
            contract,
            stored.table,
            self._source(stored),
            strict=strict,
            allow_undeclared=allow_undeclared,
            others=self._others,
        )
        self._laterals = Laterals()
        cells = Cells(contract, self.plan.nodes, dialect, self._laterals if dialect is POSTGRES else None)
        self.conditions = Conditions(cells, dialect)
        self.broken: dict[Check, str] = {}
        self._joins: list[str] = []
        left_out = list(self._write([*self.plan.checks, *(each.counted for each in self.plan.thresholds)]))
        self.plan = replace(
            self.plan,
            checks=tuple(each for each in self.plan.checks if self.broken.get(each, FALSE) != FALSE),
            thresholds=tuple(each for each in self.plan.thresholds if each.counted in self.broken),
            not_run=(*self.plan.not_run, *left_out),
        )

    def rows(self, needed: str) -> str:
        """What follows FROM, for a query that holds the SQL `needed`."""
        laterals = self._laterals.joins("\n".join([needed, *self._joins]))
        return "\n  ".join([f"{self.stored.name} AS {ROW}", *laterals, *self._joins])

    def reasons(self) -> str:
        """SQL for every reason that a row is quarantined. It is empty text for a valid row."""
        told = [when(self.broken[check], self.dialect.literal(check.message)) for check in self.plan.checks]
        return self.dialect("reasons", "\n    " + ",\n    ".join(told) + "\n  ") if told else self.dialect("text", "''")

    def _source(self, stored: Stored) -> Source:
        return stored.source

    def _write(self, wanted: Iterable[Check]) -> Iterator[NotRun]:
        for check in wanted:
            try:
                self.broken[check] = self._check(check)
            except Inexpressible as error:
                yield NotRun(check.field, check.rule, str(error))

    def _check(self, check: Check) -> str:
        return self._condition(check.fault)

    def _condition(self, fault: Fault | None) -> str:
        match fault:
            case checks.Always():
                return TRUE
            case checks.Either():
                parts = [each for part in fault.faults if (each := self._condition(part)) != FALSE]
                return any_of(parts) if parts else FALSE
            case checks.RepeatedKey():
                return self._repeats([self._key(node) for node in fault.nodes])
            case checks.UnknownKey():
                return self._is_unknown(fault)
            case checks.OfValue():
                return self.conditions.of(fault)
        raise Inexpressible(f"Forewarn cannot write it in {self.dialect.title}.")

    def _key(self, node: BoundField) -> str:
        return self.conditions.key(node)

    def _repeats(self, keys: list[str]) -> str:
        position = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(keys)}{self._order()})"
        return all_of([*(f"{key} IS NOT NULL" for key in keys), f"{position} > 1"])

    def _order(self) -> str:
        """A table has no first row. Two queries must still agree on the one that keeps a key."""
        purpose = "table_order" if self.dialect.has("table_order") and not self.stored.is_view else "row_order"
        columns = ", ".join(f"{ROW}.{each.sql}" for each in self.stored.columns)
        return f" ORDER BY {self.dialect(purpose, ROW, columns)}" if self.dialect.has(purpose) else ""

    def _is_unknown(self, fault: checks.UnknownKey) -> str:
        """By a join, since a subquery would be run again for each row."""
        [other] = [rows for rows in self._others if any(node is fault.pairs[0][1] for node in rows.nodes)]
        own, known = self._ends(fault, other)
        name = f"forewarn_keys{len(self._joins)}"
        same = " AND ".join(f"{name}.forewarn_key{at} = {key}" for at, key in enumerate(own))
        self._joins.append(f"LEFT JOIN ({known}) AS {name} ON {same}")
        return all_of([*(f"{key} IS NOT NULL" for key in own), f"{name}.forewarn_key0 IS NULL"])

    def _ends(self, fault: checks.UnknownKey, other: Rows) -> tuple[list[str], str]:
        """This table's key, and a query of the other's distinct keys."""
        theirs = Conditions(Cells(self.plan.contract, other.nodes, self.dialect), self.dialect)
        keys = ", ".join(
            f"{theirs.key_against(node, own)} AS forewarn_key{at}" for at, (own, node) in enumerate(fault.pairs)
        )
        own = [self.conditions.key_against(*pair) for pair in fault.pairs]
        return own, f"SELECT DISTINCT {keys} FROM {other.source.relation} AS {ROW}"


class _InDuckDB(Translation):
    """DuckDB runs the SQL that `validate` runs, but for what that finds in a pass of its own."""

    def rows(self, needed: str) -> str:
        every = "\n".join([needed, *self._joins])
        relation = self.plan.bindings.over(self._source(self.stored).relation, every)
        return "\n".join([f"{relation} AS forewarn_values", *self._joins])

    def _source(self, stored: Stored) -> Source:
        read = [f"{_as_assumed(f'{ROW}.{each.sql}', each.type)} AS c{at}" for at, each in enumerate(stored.columns)]
        relation = f"(SELECT {ROW}, row_number() OVER () AS n, {', '.join(read)} FROM {stored.name} AS {ROW})"
        columns = tuple(replace(each, sql=f"c{at}") for at, each in enumerate(stored.columns))
        return replace(stored.source, relation=relation, columns=columns)

    def _check(self, check: Check) -> str:
        if check.fault is None or isinstance(check.fault, checks.RepeatedKey | checks.UnknownKey):
            return self._condition(check.fault)
        for fault in check.fault.faults if isinstance(check.fault, checks.Either) else [check.fault]:
            if isinstance(fault, checks.Unmatched) and not regexes.runs_in_re2(fault.pattern):
                raise Inexpressible("Its pattern is not valid, or uses what DuckDB lacks, such as lookaround.")
        return check.broken

    def _key(self, node: BoundField) -> str:
        return key_of(node)

    def _order(self) -> str:
        return " ORDER BY n"

    def _ends(self, fault: checks.UnknownKey, other: Rows) -> tuple[list[str], str]:
        pairs = [comparable(*pair) for pair in fault.pairs]
        keys = ", ".join(f"{theirs} AS forewarn_key{at}" for at, (_, theirs) in enumerate(pairs))
        return [own for own, _ in pairs], other.select(f"DISTINCT {keys}")


def _as_assumed(column: str, assumed: str) -> str:
    text = f"CAST({column} AS VARCHAR)"
    if assumed == JSON:  # text that is no JSON becomes a string, which has the wrong type
        from_text = f"coalesce(TRY_CAST({text} AS JSON), to_json({text}))"
        return f"CASE WHEN typeof({column}) IN ('VARCHAR', 'JSON') THEN {from_text} ELSE to_json({column}) END"
    return f'{text} COLLATE "C"' if assumed == TEXT else column  # a column's own collation may ignore case
