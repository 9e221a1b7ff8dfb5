"""What only one format can say, and its importer keeps as a custom property."""

from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import BOTH, NOBODY, READERS, WRITERS, Finding, Findings, Hurts, On, rule, sides
from governance.engine.changes.result import Grade
from governance.engine.changes.retyping import hurt_by_type
from governance.engine.changes.values import listed, shown, spelled
from governance.engine.contract import Field

_CUSTOM = "customProperties."
_ENCODINGS = {"oneof": "oneof", "jsonName": "JSON name", "caseSensitive": "quoting"}
_PART_OF_THE_TYPE = ("typeName", "enumNumbers", "storedAs", "recursive")
_PLACES = {"customSchema": "schema", "customDatabase": "database"}
_REACH = {"private": 0, None: 1, "public": 2}


@rule("json-schema-narrowed", On.ELEMENT, Grade.BREAKING, WRITERS)
def json_schema_narrowed(pair: Pair[Any]) -> Findings:
    """Keywords such as oneOf, prefixItems or patternProperties now reject values that they accepted.
    Stop writing those values first, and announce the change."""
    if _hurt_by_keywords(pair) == WRITERS:
        yield Finding(f"The JSON Schema of {pair.label} accepts less.", spelled(_values(pair, "jsonSchema")[1]))


@rule("json-schema-widened", On.ELEMENT, Grade.RISKY, READERS)
def json_schema_widened(pair: Pair[Any]) -> Findings:
    """Keywords such as oneOf, prefixItems or patternProperties now accept values that readers have not met.
    Check that readers have a fallback."""
    if _hurt_by_keywords(pair) == READERS:
        yield Finding(f"The JSON Schema of {pair.label} accepts more.", spelled(_values(pair, "jsonSchema")[1]))


@rule("encoding-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def encoding_changed(pair: Pair[Field]) -> Findings:
    """An enum value's number, a field's oneof, its JSON name or the case of its quoted name is how programs find it.
    Keep it, and add a new field or value instead."""
    old, new = (each if isinstance(each, dict) else {} for each in _values(pair, "enumNumbers"))
    if moved := sorted(name for name in old.keys() & new.keys() if old[name] != new[name]):
        yield Finding(f"The number of {listed(moved)} in {pair.label} changed.", f"numbers={spelled(new)}")
    for name, words in _ENCODINGS.items():
        before, after = _values(pair, name)
        if before != after:
            yield Finding(f"The {words} of {pair.label} changed.", f"{name}={spelled(after)}")


@rule("package-changed", On.CONTRACT, Grade.BREAKING, BOTH, firm=True)
def package_changed(whole: Comparison) -> Findings:
    """Generated code, Any values and schema registries know a Protobuf message by its package.
    Publish the new package side by side."""
    old, new = _values(whole, "namespace")
    if old != new and whole.new_dialect == "protobuf":
        yield Finding(f"The package changed from {shown(old)} to {shown(new)}.", spelled(new))


@rule("model-withdrawn", On.TABLE, Grade.BREAKING, READERS)
def model_withdrawn(pair: Pair[Any]) -> Findings:
    """dbt no longer holds the model to its columns, or no longer lets others refer to it. Announce it first."""
    old, new = _values(pair, "contractEnforced")
    if old and not new:
        yield Finding(f"dbt no longer enforces the contract of {pair.label}.", "enforced=false")
    if _is_less_open(pair):
        access = _values(pair, "access")[1] or "protected"
        yield Finding(f"Access to {pair.label} narrowed to {access}.", f"access={access}")


@rule("model-moved", On.TABLE, Grade.BREAKING, BOTH, firm=True)
def model_moved(pair: Pair[Any]) -> Findings:
    """dbt builds the model in another schema or database, and the old table goes stale. Serve it side by side."""
    if "." in pair.old.stored_name or "." in pair.new.stored_name:  # the physical name says where it is
        return
    for name, words in _PLACES.items():
        old, new = _values(pair, name)
        if old != new:
            message = f"The {words} that dbt gives {pair.label} changed from {shown(old)} to {shown(new)}."
            yield Finding(message, f"{words}={spelled(new)}")


def judged(pair: Comparison | Pair[Any]) -> dict[str, None]:
    """The custom properties whose change, if any, some rule has weighed, so that it is not also "not understood"."""
    if not (pair.old.extra or pair.new.extra):
        return {}
    if isinstance(pair, Comparison):
        names = ["namespace"] * (pair.new_dialect == "protobuf")
    else:
        names = _judged_in_element(pair)
    return dict.fromkeys(_CUSTOM + name for name in names)


def _judged_in_element(pair: Pair[Any]) -> list[str]:
    names = ["jsonSchema"] * (_hurt_by_keywords(pair) != BOTH)
    if isinstance(pair.old, Field):
        names += _ENCODINGS
        names += _PART_OF_THE_TYPE if hurt_by_type(pair) else ["enumNumbers"] * all(_values(pair, "enumNumbers"))
        names += ["acceptsNull"] * (pair.whole.new_dialect == "jsonschema")
    else:
        names += ["contractEnforced"] * bool(_values(pair, "contractEnforced")[0])
        names += ["access"] * _is_less_open(pair)
        names += _PLACES
    return names


def _values(pair: Comparison | Pair[Any], name: str) -> tuple[Any, Any]:
    return pair.old.extra.get(_CUSTOM + name), pair.new.extra.get(_CUSTOM + name)


def _is_less_open(pair: Pair[Any]) -> bool:
    old, new = (_REACH.get(each if each is None else str(each), 1) for each in _values(pair, "access"))
    return new < old


def _hurt_by_keywords(pair: Pair[Any]) -> Hurts:
    """BOTH also stands for "cannot be worked out"."""
    old, new = _values(pair, "jsonSchema")
    if old == new:
        return NOBODY
    if not (isinstance(old or {}, dict) and isinstance(new or {}, dict)):
        return BOTH
    from governance.engine.types.json_subset import accepts_all

    before, after = _with_members(old or {}, pair.old, pair), _with_members(new or {}, pair.new, pair)
    return sides(readers=not accepts_all(before, after), writers=not accepts_all(after, before))


def _with_members(keywords: dict[str, Any], element: Any, pair: Pair[Any]) -> dict[str, Any]:
    """What additionalProperties allows depends on what the contract itself declares."""
    if not any("additionalProperties" in (each or {}) for each in _values(pair, "jsonSchema")):
        return keywords
    shared = {old.name for old, _ in pair.fields.pairs}
    own = {each.name: _outline(each) for each in element.fields if each.name not in shared}
    return keywords | {"properties": own} | ({"additionalProperties": {"not": {}}} if element.closed else {})


def _outline(field: Field) -> dict[str, Any]:
    types = [field.physical_type] + ["null"] * bool(field.extra.get(_CUSTOM + "acceptsNull"))
    return {} if field.physical_type == "any" else {"type": types}
