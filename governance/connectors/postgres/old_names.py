"""Statements that go on being counted under a text from before a column was renamed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from governance.connectors.base import Trouble
from governance.connectors.postgres.session import Session
from governance.connectors.postgres.statistics import Row
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.live.renames import Rename, renames_in
from governance.engine.usage.rollup import storable

_MAX_RENAMES = 5_000
_MOST_NAMED = 5
_COLUMNS = """
    SELECT lower(relname), array_agg(lower(attname)) FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE lower(relname) = ANY (%(names)s::text[]) AND NOT attisdropped GROUP BY 1
"""


def known_renames(before: Iterable[Sequence[str]], moved: Sequence[Row]) -> list[Rename]:
    """Kept until the next full reset, since the statement that renamed may be evicted before those that it outdated."""
    found = [Rename(*each) for each in before]
    for row in moved:
        if row.is_here and row.text and "alter" in row.text.lower():
            found += renames_in(row.text)
    return list(dict.fromkeys(found))[-_MAX_RENAMES:]


class OldNames:
    """Only a statement that ran is counted. So if it names a column that is not there, some rename was not seen."""

    def __init__(self, session: Session, catalog: Catalog, renames: Iterable[Rename]) -> None:
        self._session, self._catalog = session, catalog
        self._found: set[str] = set()
        self._later: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for old, new, table in renames:
            self._later[table, old].append(new)

    def is_outdated(self, table: Location, column: str) -> bool:
        names = [column]
        for name in names:  # The list grows.
            names += [new for new in self._later.get((table.name, name), ()) if new not in names]
        if table.name not in self._columns or self._columns[table.name].intersection(names):
            return False
        self._found.add(storable(f"{table.name}.{column}"))
        return True

    @cached_property
    def _columns(self) -> dict[str, set[str]]:
        """By the table's bare name, since a statement may have meant one in another schema."""
        names = sorted({place.name for places in self._catalog.places_by_major.values() for place in places})
        return {table: set(columns) for table, columns in self._session.rows(_COLUMNS, {"names": names})}

    def troubles(self) -> Iterator[Trouble]:
        if self._found:
            names = ", ".join(sorted(self._found)[:_MOST_NAMED])
            message = f"Queries are counted under the old name of a column, so they may read any of its table: {names}."
            remedy = "Run SELECT pg_stat_statements_reset(); once, and accept the gap that it leaves."
            yield Trouble("old-names", message, remedy)
