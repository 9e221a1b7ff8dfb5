"""Which table loses a key when code drops an index by its name alone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from governance.engine.formats.sql import constraints, doubts
from governance.engine.formats.sql.catalog import Catalog, Rule
from governance.engine.formats.sql.doubts import Reach

_IN_SQL = re.compile(
    r"\bCREATE\s+(UNIQUE\s+)?INDEX\s+(?:CONCURRENTLY\s+)?(?:IF\s+NOT\s+EXISTS\s+)?\W{0,2}(\w+)\W+"
    r"ON\s+(?:ONLY\s+)?\W{0,2}(?:\w+\W{0,2}\.\W{0,2})?(\w*)",
    re.IGNORECASE,
)
_IN_DJANGO = re.compile(r"""\b[A-Za-z]{0,10}Index\([^()]{0,500}\bname=["'](\w+)""")
_DJANGOS_OWN_PLAIN = re.compile(r"\w+_[0-9a-f]{8}(?:_like|_idx)?")  # those of its keys end in _uniq or _pk


@dataclass(frozen=True)
class Indexes:
    migrations: Iterable[str]  # the text of each that is written in code
    catalog: Catalog

    def resolved(self, reach: Reach) -> Reach:
        for name in reach.indexes:
            reach = reach.plus(self._reach(name))
        return reach

    def _reach(self, name: str) -> Reach:
        """An index that no migration plainly made may be a key of any table."""
        found = constraints.everywhere(name, self.catalog)
        keyed = [table.node.name for table, index in found if index.rule is not Rule.INDEX]
        if found or name in self._made_in_code:
            return doubts.of_tables(keyed).plus(self._made_in_code.get(name, doubts.NO_REACH))
        return doubts.NO_REACH if _DJANGOS_OWN_PLAIN.fullmatch(name) else doubts.ANYWHERE

    @cached_property
    def _made_in_code(self) -> dict[str, Reach]:
        text = "\n".join(self.migrations)
        made = {name.lower(): doubts.NO_REACH for name in _IN_DJANGO.findall(text)}
        for unique, name, table in _IN_SQL.findall(text):
            reach = made.setdefault(name.lower(), doubts.NO_REACH)
            if unique:
                made[name.lower()] = reach.plus(doubts.of_tables([table]) if table else doubts.ANYWHERE)
        return made
