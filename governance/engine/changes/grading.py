"""Runs the rules over two contracts, and grades what they find by the old contract's policy."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from governance.engine.changes import rules
from governance.engine.changes.origins import Origins
from governance.engine.changes.pairing import Comparison, Pair, locate
from governance.engine.changes.registry import READERS, RULES, WRITERS, Finding, On, Rule
from governance.engine.changes.result import Bump, Change, Diff, Grade
from governance.engine.contract import Contract, Field, Table
from governance.engine.policy import Compatibility, Policy

MAX_DETAIL = 120
_UNPROTECTED = {Compatibility.BACKWARD: READERS, Compatibility.FORWARD: WRITERS}
_KINDS = {
    Contract: (On.CONTRACT, On.ANY),
    Table: (On.TABLE, On.ELEMENT, On.ANY),
    Field: (On.FIELD, On.ELEMENT, On.ANY),
}
_APPLYING = {kind: [rule for rule in rules.in_order() if rule.on in on] for kind, on in _KINDS.items()}


def compare(old: Contract, new: Contract, *, raised: Collection[str] = ()) -> Diff:
    """Every change, worst first. `raised` holds the keys or paths of changes that the author calls breaking."""
    whole = Comparison(old, new)
    changes = list({change.key: change for change in find(whole, [whole, *whole.pairs], old.policy)}.values())
    origins = Origins(new.alterations)
    changes = [origins.located(change, old, new) for change in changes]
    warnings = [str(problem) for problem in new.warnings]
    warnings += [f"The policy regrades {name}, which is not a rule." for name in new.policy.rules if name not in RULES]
    for name in raised:
        chosen = {change.key for change in changes if name == change.key or _names(whole, name, change)}
        changes = [_raise(change) if change.key in chosen else change for change in changes]
        if not chosen:
            warnings.append(f"{name} was raised to breaking, but no change has that key or path.")
    return Diff(tuple(sorted(changes, key=lambda change: -change.grade.rank)), tuple(warnings))


def _names(whole: Comparison, text: str, change: Change) -> bool:
    return "|" not in text and change.path in (locate(whole.old, text), locate(whole.new, text))


def deletion(old: Contract) -> Diff:
    """The change that deleting a contract makes."""
    finding = Finding(f"Contract {old.slug} was deleted.", path=())
    return Diff((graded(RULES["contract-removed"], finding, old.policy),))


def find(whole: Comparison, pairs: Iterable[Comparison | Pair[Any]], policy: Policy) -> Iterator[Change]:
    same_dialect = whole.old_dialect == whole.new_dialect
    for pair in pairs:
        # An unchanged field can still be touched by a change to the field that it refers to.
        if same_dialect and isinstance(pair.old, Field) and not pair.old.references and pair.old == pair.new:
            continue
        for rule in _APPLYING[type(pair.old)]:
            for finding in rule.check(pair):
                path = pair.path if finding.path is None else finding.path
                yield graded(rule, finding._replace(path=path, line=finding.line or pair.line), policy)


def graded(rule: Rule, finding: Finding, policy: Policy) -> Change:
    hurts = rule.hurts if finding.hurts is None else finding.hurts
    grade = rule.grade
    if rule.id in policy.rules:
        grade = rules.regraded(rule, policy)
    elif grade is Grade.BREAKING and not rule.firm and hurts == _UNPROTECTED.get(policy.compatibility):
        grade = Grade.RISKY
    breaking = grade is Grade.BREAKING
    return Change(
        rule=rule.id,
        path=finding.path or (),
        grade=grade,
        bump=Bump.MAJOR if breaking else Bump.MINOR if rule.bump is Bump.MAJOR else rule.bump,
        hurts=hurts or READERS * breaking,
        message=finding.message,
        remedy=rule.remedy,
        detail=_bounded(finding.detail),
        removes=rule.removes,
        new_path=finding.new_path,
        likely_new_path=finding.likely_new_path,
        needs_notice=breaking and rule.notice,
        line=finding.line,
        goes_with=finding.goes_with,
        moves_to=finding.moves_to,
    )


def _raise(change: Change) -> Change:
    if change.grade is Grade.BREAKING:
        return change
    hurts, notice = change.hurts or READERS, RULES[change.rule].notice
    return replace(change, grade=Grade.BREAKING, bump=Bump.MAJOR, hurts=hurts, needs_notice=notice, goes_with=())


def _bounded(detail: str) -> str:
    """Keys are stored and shown, so a long detail ends in a digest of the whole."""
    if len(detail) <= MAX_DETAIL and detail.isprintable():
        return detail
    from hashlib import sha256

    start = "".join(filter(str.isprintable, detail[:60]))
    return f"{start}#{sha256(detail.encode(errors='backslashreplace')).hexdigest()[:24]}"
