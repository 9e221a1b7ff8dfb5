"""What kind of value a field holds, and how it is to be read."""

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import BOTH, READERS, WRITERS, Finding, Findings, On, rule
from governance.engine.changes.result import Bump, Grade
from governance.engine.changes.retyping import between, hurt_by_type, physical_types, sized, sizes, type_of
from governance.engine.changes.values import shown
from governance.engine.contract import Field
from governance.engine.types import parse_type, suits

_HOW = {READERS: "widened", WRITERS: "narrowed", BOTH: "changed"}
_UTC = ("utc", "etc/utc", "z", "gmt", "etc/gmt", "+00:00")
_SAYS_NO_MORE = ("text", "boolean", "date", "array", "struct")


@rule("type-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def type_changed(pair: Pair[Field]) -> Findings:
    """A wider type overflows readers, a narrower one rejects what writers send, and an unrelated one does both.
    Add a field with the new type and deprecate this one, or announce the change first."""
    if hurts := hurt_by_type(pair):
        old, new = physical_types(pair)
        logical = old == new or not (old.name and new.name)
        before, after = ((logical and each.logical_type) or type_of(each) for each in (pair.old, pair.new))
        detail = str(sized(new, pair.new)) if new.name else ""
        if not suits(new, pair.new.logical_type):
            detail = f"{pair.new.logical_type} {detail}".strip()
        yield Finding(f"The type of {pair.label} {_HOW[hurts]} from {shown(before)} to {shown(after)}.", detail, hurts)


@rule("type-restated", On.FIELD, Grade.RISKY, BOTH, bump=Bump.PATCH)
def type_restated(pair: Pair[Field]) -> Findings:
    """Only one version states the type in full, so the two cannot be compared. Check that the data is unchanged."""
    old, new = physical_types(pair)
    stated = old if old.name else new
    plain = stated.name in _SAYS_NO_MORE and not stated.members and type_of(pair.old)
    unsaid = bool(old.name) != bool(new.name) or bool(type_of(pair.old)) != bool(type_of(pair.new))
    if (
        unsaid
        and not hurt_by_type(pair)
        and not (plain and suits(stated, pair.old.logical_type or pair.new.logical_type))
    ):
        message = f"The type of {pair.label} is now given as {type_of(pair.new)}, not {shown(type_of(pair.old))}."
        yield Finding(message, str(new) or pair.new.logical_type)


@rule("scale-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def scale_changed(pair: Pair[Field]) -> Findings:
    """Values are rounded differently, and in Avro and Parquet the decimal point moves. Add a new field instead."""
    old, new = sizes(pair, "scale")
    if old != new and None not in (old, new):
        yield Finding(f"The scale of {pair.label} changed from {old} to {new}.", str(new))


@rule("time-zone-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def time_zone_changed(pair: Pair[Field]) -> Findings:
    """The same value now means another instant, and no query fails to show it. Add a new field instead."""
    old, new = sizes(pair, "has_timezone")
    both_typed = pair.old.physical_type and pair.new.physical_type
    stated = pair.old.limits.has_timezone != pair.new.limits.has_timezone
    if bool(old) != bool(new) and (both_typed or stated):
        yield Finding(
            f"{pair.label} {'now carries' if new else 'no longer carries'} a time zone.", f"zoned={bool(new)}"
        )
    before, after = (_zone(each.limits.default_timezone) for each in (pair.old, pair.new))
    if before.lower() != after.lower():
        yield Finding(f"The time zone of {pair.label} changed from {before} to {after}.", f"zone={after.lower()}")


@rule("format-changed", On.FIELD, Grade.BREAKING, BOTH)
def format_changed(pair: Pair[Field]) -> Findings:
    """Readers parse the old format, and writers produce it. Add a new field, or announce the change first."""
    old, new = pair.old.limits.format, pair.new.limits.format
    if (old or "") != (new or ""):
        hurts = (between(parse_type(old), parse_type(new)) or BOTH) if old and new else READERS if old else WRITERS
        yield Finding(f"The format of {pair.label} changed from {shown(old)} to {shown(new)}.", new or "", hurts)


@rule("dimensions-changed", On.FIELD, Grade.BREAKING, BOTH, firm=True)
def dimensions_changed(pair: Pair[Field]) -> Findings:
    """Vectors of different sizes cannot be compared or indexed together. Add a new field instead."""
    old, new = pair.old.limits.dimensions, pair.new.limits.dimensions
    if old != new:
        hurts = BOTH if old and new else READERS if old else WRITERS
        yield Finding(f"The dimensions of {pair.label} changed from {shown(old)} to {shown(new)}.", str(new), hurts)


@rule("dialect-changed", On.CONTRACT, Grade.RISKY, BOTH)
def dialect_changed(whole: Comparison) -> Findings:
    """One type name can mean different things in two systems. Check that the data has not moved."""
    if whole.old_dialect != whole.new_dialect:
        yield Finding(f"The dialect changed from {whole.old_dialect} to {whole.new_dialect}.", whole.new_dialect)


def _zone(name: str | None) -> str:
    return "UTC" if not name or name.lower() in _UTC else name  # ODCS's default
