"""How often one login used one table, kept so that an import can be sent twice, or taken back."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_SPELLS = 24  # for one login and table. Earlier ones are added up, and can then no longer be taken back


class Spell(NamedTuple):
    """The statements that one import showed in one stretch of time."""

    first: float  # in epoch seconds
    last: float
    statements: int
    batch: str = ""  # the import's keys; empty once several imports were added up


def folded(spells: Iterable[Spell]) -> list[Spell]:
    """In the order of their times, and no more than MAX_SPELLS."""
    ordered = _in_order(spells)
    surplus = len(ordered) - MAX_SPELLS
    if surplus <= 0:
        return ordered
    return [whole(ordered[: surplus + 1]), *ordered[surplus + 1 :]]


def whole(spells: Iterable[Spell]) -> Spell:
    """Spells that overlap may be the same statements, so only the larger one counts."""
    ordered = _in_order(spells)
    counts, last = [ordered[0].statements], ordered[0].last
    for spell in ordered[1:]:
        if spell.first < last or spell.last <= last:
            counts[-1] = max(counts[-1], spell.statements)
        else:
            counts.append(spell.statements)
        last = max(last, spell.last)
    batch = ordered[0].batch
    if any(spell.batch != batch for spell in ordered):
        batch = ""
    return Spell(ordered[0].first, last, sum(counts), batch)


def _in_order(spells: Iterable[Spell]) -> list[Spell]:
    """Of two that begin together, the longer comes first."""
    return sorted(set(spells), key=lambda spell: (spell.first, -spell.last, spell))
