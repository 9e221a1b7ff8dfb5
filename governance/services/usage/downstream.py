"""Who is downstream of a field: the readers and subscribers of whatever is derived from it.

Any number of fields take the same few queries, and only one where no source has lineage.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from governance.engine.deprecations import statuses
from governance.engine.paths import FieldPath, format_path
from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Build, EdgeKind
from governance.engine.usage.lineage.graph import Hop
from governance.engine.usage.schema.objects import EVERY
from governance.models import Consumer, Contract, Track
from governance.services.lineage import graphs, scopes
from governance.services.lineage.documents import Builder
from governance.services.lineage.graphs import KnownLineage
from governance.services.usage import scan_catalog, stored_places
from governance.services.usage.dependents import Use
from governance.services.usage.derived_uses import SUBSCRIBED, DerivedUse, DerivedUses

LISTED_FOR = timedelta(days=statuses.UNREGISTERED_QUIET_DAYS)  # at least, after a last read
HOW = {"named": "by name", "star": "SELECT *", "possible": "may read it", SUBSCRIBED: "subscribes"}


class Subject(NamedTuple):
    track: Track
    path: FieldPath
    until: datetime  # where readers' quiet windows end


class Step(NamedTuple):
    """A build that reads the field, itself or through views, and so must change before the field can go."""

    build: Build
    table: str
    builder: Builder | None
    is_first: bool  # it names the field's own table

    def is_run_by(self, use: Use) -> bool:
        return self.builder is not None and self.builder.reader_id == use.reader_id


@dataclass(frozen=True, slots=True)
class Route:
    """One way from the field to someone who uses what it feeds."""

    origin: str  # the field
    use: DerivedUse
    hop: Hop
    table: str
    through: tuple[str, ...]
    steps: tuple[Step, ...]
    names_it: bool  # within its quiet window, or by subscribing
    is_own: bool  # it runs one of the steps itself

    @property
    def consumer(self) -> Consumer | None:
        return self.use.consumer

    @property
    def label(self) -> str:
        return str(self.use.consumer or self.use.login)

    @property
    def column(self) -> str | None:
        return self.hop.column

    @property
    def end(self) -> str:
        """`marts.revenue.buyer`, or `the rows of marts.revenue`."""
        if self.column and self.column != EVERY:
            return f"{self.table}.{self.column}"
        return f"the rows of {self.table}" if self.hop.kind is EdgeKind.ROWS else self.table

    @property
    def how(self) -> str:
        return HOW[self.use.evidence]

    @property
    def is_through_views_only(self) -> bool:
        return all(hop.build.is_view for hop in chain_of(self.hop))


@dataclass(frozen=True)
class Reach:
    """All that is derived from one field, and who uses it."""

    hops: Sequence[Hop] = ()
    routes: Sequence[Route] = ()
    steps: Sequence[Step] = ()
    labels: dict[Location, str] = field(default_factory=dict)
    contracts: dict[Location, list[Contract]] = field(default_factory=dict)  # on the derived tables

    @cached_property
    def listed(self) -> list[Route]:
        """One for each reader, table and column, or for a table of which it uses no column that the field feeds."""
        best: dict[tuple[object, str, str | None], Route] = {}
        for route in sorted(self.routes, key=lambda each: (not each.names_it, len(each.through))):
            if not route.is_own:
                best.setdefault((route.use.who, route.table, route.column), route)
        with_columns = {key[:2] for key in best if key[2]}
        found = [route for key, route in best.items() if key[2] or key[:2] not in with_columns]
        return sorted(found, key=lambda route: (route.consumer is None, route.label, route.table, route.column or ""))

    @cached_property
    def _naming(self) -> dict[int, list[Route]]:
        found = defaultdict(list)
        for route in sorted(self.routes, key=lambda each: each.is_own):
            for step in route.steps if route.names_it else ():
                found[id(step.build)].append(route)
        return found

    def naming(self, step: Step) -> list[Route]:
        """The ways in which what a step feeds is named. Those of its own consumer come last."""
        return self._naming.get(id(step.build), [])


NOWHERE = Reach()


def chain_of(hop: Hop) -> list[Hop]:
    """From the field's side."""
    hops = [hop]
    while hops[-1].before:
        hops.append(hops[-1].before)
    return hops[::-1]


