"""Whether an announced change may take effect, and if not, why."""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

from governance.engine.deprecations.doubts import Doubt
from governance.engine.deprecations.statuses import Blindness, Status
from governance.engine.policy import RemoveWhen
from governance.engine.timeline import distance, written

# A reader whose statement was unclear has a doubt that says so.
WHY_UNKNOWN = {
    Blindness.SHORT_LOGS: ("logs do not cover its quiet window.", "logs do not cover their quiet windows."),
    Blindness.UNIDENTIFIED: (
        "no read in any log has been matched to it, so it must answer or claim its login.",
        "no read in any log has been matched to them, so they must answer or claim their logins.",
    ),
    Blindness.LOGINS_ONLY: (
        "the connection shows logins and no tags or applications, so it must answer or claim its login.",
        "the connection shows logins and no tags or applications, so they must answer or claim their logins.",
    ),
}


class UsageRow(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def status(self) -> Status: ...
    @property
    def blindness(self) -> Blindness | None: ...
    @property
    def untold(self) -> bool:
        """A consumer that no stage has reached, and that has not acknowledged either."""


def blockers(
    rule: RemoveWhen,
    parties: Sequence[UsageRow],
    doubts: Sequence[Doubt],
    *,
    sunset: date,
    today: date,
    overridden: bool = False,
    field_stays: bool = False,
) -> tuple[str, ...]:
    """Sentences that say what stands in the way. None means ready. `doubts` are those that nobody has accepted."""
    past = today > sunset
    dependents = [doubt.message for doubt in doubts if doubt.is_dependent]
    if overridden and past:  # that ends the wait for readers. The database would still refuse the change, or break
        return tuple(dependents)
    early = [] if past else [f"It must wait for its sunset on {written(sunset)}, {distance(sunset, today)}."]
    used = _still_used(parties, field_stays) + [doubt.message for doubt in doubts if not doubt.is_dependent]
    by_rule = {
        RemoveWhen.DATE: early,
        RemoveWhen.UNUSED: used,
        RemoveWhen.EITHER: early + used if early and used else [],
        RemoveWhen.BOTH: early + used,
    }
    return (*by_rule[rule], *dependents, *_untold(parties))


def _still_used(parties: Sequence[UsageRow], field_stays: bool) -> list[str]:
    active = [party.label for party in parties if party.status is Status.ACTIVE]
    unknown = [party for party in parties if party.status is Status.UNKNOWN]
    if field_stays:
        names = active + [party.label for party in unknown]
        return _sentence(names, "has not said that it is ready.", "have not said that they are ready.")
    found = _sentence(active, "still reads it.", "still read it.")
    for blindness, (one, several) in WHY_UNKNOWN.items():
        names = [party.label for party in unknown if party.blindness is blindness]
        found += _sentence(names, f"may still read it: {one}", f"may still read it: {several}")
    return found


def _untold(parties: Sequence[UsageRow]) -> list[str]:
    names = [party.label for party in parties if party.untold and party.status.remains]
    return _sentence(
        names,
        "was not told: no notice has reached it, and it has not acknowledged.",
        "were not told: no notice has reached them, and they have not acknowledged.",
    )


def _sentence(names: list[str], one: str, several: str) -> list[str]:
    if len(names) > 1:
        return [f"{', '.join(names[:-1])} and {names[-1]} {several}"]
    return [f"{name} {one}" for name in names]
