"""Which of a source's database servers a log comes from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from governance.engine.deprecations.coverage import Span
from governance.engine.usage.marks import Likeness, Marks

MAX_SERVER_NAME = 200


@dataclass(frozen=True, slots=True)
class ServerLogs:
    """Logs that are taken to be one server's."""

    name: str  # where they show one
    marks: tuple[Marks, ...]
    span: Span | None  # of their statements. None for a server that has only incomplete logs

    @classmethod
    def of(cls, name: str, written: Iterable[str]) -> "ServerLogs":
        marks = tuple(Marks.parse(text) for text in written if text)
        if not marks:
            return cls(name, (), None)
        first, last = min(each.first for each in marks), max(each.last for each in marks)
        return cls(name, marks, Span(_moment(first), _moment(last)))

    def plus(self, other: "ServerLogs") -> "ServerLogs":
        spans = [span for span in (self.span, other.span) if span]
        whole = Span(min(span.start for span in spans), max(span.end for span in spans)) if spans else None
        return ServerLogs(self.name or other.name, self.marks + other.marks, whole)

    def compare(self, other: "ServerLogs") -> Likeness:
        if self.name and other.name and self.name != other.name:
            return Likeness.DIFFERENT
        found = {ours.compare(theirs) for ours in self.marks for theirs in other.marks}
        if Likeness.DIFFERENT in found:
            return Likeness.DIFFERENT
        starts_alike = {each.first for each in self.marks} & {each.first for each in other.marks}
        return Likeness.SAME if Likeness.SAME in found or starts_alike else Likeness.UNKNOWN


def _moment(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)


def choose(logs: ServerLogs, known: Mapping[int, ServerLogs]) -> int | None:
    """The server that holds the same statements, or else the one that these continue. None if they fit no server.

    Taking one unnamed server for another does no harm: a log covers only one, so a stopped one still leaves a gap.
    """
    ranked = []
    for number, server in known.items():
        likeness = logs.compare(server)
        if likeness is Likeness.SAME:
            return number
        if likeness is Likeness.UNKNOWN and server.span:
            ranked.append((server.name != logs.name, _distance(logs.span, server.span), number))
    return min(ranked)[-1] if ranked else None


def _distance(ours: Span | None, theirs: Span) -> timedelta:
    if ours is None:
        return timedelta(0)
    return min(abs(ours.start - theirs.end), abs(theirs.start - ours.end))
