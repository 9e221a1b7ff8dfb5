"""Reading a database's catalog only as far as it has changed since the last sync."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from governance.connectors.base import Relation, Request
from governance.engine.usage.live.scanning import dump_again
from governance.engine.usage.live.snapshots import short_key
from governance.engine.usage.schema.reports import Dump


class Held(NamedTuple):
    dump: Dump | None  # None where it is unchanged
    relations: Sequence[Relation] | None
    remembered: dict[str, Any]  # for the cursor


@dataclass(frozen=True, slots=True)
class CatalogReader:
    dialect: str
    fingerprint: str  # taken first, so that a change made while the rest is read shows at the next sync
    definitions: Callable[[], Sequence[str]]  # as DDL
    relations: Callable[[], Sequence[Relation]]

    def read(self, request: Request, before: Mapping[str, Any], at: datetime) -> Held:
        known = request.options.known
        if request.wants_catalog or known is None:
            before = {}  # Views and functions can be followed only with their definitions at hand.
        if before.get("fingerprint") == self.fingerprint:
            return Held(None, None, dict(before))
        definitions, relations = self.definitions(), self.relations()
        now = {
            "fingerprint": self.fingerprint,
            "definitions": short_key(definitions),
            "relations": short_key(relations),
        }
        dump, made = None, before.get("made", {})
        if now["definitions"] != before.get("definitions"):
            dump, made = dump_again(definitions, self.dialect, request.catalog, at, known.dumped if known else {}, made)
        return Held(dump, None if now["relations"] == before.get("relations") else relations, {**now, "made": made})
