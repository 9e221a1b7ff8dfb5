"""Whether an announced change may take effect, and if not, why."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Protocol

from governance.engine.deprecations.coverage import Coverage
from governance.engine.deprecations.statuses import Status
from governance.engine.policy import RemoveWhen
from governance.engine.timeline import distance, written

EARLY_REMOVAL_LOGS = timedelta(days=35)


class UsageRow(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def status(self) -> Status: ...
    @property
    def untold(self) -> bool:
        """A consumer that no stage has reached, and that has not acknowledged either."""


def blockers(
    rule: RemoveWhen,
    parties: Sequence[UsageRow],
    coverage: Coverage,
    *,
    sunset: date,
    today: date,
    now: datetime,
    overridden: bool = False,
    field_stays: bool = False,
) -> tuple[str, ...]:
    """Sentences that say what stands in the way. None means ready."""
    past = today > sunset
    if overridden and past:
        return ()
    early = [] if past else [f"It must wait for its sunset on {written(sunset)}, {distance(sunset, today)}."]
    still = _still_used(parties, field_stays)
    used = still + ([] if past else _too_few_logs(coverage, now))
    by_rule = {
        RemoveWhen.DATE: early,
        RemoveWhen.UNUSED: used,
        RemoveWhen.EITHER: early + used if early and used else [],
        RemoveWhen.BOTH: early + still,
    }
    return (*by_rule[rule], *_untold(parties))


def _still_used(parties: Sequence[UsageRow], field_stays: bool) -> list[str]:
    active = [party.name for party in parties if party.status is Status.ACTIVE]
    unknown = [party.name for party in parties if party.status is Status.UNKNOWN]
    if field_stays:
        return _sentence(active + unknown, "has not said that it is ready.", "have not said that they are ready.")
    return _sentence(active, "still reads it.", "still read it.") + _sentence(
        unknown,
        "may still read it: logs do not cover its quiet window.",
        "may still read it: logs do not cover their quiet windows.",
    )


def _too_few_logs(coverage: Coverage, now: datetime) -> list[str]:
    if coverage.reaches_back(EARLY_REMOVAL_LOGS, now):
        return []
    return [f"Before the sunset, it counts as unused only if logs cover the last {EARLY_REMOVAL_LOGS.days} days."]


def _untold(parties: Sequence[UsageRow]) -> list[str]:
    names = [party.name for party in parties if party.untold and party.status.remains]
    return _sentence(
        names,
        "was not told: no notice has reached it, and it has not acknowledged.",
        "were not told: no notice has reached them, and they have not acknowledged.",
    )


def _sentence(names: list[str], one: str, several: str) -> list[str]:
    if len(names) > 1:
        return [f"{', '.join(names[:-1])} and {names[-1]} {several}"]
    return [f"{name} {one}" for name in names]
