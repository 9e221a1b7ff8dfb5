"""Whether one schema accepts everything that another does, for the keywords that a contract has no place for.

It answers yes only where it can prove it. Both schemas are in the spelling that `normal` gives.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from governance.engine.types.json_keywords import LOWER_BOUNDS, NOTHING, TYPES, UPPER_BOUNDS, Schema, allows

_MAX_STEPS = 20_000


class _GaveUp(Exception):
    pass


def accepts_all(wide: Schema, narrow: Schema) -> bool:
    try:
        return _Proof().holds(wide, narrow)
    except (_GaveUp, TypeError, AttributeError, ValueError, ZeroDivisionError):  # a contract may be edited by hand
        return False


class _Proof:
    steps = 0

    def holds(self, wide: Schema, narrow: Schema) -> bool:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise _GaveUp
        if wide == narrow or narrow == NOTHING or all(self._keyword(key, wide, narrow) for key in wide):
            return True
        rest = {key: value for key, value in narrow.items() if key not in ("anyOf", "oneOf")}
        branches = narrow.get("anyOf") or narrow.get("oneOf")
        return bool(branches) and all(self.holds(wide, rest | branch) for branch in branches or ())

    def _keyword(self, key: str, wide: Schema, narrow: Schema) -> bool:
        if prove := _PROOFS.get(key):
            return prove(self, wide, narrow)
        if key in LOWER_BOUNDS or key in UPPER_BOUNDS:
            return key in narrow and (narrow[key] >= wide[key] if key in LOWER_BOUNDS else narrow[key] <= wide[key])
        # What these two allow depends on all their neighbours.
        return not key.startswith("unevaluated") and key in narrow and narrow[key] == wide[key]

    def any_of(self, wide: Schema, narrow: Schema) -> bool:
        return any(self.holds(branch, narrow) for branch in wide["anyOf"])

    def one_of(self, wide: Schema, narrow: Schema) -> bool:
        branches = wide["oneOf"]
        apart = all(_disjoint(one, other) for at, one in enumerate(branches[:100]) for other in branches[:at])
        is_choice = apart and len(branches) <= 100
        return narrow.get("oneOf") == branches or (is_choice and any(self.holds(each, narrow) for each in branches))

    def members(self, wide: Schema, narrow: Schema) -> bool:
        """Producers are taken to send only the properties that they declare."""
        if wide.get("additionalProperties") and wide.get("patternProperties") != narrow.get("patternProperties"):
            return False
        own, others = wide.get("properties", {}), wide.get("additionalProperties", {})
        sent = narrow.get("properties", {})
        declared = all(self.holds(own.get(name, others), each) for name, each in sent.items())
        undeclared = narrow.get("additionalProperties", {})
        new_names = all(self.holds(own[name], undeclared) for name in own.keys() - sent.keys())
        return declared and self.holds(others, undeclared) and (new_names or (not undeclared and bool(sent)))

    def items(self, wide: Schema, narrow: Schema) -> bool:
        longest = max(len(each.get("prefixItems", ())) for each in (wide, narrow))
        return all(self.holds(_item(wide, at), _item(narrow, at)) for at in range(longest + 1))

    def each_named(self, key: str, wide: Schema, narrow: Schema) -> bool:
        return all(self.holds(each, narrow.get(key, {}).get(name, {})) for name, each in wide[key].items())

    def condition(self, wide: Schema, narrow: Schema) -> bool:
        same_test = wide.get("if") == narrow.get("if")
        return same_test and all(self.holds(wide.get(key, {}), narrow.get(key, {})) for key in ("then", "else"))


def _item(schema: Schema, position: int) -> Any:
    listed = schema.get("prefixItems", ())
    return listed[position] if position < len(listed) else schema.get("items", {})


def _disjoint(one: Schema, other: Schema) -> bool:
    """Whether no value fits both: by their types, or by a property that tells them apart."""
    if not any(allows(one.get("type", TYPES), kind) and allows(other.get("type", TYPES), kind) for kind in TYPES):
        return True
    if "enum" in one and "enum" in other:
        return not any(value in other["enum"] for value in one["enum"])
    shared = one.get("properties", {}).keys() & other.get("properties", {}).keys()
    needed = shared & {*one.get("required", ()), *other.get("required", ())}
    return any(_disjoint(one["properties"][name], other["properties"][name]) for name in needed)


def _divides(wide: Schema, narrow: Schema) -> bool:
    return "multipleOf" in narrow and Fraction(str(narrow["multipleOf"])) % Fraction(str(wide["multipleOf"])) == 0


def _needs_no_more(wide: Schema, narrow: Schema) -> bool:
    known = narrow.get("dependentRequired", {})
    return all(set(names) <= set(known.get(name, ())) for name, names in wide["dependentRequired"].items())


_PROOFS: dict[str, Callable[[_Proof, Schema, Schema], bool]] = {
    "type": lambda _, wide, narrow: all(allows(wide["type"], kind) for kind in narrow.get("type", TYPES)),
    "enum": lambda _, wide, narrow: "enum" in narrow and all(value in wide["enum"] for value in narrow["enum"]),
    "required": lambda _, wide, narrow: set(wide["required"]) <= set(narrow.get("required", ())),
    "multipleOf": lambda _, wide, narrow: _divides(wide, narrow),
    "dependentRequired": lambda _, wide, narrow: _needs_no_more(wide, narrow),
    "allOf": lambda proof, wide, narrow: (
        narrow.get("allOf") == wide["allOf"] or all(proof.holds(each, narrow) for each in wide["allOf"])
    ),
    "anyOf": _Proof.any_of,
    "oneOf": _Proof.one_of,
    # The reading of open objects would be unsound under a negation, so there only plain schemas are compared.
    "not": lambda proof, wide, narrow: (
        "not" in narrow
        and (
            narrow["not"] == wide["not"]
            or ("properties" not in str(narrow["not"]) and proof.holds(narrow["not"], wide["not"]))
        )
    ),
    "contains": lambda proof, wide, narrow: "contains" in narrow and proof.holds(wide["contains"], narrow["contains"]),
    "propertyNames": lambda proof, wide, narrow: proof.holds(wide["propertyNames"], narrow.get("propertyNames", {})),
    "patternProperties": lambda proof, wide, narrow: proof.each_named("patternProperties", wide, narrow),
    "dependentSchemas": lambda proof, wide, narrow: proof.each_named("dependentSchemas", wide, narrow),
    **dict.fromkeys(("properties", "additionalProperties"), _Proof.members),
    **dict.fromkeys(("items", "prefixItems"), _Proof.items),
    **dict.fromkeys(("if", "then", "else"), _Proof.condition),
}
