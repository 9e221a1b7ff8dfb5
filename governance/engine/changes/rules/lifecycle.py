"""A contract's identity and status, and the deprecations written in it."""

from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.changes.values import listed
from governance.engine.timeline import written

_UNPROMISED = ("draft", "proposed")
# These have no id or title of their own: an import takes them from the file or its first table.
_NAMELESS_FORMATS = ("sql", "dbt", "avro", "protobuf", "jsonschema")


@rule("contract-removed", On.CONTRACT, Grade.BREAKING, READERS, removes=True)
def contract_removed(whole: Comparison) -> Findings:
    """The contract was deleted, or took another id, so its promises end for every reader.
    Deprecate the whole version first, and remove it after its sunset."""
    if has_names(whole) and whole.old.slug != whole.new.slug:
        yield Finding(f"Contract {whole.old.slug} was replaced by {whole.new.slug}.", whole.new.slug)


@rule("contract-retired", On.CONTRACT, Grade.BREAKING, READERS, firm=True)
def contract_retired(whole: Comparison) -> Findings:
    """A retired contract promises nothing. Deprecate the whole version first, and retire it after its sunset."""
    if _retired(whole):
        yield Finding("The contract was retired.")


@rule("back-to-draft", On.CONTRACT, Grade.BREAKING, READERS, firm=True)
def back_to_draft(whole: Comparison) -> Findings:
    """A draft can change without notice, so this withdraws every promise. Draft the next version as a proposal."""
    if _withdrawn(whole):
        yield Finding(f"The status went back from {whole.old.status} to {whole.new.status}.", whole.new.status)


@rule("status-changed", On.CONTRACT, Grade.SAFE)
def status_changed(whole: Comparison) -> Findings:
    """The contract became active or deprecated, and its promises hold."""
    if whole.old.status != whole.new.status and not (_retired(whole) or _withdrawn(whole) or odd_status(whole)):
        yield Finding(f"The status changed from {whole.old.status} to {whole.new.status}.", whole.new.status)


@rule("marked-deprecated", On.ELEMENT, Grade.SAFE, notice=False)
def marked_deprecated(pair: Pair[Any]) -> Findings:
    """The field or table still works, and its readers are given notice."""
    if pair.new.deprecated and not pair.old.deprecated:
        sunset = f", with its sunset on {written(pair.new.sunset)}" if pair.new.sunset else ""
        yield Finding(f"{pair.label} was marked deprecated{sunset}.", _notice(pair))


@rule("deprecation-changed", On.ELEMENT, Grade.SAFE, notice=False)
def deprecation_changed(pair: Pair[Any]) -> Findings:
    """A deprecation was withdrawn or extended, or it gained a date or a replacement."""
    old, new = pair.old, pair.new
    if old.deprecated and not new.deprecated:
        if old.name == new.name:  # a rename carries the deprecation out
            yield Finding(f"{pair.label} is no longer deprecated.", "withdrawn")
    elif old.deprecated == new.deprecated:
        if old.sunset != new.sunset and not _brought_forward(pair):
            day = written(new.sunset) if new.sunset else "unset"
            yield Finding(f"The sunset of {pair.label} is now {day}.", f"sunset={new.sunset}")
        if set(old.replaced_by) != set(new.replaced_by):
            names = sorted(new.replaced_by)
            yield Finding(f"{pair.label} is now replaced by {listed(names) or 'nothing'}.", f"replacement={names}")


@rule("change-planned", On.CONTRACT, Grade.SAFE, notice=False)
def change_planned(whole: Comparison) -> Findings:
    """A later change was announced in `plannedChanges`, or its entry was redated or taken out. Nothing breaks yet."""
    old, new = whole.old.planned_changes, whole.new.planned_changes
    for key in sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
        state = f"planned for after {written(new[key])}" if key in new else "no longer listed as planned"
        yield Finding(f"The change {key} is {state}.", f"{new.get(key)} {key}")


# The gate holds the new date to the notice period, so this change is its own notice.
@rule("sunset-brought-forward", On.ELEMENT, Grade.BREAKING, READERS, firm=True, notice=False)
def sunset_brought_forward(pair: Pair[Any]) -> Findings:
    """Readers have planned their migration around the old date. Keep it."""
    if _brought_forward(pair):
        dates = f"from {written(pair.old.sunset)} to {written(pair.new.sunset)}"
        yield Finding(f"The sunset of {pair.label} was brought forward {dates}.", str(pair.new.sunset))


def has_names(whole: Comparison) -> bool:
    return whole.old.format not in _NAMELESS_FORMATS and whole.new.format not in _NAMELESS_FORMATS


def odd_status(whole: Comparison) -> bool:
    known = ("active", "deprecated", "retired", *_UNPROMISED)
    return whole.old.status != whole.new.status and whole.new.status not in known


def _retired(whole: Comparison) -> bool:
    return whole.new.status == "retired" != whole.old.status


def _withdrawn(whole: Comparison) -> bool:
    # Only a draft is exempt from the gate, so even a proposed contract cannot step back to one unnoticed.
    old, new = whole.old.status, whole.new.status
    return new in _UNPROMISED and old not in (new, "draft")


def _brought_forward(pair: Pair[Any]) -> bool:
    old, new = pair.old, pair.new
    return bool(old.deprecated and new.deprecated and old.sunset and new.sunset and new.sunset < old.sunset)


def _notice(pair: Pair[Any]) -> str:
    return " ".join(filter(None, (str(pair.new.sunset or ""), ",".join(sorted(pair.new.replaced_by)))))
