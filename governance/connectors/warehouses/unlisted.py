"""What queries and views read, and the catalog does not list. It may be a view of a contracted table.

A catalog that lists everything clears such a doubt by itself: what it lacks has been dropped. This is for platforms
that list only one database, or only what the login has grants on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from governance.connectors.base import Trouble
from governance.connectors.troubles import some_of
from governance.engine.usage.catalog import Location
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.objects import TEMPORARY, Action, Definition, Key, Kind, Logged, may_be, written
from governance.engine.usage.schema.remembered import WINDOW
from governance.engine.usage.schema.reports import Access, Seen
from governance.engine.usage.sql.built_ins import is_system

Objects = Mapping[Key, Definition]

_MOST = 2_000  # names of each sort in a cursor
_MAKERS_OWN = ("samples", "sys:internal")
_OTHERS = "*"  # the name that stands for those for which there was no room
TABLE, VIEW, GONE = "table", "view", "gone"


class Event(NamedTuple):
    """The last thing that is known to have happened to a name."""

    at: float
    left: str  # TABLE, VIEW or GONE


class Unlisted:
    def __init__(self, remembered: Mapping[str, Any], listed: Objects, may_hide: Callable[[str], bool]) -> None:
        """`may_hide` says whether a database, which is empty where a query does not show it, may hold more."""
        self._may_hide, self._listed = may_hide, listed
        self._places = _by_name(key.location for key in listed)
        self._reads = {Location(*name): at for *name, at in remembered.get("reads", ())}
        self._events = {Location(*name): Event(at, left) for *name, at, left in remembered.get("events", ())}

    def take_in(self, result: LogResult, listed_before: Objects, now: datetime) -> None:
        for key, definition in listed_before.items():
            if definition.kind is Kind.TABLE:  # The history shows its DROP later than the catalog does.
                self._happened(key.location, Event(now.timestamp(), TABLE))
        for logged in result.changes:
            if not logged.change.key.namespace.is_attached:
                self._follow(logged)
        for use in result.table_uses:
            if use.access in (Access.READ, Access.CALL):
                self._read(use.table, use.last_at)
        for subject, last in result.seen.items():
            if subject.seen is Seen.UNKNOWN_OBJECT:
                self._read(subject.location, last.at)
        self._forget((now - WINDOW).timestamp())

    def _follow(self, logged: Logged) -> None:
        change, at = logged.change, logged.at.timestamp()
        name = change.key.location._replace(database=change.key.location.database or logged.database)
        if change.action is Action.MOVE and change.to and name in self._events:
            new = Location(*(after or before for before, after in zip(name, change.to.location, strict=True)))
            self._happened(new, Event(at, self._events[name].left))
        if change.action in (Action.DROP, Action.MOVE):
            self._happened(name, Event(at, GONE))
        elif change.definition and (change.definition.kind is Kind.TABLE or name.schema == TEMPORARY):
            self._happened(name, Event(at, TABLE))
        elif change.definition:
            self._happened(name, Event(at, VIEW))
            self._read(name, logged.at)

    def _happened(self, name: Location, event: Event) -> None:
        if name.schema == TEMPORARY or self._is_unlisted(name):
            self._events[name] = max(event, self._events.get(name, event))

    def _read(self, name: Location, at: datetime) -> None:
        self._reads[name] = max(at.timestamp(), self._reads.get(name, 0))

    def _is_unlisted(self, name: Location) -> bool:
        if not self._may_hide(name.database) or name.database in _MAKERS_OWN or is_system(name):
            return False
        return not any(may_be(name, each) for each in self._places.get(name.name, ()))

    def _forget(self, before: float) -> None:
        recent = {name: at for name, at in self._reads.items() if at > before}
        self._reads = {}
        for name, at in sorted(self._unexplained(recent), key=lambda each: each[1], reverse=True):
            if len(self._reads) >= _MOST:
                name = Location(name.database, "", _OTHERS)
            self._reads.setdefault(name, at)
        events = sorted(self._events.items(), key=lambda each: each[1])[-_MOST:]
        self._events = {name: event for name, event in events if event.at > before}

    def _unexplained(self, reads: Mapping[Location, float]) -> Iterator[tuple[Location, float]]:
        """A table hides nothing, and nor does what has been dropped since."""
        events = _by_name(self._events)
        for name, at in reads.items():
            last = max((self._events[each] for each in events.get(name.name, ()) if may_be(name, each)), default=None)
            is_explained = last and (last.left == TABLE or (last.left == GONE and last.at >= at))
            if self._is_unlisted(name) and not is_explained:
                yield name, at

    def remembered(self) -> dict[str, Any]:
        return {
            "reads": [[*name, at] for name, at in self._reads.items()],
            "events": [[*name, *event] for name, event in self._events.items()],
        }

    def troubles(self, remedy: str) -> list[Trouble]:
        under_views = {name: 0.0 for definition in self._listed.values() for name in definition.tables}
        names = {*self._reads, *(name for name, _ in self._unexplained(under_views))}
        places = tuple(sorted(self._widest(names)))
        if not places:
            return []
        message = f"Queries or views read what its catalog does not list, which may be views: {some_of(places)}."
        return [Trouble("unlisted", message, remedy, is_doubt=True, names=places)]

    def _widest(self, names: Iterable[Location]) -> set[str]:
        """A database or schema of which nothing is listed goes by its own name, so that it is accepted once."""
        databases = {key.location.database for key in self._listed}
        schemas = {key.location.schema for key in self._listed}
        found = set()
        for name in names:
            if name.database and name.database not in databases:
                found.add(name.database)
            elif name.schema and name.schema not in schemas:
                found.add(written(name._replace(name="")))
            else:
                found.add(written(name))
        return found


def _by_name(locations: Iterable[Location]) -> dict[str, list[Location]]:
    found = defaultdict(list)
    for location in locations:
        found[location.name].append(location)
    return found
