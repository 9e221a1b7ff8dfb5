"""A deprecation's assessment as pages show it: a sentence, a colour, and the rows of its usage table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpResponse

from governance.engine.deprecations.coverage import SourceCoverage, Span
from governance.engine.deprecations.statuses import Status
from governance.engine.paths import format_path, parse_path
from governance.models import Deprecation, Reply, User
from governance.services.deprecations import at_risk, replacing, stages, usage_table
from governance.services.deprecations.assessment_cache import CachedRow, Outline
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.receipts import Receipt, Receipts
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.permissions import acts_for
from governance.web import charts
from governance.web.shortcuts import csv_response

TONES = {"ready": "ok", "overdue": "bad", "at_risk": "warn", "open": "info", "completed": "ok", "cancelled": "neutral"}
LABELS = {"open": "Running"}
STATUS_TONES = {Status.ACTIVE: "bad", Status.UNKNOWN: "warn", Status.QUIET: "ok", Status.MIGRATED: "ok"}
CSV_HEADER = (
    *("deprecation", "contract", "field", "sunset", "consumer", "team", "contact", "reader", "status"),
    *("self_reported", "reads_30_days", "last_read_at", "evidence", "told", "notices", "places"),
)


@dataclass(frozen=True)
class Progress:
    assessment: Assessment
    bar: charts.Bar

    @classmethod
    def of(cls, assessment: Assessment) -> "Progress":
        axis = charts.Axis.of(assessment.deprecation, assessment.now)
        return cls(assessment, axis.bar(assessment.deprecation, stages.went_out(assessment)))

    @property
    def deprecation(self) -> Deprecation:
        return self.assessment.deprecation

    @cached_property
    def standing(self) -> str:
        return at_risk.standing_of(self.assessment)

    @property
    def label(self) -> str:
        return LABELS.get(self.standing, "")

    @property
    def tone(self) -> str:
        return TONES[self.standing]

    @property
    def covered(self) -> Span | None:
        return self.assessment.coverage.current(self.assessment.now)

    @property
    def silent_sources(self) -> list[SourceCoverage]:
        return self.assessment.coverage.silent(self.assessment.now)

    @property
    def unpublished_replacements(self) -> list[str]:
        named = map(parse_path, self.deprecation.replacements)
        return [format_path(path) for path in replacing.unpublished(self.deprecation.track.current.parsed, named)]

    @property
    def tally(self) -> list[tuple[Status, int, str]]:
        counts = Counter(party.status for party in self.assessment.parties)
        return [(status, counts[status], STATUS_TONES[status]) for status in Status if counts[status]]

    @property
    def sentence(self) -> str:
        """Who remains. It never says that nobody reads what logs cannot see."""
        parties, noun = self.assessment.parties, noun_of(self.deprecation)
        if self.assessment.remaining:
            return _who_remains(parties, noun, self.deprecation.field_stays)
        clear = _all_clear(len(parties), self.deprecation.field_stays) if parties else ""
        return (clear or f"No consumer is known to depend on this {noun}.") + self._caveat

    @property
    def _caveat(self) -> str:
        doubts = self.assessment.open_doubts
        if any(doubt.is_dependent for doubt in doubts):
            return " But something in the database depends on it."
        if not self.covered:
            return " Without current logs, there may be readers that nobody sees."
        if len(doubts) > 1:
            return f" But {len(doubts):,} doubts are open."
        return " But one doubt is open." if doubts else ""


class Brief(at_risk.ListRow):
    """A deprecation as one row of a list."""

    @property
    def tone(self) -> str:
        return TONES[self.standing]

    @property
    def label(self) -> str:
        return LABELS.get(self.standing, "")

    @property
    def sentence(self) -> str:
        """Only for one in which somebody remains."""
        return _who_remains(self.outline.places, noun_of(self.deprecation), self.deprecation.field_stays)


def briefs(shown: Sequence[Outline]) -> list[Brief]:
    return [Brief(*each) for each in at_risk.outlines(shown)]


def noun_of(deprecation: Deprecation) -> str:
    return ("version", "table", "field")[min(len(deprecation.path), 2)]


def _all_clear(count: int, field_stays: bool) -> str:
    done = "ready" if field_stays else "migrated"
    return f"Its one consumer is {done} or quiet." if count == 1 else f"All {count:,} consumers are {done} or quiet."


def _who_remains(parties: Sequence[UsageRow | CachedRow], noun: str, field_stays: bool) -> str:
    counts = Counter(party.status for party in parties)
    active, unknown = counts[Status.ACTIVE], counts[Status.UNKNOWN]
    count = active + unknown if field_stays else active or unknown
    who = "Its one consumer" if len(parties) == 1 else f"{count:,} of {len(parties):,} consumers"
    if field_stays:
        return f"{who} {'is' if count == 1 else 'are'} not yet ready for this change."
    if not active:
        return f"{who} may still read this {noun}."
    more = f", and {unknown:,} more may" if unknown else ""
    return f"{who} still read{'s' if active == 1 else ''} this {noun}{more}."


@dataclass(frozen=True)
class Line:
    """A row of the usage table, for one viewer."""

    row: usage_table.Row
    series: charts.Series
    receipts: list[Receipt]
    viewer: User

    @property
    def tone(self) -> str:
        return STATUS_TONES[self.row.party.status] if self.row.party.status.remains else "neutral"

    @property
    def is_nobodys(self) -> bool:
        consumer = self.row.party.consumer
        return consumer is None or consumer.unclaimed

    @property
    def may_ignore(self) -> bool:
        return self.row.party.consumer is None and acts_for(self.viewer, self.row.deprecation.contract.team_id)

    @property
    def wants_time(self) -> bool:
        party = self.row.party
        asked = party.replies[-1] if party.replies and party.replies[-1].kind == Reply.Kind.MORE_TIME else None
        granted = asked and asked.until and asked.until <= self.row.deprecation.sunset
        return bool(asked and not asked.declined_at) and party.status.remains and not granted

    @property
    def reached(self) -> list[Receipt]:
        return [receipt for receipt in self.receipts if receipt.arrived_at]


def lines(
    assessments: Iterable[Assessment], chosen: Sequence[tuple[Deprecation, UsageRow]], viewer: User
) -> list[Line]:
    by_id = {assessment.deprecation.pk: assessment for assessment in assessments}
    receipts = Receipts(party for _, party in chosen)
    found = []
    for row in usage_table.counted(chosen):
        assessment = by_id[row.deprecation.pk]
        series = charts.series(row.daily, assessment.coverage, assessment.now)
        found.append(Line(row, series, receipts.of(row.party), viewer))
    return found


def as_csv(filename: str, shown: Iterable[Line]) -> HttpResponse:
    return csv_response(filename, CSV_HEADER, map(_csv_row, shown))


def _csv_row(line: Line) -> tuple[object, ...]:
    row, deprecation, party = line.row, line.row.deprecation, line.row.party
    consumer = party.consumer
    known = (consumer.slug, consumer.team.slug, consumer.contact) if consumer else ("", "", "")
    notices = "; ".join(f"{each.name} ({' + '.join(each.ways)})" for each in reversed(line.reached))
    return (
        *(deprecation.pk, deprecation.contract.slug, deprecation.subject, deprecation.sunset, *known, row.reader),
        *(party.status, _yes(party.status is Status.MIGRATED), None if line.series.is_blind else row.reads),
        *(party.last_read_at, row.evidence, _yes(row.told), notices),
        "; ".join(map(str, row.places.telling)),
    )


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"
