"""A contract's checks, written for a warehouse or another tool to enforce. Each export names what it leaves out."""

from dataclasses import dataclass
from importlib import import_module

from governance.engine import formats
from governance.engine.contract import Contract
from governance.engine.quality.result import NotRun

# By name: the module, which is imported only when needed, and has `write(contract, dialect) -> Exported`.
CHECK_EXPORTS = {"quarantine-sql": "views", "dlt": "dlt", "great-expectations": "great_expectations"}
VIEW_DIALECTS = ("postgres", "snowflake", "bigquery", "databricks", "duckdb")
EVERY_EXPORT = (*formats.EXPORTS, *CHECK_EXPORTS)
SUFFIXES = {
    "odcs": ".odcs.yaml",
    "jsonschema": ".schema.json",
    "avro": ".avsc",
    "sql": ".sql",
    "dbt": ".yml",
    "quarantine-sql": ".quarantine.sql",
    "dlt": ".dlt.py",
    "great-expectations": ".suite.json",
}


@dataclass(frozen=True, slots=True)
class Exported:
    text: str
    left_out: tuple[NotRun, ...] = ()


def export(contract: Contract, to: str, *, dialect: str | None = None) -> Exported:
    """In any format: one that describes the data, or one that checks it."""
    if to not in CHECK_EXPORTS:
        return Exported(formats.export(contract, to, dialect=dialect))
    with formats.only_input_errors(contract.file, "exported"):
        exported: Exported = import_module(f"{__name__}.{CHECK_EXPORTS[to]}").write(contract, dialect)
    return exported


def described(rule: NotRun) -> str:
    """On one line of printable text."""
    return one_line(f"{rule.field}, {rule.rule}: {rule.reason}")


def one_line(text: str) -> str:
    """Fit for a comment: nothing in it ends the line, continues it, or is a variable that a client would fill in."""
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return printable.replace("${", "$ {").replace("{{", "{ {").rstrip("\\ ")
