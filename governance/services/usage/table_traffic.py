"""Keeping who reads and who writes each table of a source. The caller holds the readers' lock."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from django.utils import timezone

from governance.engine.usage.catalog import Location
from governance.engine.usage.discovery.spells import Spell, folded, whole
from governance.engine.usage.schema.remembered import is_among
from governance.engine.usage.schema.reports import Access, TableUse
from governance.models import Source, TableTraffic, bulk

_LONGEST_NAME = 1_000
_MOST_STATEMENTS = 10**15
_KEY = ("database", "schema", "name", "login", "access")
_COUNTS = ("spells", "statements", "last_at")

Key = tuple[str, ...]  # the values of _KEY


def storable_name(name: str) -> str:
    """Whatever a database can store stays, so that the table can be found again by this name."""
    return name[:_LONGEST_NAME].replace("\0", "").encode(errors="replace").decode()


def add(source: Source, uses: Iterable[TableUse], batch: str) -> list[TableUse]:
    """Gives what the totals have gained."""
    now = timezone.now().timestamp()
    new: defaultdict[Key, list[Spell]] = defaultdict(list)
    for use in uses:
        key = tuple(map(storable_name, (*use.table, use.login, use.access.value)))
        first, last = min(use.first_at.timestamp(), now), min(use.last_at.timestamp(), now)
        new[key].append(Spell(first, last, use.statements, batch))
    return _add_spells(source, new)


def merge(gone: Source, kept: Source) -> None:
    rows = TableTraffic.objects.filter(source=gone).values_list("spells", *_KEY)
    _add_spells(kept, {tuple(key): _read(spells) for spells, *key in rows})


def _add_spells(source: Source, new: Mapping[Key, Sequence[Spell]]) -> list[TableUse]:
    stored = {}
    for names in bulk.chunks({key[2] for key in new}, 500):
        for row in source.table_traffic.filter(name__in=names).values_list("pk", "spells", "statements", *_KEY):
            stored[row[3:]] = row[:3]
    added, changed, gains = [], [], []
    for key, spells in new.items():
        pk, text, before = stored.get(key, (None, "[]", 0))
        text, statements, last_at = _counts([*_read(text), *spells])
        gains.append(_use(key, statements - before, last_at))
        if pk is None:
            added.append((source.pk, *key, text, statements, last_at))
        else:
            changed.append((text, statements, last_at, pk))
    bulk.update(TableTraffic, _COUNTS, changed)
    bulk.insert(TableTraffic, ("source", *_KEY, *_COUNTS), added)
    return gains


def take_back(source: Source, batch: str) -> None:
    changed, emptied = [], []
    for pk, text in source.table_traffic.values_list("pk", "spells"):
        spells = _read(text)
        kept = [spell for spell in spells if not is_among(batch, spell.batch)]
        if not kept:
            emptied.append(pk)
        elif kept != spells:
            changed.append((*_counts(kept), pk))
    bulk.update(TableTraffic, _COUNTS, changed)
    for pks in bulk.chunks(emptied, 500):
        TableTraffic.objects.filter(pk__in=pks).delete()


def forget_before(source: Source, moment: datetime) -> bool:
    """Gives whether there was anything to forget."""
    return bool(source.table_traffic.filter(last_at__lt=moment).delete()[0])


def totals(source: Source) -> list[TableUse]:
    """One for each name, login and access, dated by its last statement."""
    rows = source.table_traffic.values_list("statements", "last_at", *_KEY)
    return [_use(key, statements, last_at) for statements, last_at, *key in rows]


def _use(key: Sequence[str], statements: int, last_at: datetime) -> TableUse:
    database, schema, name, login, access = key
    return TableUse(Location(database, schema, name), login, Access(access), statements, last_at, last_at)


def _read(text: str) -> list[Spell]:
    return list(map(Spell._make, json.loads(text)))


def _counts(spells: Iterable[Spell]) -> tuple[str, int, datetime]:
    kept = folded(spells)
    total = whole(kept)
    text = json.dumps(kept, separators=(",", ":"))
    return text, min(total.statements, _MOST_STATEMENTS), datetime.fromtimestamp(total.last, UTC)
