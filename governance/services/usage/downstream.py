"""Who is downstream of a field: the readers and subscribers of whatever is derived from it.

Any number of fields take the same few queries, and only one where no source has lineage.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from governance.engine.deprecations import statuses
from governance.engine.paths import FieldPath, format_path
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.edges import GENERATED, Build, EdgeKind
from governance.engine.usage.lineage.graph import Hop
from governance.engine.usage.schema.objects import EVERY, location_of, may_be
from governance.models import Consumer, Contract, Track
from governance.services.lineage import graphs, scopes
from governance.services.lineage.documents import Builder
from governance.services.lineage.graphs import KnownLineage
from governance.services.usage import scan_catalog, stored_places
from governance.services.usage.dependents import Use
from governance.services.usage.derived_uses import SUBSCRIBED, DerivedUse, DerivedUses

# After a last read, unless the reader's quiet window is longer. It may read less often than it says, or has shown.
LISTED_FOR = timedelta(days=max(statuses.QUIET_DAYS.values()))
RECENT_FOR = timedelta(days=statuses.UNREGISTERED_QUIET_DAYS)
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
    owners: Sequence[Consumer | None]  # of the builder, with None if it counts as an unregistered login
    is_first: bool  # it names the field's own table

    @property
    def maker(self) -> str:
        """The consumer that runs it, or else the login. Empty where that is not known."""
        return next((str(each) for each in self.owners if each), self.builder.login if self.builder else "")

    @property
    def label(self) -> str:
        """`the view bi.buyers (analytics-dbt)`"""
        if self.build.made_by:
            return self.build.made_by
        what = f"the view {self.table}" if self.build.is_view else f"the job that builds {self.table}"
        return f"{what} ({self.maker})" if self.maker else what

    def reads_among(self, consumer: Consumer | None, uses: Sequence[Use]) -> list[Use]:
        """Those of one consumer's, or one login's, reads of the field that are this step's.

        A job may read the field under one tag, into a temporary table, and write its table under another.
        """
        if self.builder is None or consumer not in self.owners:
            return []
        same = [use for use in uses if use.reader_id == self.builder.reader_id]
        return same or [use for use in uses if use.login == self.builder.login and not use.sighting]


@dataclass(frozen=True, slots=True)
class Route:
    """One way from the field to someone who uses what it feeds."""

    origin: str  # the field
    use: DerivedUse
    hop: Hop
    table: str
    column: str | None  # None where the field decides the table's rows, or where the column cannot be told
    through: tuple[str, ...]
    steps: tuple[Step, ...]
    names_it: bool  # within its quiet window, or by subscribing
    is_recent: bool
    is_own: bool  # it runs one of the steps itself
    places: tuple[str, ...]  # the dbt models, dashboards and applications behind it

    @property
    def consumer(self) -> Consumer | None:
        return self.use.consumer

    @property
    def label(self) -> str:
        return str(self.use.consumer or self.use.login)

    @property
    def is_possible(self) -> bool:
        return self.hop.kind is EdgeKind.POSSIBLE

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
    def first_steps(self) -> list[Step]:
        """Those that name the field itself, where the change belongs."""
        return [step for step in self.steps if step.is_first]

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
    known: KnownLineage | None = None

    def views_behind(self, name: str) -> list[Step]:
        """The views that name the field, and that a query on this view goes through. It may be one of them."""
        table, found = location_of(name.split(".")), []
        for step in self.steps:
            if self.known and step.is_first and step.build.is_view:
                above = self.known.follow((step.build.table,), ())
                views = [hop.table for hop in above if all(each.build.is_view for each in chain_of(hop))]
                if any(may_be(table, view) for view in (step.build.table, *views)):
                    found.append(step)
        return found

    @cached_property
    def listed(self) -> list[Route]:
        """One for each reader, table and column, or for a table of which it uses no column that the field feeds."""
        alike = defaultdict(list)
        for route in self.routes:
            if not route.is_own:
                alike[route.use.who, route.table, route.column].append(route)
        with_columns = {key[:2] for key in alike if key[2]}
        found = [_as_one(routes) for key, routes in alike.items() if key[2] or key[:2] not in with_columns]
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


def _as_one(routes: list[Route]) -> Route:
    """The most telling, with the places and the steps of all. Each way begins with its own first step."""
    routes = sorted(routes, key=lambda each: (not each.is_recent, not each.names_it, len(each.through)))
    places = dict.fromkeys(place for route in routes for place in route.places)
    return replace(routes[0], places=tuple(places), steps=_each_once(step for route in routes for step in route.steps))


def _each_once(steps: Iterable[Step]) -> tuple[Step, ...]:
    """One that reads the field both itself and through a view is a first step."""
    found: dict[int, Step] = {}
    for step in steps:
        if step.is_first or id(step.build) not in found:
            found[id(step.build)] = step
    return tuple(found.values())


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
        followed.append([hop for target in targets for hop in known.follow(tuple(target.places), target.column)])
    if not any(followed):
        return [NOWHERE] * len(subjects)
    every_hop = [hop for hops in followed for hop in hops]
    builders = filter(None, (known.builder_of(hop.build) for hop in every_hop))
    contract_ids = {each.track.contract_id for each in subjects}
    uses = DerivedUses(every_hop, contract_ids, {each.reader_id for each in builders})
    return [
        _Follower(subject, catalogs[subject.track.pk], hops, known, uses).reach()
        for subject, hops in zip(subjects, followed, strict=True)
    ]


class _Follower:
    def __init__(
        self, subject: Subject, catalog: Catalog, hops: list[Hop], known: KnownLineage, uses: DerivedUses
    ) -> None:
        self._subject, self._hops, self._known, self._uses = subject, hops, known, uses
        self._origin = format_path(subject.path)
        fields = [each for table in catalog.tables if table.path == subject.path[:1] for each in table.children]
        self._fields = {each.stored_name for each in fields}
        self._stored_name = next((each.stored_name for each in fields if each.path == subject.path[:2]), "")
        self._team_id = uses.team_of(subject.track.contract_id)
        self._building = {builder.reader_id for hop in hops if (builder := known.builder_of(hop.build))}

    def reach(self) -> Reach:
        track, steps = self._subject.track, list[Step]()
        routes: list[Route] = []
        for hop in self._hops:
            own_steps = tuple(self._steps_to(hop))
            steps += own_steps
            routes += self._routes(hop, own_steps)
        tables = {hop.table for hop in self._hops}
        labels = {table: self._known.label(table) for table in tables}
        contracts = {table: self._uses.contracts_on(table, track) for table in tables}
        return Reach(self._hops, routes, _each_once(steps), labels, contracts, self._known)

    def _steps_to(self, end: Hop) -> Iterator[Step]:
        for hop in chain_of(end):
            builder = self._known.builder_of(hop.build)
            if builder and not scopes.includes(builder.teams, self._team_id):
                builder = None
            owners = self._uses.consumers_of(builder.reader_id) if builder else []
            yield Step(hop.build, self._known.label(hop.table), builder, owners, is_first=hop.before is None)
            if not hop.build.is_view:
                return

    def _routes(self, hop: Hop, steps: tuple[Step, ...]) -> Iterator[Route]:
        table, through = self._known.label(hop.table), tuple(map(self._known.label, hop.through))
        until = self._subject.until
        is_beside = hop.before is None and hop.build.job == GENERATED
        for use in self._uses.of(hop.table, hop.column, self._subject.track, self._team_id, is_beside=is_beside):
            if use.is_within(max(use.window, LISTED_FOR), until):
                column, place = self._column(use, hop), self._uses.place_of(use)
                yield Route(
                    *(self._origin, use, hop, table, column, through, steps),
                    names_it=self._names(use, hop, column) and use.is_within(use.window, until),
                    is_recent=use.is_within(max(use.window, RECENT_FOR), until),
                    is_own=self._is_own(use, steps),
                    places=(place,) if place else (),
                )

    def _column(self, use: DerivedUse, hop: Hop) -> str | None:
        """Where any column may be fed, one with the field's own name is taken to be."""
        if hop.column is None and hop.kind is EdgeKind.POSSIBLE and use.column:
            return use.column if use.column == self._stored_name else None
        return hop.column

    def _is_own(self, use: DerivedUse, steps: Iterable[Step]) -> bool:
        if use.consumer:
            return any(use.consumer in step.owners for step in steps)
        logins = [step.builder.login for step in steps if step.builder]
        return use.reader_id in self._building and use.login in logins

    def _names(self, use: DerivedUse, hop: Hop, column: str | None) -> bool:
        """A possible read of that column counts: a scan that did not know the table could not place a bare name."""
        if use.column == EVERY:
            return False
        if column is None and hop.kind is EdgeKind.POSSIBLE:
            return bool(use.column) and not self._is_another_fields_copy(use.column, hop)
        return use.evidence in ("named", SUBSCRIBED) or use.column == column

    def _is_another_fields_copy(self, column: str, hop: Hop) -> bool:
        """Where a `*` took the field along, any column may hold it, but for those that are named after other fields."""
        is_named = any(edge.column[:1] == (self._stored_name,) for edge in hop.first.edges)
        return not is_named and column in self._fields


def by_consumer(routes: Iterable[Route]) -> dict[Consumer, list[Route]]:
    found = defaultdict(list)
    for route in routes:
        if route.consumer:
            found[route.consumer].append(route)
    return dict(found)
