"""A Delta Live Tables pipeline in Python: expectations, a table of valid rows and a quarantine table."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from governance.engine.contract import Contract
from governance.engine.formats.portable import unused
from governance.engine.quality.checks import RepeatedKey, UnknownKey
from governance.engine.quality.exports import Exported, common
from governance.engine.quality.tables.columns import ROW
from governance.engine.quality.tables.dialects import DATABRICKS
from governance.engine.quality.tables.translation import Translation

# An expectation names a column without its table.
_DIALECT = replace(DATABRICKS, forms={**DATABRICKS.forms, "column": "{1}"})
# The contract's names and values are only ever the data in TABLES.
_PIPELINE = """def define(name, query, expectations, reason, flags):
    @dlt.table(name=f"{name}_checked", temporary=True)
    @dlt.expect_all(expectations)
    def checked():
        return spark.sql(query)

    @dlt.table(name=f"{name}_valid", comment="The rows that keep the contract.")
    def valid():
        return dlt.read(f"{name}_checked").filter(f"{reason} = ''").drop(reason, *flags)

    @dlt.table(name=f"{name}_quarantine", comment="The rows that break the contract, and why.")
    def quarantine():
        return dlt.read(f"{name}_checked").filter(f"{reason} <> ''").drop(*flags)


for table in TABLES:
    define(**table)
"""


def write(contract: Contract, dialect: str | None) -> Exported:
    tables = list(common.translations(contract, _DIALECT))
    missing = tuple(rule for table in tables for rule in common.left_out(table.plan))
    defined: dict[str, dict[str, Any]] = {}
    for table in tables:
        definition = _definition(table, taken=defined)
        defined[definition["name"]] = definition
    # Python takes "coding:" in a comment on the first two lines for the file's encoding, so those hold no contract.
    heading = common.heading(contract, list(common.about(contract)), missing, mark="#")
    head = f'"""Checks for a Delta Live Tables pipeline."""\n\n{heading}'
    text = f"{head}\n\nimport dlt\n\nTABLES = {_as_python(list(defined.values()))}\n\n\n{_PIPELINE}"
    return Exported(text, missing)


def _definition(table: Translation, taken: Collection[str]) -> dict[str, Any]:
    """An expectation sees one row, so the query works out a flag for each rule that compares rows."""
    expectations: dict[str, str] = {}
    flags: dict[str, str] = {}
    for check in table.plan.checks:
        broken = f"COALESCE({table.broken[check]}, false)"
        if isinstance(check.fault, RepeatedKey | UnknownKey):
            flag = f"forewarn_flag{len(flags)}"
            flags[flag], broken = broken, flag
        expectations[unused(f"{check.field} {check.rule}", expectations)] = f"NOT {broken}"
    reason = common.reason_column(table.plan.table)
    columns = [f"{ROW}.*", *(f"{sql} AS {flag}" for flag, sql in flags.items()), f"{table.reasons()} AS {reason}"]
    selected = ",\n  ".join(columns)
    query = f"SELECT {selected}\nFROM {table.rows(selected)}"
    name = unused(re.sub(r"\W", "_", table.plan.table.stored_name.rpartition(".")[2], flags=re.ASCII), taken)
    return {"name": name, "query": query, "expectations": expectations, "reason": reason, "flags": list(flags)}


def _as_python(value: Any, indent: str = "") -> str:
    inner = indent + "    "
    if isinstance(value, dict) and value:
        lines = [f"{key!a}: {_as_python(each, inner)}," for key, each in value.items()]
        opener, closer = "{", "}"
    elif isinstance(value, list) and value:
        lines = [f"{_as_python(each, inner)}," for each in value]
        opener, closer = "[", "]"
    elif isinstance(value, str) and "\n" in value:
        lines = [ascii(line) for line in value.splitlines(keepends=True)]
        opener, closer = "(", ")"
    else:
        return ascii(value)
    return opener + "".join(f"\n{inner}{line}" for line in lines) + f"\n{indent}{closer}"
