"""The geometry of a strip of covered time. templates/sources/_strip.html draws it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from governance.engine.deprecations.coverage import Span, gaps, intersect
from governance.services.usage.sources import Covered
from governance.web import dates
from governance.web.charts import Axis

DAYS = 100  # the longest quiet window
THINNEST = 0.35  # percent: a gap of minutes blocks as surely as one of days, so it must show
MOST_GAPS_LISTED = 10


class Piece(NamedTuple):
    x: str
    width: str
    span: Span


@dataclass(frozen=True)
class Strip:
    covered: Covered

    @property
    def axis(self) -> Axis:
        return Axis(self.covered.now - timedelta(days=DAYS), self.covered.now, self.covered.now)

    def bars(self) -> list[Piece]:
        return [self._piece(span) for span in intersect(self.covered.spans, (self._window,))]

    def holes(self) -> list[Piece]:
        """The time since the last log is too short to draw, until it has become a silence."""
        found = gaps(self.covered.spans, self._window)
        return [self._piece(gap) for gap in found if gap.end < self.covered.now or self.covered.is_silent]

    @property
    def latest_gaps(self) -> list[Span]:
        return list(reversed(self.covered.gaps[-MOST_GAPS_LISTED:]))

    @property
    def description(self) -> str:
        spans, count = self.covered.spans, len(self.covered.gaps)
        if not spans:
            return "No complete logs"
        ending = f"with {count:,} gap{'s' * (count > 1)}" if count else "with no gap"
        return f"{dates.day(spans[0].start)} to {dates.moment(spans[-1].end)}, {ending}"

    @property
    def _window(self) -> Span:
        return Span(self.axis.start, self.axis.end)

    def _piece(self, span: Span) -> Piece:
        start, end = map(self.axis.place, span)
        width = max(end - start, THINNEST)
        return Piece(f"{min(start, 100 - width):.2f}%", f"{width:.2f}%", span)
