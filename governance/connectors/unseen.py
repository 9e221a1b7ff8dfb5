"""Views, routines and triggers that a login was once shown, and is shown no longer.

Where a platform lists only what the login has a grant on, a lost grant looks like a drop. So each stays in the
catalog as it was last seen, and stays a dependent, until it is known to be gone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from governance.connectors.base import Request, Trouble
from governance.connectors.troubles import some_of
from governance.engine.usage.live.snapshots import short_key
from governance.engine.usage.schema.objects import Action, Definition, Key, Kind, Logged, may_be, written
from governance.engine.usage.schema.remembered import WINDOW
from governance.engine.usage.schema.reports import Dump

_REMEDY = "Each stays a dependent until it is shown again or known to be dropped. Check the connection's grants."


class _Lost(NamedTuple):
    """It went out of sight between these two times, in epoch seconds."""

    last_seen: float
    noticed: float


class Unseen:
    def __init__(self, remembered: Mapping[str, Any], request: Request, now: datetime) -> None:
        self._now, self._looked_at = now, remembered.get("looked_at", 0)
        self.objects = request.options.known.objects() if request.options.known else {}  # with those that it keeps
        self._lost: dict[Key, _Lost] = {}
        if lost := remembered.get("lost"):
            self._lost = {key: _Lost(*lost[name]) for key in self.objects if (name := short_key(*key)) in lost}

    @property
    def shown(self) -> dict[Key, Definition]:
        return {key: definition for key, definition in self.objects.items() if key not in self._lost}

    def kept_in(self, dump: Dump, may_be_hidden: Callable[[Key], bool]) -> Dump:
        objects, lost = dict(dump.objects), {}
        for key, before in self.objects.items():
            if before.kind is Kind.TABLE:
                continue
            if key not in objects and may_be_hidden(key):
                objects[key] = before
                lost[key] = self._lost.get(key, _Lost(self._looked_at, self._now.timestamp()))
            elif key in objects and objects[key].tables_unknown and not objects[key].uses:
                objects[key] = objects[key].either(before)  # Only its definition is hidden.
        self.objects, self._lost = objects, lost
        return replace(dump, objects=objects)

    def without_dropped(self, changes: Sequence[Logged]) -> Dump | None:
        """The catalog without those that a history shows to be gone, or None if it shows none."""
        dropped = {key for key, lost in self._lost.items() if _is_dropped(key, lost.last_seen, changes)}
        if not dropped:
            return None
        self.objects = {key: each for key, each in self.objects.items() if key not in dropped}
        self._lost = {key: each for key, each in self._lost.items() if key not in dropped}
        return Dump(self.objects, short_key(self._now.isoformat()), written_at=self._now)

    def troubles(self, drops_known_until: datetime) -> list[Trouble]:
        """A history is late, so one is not named while it may yet turn out to have been dropped."""
        first, last = (self._now - WINDOW).timestamp(), drops_known_until.timestamp()
        names = sorted({_label(key) for key, lost in self._lost.items() if first < lost.noticed <= last})
        if not names:
            return []
        message = f"It is no longer shown these, and cannot tell whether they were dropped: {some_of(names)}."
        return [Trouble("unseen", message, _REMEDY, names=tuple(names))]

    def remembered(self) -> dict[str, Any]:
        lost = {short_key(*key): list(each) for key, each in self._lost.items()}
        return {"looked_at": self._now.timestamp(), "lost": lost}


def _is_dropped(key: Key, last_seen: float, changes: Sequence[Logged]) -> bool:
    """To drop a view and make it again is a common way to lose its grants."""
    is_dropped = False
    for at, database, change in sorted(changes, key=lambda logged: logged.at):
        name = change.key.location._replace(database=change.key.location.database or database)
        if at.timestamp() < last_seen or not may_be(name, key.location):
            continue
        if change.action is Action.DROP_SCHEMA:
            is_dropped = True
        elif change.key.namespace is key.namespace:
            is_dropped = change.action in (Action.DROP, Action.MOVE)
    return is_dropped


def _label(key: Key) -> str:
    return f"{key.name} on {written(key.location)}" if key.name else written(key.location)
