"""What the exports share: each table's plan in a dialect, and the rules that judge no single row."""

from collections.abc import Iterator, Sequence

from governance.engine.contract import Contract, Table
from governance.engine.formats.portable import exportable, unused
from governance.engine.paths import format_path
from governance.engine.quality.exports import described, one_line
from governance.engine.quality.plan import Plan
from governance.engine.quality.result import NotRun
from governance.engine.quality.tables.columns import as_promised, referred_to
from governance.engine.quality.tables.dialects import Dialect
from governance.engine.quality.tables.translation import Translation, translate

REASON = "violation_reason"
OF_THE_WHOLE = "It judges the data as a whole, and no single row. `forewarn validate` runs it."


def tables_of(contract: Contract) -> list[Table]:
    return [table for table in exportable(contract) if table.fields]


def translations(contract: Contract, dialect: Dialect) -> Iterator[Translation]:
    for table in tables_of(contract):
        others = [as_promised(contract, other, dialect) for other in referred_to(contract, table)]
        yield translate(contract, as_promised(contract, table, dialect), dialect, others=others)


def reason_column(table: Table) -> str:
    return unused(REASON, {field.stored_name.lower() for field in table.fields})


def about(contract: Contract) -> Iterator[str]:
    """For the heading of an export that splits rows."""
    yield f"TABLE_valid has the rows that keep the contract. TABLE_quarantine has the others, with {REASON}."
    for table in tables_of(contract):
        if (reason := reason_column(table)) != REASON:
            yield one_line(f"{table.name} has a {REASON} of its own, so its reasons are in {reason}.")
    yield "Of rows that share a key, one is valid and the rest are quarantined."


def left_out(plan: Plan) -> Iterator[NotRun]:
    """By an export that splits rows."""
    yield from plan.not_run
    for threshold in plan.thresholds:
        yield NotRun(threshold.counted.field, threshold.counted.rule, OF_THE_WHOLE)
    yield from queries_of(plan)
    if plan.table.closed:
        reason = "An export does not know the table's other columns. `forewarn validate` finds them."
        yield NotRun(format_path(plan.table.path), "undeclared", reason)


def queries_of(plan: Plan) -> Iterator[NotRun]:
    for query in plan.queries:
        yield NotRun(format_path(query.element.path), query.rule.name or "sql", OF_THE_WHOLE)


def heading(contract: Contract, about: Sequence[str], missing: Sequence[NotRun], *, mark: str) -> str:
    """The comment at the top of a file."""
    lines = [f"Written by Forewarn from the contract {one_line(f'{contract.slug} {contract.version}')}.", *about, ""]
    lines.append("NOT CHECKED here:" if missing else "Every rule of the contract about rows is checked here.")
    lines += [f"  {described(rule)}" for rule in missing]
    return "\n".join(f"{mark} {line}".rstrip() for line in lines)
