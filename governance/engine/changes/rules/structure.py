"""Tables and fields that come, go, move or change name."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.places import stays_in_place
from governance.engine.changes.registry import BOTH, READERS, WRITERS, Finding, Findings, On, rule
from governance.engine.changes.result import Bump, Grade
from governance.engine.changes.retyping import hurt_by_type, type_of
from governance.engine.changes.values import listed, spelled
from governance.engine.contract import Element, Field, Table
from governance.engine.paths import ITEMS, FieldPath, format_path

CASE_SENSITIVE = ("avro", "protobuf", "jsonschema")
MAX_HINTS = 50
_UNSAID = ("", "null", "false", "[]", "{}")


@rule("table-removed", On.CONTRACT, Grade.BREAKING, READERS, removes=True)
def table_removed(whole: Comparison) -> Findings:
    """Queries that name the table fail. Deprecate it first, and remove it after its sunset."""
    for table in whole.tables.removed:
        likely = _likely_new_path(table, whole.tables.added)
        yield Finding(f"Table {format_path(table.path)} was removed.", path=table.path, likely_new_path=likely)


@rule("table-renamed", On.TABLE, Grade.BREAKING, BOTH, removes=True)
def table_renamed(pair: Pair[Table]) -> Findings:
    """Queries and loads that use the old name fail. Add the new table, and deprecate the old one."""
    if pair.old.name != pair.new.name or not stays_in_place(pair):
        yield from _renamed(pair, "Table")


@rule("table-added", On.CONTRACT, Grade.SAFE, notice=False)
def table_added(whole: Comparison) -> Findings:
    """Nobody depends on a new table yet."""
    for table in whole.tables.added:
        yield Finding(f"Table {format_path(table.path)} was added.", _outline(table), path=table.path, line=table.line)


@rule("field-removed", On.ELEMENT, Grade.BREAKING, READERS, removes=True)
def field_removed(pair: Pair[Any]) -> Findings:
    """Queries that name the field fail, and a closed object rejects rows that still carry it.
    Deprecate it first, and remove it after its sunset."""
    for field in () if _reshaped(pair) else pair.fields.removed:
        message = f"Field {format_path(field.path)} was removed."
        likely = _likely_new_path(field, pair.fields.added)
        yield Finding(message, path=field.path, hurts=BOTH if pair.new.closed else READERS, likely_new_path=likely)


@rule("field-renamed", On.FIELD, Grade.BREAKING, BOTH, removes=True)
def field_renamed(pair: Pair[Field]) -> Findings:
    """Queries and producers that use the old name fail. Add the new field, write both, and deprecate the old one."""
    yield from _renamed(pair, "Field")


@rule("field-added", On.ELEMENT, Grade.SAFE, notice=False)
def field_added(pair: Pair[Any]) -> Findings:
    """Nobody reads the field yet, and producers may leave it out."""
    for field in () if _reshaped(pair) else pair.fields.added:
        if not _must_be_sent(field, pair.whole.new_dialect):
            message = f"Optional field {format_path(field.path)} was added."
            yield Finding(message, _outline(field), path=field.path, line=field.line)
        elif pair.is_in_view:
            message = f"Field {format_path(field.path)} was added to a view."
            yield Finding(message, _outline(field), path=field.path, line=field.line)


@rule("required-field-added", On.ELEMENT, Grade.BREAKING, WRITERS, notice=False)
def required_field_added(pair: Pair[Any]) -> Findings:
    """Existing producers and old rows do not have the field. Make it optional, or give it a default."""
    for field in () if _reshaped(pair) else pair.fields.added:
        if _must_be_sent(field, pair.whole.new_dialect) and not pair.is_in_view:
            message = f"Required field {format_path(field.path)} was added with no default."
            yield Finding(message, _outline(field), path=field.path, line=field.line)


@rule("fields-reordered", On.ELEMENT, Grade.RISKY, READERS, bump=Bump.PATCH)
def fields_reordered(pair: Pair[Any]) -> Findings:
    """Whoever reads columns by position gets other values. Keep the order, and add new columns at the end."""
    if pair.whole.new_dialect in ("protobuf", "jsonschema"):  # there a field is found by its number or name
        return
    place = {field.name: position for position, field in enumerate(pair.old.fields)}
    was = {new.name: old.name for old, new in pair.fields.pairs}
    order = [was[field.name] for field in pair.new.fields if field.name in was]
    if order != sorted(order, key=place.__getitem__):
        yield Finding(f"The fields of {pair.label} were reordered.", ",".join(order))


@rule("wire-number-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def wire_number_changed(pair: Pair[Field]) -> Findings:
    """Protobuf finds a field by its number, so each side loses the other's values. Keep the number."""
    old, new = pair.old.wire_number, pair.new.wire_number
    if old is not None and old != new:
        yield Finding(f"The wire number of {pair.label} changed from {old} to {new or 'none'}.", str(new))


