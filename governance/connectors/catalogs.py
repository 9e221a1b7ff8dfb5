"""Reading a database's catalog only as far as it has changed since the last sync."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from governance.connectors.base import Relation, Request
from governance.engine.usage.live.scanning import dump_of
from governance.engine.usage.live.snapshots import short_key
from governance.engine.usage.schema.reports import Dump


class Held(NamedTuple):
    dump: Dump | None  # None where it is unchanged
    relations: Sequence[Relation] | None
    remembered: dict[str, str]  # for the cursor


@dataclass(frozen=True, slots=True)
class CatalogReader:
    dialect: str
    fingerprint: str  # taken first, so that a change made while the rest is read shows at the next sync
    definitions: Callable[[], Sequence[str]]  # as DDL
    relations: Callable[[], Sequence[Relation]]

    def read(self, request: Request, before: Mapping[str, str], at: datetime) -> Held:
        if request.wants_catalog or request.options.known is None:
            before = {}  # Views and functions can be followed only with their definitions at hand.
        if before.get("fingerprint") == self.fingerprint:
            return Held(None, None, dict(before))
        definitions, relations = self.definitions(), self.relations()
        now = {
            "fingerprint": self.fingerprint,
            "definitions": short_key(definitions),
            "relations": short_key(relations),
        }
        dump = None
        if now["definitions"] != before.get("definitions"):
            dump = dump_of(definitions, self.dialect, request.catalog, at)
        return Held(dump, None if now["relations"] == before.get("relations") else relations, now)
