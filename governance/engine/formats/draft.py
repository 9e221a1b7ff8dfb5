"""What every importer fills in, and how that becomes a valid ODCS 3.2 document."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from governance.engine.errors import InputError, NoTable, Problem
from governance.engine.formats import Imported
from governance.engine.formats.selection import Selection
from governance.engine.formats.yaml_values import at_line, line_of, unquoted
from governance.engine.limits import MAX_FIELDS

MAX_DEPTH = 30  # fields inside one another; in YAML each takes up to three levels
_MAX_WARNINGS = 200
_RANGE = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
# The options that ODCS allows for each logical type. Any other travels as a custom property of the same name.
_OPTIONS = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "date": (*_RANGE, "format"),
    **dict.fromkeys(("timestamp", "time"), (*_RANGE, "format", "timezone")),
    **dict.fromkeys(("integer", "number"), (*_RANGE, "multipleOf")),
    "object": ("minProperties", "maxProperties"),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "vector": ("dimensions",),
}
_REFERENCE = re.compile(r"[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)+", re.ASCII)


@dataclass(eq=False, slots=True)
class Node:
    """A table or a field. An array has one field, for its items, and a map has two."""

    name: str = ""
    logical: str = ""
    physical: str = ""
    description: str = ""
    required: bool = False
    unique: bool = False
    deprecated: bool = False
    key_position: int | None = None
    values: list[Any] | None = None
    fields: list[Node] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    foreign_keys: list[tuple[list[str], list[str]]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # logicalTypeOptions
    keys: dict[str, Any] = field(default_factory=dict)  # other ODCS keys, written as they are
    custom: dict[str, Any] = field(default_factory=dict)
    unmodelled: dict[str, Any] = field(default_factory=dict)  # nothing reads these, so a change to one is never safe
    origin: Node | None = None  # the declared type that it is an instance of
    line: int | None = None

    def copy(self) -> Node:
        return replace(self, options=dict(self.options), custom=dict(self.custom), unmodelled=dict(self.unmodelled))

    def rename(self, name: str) -> None:
        if earlier := [each for each in (*self.custom.pop("renamedFrom", ()), self.name) if each != name]:
            self.custom["renamedFrom"] = list(dict.fromkeys(earlier))
        self.name = name

    def tighten(self, option: str, value: Any) -> None:
        """Add a bound, keeping the stricter where there is one already."""
        known = self.options.get(option, value)
        comparable = isinstance(known, str) == isinstance(value, str)
        self.options[option] = (max if "min" in option.lower() else min)(known, value) if comparable else value

    def set_primary_key(self, columns: list[Node]) -> None:
        for position, column in enumerate(columns, 1):
            column.key_position, column.required = position, True

    def add_unique_key(self, columns: list[Node]) -> None:
        if len(columns) == 1:
            columns[0].unique = True
        elif columns and (names := sorted(each.name for each in columns)) not in self.custom.get("uniqueKeys", ()):
            self.custom["uniqueKeys"] = sorted([*self.custom.get("uniqueKeys", ()), names])

    def add_foreign_key(self, columns: list[Node], targets: list[str]) -> None:
        if len(columns) == 1:
            columns[0].references = [*columns[0].references, *targets]
        else:
            self.foreign_keys.append(([f"{self.name}.{column.name}" for column in columns], targets))


@dataclass
class Draft:
    """One import under way: its warnings, and its budget, since named types can expand without end."""

    file: str = ""
    root: Node = field(default_factory=Node)
    warnings: list[Problem] = field(default_factory=list)
    spent: int = 0
    depth: int = 0
    has_lines: bool = True  # false for a folder, whose lines belong to several files
    with_past: bool = False  # whether to include views and what migrations dropped, which are no part of a contract
    only: Selection | None = None  # None where all the tables make one contract

    def wants(self, table: Node) -> bool:
        """Whether to read a table's fields. Under a selection, asking starts that table's own budget."""
        if self.only is None:
            return True
        self.spent = 0
        return self.only.has(table.name, table.keys.get("physicalName", ""))

    def error(self, message: str, near: Any = None) -> InputError:
        return InputError(message, file=self.file, line=line_of(near))

    def warn(self, message: str, *, code: str = "not-modelled", line: int | None = None) -> None:
        self.report(Problem(code, message, file=self.file, line=line))

    def report(self, problem: Problem) -> None:
        if (len(self.warnings) < _MAX_WARNINGS or problem.code != "not-modelled") and problem not in self.warnings[
            -200:
        ]:
            self.warnings.append(problem)

    def keep(self, node: Node, key: str, value: Any, *, warn: bool = True, near: Any = None) -> None:
        """Keep what a contract has no place for, so that a change to it is graded as not understood."""
        node.unmodelled[key] = in_order(value)
        if warn:
            place = f"{node.name}: " if node.name else ""
            self.warn(f"{place}{key} is kept as it is written. A change to it is graded as risky.", line=line_of(near))

    def count(self, fields: int = 1) -> None:
        self.spent += fields
        if self.spent > 2 * MAX_FIELDS:
            raise self.error(f"This expands to too many fields: the limit is {MAX_FIELDS:,}.")

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self.depth >= MAX_DEPTH:
            raise self.error(f"This is nested too deeply: the limit is {MAX_DEPTH} levels.")
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def mapping(self, value: Any, what: str) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            raise self.error(f"{what} must be a mapping of keys to values, not {str(value)[:60]!r}.")
        return value or {}

    def listed(self, value: Any, what: str) -> list[Any]:
        if value is not None and not isinstance(value, list):
            raise self.error(f"{what} must be a list, not {str(value)[:60]!r}.", value)
        return value or []

    def finish(self, tables: list[Node], *, id: str = "", missing: str = "") -> Imported:
        """`missing` is the error for an import with no tables; only a contract proper may do without."""
        if missing and not tables:
            raise NoTable(missing, file=self.file)
        self.spent = 0
        self._refuse_repeats(tables)
        head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": id or (tables[0].name if tables else "")}
        document = head | {"version": "1.0.0", "status": "active"} | _filled(self.root.keys)
        document |= _filled({"schema": [self._table(table) for table in tables]})
        return Imported(document | _custom(self.root.custom, self.root), self.warnings)

    def _refuse_repeats(self, nodes: list[Node]) -> None:
        seen: set[str] = set()
        for node in nodes:
            if node.name in seen:
                raise self.error(f"{node.name[:80]} is declared twice. Keep one.")
            seen.add(node.name)

    def _table(self, table: Node) -> dict[str, Any]:
        if not self.wants(table):
            return _head(table) | _custom(table.custom, Node())
        links = [{"from": own, "to": other} for own, other in table.foreign_keys]
        valid = [link for link in links if all(map(_REFERENCE.fullmatch, link["from"] + link["to"]))]
        if len(valid) < len(links):
            self.keep(table, "foreignKeys", [link for link in links if link not in valid])
        body = _head(table) | self._properties(table) | _filled({"relationships": valid})
        return at_line(body | _custom(table.custom | table.options, table), table.line if self.has_lines else None)

    def _properties(self, node: Node) -> dict[str, Any]:
        self._refuse_repeats(node.fields)
        return _filled({"properties": [self._field(each) for each in node.fields]})

    def _field(self, node: Node, *, named: bool = True) -> dict[str, Any]:
        self.count()
        custom = dict(node.custom)
        # The schema that is published for ODCS 3.2 fails a field with no logicalType, so one is given and disowned.
        logical = node.logical or "string"
        if not node.logical:
            custom["untyped"] = True
        options = {key: value for key, value in node.options.items() if _fits(key, value, logical)}
        custom |= {key: value for key, value in node.options.items() if key not in options}
        body = _filled({"name": named and node.name, "logicalType": logical}) | _head(node, named=False)
        body |= _filled({"logicalTypeOptions": options}) | self._constraints(node)
        with self.deeper():
            return at_line(body | self._inside(node) | _custom(custom, node), node.line if self.has_lines else None)

    def _constraints(self, node: Node) -> dict[str, Any]:
        references = sorted(set(node.references))
        if others := [each for each in references if not _REFERENCE.fullmatch(each)]:
            self.keep(node, "references", others)
        if any(isinstance(value, dict | list) for value in node.values or ()):
            raise self.error(f"The allowed values of {node.name} must be text, numbers or booleans.")
        values = list({(isinstance(value, bool), value): value for value in node.values or ()}.values())
        nothing_fits = {"metric": "invalidValues", "arguments": {"validValues": []}, "mustBe": 0}
        return _filled(
            {
                "required": node.required,
                "unique": node.unique,
                "primaryKey": node.key_position is not None,
                "primaryKeyPosition": node.key_position,
                "enum": [{"value": value} for value in values],
                "quality": [*node.keys.get("quality", ()), nothing_fits] if node.values == [] else None,
                "relationships": [{"to": each} for each in references if each not in others],
            }
        )

    def _inside(self, node: Node) -> dict[str, Any]:
        if node.logical == "array":
            return {"items": self._field(node.fields[0], named=False)} if node.fields else {}
        if node.logical == "map":
            key, value = (self._field(side, named=False) for side in node.fields or (Node(), Node()))
            return {"map": {"key": key, "value": value}}
        return self._properties(node)


def _head(node: Node, *, named: bool = True) -> dict[str, Any]:
    head = {"name": named and node.name, "physicalType": node.physical, "description": node.description.strip()}
    return _filled(head | {"deprecated": node.deprecated} | node.keys)


def _filled(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def _custom(custom: dict[str, Any], node: Node) -> dict[str, Any]:
    custom = custom | _filled({"unmodelled": dict(sorted(node.unmodelled.items()))})
    return _filled({"customProperties": [{"property": name, "value": value} for name, value in custom.items()]})


def _fits(option: str, value: Any, logical: str) -> bool:
    if option not in _OPTIONS.get(logical, ()):
        return False
    if option in ("timezone", "uniqueItems"):
        return isinstance(value, bool)
    if option in ("pattern", "format") or logical in ("date", "time", "timestamp"):
        return isinstance(value, str)
    if option in _RANGE or option == "multipleOf":
        return is_number(value) and (option in _RANGE or value > 0)
    return is_number(value) and value >= 0 and value == int(value)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def scalar(text: str) -> Any:
    """The number that a text spells, or else the text."""
    value = unquoted(text)
    return value if is_number(value) else text


def text_of(value: Any) -> str:
    return "" if value is None else str(value)


def texts_of(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each is not None]


def in_order(value: Any) -> Any:
    """Plain data with its keys sorted, so that the same content has one spelling."""
    if isinstance(value, dict):
        return {key: in_order(value[key]) for key in sorted(value)}
    return [in_order(each) for each in value] if isinstance(value, list) else value


def fingerprint(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