@rule("wire-number-reused", On.ELEMENT, Grade.BREAKING, BOTH, firm=True)
def wire_number_reused(pair: Pair[Any]) -> Findings:
    """Stored messages hold another field under that number or name. Take one that has never been used."""
    taken = {field.wire_number for field in pair.old.fields} - {None}
    moved = [new for old, new in pair.fields.pairs if old.wire_number != new.wire_number]
    for field in (*pair.fields.added, *moved):
        if field.wire_number in taken or _reserves(pair.old.reserved, str(field.wire_number)):
            message = f"{format_path(field.path)} reuses wire number {field.wire_number}."
            yield Finding(message, str(field.wire_number), path=field.path, line=field.line)
        elif field.name in pair.old.reserved:
            yield Finding(f"{format_path(field.path)} takes a reserved name.", path=field.path, line=field.line)


@rule("reservation-dropped", On.ELEMENT, Grade.RISKY, BOTH)
def reservation_dropped(pair: Pair[Any]) -> Findings:
    """A later version could reuse the Protobuf number or name unnoticed. Keep it reserved."""
    if dropped := sorted(entry for entry in pair.old.reserved if not _reserves(pair.new.reserved, entry)):
        yield Finding(f"{pair.label} no longer reserves {listed(dropped)}.", ",".join(dropped))


def _outline(element: Element) -> str:
    """All that a new element says, so that an approval of `tip: string` is none of `tip: integer`."""
    return spelled(_stated(element))


def _stated(value: Any) -> Any:
    if is_dataclass(value):
        parts = {each.name: _stated(getattr(value, each.name)) for each in fields(value) if each.compare}
        return {name: part for name, part in parts.items() if name != "path" and spelled(part) not in _UNSAID}
    return [_stated(each) for each in value] if isinstance(value, tuple) else value


def _renamed(pair: Pair[Any], noun: str) -> Findings:
    old, new = pair.old, pair.new
    if noun == "Field" and pair.whole.ignores_case and old.stored_name.lower() == new.stored_name.lower():
        return
    if old.name != new.name:
        detail = new.name if new.stored_name == new.name else f"{new.name} as {new.stored_name}"
        yield Finding(f"{noun} {pair.label} was renamed to {new.name}.", detail, new_path=new.path)
    elif old.stored_name != new.stored_name and not _only_spelled_out(pair):
        message = f"{noun} {pair.label} is now stored as {new.stored_name}, not {old.stored_name}."
        yield Finding(message, f"{new.name} as {new.stored_name}", new_path=new.path)


def _only_spelled_out(pair: Pair[Any]) -> bool:
    """Whether a physical name merely writes the name in the case that the database folds it to."""
    stated = [each.physical_name for each in (pair.old, pair.new) if each.physical_name]
    dialect = pair.whole.new_dialect
    if len(stated) != 1 or dialect in ("", *CASE_SENSITIVE):
        return False
    name = pair.old.name
    return stated[0] == name.lower() if dialect == "postgres" else stated[0].lower() == name.lower()


def _reshaped(pair: Pair[Any]) -> bool:
    """Whether a container became another kind of thing. That is one change of type, not one for each member."""
    if not isinstance(pair.old, Field) or pair.fields.pairs or not (pair.old.fields or pair.new.fields):
        return False
    return hurt_by_type(pair) == BOTH


def _must_be_sent(field: Field, dialect: str) -> bool:
    if field.name == ITEMS:  # describing an array's items asks for nothing, unless any item was valid before
        return dialect == "jsonschema" and bool(type_of(field))
    if dialect == "jsonschema":
        return field.must_be_present
    if dialect == "avro":
        return not field.has_default
    if field.required or field.primary_key:
        return not field.has_default or field.default is None
    return field.must_be_present and not field.has_default


def _likely_new_path(removed: Element, added: Sequence[Element]) -> FieldPath | None:
    alike = [each for each in added[:MAX_HINTS] if _looks_like(removed, each)]
    if not alike:
        return None
    from difflib import SequenceMatcher

    best = max(alike, key=lambda each: SequenceMatcher(None, removed.name.lower(), each.name.lower()).quick_ratio())
    return best.path


def _looks_like(old: Element, new: Element) -> bool:
    if isinstance(old, Field) and isinstance(new, Field):
        return old.logical_type == new.logical_type
    return 2 * len({each.name for each in old.fields} & {each.name for each in new.fields}) >= len(old.fields)


def _reserves(reserved: Sequence[str], entry: str) -> bool:
    """Whether a name, a number or a range like `9-11` is wholly reserved."""
    if not (wanted := _range(entry)):
        return entry in reserved
    start = wanted[0]
    for low, high in sorted(filter(None, map(_range, reserved))):
        if low <= start <= high:
            start = high + 1
    return start > wanted[1]


def _range(entry: str) -> tuple[int, int] | None:
    ends = entry.replace("-max", f"-{2**29 - 1}").split("-")
    return (int(ends[0]), int(ends[-1])) if all(end.isdecimal() and len(end) < 12 for end in ends) else None
