"""The views, functions and partitions that a scan knows, and the contracted fields that each one reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from governance.engine.usage.catalog import Catalog, Location, Place, key_word
from governance.engine.usage.schema.objects import (
    EVERY,
    EVERY_COLUMN,
    TEMPORARY,
    Action,
    Change,
    Column,
    Definition,
    Key,
    Kind,
    location_of,
    may_be,
    parts_of,
    written,
)
from governance.engine.usage.sql.findings import Findings
from governance.engine.usage.sql.scopes import UNKNOWN, Refs, Relation, deepest, joined
from governance.engine.usage.sql.search_paths import contracted_relations, widest

_MAX_DEPTH = 30  # of views on views, past which a column that is named counts only as taken by `*`

_Slot = tuple[str, Kind, str]  # among the objects of one name: the schema, the namespace and a function's arguments


@dataclass(frozen=True, slots=True)
class View:
    findings: Findings  # what any use of it reads
    relation: Relation = UNKNOWN


@dataclass(frozen=True, slots=True)
class _Held:
    definition: Definition
    earlier: frozenset[Definition] = frozenset()  # others that may be the true one, so their reads are possible
    database: str = ""
    since: datetime | None = None

    @property
    def all(self) -> frozenset[Definition]:
        return self.earlier | {self.definition}

    @property
    def is_plain_table(self) -> bool:
        return all(each.kind is Kind.TABLE and not each.parents for each in self.all)


class Views:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._by_name: defaultdict[str, dict[_Slot, _Held]] = defaultdict(dict)
        self._by_word: defaultdict[str, set[str]] = defaultdict(set)  # the names of all but plain tables
        self._ever: defaultdict[tuple[str, _Slot], set[Definition]] = defaultdict(set)
        self._views: dict[_Held, View] = {}
        self._relations: dict[Definition, Relation] = {}
        self._depth = 0
        self.revision = 0  # goes up whenever an earlier analysis may have become wrong

    def learn(self, key: Key, definition: Definition, since: datetime | None = None) -> None:
        """Add an object that is known before the scan."""
        if not key.namespace.is_attached:
            known = self._held(key)
            self._store(key, _Held(definition, known.all if known else frozenset(), key.location.database, since))
            self.revision += 1

    def apply(self, change: Change, *, is_sure: bool, at: datetime | None = None) -> None:
        """What was there stays possible until a change is known to have replaced it. A drop forgets nothing."""
        if change.key.namespace.is_attached:
            return
        is_sure = is_sure and change.action in (Action.CREATE, Action.MOVE)
        for key, held in self._outcomes(change):
            known = self._held(key)
            if known and not (is_sure and _is_replaced(known, key, at)):
                held = replace(held, earlier=(held.earlier | known.all) - {held.definition}, since=known.since)
            else:
                held = replace(held, since=at)
            self._change(key, held)

    def undo(self, change: Change) -> None:
        """The change failed or was rolled back, so an earlier definition may hold."""
        for key, _ in self._outcomes(change):
            if held := self._held(key):
                self._change(key, replace(held, earlier=frozenset(self._ever[key.location.name, _slot(key)])))

    def _outcomes(self, change: Change) -> list[tuple[Key, _Held]]:
        old = change.key.location
        if change.definition:
            return [(change.key, _Held(change.definition, database=old.database))]
        if not change.to or change.action not in (Action.MOVE, Action.COPY):
            return []
        new, moved = change.to.location, []
        for (schema, namespace, part), held in self._by_name.get(old.name, {}).items():
            if namespace is change.key.namespace and may_be(old, Location("", schema, old.name)):
                location = Location(held.database, new.schema or schema, new.name or old.name)
                moved.append((Key(namespace, location, part=part), held))
        return moved

    def _held(self, key: Key) -> _Held | None:
        return self._by_name.get(key.location.name, {}).get(_slot(key))

    def _change(self, key: Key, held: _Held) -> None:
        known = self._held(key)
        if known and (known.definition, known.earlier) == (held.definition, held.earlier):
            self._by_name[key.location.name][_slot(key)] = held
            return
        before = self._reach(known)
        self._store(key, held)
        if before != self._reach(held):
            self.revision += 1

    def _store(self, key: Key, held: _Held) -> None:
        name, known = key.location.name, self._held(key)
        self._by_name[name][_slot(key)] = held
        self._ever[name, _slot(key)].add(held.definition)
        if not held.is_plain_table or (known and not known.is_plain_table):
            self._by_word[key_word(name)].add(name)
            self._views.clear()
            self._relations.clear()

    def _reach(self, held: _Held | None) -> set[object]:
        """All that a query could learn from an object. It is empty for one that leads to no contract."""
        if held is None or held.is_plain_table:
            return set()
        view = self._view(held)
        reach: set[object] = {*view.findings.fields.items(), *view.relation.row()}
        return reach | {"tables unknown"} if view.findings.tables_unknown else reach

    def lead_to_contracts(self, words: Iterable[str]) -> set[str]:
        """Those of the words that name something through which a contracted field may be read."""
        return {
            word
            for word in self._by_word.keys() & words
            for name in self._by_word[word]
            if any(map(self._reach, self._by_name[name].values()))
        }

    def knows(self, name: Location) -> bool:
        slots = self._by_name.get(name.name, {})
        return any(may_be(name, Location(held.database, slot[0], name.name)) for slot, held in slots.items())

    def find(self, parts: Sequence[str], place: Place) -> list[View]:
        return [self._view(held) for held in self._named(location_of(list(parts)), widest(place).search_path)]

    def lasting(self, name: Location, place: Place) -> Iterator[tuple[str, View]]:
        """The views and functions that a name may mean, each as people write it. None is temporary, or a partition."""
        named = self._named(name, widest(place).search_path)
        for (schema, namespace, _), held in self._by_name.get(name.name, {}).items():
            if held in named and schema != TEMPORARY and held.definition.kind is not Kind.TABLE:
                label = written(Location("", schema or name.schema, name.name))
                yield f"{label}()" if namespace is Kind.FUNCTION else label, self._view(held)

    def _named(self, name: Location, path: tuple[str, ...] | None) -> list[_Held]:
        schemas = (name.schema,) if name.schema else path and (*path, TEMPORARY)
        return [
            held
            for (home, _, _), held in self._by_name.get(name.name, {}).items()
            if (not schemas or not home or home in schemas) and not held.is_plain_table
        ]

    def _view(self, held: _Held) -> View:
        if held not in self._views:
            findings = self.reads_of(held.definition)
            for definition in held.earlier:
                findings.include(self.reads_of(definition), certain=False)
            relations = [self._relation(each) for each in held.all if each == held.definition or each.parents]
            self._views[held] = View(findings, joined(relations))
        return self._views[held]

    def reads_of(self, first: Definition) -> Findings:
        """What it reads, itself or through what it is built on. Through a function, a read is only possible."""
        findings = Findings()
        waiting = [(first, first.kind is not Kind.FUNCTION)]
        met = set(waiting)
        while waiting:
            definition, certain = waiting.pop()
            findings.include(self._own_reads(definition), certain=certain)
            for inner, is_sure in self._built_on(definition):
                if (step := (inner, certain and is_sure)) not in met:
                    met.add(step)
                    waiting.append(step)
        return findings

    def _built_on(self, definition: Definition) -> Iterator[tuple[Definition, bool]]:
        for name in definition.tables | definition.calls:
            found = self._named(name, definition.search_path)
            for held in found:
                yield held.definition, len(found) == 1 and held.definition.kind is not Kind.FUNCTION
                yield from ((earlier, False) for earlier in held.earlier)

    def _own_reads(self, definition: Definition) -> Findings:
        findings = Findings()
        findings.understood, findings.tables_unknown = definition.is_understood, definition.tables_unknown
        tables = {table: self._stored(table, definition) for table in definition.tables}
        for use in definition.uses:
            if use.read and use.column and use.table in tables:
                findings.read(_refs(tables[use.table], use.column), use.read)
        return findings

    def _stored(self, name: Location, user: Definition) -> Relation:
        place = Place(search_path=user.search_path)
        relations = contracted_relations(self._catalog, parts_of(name), place)
        for held in self._named(name, user.search_path):
            relations += [self._relation(each) for each in held.all if each == held.definition or each.parents]
        return joined(relations)

    def _relation(self, definition: Definition) -> Relation:
        """Its columns, each with the contracted fields that it passes on unchanged."""
        if definition not in self._relations and self._depth < _MAX_DEPTH:
            self._relations[definition] = UNKNOWN  # in case it is built on itself
            self._depth += 1
            try:
                self._relations[definition] = self._columns(definition)
            finally:
                self._depth -= 1
        return self._relations.get(definition, UNKNOWN)

    def _columns(self, definition: Definition) -> Relation:
        parts = [replace(self._stored(parent, definition), rest=()) for parent in sorted(definition.parents)]
        for name, sources in definition.outputs:
            tables = [(self._stored(table, definition), column) for table, column in sources]
            if name == EVERY:
                parts += [relation if relation.columns else UNKNOWN for relation, _ in tables] or [UNKNOWN]
            else:
                parts.append(Relation([(name, tuple(ref for each in tables for ref in _refs(*each)))]))
        return replace(joined(parts), rest=()) if parts else UNKNOWN


def _slot(key: Key) -> _Slot:
    return key.location.schema, key.namespace, key.part


def _is_replaced(known: _Held, key: Key, at: datetime | None) -> bool:
    """Not by an older log, nor by what may be a namesake in another schema or database."""
    if at and known.since and at < known.since:
        return False
    return bool(key.location.schema) and may_be(key.location, key.location._replace(database=known.database))


def _refs(relation: Relation, column: Column) -> Refs:
    if column == EVERY_COLUMN:
        return relation.row()
    return deepest(relation.find(column[0]) or (), column[1:]) if column else ()
