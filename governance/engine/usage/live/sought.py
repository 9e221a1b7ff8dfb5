"""Which stored columns a sync looked for, in few bytes, so that the next one can tell which are new."""

from collections.abc import Iterator

from governance.engine.paths import ROWS, format_path
from governance.engine.usage.catalog import Catalog, Contracted
from governance.engine.usage.live.snapshots import short_key

Field = tuple[str, int, str]  # contract, major and path
_WIDTH = 8


class Sought:
    """A field that is only renamed in its contract, or served by another major, is not new."""

    def __init__(self, catalog: Catalog) -> None:
        self._keys: dict[Field, list[str]] = {}
        places = catalog.places_by_major
        for table in catalog.tables:
            locations = [tuple(each) for each in places[table.contract, table.major, table.path[0]]]
            for text, stored in [(format_path((*table.path, ROWS)), ()), *_stored_paths(table, ())]:
                keys = [short_key(table.contract, location, stored)[:_WIDTH] for location in locations]
                self._keys.setdefault((table.contract, table.major, text), keys)

    def __str__(self) -> str:
        return "".join(sorted({key for keys in self._keys.values() for key in keys}))

    def new_since(self, written: str) -> frozenset[Field]:
        before = {written[start : start + _WIDTH] for start in range(0, len(written), _WIDTH)}
        return frozenset(field for field, keys in self._keys.items() if not before.issuperset(keys))


def _stored_paths(parent: Contracted, path: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for child in parent.children:
        own = (*path, child.stored_name)
        yield child.text, own
        yield from _stored_paths(child, own)
