"""Discovery with no server: what a connection and some logs show, held in memory."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from governance.engine.usage.catalog import Location
from governance.engine.usage.discovery.spells import Spell, whole
from governance.engine.usage.discovery.tables import Table, discover
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Access, Relation, Report, TableUse


class Survey:
    def __init__(self) -> None:
        self.catalog = RememberedCatalog()
        self.platform = ""
        self._listed: Sequence[Relation] | None = None
        self._spells: defaultdict[tuple[Location, str, Access], list[Spell]] = defaultdict(list)

    def add(self, report: Report, now: datetime) -> None:
        self.catalog.add(report, batch="", homes=(), now=now)
        if report.relations is not None:
            self._listed = report.relations
        for use in report.table_uses:
            spell = Spell(use.first_at.timestamp(), use.last_at.timestamp(), use.statements)
            self._spells[use.table, use.login, use.access].append(spell)

    def tables(self) -> list[Table]:
        uses = []
        for key, spells in self._spells.items():
            total = whole(spells)
            first_at, last_at = (datetime.fromtimestamp(at, UTC) for at in (total.first, total.last))
            uses.append(TableUse(*key, total.statements, first_at, last_at))
        return discover(self.catalog, self._listed, uses, self.platform)
