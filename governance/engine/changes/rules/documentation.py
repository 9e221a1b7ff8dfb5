"""What a contract says about its data: meanings, owners, classifications and labels."""

from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Bump, Grade
from governance.engine.changes.rules.lifecycle import has_names
from governance.engine.changes.rules.locations import server_notes
from governance.engine.changes.rules.quality import matched_rules, title
from governance.engine.changes.values import differing, listed, shown, spelled, squeezed
from governance.engine.contract import Contract, Field

_MEANINGS = {"description": "description", "business_name": "business name"}
_SECRECY = {"public": 0, "internal": 1, "confidential": 2, "sensitive": 2, "restricted": 3, "secret": 4}


@rule("meaning-changed", On.FIELD, Grade.RISKY, READERS, bump=Bump.PATCH)
def meaning_changed(pair: Pair[Field]) -> Findings:
    """A rewritten description or business name may mean that the values have changed, which no query would show.
    If they have, raise the change to breaking."""
    for attribute, name in _MEANINGS.items():
        old, new = squeezed(getattr(pair.old, attribute)), squeezed(getattr(pair.new, attribute))
        if old and old != new:
            what = f'changed from "{shown(old)}" to "{shown(new)}"' if new else "was removed"
            yield Finding(f"The {name} of {pair.label} {what}.", f"{name}={new}")


@rule("classification-lowered", On.FIELD, Grade.RISKY, bump=Bump.PATCH)
def classification_lowered(pair: Pair[Field]) -> Findings:
    """Access rules may follow the classification, so more people could see the data. Check that this is meant."""
    if _lowered(pair):
        old, new = pair.old.classification, pair.new.classification
        yield Finding(f"The classification of {pair.label} changed from {old} to {shown(new)}.", new.lower())


@rule("owner-changed", On.CONTRACT, Grade.RISKY, bump=Bump.PATCH)
def owner_changed(whole: Comparison) -> Findings:
    """Questions and incidents go to someone else, or to nobody. Check that the new owner has agreed."""
    old, new = whole.old, whole.new
    if old.team and old.team != new.team:
        yield Finding(f"The owning team changed from {old.team} to {shown(new.team)}.", f"team={new.team}")
    if set(old.owners) - set(new.owners):
        message = f"The owner changed from {listed(old.owners)} to {listed(new.owners) or 'nobody'}."
        yield Finding(message, f"owners={sorted(new.owners)}")


@rule("documentation-changed", On.ANY, Grade.SAFE, bump=Bump.PATCH)
def documentation_changed(pair: Comparison | Pair[Any]) -> Findings:
    """Tags, examples, contacts and first descriptions promise nothing about the data."""
    old, new = _notes(pair.old, pair), _notes(pair.new, pair)
    for key in differing(old, new):
        how = "added" if not old.get(key) else "changed" if new.get(key) else "removed"
        yield Finding(f"Documentation of {pair.label}: {key} {how}.", f"{key}={spelled(new.get(key))}")
    if isinstance(pair, Comparison):
        yield from server_notes(pair)
        return
    for before, after in matched_rules(pair).pairs:
        if before.name != after.name:
            yield Finding(f"The quality rule {title(before)} on {pair.label} was retitled.", f"rule={after.name}")


def _lowered(pair: Pair[Field]) -> bool:
    old, new = pair.old.classification.lower(), pair.new.classification.lower()
    if old in ("", "public", new):
        return False
    return old not in _SECRECY or _SECRECY.get(new, -1) <= _SECRECY[old]


def _notes(side: Any, pair: Any) -> dict[str, Any]:
    """One side's labels, and whatever else of it no stricter rule reports."""
    notes = {key: _unordered(value) if key == "tags" else value for key, value in side.labels.items()}
    if isinstance(side, Contract):
        return notes | _contract_notes(side, pair)
    for attribute, name in _MEANINGS.items():
        if not (isinstance(side, Field) and squeezed(getattr(pair.old, attribute))):
            notes[name] = squeezed(getattr(side, attribute))
    if isinstance(side, Field) and not _lowered(pair):
        notes["classification"] = side.classification.lower()
    if isinstance(side, Field) and pair.old.wire_number is None:
        notes["wire number"] = side.wire_number
    if pair.old.name == pair.new.name:
        notes |= {"id": side.id, "renamedFrom": sorted(side.renamed_from)}
    return notes | {"reserved": sorted({*side.reserved, *pair.old.reserved})}


def _contract_notes(side: Contract, whole: Comparison) -> dict[str, Any]:
    notes: dict[str, Any] = {"description": squeezed(side.description), "domain": side.domain}
    notes["consumers"] = sorted(side.consumers)
    notes["consumers' contacts"] = dict(side.consumer_contacts)
    if has_names(whole):
        notes["name"] = side.name
    if not whole.old.team:
        notes["team"] = side.team
    if set(whole.old.owners) <= set(whole.new.owners):
        notes["owners"] = sorted(set(side.owners))
    return notes


def _unordered(value: Any) -> Any:
    return sorted(map(spelled, value)) if isinstance(value, list | tuple) else value
