"""The company's query logs. They follow from its habits and from what has happened, the visitor's doings included."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any

from django.utils import timezone

from governance.demo import clock, company, lineage
from governance.engine.deprecations.coverage import Span, gaps
from governance.models import Contract, Deprecation, FieldEntry, Reply, Source, User
from governance.services.ingest import batches, taking_back
from governance.services.usage import database_names
from governance.services.usage.readers import Names

WEEKDAY_SHARE = (1.15, 1.05, 1.0, 1.0, 0.8, 0.15, 0.1)  # for what people open; jobs run at weekends too
EVENTS = ("page-views",)


@dataclass(frozen=True, slots=True)
class Habit:
    """One login's reading of one field."""

    login: str
    contract: str
    field: str
    entry: dict[str, Any]
    consumer: str = ""

    @property
    def table(self) -> str:
        return self.contract.replace("-", "_")

    def read(self, field: str, major: int | None, at: datetime, count: int) -> batches.Read:
        names = Names(self.login, tags=tuple(self.entry.get("tags", ())))
        view = self.entry.get("through", {}).get(field.rpartition(".")[2], "")
        return batches.Read(self.contract, field, names, at, count, major=major, via=view)

    def queries_on(self, day: int) -> tuple[datetime, int]:
        """When it last ran that day, and how often. The same for every field, and on every start."""
        luck, by_people = Random(f"{self.login}{day}"), self.entry.get("kind") == "dashboard"
        date = clock.first_day() + timedelta(days=day)
        runs = {"weekly": date.weekday() == 0, "monthly": date.day == 2}.get(self.entry.get("cadence", ""), True)
        share = WEEKDAY_SHARE[date.weekday()] if by_people else 1
        at = clock.at(day, luck.uniform(8, 17) if by_people else luck.uniform(3, 6))
        return at, runs * round(self.entry["queries"] * share * luck.uniform(0.8, 1.2))


def _habits() -> Iterator[Habit]:
    facts = company.facts()
    readers = [(entry["login"], entry, slug) for slug, entry in facts["consumers"].items()]
    for login, entry, slug in [*readers, *((login, entry, "") for login, entry in facts["strangers"].items())]:
        for contract, fields in entry["reads"].items():
            yield from (Habit(login, contract, field, entry, slug) for field in fields)


class _World:
    """What decides which field a habit reads just now."""

    def __init__(self) -> None:
        live = FieldEntry.objects.filter(removed=False, track__retired_at=None).order_by("-track__major")
        self.oldest = dict(live.values_list("path", "track__major"))
        self.newest = dict(live.reverse().values_list("path", "track__major"))
        self.replacements = dict(Deprecation.objects.exclude(field="").values_list("field", "replacements"))
        said = Reply.objects.filter(kind=Reply.Kind.MIGRATED)
        rows = said.values_list("consumer__slug", "deprecation__contract__slug", "deprecation__field", "created_at")
        self.migrated = {(consumer, contract, field): at for consumer, contract, field, at in rows}

    def target(self, habit: Habit, day: int, at: datetime) -> tuple[str, int | None] | None:
        if habit.field == "*":
            return "*", None
        path = f"{habit.table}.{habit.field}"
        stopped = day > habit.entry.get("stops", {}).get(habit.field, day)
        if stopped or path not in self.oldest or self._has_left(habit, path, at):
            path = next(iter(self.replacements.get(path, ())), "")
        majors = self.newest if self._has_left(habit, "", at) else self.oldest
        return (path, majors[path]) if path in majors else None

    def _has_left(self, habit: Habit, path: str, at: datetime) -> bool:
        return self.migrated.get((habit.consumer, habit.contract, path), at) < at


def arrive() -> None:
    """Send each source's logs from its last batch up to now."""
    now, world, lead = timezone.now(), _World(), company.person(company.LEAD)
    received = dict(Source.objects.values_list("name", "last_received_at"))
    for name, entry in company.facts()["sources"].items():
        habits = [habit for habit in _habits() if (habit.contract in EVENTS) == (name == "events")]
        last = received.get(name)
        since = last - timedelta(seconds=1) if last else clock.at(entry["since"])
        missing = [Span(clock.at(first), clock.at(last)) for first, last in entry.get("gaps", ())]
        for start, end in gaps(missing, Span(since, now)):
            _send(name, habits, world, batches.Covers(start, end, {habit.contract for habit in habits}), lead)
    if not received:
        _set_up(lead)


def _set_up(lead: User) -> None:
    """A second name for the warehouse's database, and a batch that went to the wrong source."""
    database_names.add(Contract.objects.get(slug="orders"), name="analytics_replica", actor=lead)
    stray = batches.Read("orders", "*", Names("load_test"), timezone.now(), 500)
    mistaken = batches.record(actor=lead, source="warehouse", batch="staging-queries.csv", reads=[stray])
    taking_back.take_back_batch(mistaken, actor=lead, reason="These are the logs of the staging copy.")


def _send(source: str, habits: list[Habit], world: _World, covers: batches.Covers, lead: User) -> None:
    reads, ran = [], {}
    for day in range(clock.day_of(covers.start), clock.day_of(covers.end) + 1):
        for habit in habits:
            if (habit.login, day) not in ran:
                ran[habit.login, day] = habit.queries_on(day)
            at, count = ran[habit.login, day]
            if count and covers.start < at <= covers.end and (target := world.target(habit, day, at)):
                reads.append(habit.read(*target, at, count))
    batch = f"queries-{covers.start:%Y-%m-%dT%H%M%S}.csv"
    stored = batches.record(actor=lead, source=source, batch=batch, reads=reads, covers=covers)
    if source == "warehouse":
        lineage.arrive(stored, covers.end, lead)
