"""Holds a real schema against a contract. It reports only what such a schema can say, and only where it falls short."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from governance.engine.changes.counterparts import (
    MESSAGE_FORMATS,
    built_elsewhere,
    custom,
    named,
    promised_schemas,
    real_table,
)
from governance.engine.changes.grading import graded
from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.places import DEFAULT_SCHEMAS
from governance.engine.changes.real_types import ROOMY, retyped
from governance.engine.changes.registry import BOTH, RULES, Finding, Hurts
from governance.engine.changes.result import Change, Diff
from governance.engine.changes.retyping import members_appended, physical_types, type_of
from governance.engine.changes.rules.migrations import missing_view_columns, missing_views, views_of
from governance.engine.changes.values import listed
from governance.engine.contract import Contract, Element, Field, Scalar, Table
from governance.engine.paths import ITEMS, format_path
from governance.engine.policy import Policy

_RECORDS = ("record", "message")  # they list all that they hold, as a JSON column does not
_REMEDY = "Make the schema keep the contract, or change the contract first."


def held_against(contract: Contract, actual: Contract) -> Diff:
    """How the real schema falls short: a promised table or column missing, or not as promised.

    The warnings say what the schema leaves unsaid, and so was not checked.
    """
    whole = Comparison(contract, actual)
    found: list[Change | str] = []
    for table in contract.tables:
        if real := real_table(table, whole):
            found += [*_whole_table(table, real, whole), *_members(table, real, whole)]
        else:
            found.append(_short("table-removed", table, f"The schema has no table {table.stored_name}."))
    found += _views(contract, actual)
    changes = tuple(each for each in found if isinstance(each, Change))
    return Diff(changes, tuple(each for each in found if isinstance(each, str)))


def _views(contract: Contract, actual: Contract) -> Iterator[Change]:
    """The views that a contract holds by their definitions. A database does not show them as they were written."""
    promised, real = views_of(contract), views_of(actual)
    findings = []
    for name in missing_views(contract, actual) if actual.format == "sql" else ():
        findings.append((RULES["view-removed"], Finding(f"The schema has no view {name}.", name)))
    for name in missing_view_columns(contract, actual):
        findings.append((RULES["view-removed"], Finding(f"The schema's view has no column {name}.", name)))
    for name in (each for each in promised if real.get(each, promised[each]) != promised[each]):
        message = f"The schema defines the view {name} otherwise than the contract does."
        findings.append((RULES["not-understood"], Finding(message, f"views.{name}")))
    return (replace(graded(rule, finding, Policy()), remedy=_REMEDY) for rule, finding in findings)


def _whole_table(promised: Table, real: Table, whole: Comparison) -> Iterator[Change | str]:
    if custom(real, "hasUnlistedColumns"):
        yield (
            f"The model {real.name} has no enforced contract, and neither its SQL nor a catalog.json shows all its "
            "columns, so it may not build those that it lists. Run dbt docs generate."
        )
    if whole.new.format == "dbt" and (place := built_elsewhere(promised, real, whole.old)):
        message = f"dbt builds {promised.name} in {place}, which is not where the contract says that it is."
        yield _short("location-changed", promised, message, detail=place)
    expected = {each.lower() for each in promised_schemas(promised, whole.old)}
    expected = {"" if each in DEFAULT_SCHEMAS else each for each in expected} or {""}
    now = "".join(real.stored_name.split(".")[-2:-1])
    if now.lower() not in expected and expected & {each.lower() for each in custom(real, "pastSchemas") or ()}:
        message = f"{promised.stored_name} was moved to {f'the schema {now}' if now else 'the default schema'}."
        yield _short("location-changed", promised, message, detail=now)
    yield from _keys(promised, real, whole.new)


def _keys(promised: Table, real: Table, schema: Contract) -> Iterator[Change]:
    """Many platforms enforce no key, so one that a script never declared is no shortfall. One that it dropped is.

    A live table has no past to show which it was, so it must have every key that is promised.
    """
    is_live = real.shows_keys
    lacks = "has no" if is_live else "dropped the"
    columns = {each.stored_name.lower(): each for each in real.fields}
    kept = _unique_sets(real)
    for key in _unique_sets(promised):
        was_dropped = is_live or any(custom(columns[name], "lostKey") for name in key if name in columns)
        if was_dropped and key <= columns.keys() and not any(each <= key for each in kept):
            message = f"The schema {lacks} key that keeps {promised.name} unique by {listed(sorted(key))}."
            yield _short("unique-dropped", promised, message, detail=",".join(sorted(key)))
    linked = {name for key in promised.foreign_keys for name in key.columns}
    still_linked = {name for key in real.foreign_keys for name in key.columns}
    for field in (each for each in promised.fields if each.references or each.name in linked):
        column = columns.get(field.stored_name.lower())
        if column is None or column.references or column.name in still_linked:
            continue
        if custom(column, "lostReference") or (is_live and _refers_within(field, promised, schema)):
            yield _short("foreign-key-dropped", field, f"The schema {lacks} foreign key on {format_path(field.path)}.")


def _refers_within(field: Field, table: Table, schema: Contract) -> bool:
    """No database could enforce a reference to a table that it does not hold."""
    targets = [*field.references, *(key.targets[0] for key in table.foreign_keys if field.name in key.columns)]
    tables = {each.stored_name.rpartition(".")[2].lower() for each in schema.tables if each.shows_keys}
    return any(target.lower().split(".")[-2:][0] in tables for target in targets)


def _unique_sets(table: Table) -> list[frozenset[str]]:
    stored = {field.name: field.stored_name.lower() for field in table.fields}
    keys: list[Sequence[str]] = [[field.name for field in table.fields if field.primary_key], *table.unique_keys]
    keys += [[field.name] for field in table.fields if field.unique]
    return list(dict.fromkeys(frozenset(stored.get(name, name.lower()) for name in key) for key in keys if key))


def _short(rule: str, promised: Element, message: str, hurts: Hurts | None = None, detail: str = "") -> Change:
    # A policy says how a contract may change. It never lets the data differ from the contract in force.
    finding = Finding(message, detail, hurts, promised.path, line=promised.line)
    return replace(graded(RULES[rule], finding, Policy()), remedy=_REMEDY)


def _members(promised: Element, real: Element, whole: Comparison) -> Iterator[Change | str]:
    namesakes: dict[str, list[Field]] = {}
    for each in real.fields:
        namesakes.setdefault(each.stored_name.lower(), []).append(each)
    for field in promised.fields:
        if column := named(field.stored_name, namesakes.get(field.stored_name.lower(), ()), whole.new_dialect):
            yield from _column(Pair(field, column, whole))
        elif custom(real, "hasUnlistedColumns"):
            message = f"The schema has no column for {format_path(field.path)}, as far as it shows."
            yield _short("field-removed", field, f"{message} If dbt builds one, document it or run dbt docs generate.")
        else:
            yield _short("field-removed", field, f"The schema has no column for {format_path(field.path)}.")


def _column(pair: Pair[Field]) -> Iterator[Change | str]:
    promised, real = pair.old, pair.new
    if hurts := retyped(pair):
        message = f"{pair.label} is {type_of(real)} in the schema, but the contract promises {type_of(promised)}."
        yield _short("type-changed", promised, message, hurts, str(physical_types(pair)[1]))
    elif real.fields or (real.physical_type in _RECORDS and not custom(real, "recursive")):
        yield from _members(promised, real, pair.whole)
    elif type_of(promised) and not type_of(real):
        yield f"The schema gives no type for {pair.label}, so that was not checked."
    elif any(each.name != ITEMS for each in promised.fields):
        yield f"The schema does not list the fields inside {pair.label}, so they were not checked."
    elif promised.logical_type not in (*ROOMY, "") and not (real.logical_type or promised.physical_type):
        yield f"{pair.label} is {type_of(real)}, which Forewarn does not know, so its type was not checked."
    yield from () if hurts else _sizes(pair)
    yield from _values(pair)
    if pair.whole.new.format == "dbt" and custom(real, "caseSensitive") and not _is_quoted_alike(pair):
        message = f'{pair.label} is built as "{real.name}", in quotes, so queries that do not quote it fail.'
        yield _short("encoding-changed", promised, message, detail="caseSensitive")
    yield from _wire_numbers(pair)
    if _can_require(pair) and (promised.required or promised.primary_key) and not (real.required or real.primary_key):
        message = f"{pair.label} may be null in the schema, but the contract requires it."
        yield _short("field-now-optional", promised, message, detail="not null")


def _wire_numbers(pair: Pair[Field]) -> Iterator[Change]:
    """Protobuf sends a field and an enum's value by number, so a reader would take a renumbered one for another."""
    promised, real = pair.old, pair.new
    if None not in (promised.wire_number, real.wire_number) and promised.wire_number != real.wire_number:
        numbers = f"number {real.wire_number} in the schema, but the contract promises {promised.wire_number}"
        yield _short("wire-number-changed", promised, f"{pair.label} has the {numbers}.", detail=str(real.wire_number))
    old, new = custom(promised, "enumNumbers"), custom(real, "enumNumbers")
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return
    if moved := sorted(name for name in old.keys() & new.keys() if str(old[name]) != str(new[name])):
        message = f"The schema numbers {listed(moved)} in {pair.label} otherwise than the contract does."
        yield _short("encoding-changed", promised, message, detail=",".join(moved))


