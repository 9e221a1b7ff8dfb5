"""Holds a real schema against a contract. It reports only what such a schema can say, and only where it falls short."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from governance.engine.changes.grading import graded
from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import BOTH, RULES, Finding, Hurts
from governance.engine.changes.result import Change, Diff
from governance.engine.changes.retyping import between, hurt_by_type, physical_types, sized, type_of
from governance.engine.contract import Contract, Element, Field, Limits, Table
from governance.engine.paths import ITEMS, format_path
from governance.engine.policy import Policy
from governance.engine.types import Type, logical_fits, suits

E = TypeVar("E", bound=Element)
_MESSAGE_FORMATS = ("avro", "protobuf", "jsonschema")
_REMEDY = "Make the schema keep the contract, or change the contract first."


def held_against(contract: Contract, actual: Contract) -> Diff:
    """How the real schema falls short: a promised table or column missing, retyped, or nullable where required."""
    whole = Comparison(contract, actual)
    changes: list[Change] = []
    for table in contract.tables:
        if real := _table(table, whole):
            changes += _members(table, real, whole)
        else:
            changes.append(_short("table-removed", table, f"The schema has no table {table.stored_name}."))
    return Diff(tuple(changes), tuple(map(str, actual.warnings)))


def _short(rule: str, promised: Element, message: str, hurts: Hurts | None = None, detail: str = "") -> Change:
    # A policy says how a contract may change. It never lets the data differ from the contract in force.
    finding = Finding(message, detail, hurts, promised.path, line=promised.line)
    return replace(graded(RULES[rule], finding, Policy()), remedy=_REMEDY)


def _table(promised: Table, whole: Comparison) -> Table | None:
    tables, dialect = whole.new.tables, whole.new_dialect
    if dialect in _MESSAGE_FORMATS:  # a message is named after its type, not after its topic
        lone = tables[0] if len(tables) == len(whole.old.tables) == 1 else None
        return _named(promised.stored_name, tables, "") or _named(promised.name, tables, "") or lone
    *qualifiers, name = promised.stored_name.split(".")
    schemas = qualifiers[-1:] or [server.schema for server in whole.old.servers if server.schema]
    readings = [promised.stored_name] * bool(qualifiers) + [f"{schema}.{name}" for schema in schemas] + [name]
    if found := next(filter(None, (_named(reading, tables, dialect) for reading in readings)), None):
        return found
    return (
        None
        if schemas
        else _named(name, [replace(t, physical_name=t.stored_name.split(".")[-1]) for t in tables], dialect)
    )


def _named(name: str, among: Sequence[E], dialect: str) -> E | None:
    if exact := next((each for each in among if each.stored_name == name), None):
        return exact
    if dialect in _MESSAGE_FORMATS:
        return None
    # PostgreSQL folds an unquoted name to lower case, and one that kept its capitals answers only to them.
    keeps_case = dialect == "postgres"
    return next((e for e in among if (e.stored_name if keeps_case else e.stored_name.lower()) == name.lower()), None)


def _members(promised: Element, real: Element, whole: Comparison) -> Iterator[Change]:
    by_name = {field.stored_name: field for field in real.fields}
    for field in promised.fields:
        if column := by_name.get(field.stored_name) or _named(field.stored_name, real.fields, whole.new_dialect):
            yield from _column(Pair(field, column, whole))
        else:
            yield _short("field-removed", field, f"The schema has no column for {format_path(field.path)}.")


def _column(pair: Pair[Field]) -> Iterator[Change]:
    promised, real = pair.old, pair.new
    if hurts := _retyped(pair):
        message = f"{pair.label} is {type_of(real)} in the schema, but the contract promises {type_of(promised)}."
        yield _short("type-changed", promised, message, hurts, str(physical_types(pair)[1]))
    elif real.fields:  # a JSON column does not list what is inside it
        yield from _members(promised, real, pair.whole)
    nested_in_sql = len(promised.path) > 2 and pair.whole.new_dialect not in _MESSAGE_FORMATS
    sayable = promised.name != ITEMS and not nested_in_sql and pair.whole.new_dialect != "protobuf"
    if sayable and (promised.required or promised.primary_key) and not (real.required or real.primary_key):
        message = f"{pair.label} may be null in the schema, but the contract requires it."
        yield _short("field-now-optional", promised, message, detail="not null")


def _retyped(pair: Pair[Field]) -> Hurts:
    promised, real = physical_types(pair)
    dialects = {pair.whole.old_dialect, pair.whole.new_dialect}
    same_system = len(dialects) == 1 or dialects.isdisjoint(_MESSAGE_FORMATS)
    if promised.name and real.name and same_system:
        return _physically(pair, sized(promised, replace(pair.old, limits=_digits(pair.old))), real)
    logical = pair.old.logical_type
    if not logical or not type_of(pair.new):
        return ()
    suited = suits(real, logical) if real.name else logical_fits(pair.new.logical_type, logical)
    as_text = pair.whole.new_dialect == "jsonschema" and pair.new.logical_type in ("string", logical)
    return BOTH if suited is False and not (as_text and logical in ("date", "time", "timestamp", "string")) else ()


def _digits(field: Field) -> Limits:
    return Limits(precision=field.limits.precision, scale=field.limits.scale)


def _physically(pair: Pair[Field], promised: Type, real: Type) -> Hurts:
    if promised.members or real.members:
        if promised.name == real.name and not (promised.members and real.members):
            return ()
        return hurt_by_type(Pair(replace(pair.old, logical_type=""), pair.new, pair.whole))
    if promised.name == real.name and "(" not in pair.old.physical_type and _digits(pair.old) == Limits():
        # The contract names the type and leaves its size open.
        promised = real._replace(has_timezone=promised.has_timezone)
    return between(promised, real, pair.whole.new_dialect)
