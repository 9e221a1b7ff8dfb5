"""dbt's constraints and tests, as keys, allowed values, ranges and quality rules."""

import re
from typing import Any

from governance.engine.formats.draft import Draft, Node, fingerprint, in_order, is_number, text_of, texts_of

_SETTINGS = ("severity", "where", "enabled", "error_if")
_USUAL = {"severity": "error", "where": "none", "enabled": "true", "error_if": "!= 0"}
_NOTES = ("name", "description", "tags", "meta", "config", "arguments", "quote", "store_failures", *_SETTINGS)
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_TARGET = re.compile(r"(\w+)['\"\s)}]*\(([^()]*)\)\s*$")


class Rules:
    """Applies the constraints and tests of one model."""

    def __init__(self, table: Node, dialect: str, draft: Draft) -> None:
        self.table, self.dialect, self.draft = table, dialect, draft
        self.columns = {column.name.lower(): column for column in table.fields}

    def apply(self, source: dict[str, Any], holder: Node) -> None:
        for constraint in self.draft.listed(source.get("constraints"), "constraints"):
            self._constraint(self.draft.mapping(constraint, "A constraint"), holder)
        for key in ("tests", "data_tests"):
            for test in self.draft.listed(source.get(key), key):
                self._test(test, holder)

    def _named(self, names: Any) -> list[Node]:
        found = [self.columns.get(name.strip('"`').lower()) for name in texts_of(names)]
        return [] if None in found else [column for column in found if column]

    def _constraint(self, source: dict[str, Any], holder: Node) -> None:
        kind = source.get("type")
        columns = self._named(source.get("columns")) if holder is self.table else [holder]
        if kind == "not_null" and columns:
            for column in columns:
                column.required = True
        elif kind == "primary_key" and columns:
            self.table.set_primary_key(
                [each for each in self.table.fields if each.key_position and each not in columns] + columns
            )
        elif kind == "unique" and columns:
            self.table.add_unique_key(columns)
        elif kind == "foreign_key" and columns and (targets := _targets(source)):
            self.table.add_foreign_key(columns, targets)
        elif kind == "check" and source.get("expression"):
            self._check(text_of(source["expression"]), holder)
        else:
            self._keep(holder, {key: value for key, value in source.items() if value and not key.startswith("warn_")})

    def _check(self, expression: str, holder: Node) -> None:
        from governance.engine.formats.sql.checks import apply_check  # sqlglot is slow to load

        for condition in apply_check(expression, self.columns, self.dialect):
            self._keep(holder, {"type": "check", "expression": condition})

    def _keep(self, holder: Node, constraint: dict[str, Any]) -> None:
        self.draft.keep(
            holder, "constraints", sorted([*holder.unmodelled.get("constraints", ()), constraint], key=fingerprint)
        )

    def _test(self, test: Any, holder: Node) -> None:
        name, body = self._name_and_body(test)
        settings = {
            key: value
            for key, value in (body | self.draft.mapping(body.get("config"), "config")).items()
            if key in _SETTINGS
        }
        unusual = {key: value for key, value in settings.items() if str(value).lower() != _USUAL[key]}
        arguments = {key: value for key, value in body.items() if key not in _NOTES}
        arguments |= self.draft.mapping(body.get("arguments"), "arguments")
        if named := self._named(arguments.get("column_name")):
            holder = named[0]
            del arguments["column_name"]
        if settings.get("enabled") is False or (not unusual and self._understood(name, arguments, holder)):
            return
        rule = {
            "type": "custom",
            "name": name,
            "engine": "dbt",
            "implementation": in_order({name: arguments | unusual}),
        }
        holder.keys["quality"] = sorted([*holder.keys.get("quality", ()), rule], key=fingerprint)

    def _name_and_body(self, test: Any) -> tuple[str, dict[str, Any]]:
        if isinstance(test, str):
            return test, {}
        body = dict(self.draft.mapping(test, "A test"))
        if "test_name" in body:
            return text_of(body.pop("test_name")), body
        name = next((key for key in body if key not in _NOTES), "")
        inner = self.draft.mapping(body.pop(name, None), f"The test {name}")
        return name, body | inner

    def _understood(self, name: str, arguments: dict[str, Any], holder: Node) -> bool:
        if name.endswith("unique_combination_of_columns") and (
            columns := self._named(arguments.get("combination_of_columns"))
        ):
            self.table.add_unique_key(columns)
        elif holder is self.table:
            return False
        elif name in ("not_null", "unique"):
            setattr(holder, "required" if name == "not_null" else "unique", True)
        elif name == "accepted_values" and isinstance(arguments.get("values"), list):
            holder.values = [value for value in arguments["values"] if holder.values is None or value in holder.values]
        elif name == "relationships" and (targets := _targets(arguments | {"to_columns": arguments.get("field")})):
            self.table.add_foreign_key([holder], targets)
        else:
            return name.endswith("accepted_range") and _range(arguments, holder)
        return True


def _range(arguments: dict[str, Any], column: Node) -> bool:
    bounds = {
        side: arguments[key] for side, key in (("Minimum", "min_value"), ("Maximum", "max_value")) if key in arguments
    }
    if not all(map(is_number, bounds.values())):
        return False
    for side, value in bounds.items():
        column.tighten(side.lower() if arguments.get("inclusive", True) else f"exclusive{side}", value)
    return True


def _targets(source: dict[str, Any]) -> list[str]:
    """From `to: ref('customers')` with its columns, or from the older `expression: customers (id)`."""
    if written := text_of(source.get("to")):
        version = re.search(r"\bv(?:ersion)?\s*=\s*['\"]?([\w.]+)", written)
        name = (_QUOTED.findall(written[: version.start()] if version else written) or [written.rpartition(".")[2]])[-1]
        table = f"{name}_v{version[1]}" if version else name
        return [f"{table}.{column}" for column in texts_of(source.get("to_columns"))]
    match = _TARGET.search(text_of(source.get("expression"))[-500:])
    return [f"{match[1]}.{column.strip()}" for column in match[2].split(",")] if match else []
