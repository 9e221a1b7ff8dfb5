"""Compares two fields' types, from their logical types, physical types and options together."""

import re
from typing import Any

from governance.engine.changes.pairing import Pair
from governance.engine.changes.registry import BOTH, NOBODY, READERS, WRITERS, Hurts, sides
from governance.engine.contract import Field
from governance.engine.types import Type, fits, logical_fits, parse_type, suits

SIZES = ("max_length", "precision", "scale", "has_timezone")


def physical_types(pair: Pair[Field]) -> tuple[Type, Type]:
    whole = pair.whole
    return parse_type(pair.old.physical_type, whole.old_dialect), parse_type(pair.new.physical_type, whole.new_dialect)


def type_of(field: Field) -> str:
    return field.physical_type or field.logical_type


def members_appended(pair: Pair[Field]) -> list[str]:
    """The members at the end of a MySQL SET, where they are all that changed. Others would renumber its bits."""
    old, new = (_set_members(each.physical_type) for each in (pair.old, pair.new))
    return new[len(old) :] if old and new[: len(old)] == old else []


def _set_members(physical_type: str) -> list[str]:
    is_set = re.match(r"set ?\(", physical_type, re.IGNORECASE)
    return re.findall(r"'((?:[^']|'')*)'", physical_type) if is_set else []


def hurt_by_type(pair: Pair[Field]) -> Hurts:
    """Whom a change of type hurts. A change of size within one type is left to the rules on limits."""
    if members_appended(pair):
        return NOBODY
    old, new = physical_types(pair)
    if not (old.name and new.name):
        return _by_logical_type(pair, old, new)
    hurt = set(_by_physical_type(pair, old, new))
    if not (suits(old, pair.old.logical_type) and suits(new, pair.new.logical_type)):
        hurt.update(_between_logical(pair.old.logical_type, pair.new.logical_type))
    return tuple(side for side in BOTH if side in hurt)


def between(old: Type, new: Type, dialect: str = "") -> Hurts:
    if old == new:
        return NOBODY
    return sides(readers=not fits(new, old, dialect), writers=not fits(old, new, dialect)) or BOTH


def _between_logical(old: str, new: str) -> Hurts:
    return sides(readers=not logical_fits(new, old), writers=not logical_fits(old, new)) if old and new else NOBODY


def _by_logical_type(pair: Pair[Field], old: Type, new: Type) -> Hurts:
    before, after = pair.old, pair.new
    if type_of(before) and not type_of(after):
        return READERS
    if not type_of(before):  # in JSON Schema no type means any; elsewhere it was only left unsaid
        return WRITERS if type_of(after) and pair.whole.old_dialect == "jsonschema" else NOBODY
    if before.logical_type and after.logical_type:
        return _between_logical(before.logical_type, after.logical_type)
    physical, logical = (old, after.logical_type) if old.name else (new, before.logical_type)
    return BOTH if suits(physical, logical) is False else NOBODY


def _by_physical_type(pair: Pair[Field], old: Type, new: Type) -> Hurts:
    dialect = pair.whole.new_dialect
    if old.name != new.name or old.name == "union":
        return between(sized(old, pair.old), sized(new, pair.new), dialect)
    if not (pair.old.fields and pair.new.fields):
        return between(Type(old.name, members=old.members), Type(new.name, members=new.members), dialect)
    # Fields that state their own physical types are compared as fields.
    told = {before.name for before, after in pair.fields.pairs if before.physical_type and after.physical_type}
    ours, theirs = dict(old.members), dict(new.members)
    told |= {name for name in ours if ours[name].members and _described(pair, name)}
    told |= {field.name for field in (*pair.fields.removed, *pair.fields.added)}
    if not (ours and theirs):
        return NOBODY
    hurt = [between(ours.get(n, Type("")), theirs.get(n, Type("")), dialect) for n in {*ours, *theirs} - told]
    return tuple(side for hurts in hurt for side in hurts)


def _described(pair: Pair[Field], name: str) -> bool:
    """Whether a member is a container whose innermost fields all state physical types."""
    members = [field for field in (*pair.old.fields, *pair.new.fields) if field.name == name]
    inside = [field for member in members for field in (member, *member.walk())]
    return len(members) == 2 and all(field.fields or field.physical_type for field in inside)


def sized(physical: Type, field: Field) -> Type:
    """A type with the sizes that the field's options add to it."""
    if physical.name in ("text", "char", "ntext", "nchar") and physical.max_length is None:
        return physical._replace(max_length=field.limits.max_length)
    if physical.name == "decimal" and physical.precision is None:
        return physical._replace(precision=field.limits.precision, scale=_size(field, physical, "scale"))
    return physical


def sizes(pair: Pair[Field], name: str) -> tuple[Any, Any]:
    """One of SIZES before and after, wherever it is written. A new type brings its own sizes, so they are equal."""
    old, new = physical_types(pair)
    if old.name and new.name and old.name != new.name and None in (getattr(old, name), getattr(new, name)):
        written = getattr(pair.old.limits, name), getattr(pair.new.limits, name)
        return written if name == "max_length" and old.max_length == new.max_length else (None, None)
    before, after = _size(pair.old, old, name), _size(pair.new, new, name)
    if before == after:
        for ours, theirs in ((old, new), (pair.old.limits, pair.new.limits)):
            stated = getattr(ours, name), getattr(theirs, name)
            if None not in stated and stated[0] != stated[1]:
                return stated
    return before, after


def _size(field: Field, physical: Type, name: str) -> Any:
    stated = [size for size in (getattr(field.limits, name), getattr(physical, name)) if size is not None]
    if name == "scale" and not stated and field.limits.precision is not None and physical.name in ("", "decimal"):
        return 0
    return (stated[0] if name in ("scale", "has_timezone") else min(stated)) if stated else None
