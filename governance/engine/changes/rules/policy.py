"""Changes to the contract's own rules for changing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from governance.engine.changes.pairing import Comparison
from governance.engine.changes.registry import READERS, RULES, Finding, Findings, On, Rule, rule
from governance.engine.changes.result import Grade
from governance.engine.changes.values import spelled
from governance.engine.policy import Compatibility, Policy, RemoveWhen


class Setting(NamedTuple):
    name: str
    old: Any
    new: Any
    weaker: bool

    def finding(self) -> Finding:
        message = f"The policy's {self.name} changed from {spelled(self.old)} to {spelled(self.new)}."
        return Finding(message, f"{self.name}={spelled(self.new)}")


# Firm, or a contract with one-sided compatibility could drop its notice period today and a field tomorrow.
@rule("policy-weakened", On.CONTRACT, Grade.BREAKING, READERS, firm=True)
def policy_weakened(whole: Comparison) -> Findings:
    """Readers subscribed on the promise of this much warning. Announce the change first, under the old policy."""
    return (setting.finding() for setting in _changed(whole.old.policy, whole.new.policy) if setting.weaker)


@rule("policy-strengthened", On.CONTRACT, Grade.SAFE)
def policy_strengthened(whole: Comparison) -> Findings:
    """Readers get more warning than before."""
    return (setting.finding() for setting in _changed(whole.old.policy, whole.new.policy) if not setting.weaker)


def regraded(each: Rule, policy: Policy) -> Grade:
    grade = Grade(policy.rules.get(each.id, each.grade))
    return Grade.RISKY if each.id == "not-understood" and grade is Grade.SAFE else grade


def _changed(old: Policy, new: Policy) -> Iterator[Setting]:
    sooner = old.remove_when is not RemoveWhen.EITHER and new.remove_when is not RemoveWhen.BOTH
    settings = (
        Setting("noticeDays", old.notice_days, new.notice_days, new.notice_days < old.notice_days),
        Setting(
            "escalateAtPercent",
            old.escalate_at_percent,
            new.escalate_at_percent,
            new.escalate_at_percent > old.escalate_at_percent,
        ),
        Setting("dualWrite", old.dual_write, new.dual_write, old.dual_write),
        Setting("removeWhen", old.remove_when, new.remove_when, sooner),
        Setting("compatibility", old.compatibility, new.compatibility, new.compatibility is not Compatibility.FULL),
    )
    yield from (setting for setting in settings if setting.old != setting.new)
    yield from _regradings(old, new)


def _regradings(old: Policy, new: Policy) -> Iterator[Setting]:
    for name in sorted({*old.rules, *new.rules} & RULES.keys()):
        before, after = regraded(RULES[name], old), regraded(RULES[name], new)
        if before is not after:
            yield Setting(f"grade for {name}", before, after, after.rank < before.rank)
        elif (name in old.rules) != (name in new.rules) and _shields(RULES[name], before, new):
            ours, theirs = ("breaking" if name in each.rules else "the default" for each in (old, new))
            yield Setting(f"grade for {name}", ours, theirs, name in old.rules)


def _shields(each: Rule, grade: Grade, policy: Policy) -> bool:
    """Whether naming a rule at its usual grade keeps `compatibility` from lowering it."""
    return grade is Grade.BREAKING and not each.firm and policy.compatibility is not Compatibility.FULL
