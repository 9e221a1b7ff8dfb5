"""Foreign keys, which are checked where the rows of the other table are given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from governance.engine.changes.places import Place
from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.engine.quality.checks import (
    Check,
    Context,
    Finding,
    Orphans,
    UnknownKey,
    key_of,
    not_run,
    number_key,
    sentence,
)
from governance.engine.quality.keys import Index
from governance.engine.quality.nodes import BoundField, Walker
from governance.engine.quality.shapes import NUMERIC
from governance.engine.quality.source import Source
from governance.engine.quality.sql import TRUE, Bindings


@dataclass(frozen=True, slots=True)
class Rows:
    """A table's rows, as values of its fields."""

    table: Table
    source: Source
    bindings: Bindings
    nodes: tuple[BoundField, ...]

    @classmethod
    def bind(cls, contract: Contract, table: Table, source: Source) -> "Rows":
        bindings = Bindings()
        return cls(table, source, bindings, tuple(Walker(contract, bindings.let).nodes(table, source)))

    def select(self, columns: str) -> str:
        """A query over the rows that could be read."""
        return f"SELECT {columns} FROM {self.bindings.over(self.source.relation, columns)} WHERE {self.source.readable}"


class Link(NamedTuple):
    element: Element
    own: tuple[Field | None, ...]
    table: str
    columns: tuple[str, ...]
    schema: str = ""  # of a table outside the contract, where the key names one


def links(contract: Contract, table: Table) -> Iterator[Link]:
    for field in table.walk():
        for target in field.references:
            yield _link(contract, field, (field,), (target,))
    by_name = {field.name: field for field in table.fields}
    for key in table.foreign_keys:
        if key.targets:
            own = tuple(by_name.get(_last_names(name)[1]) for name in key.columns)
            yield _link(contract, table, own, key.targets)


def _link(contract: Contract, element: Element, own: tuple[Field | None, ...], targets: Sequence[str]) -> Link:
    places = [_place(contract, target) for target in targets]
    dotted = [] if "/" in targets[0] else targets[0].split(".")
    schema = dotted[-3] if len(dotted) > 2 else ""
    table = places[0][0]
    if schema and table == dotted[-2] and _has_a_namesake(contract, schema.lower(), table.lower()):
        table = f"{schema}.{table}"
    return Link(element, own, table, tuple(column for _, column in places), schema)


def _has_a_namesake(contract: Contract, schema: str, table: str) -> bool:
    """Whether the contract's own table of this name is in another schema."""
    places = [Place.of(each, contract) for each in contract.tables if each.name.lower() == table]
    return any(place.schemas and schema not in place.schemas for place in places)


def _place(contract: Contract, target: str) -> tuple[str, str]:
    try:
        path = contract.resolve(target)
    except InputError:
        return _last_names(target)
    return path[0], path[-1]


def _last_names(target: str) -> tuple[str, str]:
    """The table and the field in `sales.customers.id`, or in `other.yaml#/schema/customers/properties/id`."""
    names = ["", *re.split(r"/properties/|[./]", target)]
    return names[-2], names[-1]


def other_table(contract: Contract, table: Table, name: str) -> Table:
    """The table that the user calls `name`. One that the contract lacks has only the fields that keys refer to."""
    for each in contract.tables:
        if each.fields and name.lower() in (each.name.lower(), each.stored_name.lower()):
            return each
    fields: dict[str, Field] = {}
    for link in links(contract, table):
        for own, column in zip(link.own, link.columns, strict=False):
            if own and link.table.lower() == name.lower():
                like = Field(name=column, path=(name, column), logical_type=own.logical_type)
                fields[column] = replace(like, physical_type=own.physical_type)
    if not fields:
        raise InputError(f"{name[:100]!r} is not a table of the contract, and no foreign key refers to it.")
    return Table(name=name, path=(name,), fields=tuple(fields.values()))


def foreign_keys(index: Index, context: Context, others: Sequence[Rows]) -> Iterator[Finding]:
    """As in SQL, a key with a null in it refers to nothing."""
    given = {name.lower(): rows for rows in others for name in (rows.table.stored_name, rows.table.name)}
    for link in links(index.contract, index.table):
        if other := given.get(link.table.lower()):
            yield _foreign_key(link, index, other, context)
        elif context.db is None:
            yield not_run(link.element, "foreignKey", f"It is not known where {link.table} is, with those columns.")
        else:
            reason = f"It needs all the rows of {link.table}. Give them with --reference {link.table}=FILE."
            yield not_run(link.element, "foreignKey", reason)


def _foreign_key(link: Link, index: Index, other: Rows, context: Context) -> Finding:
    own = [node for field in link.own if field and (node := index.at(field.path)) and not node.scope.loops]
    theirs = [_column(other, name) for name in link.columns]
    if not len(own) == len(link.own) == len(theirs):
        return not_run(link.element, "foreignKey", "It needs one field of the row for each that it refers to.")
    pairs = [comparable(ours, node) for ours, node in zip(own, theirs, strict=True)]
    known = other.select(", ".join(f"{sql} AS key{at}" for at, (_, sql) in enumerate(pairs)))
    subject = own[0].label if len(own) == 1 else f"the key ({', '.join(node.label for node in own)})"
    message = sentence(subject, f"is not in {link.table}.{', '.join(link.columns)}")
    broken = context.marked(Orphans(tuple(sql for sql, _ in pairs), known))
    fault = UnknownKey(tuple(zip(own, theirs, strict=True)))
    return Check(format_path(link.element.path), "foreignKey", message, broken, fault=fault)


def _column(other: Rows, name: str) -> BoundField:
    for node in other.nodes:
        names = (node.field.name.lower(), node.field.stored_name.lower())
        if len(node.field.path) == 2 and name.lower() in names and node.value.absent != TRUE:
            return node
    raise InputError(f"The rows of {other.table.name} have no column {name}, to which a foreign key refers.")


def comparable(ours: BoundField, theirs: BoundField) -> tuple[str, str]:
    kinds = {ours.shape.kind, theirs.shape.kind}
    if kinds <= set(NUMERIC):
        return number_key(ours), number_key(theirs)
    if len(kinds) == 1:
        return key_of(ours), key_of(theirs)
    return f"{ours.value.typed}::VARCHAR", f"{theirs.value.typed}::VARCHAR"
