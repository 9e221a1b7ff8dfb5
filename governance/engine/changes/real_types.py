"""Whether a real column has the type that a contract promises, which may be in another system's words."""

import re
from dataclasses import replace

from governance.engine.changes.counterparts import MESSAGE_FORMATS, custom
from governance.engine.changes.pairing import Pair
from governance.engine.changes.registry import BOTH, Hurts
from governance.engine.changes.retyping import between, hurt_by_type, members_appended, physical_types, sized, type_of
from governance.engine.contract import Field, Limits
from governance.engine.types import Type, logical_fits, suits
from governance.engine.types.json_keywords import TYPES

_WRITTEN = ("date", "time", "timestamp", "string")  # what JSON can only send as text
ROOMY = ("string", "object", "array", "map", "vector")  # fair names for many types that a database has of its own
_SQL_ONLY = r"n?(?:var)?char|text|uuid|datetime|date$|time(?:stamp)?(?:tz|_|\(| |$)"


def retyped(pair: Pair[Field]) -> Hurts:
    """Whom it hurts that the real column, `pair.new`, has the type that it has."""
    promised, real = physical_types(pair)
    if promised.name and real.name and _same_system(pair):
        return _physically(pair, sized(promised, replace(pair.old, limits=_digits(pair.old))), real)
    logical, stated = pair.old.logical_type, pair.new.logical_type
    if not logical or not type_of(pair.new):
        return ()
    suited = suits(real, logical) if real.name else logical_fits(stated, logical)
    if suited is None and stated and logical not in ROOMY:
        suited = logical_fits(stated, logical)
    as_text = pair.whole.new_dialect == "jsonschema" and stated in ("string", logical)
    return BOTH if suited is False and not (as_text and logical in _WRITTEN) else ()


def _same_system(pair: Pair[Field]) -> bool:
    """Whether the physical types can be compared. A contract with no server may give SQL's for a message's text."""
    dialects = {pair.whole.old_dialect, pair.whole.new_dialect}
    if dialects.isdisjoint(MESSAGE_FORMATS):
        return True
    if pair.whole.new_dialect == "jsonschema" and not pair.whole.old.dialect and pair.old.logical_type:
        return pair.old.physical_type.lower() in TYPES  # JSON Schema cannot say bigint or double
    is_sql = pair.old.logical_type in _WRITTEN and re.match(_SQL_ONLY, pair.old.physical_type.lower())
    return len(dialects) == 1 and not (is_sql and pair.new.physical_type != "bytes")


def _digits(field: Field) -> Limits:
    return Limits(precision=field.limits.precision, scale=field.limits.scale)


def _physically(pair: Pair[Field], promised: Type, real: Type) -> Hurts:
    if members_appended(pair):
        return ()
    if promised.members or real.members:
        if promised.name == real.name and not (promised.members and real.members):
            return ()
        return hurt_by_type(Pair(replace(pair.old, logical_type=""), pair.new, pair.whole))
    if promised.name == real.name and custom(pair.new, "sizeUnknown"):
        return ()
    names_its_size = pair.whole.new_dialect == "mysql" and "(" not in pair.new.physical_type  # as tinytext does
    has_shrunk = names_its_size and (real.max_length or 0) < (promised.max_length or 0)
    is_open = "(" not in pair.old.physical_type and _digits(pair.old) == Limits()
    if promised.name == real.name and is_open and not has_shrunk:
        # The contract names the type and leaves its size open.
        promised = real._replace(has_timezone=promised.has_timezone)
    return between(promised, real, pair.whole.new_dialect)
