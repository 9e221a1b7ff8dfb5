"""A contract's fields, each paired with the place in the data where its value is found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.paths import format_path
from governance.engine.quality import values
from governance.engine.quality.longnumbers import marked
from governance.engine.quality.shapes import Kind, Shape, shape_of
from governance.engine.quality.source import Column, Format, Source
from governance.engine.quality.sql import TRUE, Let, inline, literal, literals, when
from governance.engine.quality.values import Value


@dataclass(frozen=True, slots=True)
class Nesting:
    """The lists around a value, outermost first: each a SQL list and the variable that runs over it."""

    loops: tuple[tuple[str, str], ...] = ()

    def within(self, items: str) -> tuple["Nesting", str]:
        variable = f"e{len(self.loops)}"
        return Nesting((*self.loops, (items, variable))), variable

    def anywhere(self, condition: str) -> str:
        return f"list_contains({self.collect(condition)}, true)" if self.loops else condition

    def collect(self, expression: str) -> str:
        """One flat list of the expression's values in a row."""
        if not self.loops:
            return f"[{expression}]"
        for depth, (items, variable) in enumerate(reversed(self.loops)):
            expression = f"list_transform({items}, lambda {variable}: {expression})"
            expression = f"flatten({expression})" if depth else expression
        return expression

    def first_item(self, condition: str) -> str:
        """The position, in the outermost list, of the first item that meets the condition."""
        (items, variable), inner = self.loops[0], Nesting(self.loops[1:])
        return f"list_position(list_transform({items}, lambda {variable}: {inner.anywhere(condition)}), true)"


@dataclass(frozen=True, slots=True)
class BoundField:
    field: Field
    shape: Shape
    value: Value
    held: str  # whatever holds the value is there: a null parent excuses its required children
    scope: Nesting = Nesting()
    column: Column | None = None

    @property
    def label(self) -> str:
        return format_path(self.field.path[1:])

    @property
    def is_uuid(self) -> bool:
        return self.shape.kind is Kind.STRING and self.field.physical_type.lower() in ("uuid", "uniqueidentifier")

    @property
    def null(self) -> str:
        return f"({self.held}) AND ({self.value.null})"


@dataclass(frozen=True, slots=True)
class Walker:
    contract: Contract
    let: Let

    def nodes(self, table: Table, source: Source) -> Iterator[BoundField]:
        """Every field of the table, parents first."""
        if source.format is Format.JSONL:
            yield from self._members(table, self.let(marked("doc")), Nesting())
            return
        for field in table.fields:
            yield from self._descend(self._column(field, source))

    def _column(self, field: Field, source: Source) -> BoundField:
        shape, column = shape_of(field, self.contract), source.column_of(field)
        if column is None:
            return BoundField(field, shape, values.missing(shape, self.let), source.readable)
        cell = column.read
        keeps_empty = shape.kind is Kind.STRING and (source.keeps_empty_text or self.contract.dialect == "postgres")
        if source.format is Format.CSV and not column.lengths[0] and not keeps_empty:
            cell = f"nullif({cell}, '')"
        shape = replace(shape, is_short=column.lengths[1] <= 18)
        if source.format is Format.CSV and not self.contract.dialect and shape.kind in (Kind.DATE, Kind.TIMESTAMP):
            shape = replace(shape, may_be_infinite=True)  # as PostgreSQL exports it
        value = values.from_column(when(source.readable, cell), column.type, shape, self.let)
        return BoundField(field, shape, value, source.readable, column=column)

    def _descend(self, node: BoundField) -> Iterator[BoundField]:
        yield node
        json = node.value.typed
        if node.shape.kind is Kind.OBJECT:
            yield from self._members(node.field, json, node.scope)
            return
        for child in node.field.fields:
            items = f"json_extract({json}, '$[*]')" if node.shape.kind is Kind.ARRAY else f"json_extract({json}, '$.*')"
            read: Callable[[str, Shape, Let], Value] = values.from_json
            if child.name == "key":
                items, read = f"json_keys({json})", values.from_text
            scope, item = node.scope.within(self._let(node.scope)(items))
            shape = shape_of(child, self.contract)
            yield from self._descend(BoundField(child, shape, read(item, shape, inline), TRUE, scope))

    def _members(self, parent: Element, json: str, scope: Nesting) -> Iterator[BoundField]:
        let = self._let(scope)
        for field, member in zip(parent.fields, self._extract(parent, json, scope), strict=True):
            shape = shape_of(field, self.contract)
            node = BoundField(field, shape, values.from_json(member, shape, let), f"{json} IS NOT NULL")
            yield from self._descend(replace(node, scope=scope))

    def _extract(self, parent: Element, json: str, scope: Nesting) -> Iterator[str]:
        pointers = {name: "/" + name.replace("~", "~0").replace("/", "~1") for name in declared_names(parent)}
        if scope.loops:
            found = {name: f"json_extract({json}, {literal(pointer)})" for name, pointer in pointers.items()}
        else:  # one parse serves every member
            members = self.let(f"json_extract({json}, {literals(pointers.values())})")
            found = {name: f"{members}[{position}]" for position, name in enumerate(pointers, 1)}
        stored_names = {field.stored_name for field in parent.fields}
        for field in parent.fields:
            spellings = [found[name] for name in (field.stored_name, field.name) if name in found]
            yield spellings[0] if field.name in stored_names else f"coalesce({', '.join(spellings)})"

    def _let(self, scope: Nesting) -> Let:
        return inline if scope.loops else self.let


def declared_names(parent: Element) -> list[str]:
    return list(dict.fromkeys(name for field in parent.fields for name in (field.stored_name, field.name)))
