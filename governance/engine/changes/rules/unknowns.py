"""Differences that no other rule can judge. They are never safe."""

from collections.abc import Mapping
from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import BOTH, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.changes.rules import formats, migrations, quality, service_levels
from governance.engine.changes.rules.lifecycle import has_names, odd_status
from governance.engine.changes.values import differing, spelled


@rule("not-understood", On.ANY, Grade.RISKY, BOTH)
def not_understood(pair: Comparison | Pair[Any]) -> Findings:
    """Something changed whose effect Forewarn cannot work out. Have a person judge it, and raise it if it breaks."""
    judged = formats.judged(pair) | migrations.judged(pair)
    yield from _keys({**pair.old.extra, **judged}, {**pair.new.extra, **judged}, pair.label)
    yield from _in_contract(pair) if isinstance(pair, Comparison) else _in_element(pair)


def _keys(old: Mapping[str, Any], new: Mapping[str, Any], where: str, prefix: str = "") -> Findings:
    for key in differing(old, new):
        message = f"{key} changed on {where}, and Forewarn does not know what that means."
        yield Finding(message, f"{prefix}{key}={spelled(new.get(key))}")


def _in_contract(whole: Comparison) -> Findings:
    if has_names(whole) and whole.old.slug == whole.new.slug:
        yield from _keys({"id": whole.old.id}, {"id": whole.new.id}, whole.label)
    if odd_status(whole):
        yield from _keys({"status": whole.old.status}, {"status": whole.new.status}, whole.label)
    for old, new in service_levels.matched_levels(whole).pairs:
        title = service_levels.title(old)
        if service_levels.steps(old, new) is None:
            yield service_levels.changed(old, new, whole, "changed, for better or worse,")
        yield from _keys(old.extra, new.extra, f"the promise of {title}", f"{title}.")


def _in_element(pair: Pair[Any]) -> Findings:
    for old, new in quality.matched_rules(pair).pairs:
        where = f"the quality rule {quality.title(old)} on {pair.label}"
        if not quality.comparable(old, new, pair):
            yield Finding(f"Forewarn cannot tell whether {where} got weaker.", quality.wording(new), line=new.line)
        judged = {"severity": None} if quality.known_severities(old, new) else {}
        yield from _keys({**old.extra, **judged}, {**new.extra, **judged}, where, f"{quality.title(old)}.")
