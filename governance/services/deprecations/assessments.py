"""Where each deprecation stands: the rows of its usage table, and what blocks it.

Any number of deprecations are assessed in the same few queries, from summaries and never from daily reads.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.changes.verdict import Announcement
from governance.engine.deprecations import removal, statuses
from governance.engine.deprecations.coverage import Coverage
from governance.engine.deprecations.doubts import Doubt
from governance.engine.paths import parse_path
from governance.engine.policy import RemoveWhen
from governance.engine.timeline import Stage
from governance.models import Consumer, Deprecation
from governance.models.compiled import compiled
from governance.notices.kinds import STAGES
from governance.services.deprecations import doubts, usage_rows
from governance.services.deprecations.doubts import DoubtRow
from governance.services.deprecations.usage_rows import Facts, NoticeRecord, UsageRow
from governance.services.usage.downstream import NOWHERE, Reach, Route, Step, by_consumer


@dataclass(frozen=True)
class Assessment:
    deprecation: Deprecation
    parties: list[UsageRow]  # those that remain come first
    coverage: Coverage  # what logs show
    counted: Coverage  # the same, with the accepted gaps filled
    doubts: list[DoubtRow]
    blockers: tuple[str, ...]
    now: datetime
    reach: Reach
    told_downstream: dict[int, list[NoticeRecord]]  # by consumer

    @cached_property
    def downstream(self) -> dict[Consumer, list[Route]]:
        """The consumers that are told of a path. One that reads the field through views has its own row and notices."""
        if not self.reach.routes:
            return {}
        reading = {party.consumer for party in self.parties if party.uses}
        routes = self.reach.listed
        return by_consumer(it for it in routes if not (it.consumer in reading and it.is_through_views_only))

    def unmoved(self, routes: Iterable[Route]) -> list[Route]:
        """Those that are still used, and still fed. A step that was rebuilt without the field has no route at all."""
        return [route for route in routes if route.is_recent and not all(map(self._has_moved, route.first_steps))]

    def _has_moved(self, step: Step) -> bool:
        """To say that a SELECT * does not need the field moves nothing: the column goes all the same."""
        runners = [party for party in self.parties if any(each.build is step.build for each in party.steps)]
        if not runners or any(party.status.remains for party in runners):
            return False
        if self.deprecation.field_stays:
            return True
        end = statuses.window_end(self.counted, self.now)
        has_run = any(party.last_read_at and party.last_read_at >= end - party.window for party in runners)
        return not (step.build.is_view or has_run)

    @property
    def reached(self) -> set[int]:
        """The ids of the consumers to whom an announcement or a later stage has arrived, downstream or not."""
        found = {party.consumer.pk for party in self.parties if party.consumer and not party.untold}
        found -= {consumer.pk for consumer in self.downstream}
        for pk, notices in self.told_downstream.items():
            if any(each.kind in STAGES and (each.sent_at or each.read_at) for each in notices):
                found.add(pk)
        return found - {consumer.pk for consumer in self.downstream if consumer.unclaimed}  # those go to the owner

    @property
    def ready(self) -> bool:
        return self.deprecation.is_open and not self.blockers

    @cached_property
    def stage(self) -> Stage:
        return self.deprecation.timeline.stage(self.now)

    @property
    def overdue(self) -> bool:
        return self.stage is Stage.SUNSET and bool(self.blockers)

    @cached_property
    def remaining(self) -> list[UsageRow]:
        return [party for party in self.parties if party.status.remains]

    @cached_property
    def open_doubts(self) -> list[Doubt]:
        return [row.doubt for row in self.doubts if not row.accepted]

    @property
    def explained_blockers(self) -> tuple[str, ...]:
        """Each doubt with how to clear it, for a reader who does not have the list of doubts."""
        explained = {doubt.message: doubt.explained for doubt in self.open_doubts}
        return tuple(explained.get(blocker, blocker) for blocker in self.blockers)

    def as_announcement(self) -> Announcement:
        return Announcement(
            path=self.deprecation.path,
            sunset=self.deprecation.sunset,
            change_key=self.deprecation.change_key,
            replacements=tuple(map(parse_path, self.deprecation.replacements)),
            blockers=self.explained_blockers,
        )


def deprecations() -> QuerySet[Deprecation]:
    """Deprecations with all that assessing and naming them needs."""
    return Deprecation.objects.select_related("track", "successor", "contract__team", "contract__owner")


@compiled
def by_ids(ids: Collection[int]) -> QuerySet[Deprecation]:
    return deprecations().filter(pk__in=ids)


@compiled
def open_in(contract_ids: Collection[int]) -> QuerySet[Deprecation]:
    return deprecations().filter(contract__in=contract_ids, state=Deprecation.State.OPEN)


@compiled
def named(ids: Collection[int]) -> QuerySet[Deprecation]:
    """With enough to name them, and not to assess them."""
    return Deprecation.objects.filter(pk__in=ids).select_related("contract", "track", "successor")


def assess(deprecation: Deprecation, now: datetime | None = None) -> Assessment:
    return assess_all([deprecation], now)[0]


def assess_all(chosen: Iterable[Deprecation], now: datetime | None = None) -> list[Assessment]:
    chosen, now = list(chosen), now or timezone.now()
    facts = Facts(chosen, now)
    raised = doubts.about_sources([each for each in chosen if each.is_open], facts.counted, now)
    return [_assess(each, facts, raised.get(each.pk, [])) for each in chosen]


def parts_of(consumer_ids: Collection[int], chosen: Iterable[Deprecation]) -> list[tuple[Deprecation, UsageRow]]:
    """Only these consumers' rows, which is far less work, and says nothing of what blocks a deprecation."""
    chosen = list(chosen)
    facts = Facts(chosen, timezone.now(), consumer_ids)
    return [(each, party) for each in chosen for party in usage_rows.listed(usage_rows.everyone(each, facts))]


def _assess(deprecation: Deprecation, facts: Facts, raised: list[Doubt]) -> Assessment:
    pk, now = deprecation.pk, facts.now
    readers = usage_rows.everyone(deprecation, facts)
    parties = usage_rows.listed(readers)
    if deprecation.is_open:
        raised = raised + [party.doubt for party in readers if party.doubt]
    rows = facts.accepted[pk].rows(raised)
    blockers = removal.blockers(
        RemoveWhen(deprecation.track.remove_when),
        parties,
        [row.doubt for row in rows if not row.accepted],
        sunset=deprecation.sunset,
        today=now.astimezone(timezone.get_default_timezone()).date(),
        overridden=deprecation.overridden_at is not None,
        field_stays=deprecation.field_stays,
    )
    if not deprecation.is_open:
        blockers = ()
    lineage = (facts.reach.get(pk, NOWHERE), facts.told_downstream[pk])
    return Assessment(deprecation, parties, facts.logs[pk], facts.counted[pk], rows, blockers, now, *lineage)
