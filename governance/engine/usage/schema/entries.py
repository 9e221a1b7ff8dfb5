"""The objects of one catalog, as DDL changes them. Each has the time of its last change, so logs may come in any order.

Where it is unclear which object a statement means, nothing is taken away: a dependent too many can be accepted, and
one too few breaks a view.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.objects import (
    NOWHERE,
    TEMPORARY,
    Action,
    Change,
    Definition,
    Key,
    Kind,
    Logged,
    Need,
    may_be,
)

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    definition: Definition | None  # None if only its end was seen
    at: datetime
    batch: str = ""  # the import that last changed it
    is_from_dump: bool = False
    is_dropped: bool = False  # it is kept, so that an older log cannot bring it back
    moved_to: Key | None = None


class Entries:
    def __init__(self) -> None:
        self.all: dict[Key, Entry] = {}
        self.schemas: set[str] = set()  # that hold an object, or once did
        self._named: defaultdict[str, set[Key]] = defaultdict(set)  # by the name in their location
        self._users: defaultdict[str, set[Key]] = defaultdict(set)  # those that use, or once used, that name

    def put(self, key: Key, entry: Entry) -> None:
        self.all[key] = entry
        self.schemas.add(key.location.schema)
        self._named[key.location.name].add(key)
        if entry.definition:
            for location in entry.definition.tables | entry.definition.calls:
                self._users[location.name].add(key)

    def standing(self, key: Key) -> Definition | None:
        entry = self.all.get(key)
        return entry.definition if entry and not entry.is_dropped else None

    def named(self, name: str) -> list[Key]:
        return [key for key in self._named.get(name, ()) if self.standing(key)]

    def users(self, name: str) -> Iterator[tuple[Key, Definition]]:
        for key in list(self._users.get(name, ())):
            if definition := self.standing(key):
                yield key, definition


class Replay:
    """Applies one import's changes, in the order of their times."""

    def __init__(self, entries: Entries, batch: str, homes: set[str]) -> None:
        self._entries, self._batch = entries, batch
        self._homes = homes  # the databases that a dump, which names none, is taken to be of
        self._overtaken: dict[Key, Definition] = {}  # made under a name that a newer log has used since
        self._at = LONG_AGO

    def apply(self, logged: Logged) -> None:
        self._at = logged.at
        change = logged.change
        key = _in_database(change.key, logged.database)
        match change.action:
            case Action.CREATE | Action.EXTEND if change.definition:
                self._create(self._replaced(key, change), change.definition, extends=change.action is Action.EXTEND)
            case Action.DROP:
                for each in self._meant(key, change) or [self._slot(key)]:
                    self._drop(each, cascade=change.cascade)
            case Action.MOVE | Action.COPY if change.to:
                for each in self._meant(key, change) or [self._slot(key)]:
                    self._move(each, change.to, keeps=change.action is Action.COPY)
            case Action.DROP_SCHEMA | Action.MOVE_SCHEMA:
                self._change_schema(key.location, change)
            case Action.DROP_COLUMN | Action.RENAME_COLUMN:
                self._change_column(key, change)

    def _slot(self, key: Key) -> Key:
        """Where an object of that name is kept: with its database, unless a dump gave it without."""
        plain = key._replace(location=key.location._replace(database=""))
        if key not in self._entries.all and plain in self._entries.all and key.location.database in self._homes:
            return plain
        return key

    def _replaced(self, key: Key, change: Change) -> Key:
        """Where a new object goes. It may take the place of one whose name was written with more or fewer parts."""
        is_table = change.definition and change.definition.kind is Kind.TABLE  # which never replaces a view
        if change.action is Action.CREATE and key.location.name and not is_table:
            for each in self._meant(key, replace(change, if_exists=True)):
                if each.part == key.part and not self._may_be_namesakes(key, each):
                    return each
        return self._slot(key)

    def _may_be_namesakes(self, new: Key, old: Key) -> bool:
        """With no schema, an object is made in the first on its role's own path, which need not be `public`."""
        if new.namespace.is_attached or new.location.schema == old.location.schema:
            return False
        return not self._entries.schemas <= {"", "public", TEMPORARY}

    def _is_in(self, stored: Location, database: str) -> bool:
        if stored.database:
            return database in (stored.database, "")
        return not database or database in self._homes

    def _meant(self, key: Key, change: Change) -> list[Key]:
        """The objects that a DROP or an ALTER is about. A policy has one for each clause."""
        everywhere = key.location._replace(database="") == NOWHERE  # as in DROP PUBLICATION
        known = list(self._entries.all) if everywhere else self._entries.named(key.location.name)
        found = [
            each
            for each in known
            if (each.namespace, each.name) == (key.namespace, key.name)
            and self._is_in(each.location, key.location.database)
        ]
        if everywhere:
            return found
        found = _in_schema(found, key.location.schema, must_exist=not change.if_exists)
        exact = [each for each in found if each.part == key.part]
        if key.namespace is Kind.FUNCTION and (exact or len(found) > 1 or (change.if_exists and key.part)):
            return exact
        return found

    def _is_newer(self, key: Key) -> bool:
        entry = self._entries.all.get(key)
        return entry is not None and entry.at >= self._at

    def _create(self, key: Key, definition: Definition, *, extends: bool = False) -> None:
        if self._is_newer(key):
            self._overtaken[key] = definition
            self._follow_later_move(key, definition)
            return
        if extends:
            definition = definition.either(self._entries.standing(key))
        self._entries.put(key, Entry(definition=definition, at=self._at, batch=self._batch))

    def _follow_later_move(self, key: Key, definition: Definition) -> None:
        """A newer log, which came first, renamed this object without knowing what it was."""
        entry = self._entries.all[key]
        if entry.moved_to and entry.moved_to not in self._entries.all:
            self._entries.put(entry.moved_to, Entry(definition=definition, at=entry.at, batch=self._batch))

    def _end(self, key: Key, moved_to: Key | None = None) -> None:
        definition = None if moved_to else self._entries.standing(key)
        entry = Entry(definition=definition, at=self._at, batch=self._batch, is_dropped=True, moved_to=moved_to)
        self._entries.put(key, entry)

    def _drop(self, first: Key, *, cascade: bool) -> None:
        waiting = [first]
        while waiting:
            key = waiting.pop()
            self._overtaken.pop(key, None)
            if self._is_newer(key):
                continue
            if key.namespace is Kind.TABLE:
                waiting += self._attached_to(key.location)
            if cascade and not key.namespace.is_attached:
                waiting += [user for user, _ in self._bound_to(key)]
            self._end(key)

    def _attached_to(self, table: Location) -> list[Key]:
        return [
            key
            for key in self._entries.named(table.name)
            if key.namespace.is_attached and self._must_mean(key.location, Key(Kind.TABLE, table))
        ]

    def _bound_to(self, key: Key) -> Iterator[tuple[Key, Location]]:
        """Each object that the database ties to this one, with the name by which it does."""
        for user, definition in self._entries.users(key.location.name):
            if not definition.is_bound or self._is_newer(user):
                continue
            for name in definition.calls if key.namespace is Kind.FUNCTION else definition.tables:
                if self._must_mean(name._replace(database=name.database or user.location.database), key):
                    yield user, name

    def _must_mean(self, name: Location, key: Key) -> bool:
        if not may_be(name, key.location):
            return False
        database = name.database or key.location.database
        if name.database != key.location.database and database not in self._homes:
            return False
        rivals = [each for each in self._entries.named(name.name) if each.namespace is key.namespace and each != key]
        if any(may_be(name, rival.location) for rival in rivals):
            return False
        return name.schema == key.location.schema or self._entries.standing(key) is not None

    def _move(self, old: Key, to: Key, *, keeps: bool = False) -> None:
        location = Location(*(new or was for new, was in zip(to.location, old.location, strict=True)))
        new = self._slot(old._replace(location=location, name=to.name or old.name))
        if self._is_newer(old):
            if definition := self._overtaken.pop(old, None):
                self._create(new, definition, extends=keeps)
            return
        if not keeps and not old.namespace.is_attached:
            self._carry_along(old, location)
        if definition := self._entries.standing(old):
            self._create(new, definition, extends=keeps)
        if not keeps and new != old:
            self._end(old, moved_to=new)

    def _carry_along(self, old: Key, new: Location) -> None:
        attached = self._attached_to(old.location) if old.namespace is Kind.TABLE else []
        for user, name in list(self._bound_to(old)):
            self._rewrite(user, name, new._replace(database=name.database))
        for key in attached:
            self._move(key, key._replace(location=new))

    def _rewrite(self, user: Key, old: Location, new: Location, columns: tuple[str, str] | None = None) -> None:
        entry = self._entries.all[user]
        if entry.definition:
            definition = entry.definition.with_moved(old, new, columns)
            self._entries.put(user, replace(entry, definition=definition, batch=self._batch))

    def _change_schema(self, schema: Location, change: Change) -> None:
        for key in list(self._entries.all):
            is_inside = key.location.schema == schema.schema and self._is_in(key.location, schema.database)
            if not is_inside or not self._entries.standing(key):
                continue
            if change.to:
                self._move(key, change.to)
            else:
                self._drop(key, cascade=change.cascade)

    def _change_column(self, key: Key, change: Change) -> None:
        table = Key(Kind.TABLE, key.location)
        table = next(iter(self._meant(table, change)), self._slot(table))
        done = self._slot(table._replace(name=key.name))  # A mark, so that the same log changes nothing twice.
        if self._is_newer(done):
            return
        self._end(done)
        if (definition := self._entries.standing(table)) and definition.columns:
            self._entries.put(table, replace(self._entries.all[table], definition=replace(definition, columns=())))
        for user, name in list(self._bound_to(table)):
            if change.to:
                self._rewrite(user, name, name, (key.name, change.to.name))
            elif change.cascade and self._names(user, name, key.name):
                self._drop(user, cascade=True)
        for generated in self._meant(key._replace(namespace=Kind.GENERATED_COLUMN), replace(change, if_exists=True)):
            if change.to:
                self._move(generated, change.to)
            else:
                self._drop(generated, cascade=False)

    def _names(self, user: Key, table: Location, column: str) -> bool:
        definition = self._entries.standing(user)
        uses = definition.uses if definition else ()
        return any(use.table == table and use.column[:1] == (column,) and use.need is Need.NAMED for use in uses)


def _in_database(key: Key, database: str) -> Key:
    return key._replace(location=key.location._replace(database=key.location.database or database))


def _in_schema(keys: list[Key], schema: str, *, must_exist: bool) -> list[Key]:
    """Those in the schema. Where it or theirs is not known, those that it can only be."""
    schemas = {key.location.schema for key in keys}
    if schema and schema in schemas:
        return [key for key in keys if key.location.schema == schema]
    if len(schemas) != 1 or (schema and "" not in schemas):
        return []
    if must_exist or {schema, *schemas} <= {"", "public"}:
        return keys
    return []
