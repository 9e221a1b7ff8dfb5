"""Everything that a contract asks of one table, turned into checks on one source."""

from collections.abc import Iterator
from dataclasses import dataclass

from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.engine.quality import keys, metrics
from governance.engine.quality.checks import Check, Context, Finding, Mismatches, Repeats, Threshold, check, not_run
from governance.engine.quality.database import Connection
from governance.engine.quality.nodes import BoundField, Walker, declared_names
from governance.engine.quality.result import NotRun
from governance.engine.quality.rules import RULES
from governance.engine.quality.shapes import NESTED, TEMPORAL, TEXTUAL, Kind
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql import FALSE, TRUE, Bindings, literal, literals


@dataclass(frozen=True, slots=True)
class Plan:
    contract: Contract
    table: Table
    bindings: Bindings
    nodes: tuple[BoundField, ...]
    checks: tuple[Check, ...]
    thresholds: tuple[Threshold, ...]
    not_run: tuple[NotRun, ...]
    marks: tuple[Repeats | Mismatches, ...]
    freshness: tuple[BoundField, ...]
    strict: bool
    allow_undeclared: bool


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
    db: Connection, contract: Contract, table: Table, source: Source, *, strict: bool, allow_undeclared: bool
) -> Plan:
    bindings, context = Bindings(), Context(db)
    index = keys.Index(contract, table, list(Walker(contract, bindings.let).nodes(table, source)))
    findings = [*_layout(index, source, strict), *_promises(index, context)]
    return Plan(
        contract,
        table,
        bindings,
        tuple(index.nodes),
        checks=tuple(dict.fromkeys(each for each in findings if isinstance(each, Check) and each.broken != FALSE)),
        thresholds=tuple(each for each in findings if isinstance(each, Threshold)),
        not_run=tuple(each for each in findings if isinstance(each, NotRun)),
        marks=tuple(context.marks),
        freshness=tuple(_freshness(index)),
        strict=strict,
        allow_undeclared=allow_undeclared,
    )


def _promises(index: keys.Index, context: Context) -> Iterator[Finding]:
    for node in index.nodes:
        for rule in RULES:
            yield from rule(node, context)
    yield from keys.keys(index, context)
    yield from keys.foreign_keys(index)
    yield from keys.dual_writes(index)
    for element in (index.table, *index.table.walk()):
        yield from (metrics.quality_rule(element, rule, index, context) for rule in element.quality)
        yield from _not_understood(element)


def _not_understood(element: Element) -> Iterator[NotRun]:
    """The reader keeps constraints that it does not know. They must not pass for checked."""
    for key in element.extra:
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
            yield Check(format_path((*table.path, column.name)), "undeclared", message, source.readable)
    for node in index.nodes:
        if node.shape.kind is Kind.OBJECT and (node.field.closed or (strict and node.field.fields)):
            broken = f"len({undeclared_keys(node.field, node.value.typed)}) > 0"
            yield check(node, "undeclared", "has fields that the contract does not declare", broken)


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