def _is_quoted_alike(pair: Pair[Field]) -> bool:
    return bool(custom(pair.old, "caseSensitive")) or pair.old.physical_name == pair.new.name


def _can_require(pair: Pair[Field]) -> bool:
    """Whether the schema has a way to say that this is never null."""
    schema, dialect = pair.whole.new, pair.whole.new_dialect
    table = schema.find(pair.new.path[:1])
    in_view = schema.format == "sql" and table and table.physical_type.endswith("view")
    nested_in_sql = len(pair.old.path) > 2 and dialect not in MESSAGE_FORMATS
    is_unsaid = in_view or custom(pair.new, "undocumented")
    return not (pair.old.name == ITEMS or nested_in_sql or is_unsaid or dialect == "protobuf")


def _values(pair: Pair[Field]) -> Iterator[Change]:
    if members := members_appended(pair):
        message = f"The schema allows {listed(members)} in {pair.label}, but the contract does not."
        yield _short("allowed-value-added", pair.old, message, detail=",".join(members))
    if pair.old.allowed_values is None or pair.new.allowed_values is None:
        return
    promised, real = (
        {_word(each) for each in side.allowed_values or () if each is not None} for side in (pair.old, pair.new)
    )
    if pair.whole.new_dialect == "protobuf" != pair.whole.old_dialect and promised.isdisjoint(real):
        return  # the contract may speak of new where Protobuf must say STATUS_NEW
    if gone := sorted(promised - real):
        message = f"The schema does not allow {listed(gone)} in {pair.label}, but the contract does."
        yield _short("allowed-value-removed", pair.old, message, detail=",".join(gone))
    if more := sorted(real - promised):
        message = f"The schema allows {listed(more)} in {pair.label}, but the contract does not."
        yield _short("allowed-value-added", pair.old, message, detail=",".join(more))


def _word(value: Scalar) -> str:
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)


def _sizes(pair: Pair[Field]) -> Iterator[Change]:
    """What the contract says in its options. A column may be roomier than the values that it is promised to hold."""
    promised, real = pair.old.limits, physical_types(pair)[1]
    if (room := real.max_length or pair.new.limits.max_length) and room < (promised.max_length or 0):
        message = f"{pair.label} holds {room} characters in the schema, but the contract allows {promised.max_length}."
        yield _short("limit-tightened", pair.old, message, detail=f"maxLength={room}")
    if promised.has_timezone and real.has_timezone is False and pair.whole.new_dialect == "postgres":
        message = f"{pair.label} has no time zone in the schema, but the contract promises one."
        yield _short("type-changed", pair.old, message, BOTH, str(real))