def reach(track: Track, path: FieldPath, now: datetime) -> Reach:
    return reaches([Subject(track, path, now)])[0]


def reaches(subjects: Sequence[Subject]) -> list[Reach]:
    known = graphs.current() if subjects else None
    if known is None:
        return [NOWHERE] * len(subjects)
    catalogs, followed = scan_catalog.of_tracks({each.track for each in subjects}), []
    for track, path, _ in subjects:
        targets = stored_places.targets(catalogs[track.pk], path)
        followed.append([hop for target in targets for hop in known.follow(target.places, target.column)])
    if not any(followed):
        return [NOWHERE] * len(subjects)
    every_hop = [hop for hops in followed for hop in hops]
    builders = filter(None, (known.builder_of(hop.build) for hop in every_hop))
    contract_ids = {each.track.contract_id for each in subjects}
    uses = DerivedUses({hop.table for hop in every_hop}, contract_ids, {each.reader_id for each in builders})
    return [_Follower(subject, hops, known, uses).reach() for subject, hops in zip(subjects, followed, strict=True)]


class _Follower:
    def __init__(self, subject: Subject, hops: list[Hop], known: KnownLineage, uses: DerivedUses) -> None:
        self._subject, self._hops, self._known, self._uses = subject, hops, known, uses
        self._origin = format_path(subject.path)
        self._team_id = uses.team_of(subject.track.contract_id)
        self._building = {builder.reader_id for hop in hops if (builder := known.builder_of(hop.build))}

    def reach(self) -> Reach:
        track, steps = self._subject.track, {}
        routes: list[Route] = []
        for hop in self._hops:
            own_steps = tuple(self._steps_to(hop))
            steps.update({id(step.build): step for step in own_steps})
            routes += self._routes(hop, own_steps)
        tables = {hop.table for hop in self._hops}
        labels = {table: self._known.label(table) for table in tables}
        contracts = {table: self._uses.contracts_on(table, track) for table in tables}
        return Reach(self._hops, routes, list(steps.values()), labels, contracts)

    def _steps_to(self, end: Hop) -> Iterator[Step]:
        for hop in chain_of(end):
            builder = self._known.builder_of(hop.build)
            if builder and not scopes.includes(builder.teams, self._team_id):
                builder = None
            yield Step(hop.build, self._known.label(hop.table), builder, is_first=hop.before is None)
            if not hop.build.is_view:
                return

    def _routes(self, hop: Hop, steps: tuple[Step, ...]) -> Iterator[Route]:
        table, through = self._known.label(hop.table), tuple(map(self._known.label, hop.through))
        for use in self._uses.of(hop.table, self._subject.track, self._team_id):
            is_fed = hop.column in (None, EVERY) or use.column in (hop.column, EVERY)
            if is_fed and use.is_within(max(use.window, LISTED_FOR), self._subject.until):
                names_it = self._names(use, hop) and use.is_within(use.window, self._subject.until)
                yield Route(self._origin, use, hop, table, through, steps, names_it, self._is_own(use, steps))

    def _names(self, use: DerivedUse, hop: Hop) -> bool:
        """Where it is not known which column a possible edge feeds, only the field's own name counts."""
        if use.evidence not in ("named", SUBSCRIBED) or (use.column == EVERY and use.evidence == SUBSCRIBED):
            return False
        if hop.column is None and hop.kind is EdgeKind.POSSIBLE:
            return use.column == "".join(self._subject.path[1:2]).lower()
        return True

    def _is_own(self, use: DerivedUse, steps: Iterable[Step]) -> bool:
        builders = [step.builder for step in steps if step.builder]
        if use.consumer:
            return any(use.consumer in self._uses.consumers_of(builder.reader_id) for builder in builders)
        return use.reader_id in self._building and any(builder.login == use.login for builder in builders)


def by_consumer(routes: Iterable[Route]) -> dict[Consumer, list[Route]]:
    found = defaultdict(list)
    for route in routes:
        if route.consumer:
            found[route.consumer].append(route)
    return dict(found)
