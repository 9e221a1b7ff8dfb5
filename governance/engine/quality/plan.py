"""Everything that a contract asks of one table, turned into checks on one source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import InputError
from governance.engine.formats.odcs.quality import read_root_quality
from governance.engine.paths import format_path
from governance.engine.quality import keys, metrics
from governance.engine.quality.checks import (
    Always,
    Check,
    Context,
    Finding,
    Prepass,
    Query,
    Threshold,
    UndeclaredMember,
    check,
    not_run,
)
from governance.engine.quality.nodes import BoundField, declared_names
from governance.engine.quality.references import Rows, foreign_keys
from governance.engine.quality.result import NotRun
from governance.engine.quality.rules import RULES
from governance.engine.quality.shapes import NESTED, TEMPORAL, TEXTUAL, Kind
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql import FALSE, TRUE, Bindings, literal, literals

if TYPE_CHECKING:
    from governance.engine.quality.database import Connection

# Custom properties that say how a message is named or encoded, and ask nothing of its values.
_NO_RULES = ("subject", "namespace", "typeName", "enumNumbers", "reserved", "storedAs", "unknownValue", "acceptsNull")


@dataclass(frozen=True, slots=True)
class Plan:
    contract: Contract
    table: Table
    bindings: Bindings
    nodes: tuple[BoundField, ...]
    checks: tuple[Check, ...]
    thresholds: tuple[Threshold, ...]
    queries: tuple[Query, ...]
    not_run: tuple[NotRun, ...]
    marks: tuple[Prepass, ...]
    freshness: tuple[BoundField, ...]
    strict: bool
    allow_undeclared: bool

    def rows(self, source: Source) -> Rows:
        return Rows(self.table, source, self.bindings, self.nodes)


def choose_table(contract: Contract, name: str | None, hint: str = "") -> Table:
    """The named table, the only one, or the one that `hint` (a file's name) is named after."""
    tables = [table for table in contract.tables if table.fields]
    if not tables:
        raise InputError("The contract declares no fields, so there is nothing to check.", file=contract.file)
    if name is None and len(tables) == 1:
        return tables[0]
    wanted = hint if name is None else name
    alike = [table for table in tables if wanted.lower() in (table.name.lower(), table.stored_name.lower())]
    if found := [table for table in alike if table.name == wanted] or alike:
        return found[0]
    problem = "has several tables" if name is None else f"has no table {name!r} with fields"
    names = ", ".join(table.name for table in tables)
    raise InputError(f"The contract {problem}. Choose one with --table: {names}.", file=contract.file)


def make_plan(
    db: "Connection | None",
    contract: Contract,
    table: Table,
    source: Source,
    *,
    strict: bool,
    allow_undeclared: bool,
    others: Sequence[Rows] = (),
) -> Plan:
    """`others` are the tables that foreign keys and `sql` rules may refer to. A plan with no `db` is not run here."""
    rows, context = Rows.bind(contract, table, source), Context(db)
    index = keys.Index(contract, table, rows.nodes)
    findings = [*_layout(index, source, strict), *_promises(index, context, others)]
    return Plan(
        contract,
        table,
        rows.bindings,
        rows.nodes,
        checks=tuple(dict.fromkeys(each for each in findings if isinstance(each, Check) and each.broken != FALSE)),
        thresholds=tuple(each for each in findings if isinstance(each, Threshold)),
        queries=tuple(each for each in findings if isinstance(each, Query)),
        not_run=tuple(each for each in findings if isinstance(each, NotRun)),
        marks=tuple(context.marks),
        freshness=tuple(_freshness(index)),
        strict=strict,
        allow_undeclared=allow_undeclared,
    )


def _promises(index: keys.Index, context: Context, others: Sequence[Rows]) -> Iterator[Finding]:
    for node in index.nodes:
        for rule in RULES:
            yield from rule(node, context)
    yield from keys.keys(index, context)
    yield from foreign_keys(index, context, others)
    yield from keys.dual_writes(index)
    for element in (index.table, *index.table.walk()):
        yield from (metrics.quality_rule(element, rule, index, context) for rule in element.quality)
        yield from _not_understood(element)
    yield from _root_rules(index, context)


def _root_rules(index: keys.Index, context: Context) -> Iterator[Finding]:
    """ODCS has no `quality` at the top of a contract, but people write one. With one table, it is that table's."""
    for rule in read_root_quality(index.contract):
        if len(index.contract.tables) == 1 or (rule.kind == "sql" and "{" not in rule.body):
            yield metrics.quality_rule(index.table, rule, index, context)
        else:
            reason = "It is at the top of a contract with several tables. Move it to the one that it is about."
            yield not_run(index.table, rule.name or rule.metric or rule.kind, reason)


def _not_understood(element: Element) -> Iterator[NotRun]:
    """The reader keeps constraints that it does not know. They must not pass for checked."""
    for key in element.extra:
        if str(key).removeprefix("customProperties.") not in _NO_RULES:
            yield not_run(element, str(key), "It is not a rule that Forewarn knows.")


def _layout(index: keys.Index, source: Source, strict: bool) -> Iterator[Check]:
    table, path = index.table, format_path(index.table.path)
    if source.readable != TRUE:
        yield Check(path, "malformed", "the row cannot be read", "problem IS NOT NULL", "problem")
    if (table.closed or strict) and source.format is Format.JSONL:
        extra, message = undeclared_keys(table, "doc"), "the row has fields that the contract does not declare"
        named = f"{literal(message + ': ')} || left(array_to_string({extra}, ', '), 200)"
        yield Check(path, "undeclared", message, f"len({extra}) > 0", named)
    elif table.closed or strict:
        for column in source.undeclared:
            message = f"the column {column.name} is not in the contract"
            yield Check(format_path((*table.path, column.name)), "undeclared", message, source.readable, fault=Always())
    for node in index.nodes:
        if node.shape.kind is Kind.OBJECT and (node.field.closed or (strict and node.field.fields)):
            broken = f"len({undeclared_keys(node.field, node.value.typed)}) > 0"
            yield check(
                node, "undeclared", "has fields that the contract does not declare", broken, UndeclaredMember(node)
            )


def undeclared_keys(parent: Element, json: str) -> str:
    return f"list_filter(json_keys({json}), lambda k: NOT list_contains({literals(declared_names(parent))}, k))"


def _freshness(index: keys.Index) -> Iterator[BoundField]:
    for level in index.contract.service_levels:
        for name in level.element.split(",") if level.name == "freshness" and level.element else ():
            node = index.named(name.strip())
            if (
                node
                and not node.scope.loops
                and node.shape.kind in (*TEMPORAL, *TEXTUAL)
                and node.shape.kind != Kind.TIME
            ):
                yield node


def stored_as_text(plan: Plan, source: Source) -> list[BoundField]:
    """Parquet has types of its own, so a number in a text column will surprise readers even if it parses."""
    typed = [node for node in plan.nodes if node.shape.kind not in (*TEXTUAL, *NESTED) and not node.shape.layout]
    as_text = [node for node in typed if node.column and node.column.type == "VARCHAR"]
    return as_text if source.format is Format.PARQUET else []
